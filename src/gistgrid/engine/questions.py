"""Takes apart a topic that asks what was said, such as "What did Ana think of the new logo?"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from gistgrid.engine.words import content_words, stem, tokens

_ABOUT = r"(?:about|on|of|regarding|concerning|towards?|related to)"
_SAYING = (
    r"(?:say|said|think|thought|feel|discuss|talk|mention|suggest|propose|recommend|decide|conclude|explain|present|"
    r"introduce|state|raise|report|comment|(?:dis)?agree)(?:e?d|s)?"
)
_SAID = (
    r"(?:discussion|debate|presentation|opinion|view|attitude|concern|thought|comment|suggestion|decision|conclusion)s?"
)
_WHO = r"(?:\S+ ){0,6}?"
_WHEN = (
    rf"(?:(?:when|while) (?:\w+ ){{0,2}}?(?:discuss\w*(?: about)?|talk\w* about)|(?:in|during) the {_SAID} {_ABOUT})"
)
_FRAME = re.compile(
    rf"(?:please )?(?:(?:summari[sz]e|describe|tell me)(?: {_WHO}(?:{_SAID}|{_SAYING}) {_ABOUT}| about)?"
    rf"|what(?:['’]s| was| is| were| are) (?:{_WHO}{_SAID}|{_SAYING}) {_ABOUT}(?: the {_SAID} {_ABOUT})?"
    rf"|(?:what|why|how) (?:\w+ ){{0,2}}(?:did|do|does) {_WHO}{_SAYING} (?:{_ABOUT}|{_WHEN})"
    rf"|(?:did|does|do) {_WHO}(?:discuss|mention|talk about|bring up|say anything about)) ",
    re.IGNORECASE,
)
_OCCASION = re.compile(rf",? {_WHEN} ", re.IGNORECASE)
_DOER = re.compile(rf"\b(?:did|does) {_WHO}{_SAYING}\b", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    subject: str  # the topic itself, which is all of a label that has no frame
    speakers: frozenset[str] = frozenset()  # whose words are asked for


def read_question(label: str, roles: Mapping[str, str] | None = None) -> Question:
    """`roles` has every speaker. The subject leaves out the frame: nobody says "what did the team think" aloud."""
    text = " ".join(label.split())
    frame = _FRAME.match(text)
    subject = _OCCASION.sub(", ", text[frame.end() :]).rstrip("?. ") if frame else label
    naming = frame or _DOER.search(text)
    return Question(subject if content_words(subject) else label, _named(naming[0] if naming else "", roles or {}))


def _named(frame: str, roles: Mapping[str, str]) -> frozenset[str]:
    """Those whose label or role the frame has most words of, unless a word as common as "Speaker" fits many."""
    said = _stems(frame)
    counts = {speaker: len(said & _stems(f"{speaker} {role}")) for speaker, role in roles.items()}
    most = max(counts.values(), default=0)
    best = frozenset(speaker for speaker, count in counts.items() if count == most > 0)
    return best if len(best) <= len(counts) // 2 else frozenset()


def _stems(text: str) -> set[str]:
    return {stem(word.partition("'")[0]) for word in tokens(text)} - {"the", "of", "and", "on", "for"}
