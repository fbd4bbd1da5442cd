"""Joins paraphrased sentences under their speakers' names."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

_CLAUSES_A_SENTENCE = 3
_STATEMENT = re.compile(r"says (?!that |to |“)")
_ROLES = frozenset(
    """accountant adviser advisor agent applicant assistant attorney banker bot buyer caller candidate chair
    claimant clerk client clinician consultant customer dentist designer doctor driver employee engineer guest
    host interpreter interviewee interviewer landlord lawyer manager mechanic member moderator nurse officer
    operator owner parent passenger patient pharmacist presenter receptionist recruiter rep reporter
    representative researcher resident seller solicitor student supervisor teacher technician tenant therapist
    user vet visitor""".split()
)


def called(speaker: str) -> str:
    """A label as it stands inside a sentence: "the agent", but "Ana"."""
    words = speaker.split()
    is_role = 0 < len(words) <= 2 and words[-1].lower() in _ROLES and all(word.isalpha() for word in words)
    if not is_role or words[0].lower() == "the":
        return speaker
    # Before a role, a word may be a name ("Hartley Agent"), so it keeps its capital.
    return f"the {speaker.lower() if len(words) == 1 else speaker}"


def narrate(clauses: Sequence[tuple[str, str]]) -> str:
    """Each clause is a speaker and a predicate, such as ("Ana", "wants a refund")."""
    sentences = []
    for speaker, run in groupby(clauses, key=lambda clause: clause[0]):
        subject = called(speaker)
        subject = subject if subject == speaker else f"T{subject[1:]}"
        predicates = list(dict.fromkeys(predicate for _, predicate in run))
        count = -(-len(predicates) // _CLAUSES_A_SENTENCE)
        for i in range(count):
            own = predicates[len(predicates) * i // count : len(predicates) * (i + 1) // count]
            sentences.append(f"{subject} {_listed(own)}")
    return " ".join(
        sentence if sentence.endswith((".”", "?”", "!”", ".")) else f"{sentence}." for sentence in sentences
    )


def _listed(predicates: Sequence[str]) -> str:
    parts = [predicates[0]]
    for before, predicate in pairwise(predicates):
        goes_on = _STATEMENT.match(before) and _STATEMENT.match(predicate)
        parts.append("that " + predicate.removeprefix("says ") if goes_on else predicate)
    *first, last = parts
    first = [part[:-2] + "”" if part.endswith(".”") else part for part in first]
    return f"{', '.join(first)}, and {last}" if first else last
