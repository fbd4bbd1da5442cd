"""Takes apart a topic that asks what was said, such as "What did Ana think of the new logo?"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from gistgrid.engine.words import content_words, stem, tokens

_ABOUT = r"(?:about|on|of|regarding|concerning|towards?|related to)"
_SAYING = (
    r"(?:say|said|think|thought|feel|discuss|talk|mention|suggest|propose|recommend|decide|conclude|explain|present|"
    r"introduce|state|report|comment|(?:dis)?agree)(?:e?d|s)?"
)
_SAID = (
    r"(?:discussion|debate|presentation|opinion|view|attitude|concern|thought|comment|suggestion|decision|conclusion)s?"
)
_WHO = r"((?:\S+ ){1,6}?)"
_WHOSE_WORDS = rf"(?:((?:\S+ ){{0,3}}\S+['’]s) |the )?{_SAID} {_ABOUT}(?: the {_SAID} {_ABOUT})?"
_WHEN = (
    rf"(?:(?:when|while) (?:\w+ ){{0,2}}?(?:discuss\w*(?: about)?|talk\w* about)|(?:in|during) the {_SAID} {_ABOUT})"
)
_FRAME = re.compile(
    rf"(?:please )?(?:(?:summari[sz]e|describe|tell me)(?: {_WHOSE_WORDS}| what {_WHO}{_SAYING} {_ABOUT}| about)?"
    rf"|what(?:['’]s| was| is| were| are) (?:{_WHOSE_WORDS}|{_SAYING} {_ABOUT})"
    rf"|(?:what|why|how) (?:\w+ ){{0,2}}(?:did|do|does) {_WHO}{_SAYING} (?:{_ABOUT}|{_WHEN})"
    rf"|(?:did|does|do) {_WHO}(?:discuss|mention|talk about|bring up|say anything about)) ",
    re.IGNORECASE,
)
_OCCASION = re.compile(rf",? {_WHEN} ", re.IGNORECASE)
_DOER = re.compile(rf"\b(?:did|does) {_WHO}{_SAYING}\b", re.IGNORECASE)
_THE_TALK = content_words("call chat meeting conversation phone start beginning end today")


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
    who = next(filter(None, naming.groups()), "") if naming else ""
    return Question(subject if content_words(subject) - _THE_TALK else label, _named(who, roles or {}))


def _named(who: str, roles: Mapping[str, str]) -> frozenset[str]:
    """Nobody, unless each name is part of a label or a role, and not of most."""
    known = {speaker: _stems(f"{speaker} {role}") for speaker, role in roles.items()}
    names = [name for name in map(_stems, re.split(r",| and ", who)) if name]
    fitting = [{speaker for speaker, words in known.items() if name <= words} for name in names]
    return frozenset().union(*fitting) if all(0 < len(own) <= len(known) // 2 for own in fitting) else frozenset()


def _stems(text: str) -> set[str]:
    return {stem(word.partition("'")[0]) for word in tokens(text)} - {"the"}
