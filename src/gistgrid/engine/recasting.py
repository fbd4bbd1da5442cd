"""Reported speech by rule, for a plain statement whose paraphrase failed. Only its pronouns change."""

import re

from gistgrid.engine.remarks import LISTENER

_CLAUSE = re.compile(
    r"(?:(?:i|we|he|she|they|it)(?:'\w+)? |(?:you|that|there)'\w+ |"
    r"(?:you|that|this|there|these|those|(?:the|my|our|your|a|an|his|her|their|all|both|most)(?: [\w$£€%'-]+){1,4}?)"
    r"(?:'s|'ll| (?:is|are|was|were|has|have|had|does|did|will|would|can|could|should|must)(?:n't|'t)?| won't) )",
    re.IGNORECASE,
)
_LINKING_WORD = re.compile(r"^(?:and|so|also|well|oh|okay|ok|right)\b,? ", re.IGNORECASE)
# In these, a pronoun may be someone else's, or the sentence is no plain statement.
_UNSAFE = re.compile(
    r"[\"“”‘?:;]| '|\b(?:said|says|goes|i'm like|let's|please|thank|thanks|sorry|you know|i mean|i guess|yourself)\b|"
    r"\b(?:mine|you) (?:is|was)\b|, (?:do|is|was|ca|wo|are|did|does)n?'?t? (?:it|you|they|we|i)\.",
    re.IGNORECASE,
)
_OWN = {
    "i am": "they are",
    "i was": "they were",
    "i wasn't": "they weren't",
    "i'm": "they are",
    "we're": "they are",
    **{f"{who}'{short}": f"they {verb}" for who in ("i", "we") for short, verb in (("ve", "have"), ("ll", "will"))},
    **dict.fromkeys(("i'd", "we'd"), "they'd"),
    **dict.fromkeys(("i", "we"), "they"),
    **dict.fromkeys(("me", "us"), "them"),
    **dict.fromkeys(("my", "our"), "their"),
    **dict.fromkeys(("myself", "ourselves"), "themselves"),
    "ours": "theirs",
}
_LISTENERS = {
    "your": "'s",
    "yours": "'s",
    "you're": " is",
    "you are": " is",
    "you were": " was",
    "you've": " has",
    "you have": " has",
    "you haven't": " hasn't",
    "you don't": " doesn't",
    "you'll": " will",
    **{f"you {verb}": f" {verb}s" for verb in ("need", "want", "get", "pay")},
    **{f"you {verb}": f" {verb}" for verb in "can can't cannot could will won't would should must may might".split()},
}
_SHIFTS = _OWN | {words: LISTENER + ending for words, ending in _LISTENERS.items()}
_PRONOUNS = re.compile(rf"(?<![\w'/@.-])(?:{'|'.join(sorted(_SHIFTS, key=len, reverse=True))})(?![\w'/@-]|\.\w)", re.I)
_YOU_AS_OBJECT = re.compile(
    r"\b(to|for|with|from|send|sent|give|call|ring|text|email|charged?|refund|book|put|tell|ask|move|owe|costs?) you\b"
    r"(?!')",
    re.IGNORECASE,
)
_LEFT_OVER = re.compile(r"(?<!\d )\b(?:you|u|ur|am|im|ive|mine)\b", re.IGNORECASE)
_THEY = re.compile(r"\b(?:they|them|their|theirs)\b", re.IGNORECASE)


def recast(statement: str, has_listener: bool) -> str | None:
    """A predicate, as the paraphraser gives; None where the result could be misread."""
    text = _LINKING_WORD.sub("", statement.replace("’", "'"))
    if not (_CLAUSE.match(text) and text.endswith((".", "!"))) or _UNSAFE.search(text) or LISTENER in text:
        return None
    pronouns = list(_PRONOUNS.finditer(text))
    # "US", or the "I" of "Phase I", is no pronoun.
    if any(_is_a_name(match, text) for match in pronouns):
        return None
    if _THEY.search(text) and any(match[0].lower() in _OWN for match in pronouns):
        return None
    text = _YOU_AS_OBJECT.sub(rf"\1 {LISTENER}", text[0].lower() + text[1:].rstrip(".!"))
    text = _PRONOUNS.sub(lambda match: _SHIFTS[match[0].lower()], text)
    return None if _LEFT_OVER.search(text) or (LISTENER in text and not has_listener) else f"says {text}"


def _is_a_name(match: re.Match[str], text: str) -> bool:
    if not match.start():
        return False
    if match[0].split()[0].partition("'")[0] == "I":
        return text[: match.start()].split()[-1].istitle() and text[match.start() - 2].isalpha()
    return not match[0].islower()
