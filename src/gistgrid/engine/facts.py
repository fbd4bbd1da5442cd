"""The rules that a written summary must keep, whatever the trained checker thinks of it."""

import re

from gistgrid.engine.prompts import Aliases
from gistgrid.engine.sentences import split_sentences
from gistgrid.engine.words import FUNCTION_WORDS, stem, tokens
from gistgrid.engine.writer import Brief, Draft

_FIGURE = re.compile(r"\d+(?:[.,:]\d+)*|[$£€¥₹]")
_AMOUNT = re.compile(r"[$£€¥₹]\d+(?:[.,]\d+)*|\d+(?:\.\d+)?%")
_ADDRESS = re.compile(r"(?:https?://|www\.|[\w.+-]+@)\S*[\w/]")
_COUNTS_AND_DATES = frozenset(
    """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion
    half twice today tonight tomorrow yesterday monday tuesday wednesday thursday friday saturday sunday
    january february march april june july august september october november december""".split()
)


def unsupported_facts(text: str, brief: Brief) -> list[str]:
    """The numbers, dates, names and addresses in `text` that its source lacks."""
    said = " ".join(f"{s.speaker} {s.text}" for s in brief.source)
    figures = {*_FIGURE.findall(said), *re.findall(r"\d+%", said.replace(" percent", "%"))} | set(_AMOUNT.findall(said))
    stems = {stem(word.partition("'")[0]) for word in tokens(said)}
    capitalized = (word for sentence in split_sentences(text) for word in sentence.split()[1:] if word[0].isupper())
    words = [*(w for word in capitalized for w in tokens(word)), *(w for w in tokens(text) if w in _COUNTS_AND_DATES)]
    bare = (word.partition("'")[0] for word in words)
    return [
        *(figure for figure in _FIGURE.findall(text) + _AMOUNT.findall(text) if figure not in figures),
        *(word for word in bare if word not in FUNCTION_WORDS and stem(word) not in stems),
        *(address for address in _ADDRESS.findall(text) if address.lower() not in said.lower()),
    ]


def keeps_rules(draft: Draft, brief: Brief) -> bool:
    return (
        draft.finished
        and bool(draft.text)
        and not unsupported_facts(draft.text, brief)
        and (brief.speaker is None or _is_about(draft.text, brief.speaker))
        and not Aliases(brief.source).has_unknown(draft.text)
    )


def _is_about(text: str, speaker: str) -> bool:
    """A cell opens with its own speaker, by the label or a part of it."""
    name = set(tokens(speaker))
    opening = {word.partition("'")[0] for word in tokens(text)[: len(name) + 1]}
    return text.startswith(speaker) or (bool(name & opening) and not any(c.isdigit() for c in speaker))
