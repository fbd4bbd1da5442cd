"""The rules that one sentence's paraphrase must keep, whatever the trained checker thinks of it."""

import re
from unicodedata import category

from gistgrid.engine.facts import unsupported_facts
from gistgrid.engine.remarks import LISTENER, NOTHING, Remark
from gistgrid.engine.sentences import Sentence
from gistgrid.engine.words import SELF, THEY, YOU, content_words, tokens
from gistgrid.engine.writer import Brief, Draft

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
_ASKS_THE_LISTENER = re.compile(rf"asks (?:{LISTENER} to|whether {LISTENER} (?:may|can|could|should)) ")
_OFFER_TO_GIVE = re.compile(
    r"\b(?:can|could|may|shall) (?:i|we) (?:send|give|show|bring|offer|get) you\b", re.IGNORECASE
)
_POLITE_ORDER = re.compile(r"\b(?:hi|hello|hey)\b[^,.]*, (?:please|kindly) ", re.IGNORECASE)
_REQUEST = re.compile(r"\b(?:you|u|please|pls|plz|anyone|anybody|someone|somebody)\b", re.IGNORECASE)
_ASKS_TO = re.compile(rf"\basks (?:{LISTENER}|[A-Z]\w+) to ")
# With no subject, "Refunded £6" may be done by the speaker or to them.
_OPENS_WITH_A_DEED = re.compile(r"(?:just )?(\w{2,}ed|paid|sent|sold)\b", re.IGNORECASE)
_OWN_DEED = re.compile(r"(?:will|would|can|cannot|could|has|had|is|was|does|did) ")
_OTHER_OPENINGS = frozenset({"you", "u", "it", "please", "kindly"})
_SUPPOSITION = re.compile(r"(?:(?:so|now|and|okay)\W+)?(?:(?:let's )?say|suppose|imagine|what if)\b", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|unless|as long as)\b([^,.;]*)", re.IGNORECASE)
_HEARSAY = re.compile(r"\b(?:apparently|supposedly|allegedly|reckons|claims|claimed|told|said|says)\b", re.IGNORECASE)
_PASSED_ON = re.compile(r" (?:apparently|supposed|alleged|reckon|claim|told|tell|said|say|think)")
_PRAISE = re.compile(
    r"\b(?:brilliant|lovely|wonderful|fantastic|so nice|love (?:how|it when)|thanks (?:for nothing|a lot|a bunch))\b",
    re.IGNORECASE,
)
_APPROVES = re.compile(r"\b(?:brilliant|lovely|wonderful|fantastic|nice|loves?|thanks?|agrees|accepts)\b")
_BROKEN_OFF = re.compile(r"(?:\b(?:the|a|and|but|because|cause|uh|um|which|if)|,) ?[.—-]?$|\{gap\} ?\.?$|\w \d/\d$")
_LATER_PART = re.compile(r"\(?[2-9]/[2-9]\)? ")  # of a message that was cut to fit a post, maybe in mid-sentence
_UNTIDY = re.compile(r"\b(\w+(?: \w+){1,3}),? \1\b|\bu[hm]\b| ([b-hj-z]) \2[a-z]")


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
        and _keeps_stance(text, remark.source[-1].text)
        and not (_BROKEN_OFF.search(remark.source[-1].text) or _UNTIDY.search(text))
        and not _LATER_PART.match(remark.source[-1].text)
        and not _ASKS_NOTHING.search(draft.text)
        and _keeps_currencies(text, remark.source[-1].text)
    )


def _keeps_mood(text: str, sentence: Sentence) -> bool:
    """A question does not become a claim, an offer a request, or a conditional promise a plain one."""
    conditions = map(content_words, _CONDITION.findall(sentence.text))
    asks = sentence.is_question or _UNMARKED_QUESTION.match(sentence.text)
    return (
        (not asks or bool(_REPORTS_A_QUESTION.search(text)))
        and not (_OFFER.search(sentence.text) and _ASKS_THE_LISTENER.search(text))
        and not (_OFFER_TO_GIVE.search(sentence.text) and text.startswith("asks for"))
        and not (_POLITE_ORDER.match(sentence.text) and _OWN_DEED.match(text))
        and not (sentence.is_question and _ASKS_TO.search(text) and not _REQUEST.search(sentence.text))
        and all(2 * len(words & content_words(text)) >= len(words) for words in conditions)
        and not (_SUPPOSITION.match(sentence.text) and text.startswith("says") and " if " not in text)
        and not (sentence.text.lower().startswith(("if so", "if not")) and _CONDITION.search(text) is None)
    )


def _keeps_stance(text: str, said: str) -> bool:
    """A claim that is only passed on does not become the speaker's own. Praise may be sarcasm, so it is quoted."""
    return not (_HEARSAY.search(said) and not _PASSED_ON.search(text)) and not (
        _PRAISE.search(said) and _APPROVES.search(text)
    )


def _keeps_persons(text: str, sentence: Sentence) -> bool:
    """The speaker and the listener do not change places."""
    said = [token.partition("'")[0] for token in tokens(sentence.text)]
    deed = _OPENS_WITH_A_DEED.match(sentence.text)
    if deed and re.search(rf"\b(?:was|were|been) {deed[1].lower()}\b", text):
        return False
    if f"whether {LISTENER} can" in text and YOU.isdisjoint(said):
        return False
    if _OWN_DEED.match(text) and said and said[0] in _OTHER_OPENINGS:
        return False
    if "whose" in said and "whose" not in text:
        return False
    if YOU.intersection(said) and (SELF | THEY).isdisjoint(said):
        return LISTENER in text or THEY.isdisjoint(tokens(text))
    if text.startswith("advises") and YOU.isdisjoint(said) and SELF.intersection(said):
        return False
    if {"me", "us"}.isdisjoint(said):
        return True
    # Each mention of the listener then needs a "you", and none is done to.
    yous = sum(word in YOU for word in said)
    return len(_LISTENER_SPOKEN_OF.findall(text)) <= yous and not _LISTENER_DONE_TO.search(text)


def _keeps_currencies(text: str, said: str) -> bool:
    """The writer's vocabulary lacks most of their signs."""
    amounts = ((sign, figure) for sign, figure in re.findall(r"(\W)(\d+)", said) if category(sign) == "Sc")
    return all(sign in text or figure not in text for sign, figure in amounts)
