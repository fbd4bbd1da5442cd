"""The role paper's analyses."""

from collections.abc import Mapping, Sequence

from gistgrid.errors import InputError
from gistgrid.evaluation.cases import Case
from gistgrid.evaluation.metrics import language_of_summaries, prepared
from gistgrid.evaluation.overlap import longest_common_f1, sentences
from gistgrid.evaluation.table import Table, Value
from gistgrid.evaluation.topic_analyses import precision_recall_f1
from gistgrid.speakers import AGENT

_MATCHING_F1 = 0.6
_NEEDS_CONTEXT = "agent_needs_context"


def matched_sentences(written: Sequence[str], wanted: Sequence[str], language: str) -> int:
    """Each reference sentence takes the first unused one whose ROUGE-L with it is high enough."""
    unused = list(written)
    for sentence in wanted:
        if match := next((s for s in unused if longest_common_f1(s, sentence, language) > _MATCHING_F1), None):
            unused.remove(match)
    return len(written) - len(unused)


def sub_summary_matching(cases: Sequence[Case], systems: Mapping[str, Sequence[str]]) -> Table:
    language = language_of_summaries([case.reference for case in cases])
    wanted = [sentences(text) for text in prepared([case.reference for case in cases], language)]
    rows: list[dict[str, Value]] = []
    for name, summaries in systems.items():
        counts: dict[str | None, list[tuple[int, int, int]]] = {}
        for case, text, right in zip(cases, prepared(summaries, language), wanted, strict=True):
            own = sentences(text)
            counts.setdefault(case.role, []).append((matched_sentences(own, right, language), len(own), len(right)))
        for role, each in counts.items():
            rows.append({"summaries": name, "role": role, **precision_recall_f1(*map(sum, zip(*each, strict=True)))})
    return Table(rows, [f"Sentences match at a ROUGE-L F1 above {_MATCHING_F1}; counts are pooled."])


def agent_groups(cases: Sequence[Case]) -> dict[int, str]:
    """The agent's cases that have the label, each with its group."""
    labels = {i: c.conversation.metadata.get(_NEEDS_CONTEXT) for i, c in enumerate(cases) if c.role == AGENT}
    groups = {i: "needs the other role" if v else "stands alone" for i, v in labels.items() if isinstance(v, bool)}
    if not groups:
        raise InputError(
            "the data does not say which of the agent's summaries need the other role. CSDS as its authors "
            f"distribute it does; in your own, set {_NEEDS_CONTEXT} in each conversation's metadata to true or false."
        )
    return groups


def attention_by_role(
    conversation: str, roles: Sequence[str], shares: Sequence[Sequence[float]], turns: Sequence[Sequence[int]]
) -> Table:
    """`shares` has each decoder's attention by turn, and `turns` each role's turns."""
    rows: list[dict[str, Value]] = [
        {
            "decoder": role,
            **{
                f"on {other}": sum(own[turn] for turn in spoken) + 0.0
                for other, spoken in zip(roles, turns, strict=True)
            },
            "most on turn": max(range(len(own)), key=own.__getitem__),
        }
        for role, own in zip(roles, shares, strict=True)
    ]
    return Table(rows, [f"Each decoder's attention in conversation {conversation!r}, averaged over its steps."])
