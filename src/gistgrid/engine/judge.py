"""A second look at an asked topic: the language model reads what was located, and says whether it is about that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gistgrid.engine.network import Layers
from gistgrid.engine.prompts import Scores, best_within
from gistgrid.engine.sentences import Sentence

JUDGED = "judged"  # the layer that weighs the locator's answer against the language model's
_EXCERPT_WORDS = 150
_TOPIC_CHARACTERS = 300


def yes_or_no(topic: str, located: Sequence[Sentence], scores: Scores) -> str:
    """In the form that FLAN-T5 was taught, so it needs little training of ours."""
    excerpt = " ".join(s.text for s in best_within(located, scores, _EXCERPT_WORDS))
    return f'{excerpt}\n\nDoes this conversation discuss "{topic[:_TOPIC_CHARACTERS]}"? OPTIONS: - yes - no'


def signs(score: float, agreement: float) -> list[float]:
    return [float(np.log((score + 1e-6) / (1 - score + 1e-6))), agreement]


@dataclass(frozen=True)
class Judge:
    net: Layers
    agree: Callable[[Sequence[str]], list[float]]  # for each question, the log odds of yes

    def revise(self, scores: Sequence[float], questions: Sequence[str]) -> list[float]:
        """The chance that each topic occurs."""
        both = np.array(list(map(signs, scores, self.agree(questions))), np.float32)
        return [float(chance) for chance in self.net.sigmoid(self.net.logit(JUDGED, both))]
