"""A sentence with the little around it that the writer needs to put it in reported speech."""

from collections.abc import Sequence
from dataclasses import dataclass

from gistgrid.engine.sentences import Sentence
from gistgrid.engine.words import content_words
from gistgrid.engine.writer import Brief

# The writer never sees a speaker's label, so it can neither garble one nor give words to the wrong one.
LISTENER = "Speaker B"
NOTHING = "-"  # the paraphrase of small talk

_LOOK_BACK = 4  # sentences
_CONTEXT_SENTENCES = 2
_CONTEXT_WORDS = 36
_EARSHOT = 14  # sentences


@dataclass(frozen=True)
class Remark(Brief):
    """The last sentence of `source` is to be paraphrased, and those before it are context."""

    listener: str | None = None  # who "you" is, if only one other speaker is near

    @property
    def sentence(self) -> Sentence:
        return self.source[-1]

    @property
    def prompt(self) -> str:
        task, other = ("Report", "C") if self.listener is None else ("Report to B", "B")
        context = "".join(f"({'A' if s.speaker == self.speaker else other}: {s.text}) " for s in self.source[:-1])
        return f"{task}: {context}A: {self.sentence.text}"

    def restore(self, text: str) -> str:
        return text


def remark_of(sentence: Sentence, conversation: Sequence[Sentence]) -> Remark:
    place = sentence.position
    before = [s for s in conversation[max(place - _LOOK_BACK, 0) : place] if content_words(s.text)]
    context = before[-_CONTEXT_SENTENCES:]
    if sum(s.length for s in context) > _CONTEXT_WORDS:
        context = context[-1:]
    near = {s.speaker for s in conversation[max(place - _EARSHOT, 0) : place + _EARSHOT]} - {sentence.speaker}
    return Remark((*context, sentence), sentence.speaker, near.pop() if len(near) == 1 else None)
