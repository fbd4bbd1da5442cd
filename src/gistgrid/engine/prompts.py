"""What the writer reads and writes. Training and running share these, so they cannot drift apart."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from gistgrid.engine.sentences import Sentence

LABEL_END = ":"
_STAGE_BUDGETS = 3  # a stage condenses about this many times what the writer can read
_MAX_STAGES = 3

Scores = Mapping[int, float]  # by sentence position

_PLAIN_NAME = re.compile(r"(?!(?i:speaker)\b)[A-Za-z][A-Za-z'-]{0,19}(?:\.? [A-Za-z][A-Za-z'-]{0,19}){0,2}")


@dataclass(frozen=True)
class Budget:
    """The writer's input is limited in words; the selector's scores decide what stays."""

    own: int
    context: int
    row: int


FULL, HALF = Budget(120, 70, 190), Budget(60, 30, 90)


class Aliases:
    """Stand-ins for labels that the writer would garble, such as `spk_0` or a phone number."""

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        odd = dict.fromkeys(s.speaker for s in sentences if not _PLAIN_NAME.fullmatch(s.speaker))
        self._alias = {label: f"Speaker {_letters(i)}" for i, label in enumerate(odd)}

    def of(self, speaker: str) -> str:
        return self._alias.get(speaker, speaker)

    def hide(self, text: str) -> str:
        return _replace(text, self._alias)

    def restore(self, text: str) -> str:
        return _replace(text, {alias: label for label, alias in self._alias.items()})

    def has_unknown(self, restored: str) -> bool:
        """Whether a restored text still names a stand-in, which is then nobody's."""
        return bool(set(re.findall(r"\bSpeaker [A-Z]+\b", restored)) - set(self._alias))


def _letters(number: int) -> str:
    rest, last = divmod(number, 26)
    return (_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def _replace(text: str, replacements: Mapping[str, str]) -> str:
    if not replacements:
        return text
    names = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda match: replacements[match[0]], text)


def best_within(sentences: Sequence[Sentence], scores: Scores, max_words: int) -> list[Sentence]:
    """The highest-scoring sentences that fit, in spoken order. The best one always stays."""
    kept: list[Sentence] = []
    for sentence in sorted(sentences, key=lambda s: -scores[s.position]):
        if sentence.length <= max_words or not kept:
            kept.append(sentence)
            max_words -= sentence.length
    return sorted(kept, key=lambda s: s.position)


def cell_source(topic: Sequence[Sentence], scores: Scores, speaker: str, budget: Budget = FULL) -> list[Sentence]:
    """The speaker's key sentences on a topic, and as much of the others' as explains them."""
    own = best_within([s for s in topic if s.speaker == speaker], scores, budget.own)
    answered = {s.position - 1 for s in own}
    others = [s for s in topic if s.speaker != speaker]
    context_scores = {s.position: scores[s.position] + (s.position in answered) for s in others}
    return sorted(own + best_within(others, context_scores, budget.context), key=lambda s: s.position)


def row_source(topic: Sequence[Sentence], scores: Scores, budget: Budget = FULL) -> list[Sentence]:
    return best_within(topic, scores, budget.row)


def row_stages(topic: Sequence[Sentence], scores: Scores, budget: Budget = FULL) -> list[list[Sentence]]:
    """The sources of a long topic's consecutive parts, which are written one by one; none for a short topic."""
    ends = list(accumulate(s.length for s in topic))
    count = min(1 + ends[-1] // (_STAGE_BUDGETS * budget.row), _MAX_STAGES)
    parts = groupby(zip(topic, ends, strict=True), lambda said: (said[1] - 1) * count // ends[-1])
    return [row_source([s for s, _ in part], scores, budget) for _, part in parts] if count > 1 else []


def cell_prompt(source: Sequence[Sentence], speaker: str, aliases: Aliases) -> str:
    """Brackets mark the others' words as context, which keeps them out of the speaker's mouth."""
    lines = [line if who == speaker else f"({line})" for who, line in _lines(source, aliases)]
    return f"Summarize what {aliases.of(speaker)} says. " + " ".join(lines)


def row_prompt(source: Sequence[Sentence], aliases: Aliases) -> str:
    """The answer is the topic's name, LABEL_END, then its summary."""
    return "Name the topic and summarize the dialogue. " + " ".join(line for _, line in _lines(source, aliases))


def _lines(source: Sequence[Sentence], aliases: Aliases) -> list[tuple[str, str]]:
    return [
        (speaker, f"{aliases.of(speaker)}: " + " ".join(s.text for s in said))
        for speaker, said in groupby(source, key=lambda s: s.speaker)
    ]
