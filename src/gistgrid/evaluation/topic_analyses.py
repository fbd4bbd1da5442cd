"""The topic paper's analyses."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from statistics import fmean

from gistgrid.errors import InputError
from gistgrid.evaluation.cases import Case, by_conversation
from gistgrid.evaluation.measure import Measure
from gistgrid.evaluation.metrics import measure
from gistgrid.evaluation.scores import compared
from gistgrid.evaluation.table import Table, Value

_MOST_TOPICS_APART = 3


def topic_count(case: Case) -> str:
    count = sum(bool(topic.summary) for topic in case.conversation.topics)
    return str(count) if count <= _MOST_TOPICS_APART else f"{_MOST_TOPICS_APART + 1} or more"


def crossing(case: Case) -> str:
    """A topic is crossed when the span from its first turn to its last overlaps another's."""
    assert case.topic
    first, last = min(case.topic.turns), max(case.topic.turns)
    others = (topic.turns for topic in case.conversation.topics if topic is not case.topic and topic.summary)
    return "crossed" if any(min(turns) <= last and first <= max(turns) for turns in others) else "simple"


def scores_by_group(
    cases: Sequence[Case],
    groups: Sequence[str],
    system: Sequence[str],
    baseline: Sequence[str] | None,
    metrics: Collection[str] = ("rouge",),
    recall: bool = False,
) -> Table:
    references = [case.reference for case in cases]
    measures = measure(system, references, metrics, recall)
    against = measure(baseline, references, metrics, recall) if baseline else None
    rows: list[dict[str, Value]] = []
    for group in sorted(set(groups)):
        own = [i for i, name in enumerate(groups) if name == group]
        for name in measures:
            row = compared(measures[name].of(own), against[name].of(own) if against else None)
            rows.append({"group": group, "samples": len(own), "metric": name, **row})
    return Table(rows)


def estimation_notes(cases: Sequence[Case]) -> list[str]:
    estimated = sum(case.topic.turns_estimated for case in cases if case.topic)
    return [f"The data names no turns for {estimated:,} topics, so theirs are estimated by ROUGE."] if estimated else []


def label_prediction(found: Sequence[Sequence[str]], wanted: Sequence[Sequence[str]], known: Collection[str]) -> Table:
    """Labels must match exactly. Micro pools the counts; macro averages over conversations."""
    counts = [
        (len(set(own) & set(right)), len(set(own)), len(set(right))) for own, right in zip(found, wanted, strict=True)
    ]
    each = [precision_recall_f1(*own) for own in counts]
    rows: list[dict[str, Value]] = [
        {"average": "micro", **precision_recall_f1(*map(sum, zip(*counts, strict=True)))},
        {"average": "macro", **{name: fmean(own[name] for own in each) for name in each[0]}},
    ]
    labels = [label for own in found for label in own]
    notes = [f"{len(found):,} conversations, {len(labels):,} labels predicted."]
    if known and labels:
        notes.append(f"{100 * fmean(label in known for label in labels):.1f}% of them are labels of the training data.")
    return Table(rows, notes)


def precision_recall_f1(hits: int, predicted: int, wanted: int) -> dict[str, float]:
    return {
        "precision": 100 * hits / max(predicted, 1),
        "recall": 100 * hits / max(wanted, 1),
        "f1": 200 * hits / max(predicted + wanted, 1),
    }


def attention_ratio(cases: Sequence[Case], shares: Sequence[Sequence[float]]) -> Table:
    """`shares` has each case's attention by turn. Beside it stands what attention spread evenly over turns gives."""
    related = [set(case.topic.turns) for case in cases if case.topic]
    ratios = [sum(own[turn] for turn in turns) for own, turns in zip(shares, related, strict=True)]
    evenly = [len(turns) / len(own) for own, turns in zip(shares, related, strict=True)]
    rows: list[dict[str, Value]] = []
    for name, values in (("the model's", ratios), ("even", evenly)):
        low, high = Measure.mean(values).interval
        rows.append({"attention": name, "ratio": fmean(values), "interval": (low / 100, high / 100)})
    return Table(rows, [f"{len(cases):,} summaries.", *estimation_notes(cases)])


def similarity_across_topics(cases: Sequence[Case], systems: Mapping[str, Sequence[str]]) -> Table:
    pairs = [pair for own in by_conversation(cases) for pair in combinations(own, 2)]
    if not pairs:
        raise InputError("no conversation has two topics with summaries, so there is nothing to compare")
    rows: list[dict[str, Value]] = []
    for name, texts in {**systems, "references": [case.reference for case in cases]}.items():
        measures = measure([texts[a] for a, _ in pairs], [texts[b] for _, b in pairs], ["rouge"])
        rows.append({"summaries": name, **{metric: own.score for metric, own in measures.items()}})
    return Table(rows, [f"Mean ROUGE between {len(pairs):,} pairs of topics of one conversation; lower is better."])
