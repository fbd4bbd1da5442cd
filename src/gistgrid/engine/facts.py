"""The rules that a written summary must keep, whatever the trained checker thinks of it."""

import re
from unicodedata import category

from gistgrid.engine.prompts import Aliases
from gistgrid.engine.remarks import LISTENER, NOTHING, Remark
from gistgrid.engine.sentences import Sentence, split_sentences
from gistgrid.engine.words import FUNCTION_WORDS, content_words, stem, tokens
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
_REPORTS_A_QUESTION = re.compile(
    r"\b(?:ask|offer|want|need|suggest|propos|invit|request|check|wonder|question|doubt|object|complain)"
)
_UNMARKED_QUESTION = re.compile(
    r"(?:(?:well|so|and|but|um|uh|okay)\W+)*"
    r"(?:(?:have|do) (?:i|we|you|they)|"
    r"(?:has|does|did|is|are|can|could|will|would|should) (?:i|we|you|they|it|he|she))\b",
    re.IGNORECASE,
)
# As in "asks tomorrow at 9", which a question with no verb becomes.
_ASKS_NOTHING = re.compile(rf"\basks (?!(?:wh\w+|how|if|for|about|to|not|that|everyone|the|them|{LISTENER})\b|[A-Z])")
_LISTENER_SPOKEN_OF = re.compile(rf"(?<!asks )(?<!tells )(?<!wants ){LISTENER}")
_LISTENER_DONE_TO = re.compile(rf"{LISTENER} (?:\w+ be|has been|was|is being) \w+ed\b")
_OFFER = re.compile(r"\b(?:(?:can|could|may|shall|should) (?:i|we)|let me)\b", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|unless|as long as)\b([^,.;]*)", re.IGNORECASE)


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


def keeps_paraphrase_rules(draft: Draft, remark: Brief) -> bool:
    """It is a predicate with the sentence's mood, and names a listener only where there is one."""
    has_listener = isinstance(remark, Remark) and remark.listener is not None
    text = draft.text.replace(LISTENER, "") if has_listener else draft.text
    return draft.text == NOTHING or (
        draft.finished
        and text[:1].islower()
        and "Speaker " not in text
        and not unsupported_facts(text, remark)
        and _keeps_mood(draft.text, remark.source[-1])
        and _keeps_persons(draft.text, remark.source[-1])
        and not _ASKS_NOTHING.search(draft.text)
        and _keeps_currencies(text, remark.source[-1].text)
    )


def _keeps_mood(text: str, sentence: Sentence) -> bool:
    """A question does not become a claim, an offer a request, or a conditional promise a plain one."""
    conditions = map(content_words, _CONDITION.findall(sentence.text))
    asks = sentence.is_question or _UNMARKED_QUESTION.match(sentence.text)
    return (
        (not asks or bool(_REPORTS_A_QUESTION.search(text)))
        and not (_OFFER.search(sentence.text) and f"asks {LISTENER} to " in text)
        and all(2 * len(words & content_words(text)) >= len(words) for words in conditions)
    )


def _keeps_persons(text: str, sentence: Sentence) -> bool:
    """The speaker's "me" does not become the listener: each mention needs a "you", and none is done to."""
    said = [token.partition("'")[0] for token in tokens(sentence.text)]
    if {"me", "us"}.isdisjoint(said):
        return True
    yous = sum(word in ("you", "your", "yours", "u", "ur") for word in said)
    return len(_LISTENER_SPOKEN_OF.findall(text)) <= yous and not _LISTENER_DONE_TO.search(text)


def _keeps_currencies(text: str, said: str) -> bool:
    """The writer's vocabulary lacks most of their signs."""
    amounts = ((sign, figure) for sign, figure in re.findall(r"(\W)(\d+)", said) if category(sign) == "Sc")
    return all(sign in text or figure not in text for sign, figure in amounts)


def _is_about(text: str, speaker: str) -> bool:
    """A cell opens with its own speaker, by the label or a part of it."""
    name = set(tokens(speaker))
    opening = {word.partition("'")[0] for word in tokens(text)[: len(name) + 1]}
    return text.startswith(speaker) or (bool(name & opening) and not any(c.isdigit() for c in speaker))
