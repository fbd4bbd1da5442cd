"""The reference summaries in labelled data, and a system's summaries for them."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

from gistgrid import progress
from gistgrid.conversation import Conversation
from gistgrid.datasets.builders import cut_as_csds_topic
from gistgrid.datasets.labelled import LabelledConversation, LabelledTopic
from gistgrid.datasets.layouts import LAYOUT_HELP, read_text
from gistgrid.datasets.splits import read_conversations
from gistgrid.errors import InputError
from gistgrid.grid import Grid
from gistgrid.summarizer import Summarizer
from gistgrid.weights.config import find_model, read_config

log = logging.getLogger(__name__)

Summaries = Literal["topics", "roles", "overall"]
_WARNINGS_SHOWN = 3


@dataclass(frozen=True)
class Case:
    """One summary to write: a topic's, a role's or, with neither, the whole conversation's."""

    conversation: LabelledConversation
    reference: str
    topic: LabelledTopic | None = None
    role: str | None = None


def read_cases(path: Path, summaries: Summaries | None, limit: int | None) -> list[Case]:
    """In the file's order. With no kind of summary named, the first kind that the data has."""
    conversations = read_conversations(path)
    for kind in [summaries] if summaries else ["topics", "roles", "overall"]:
        if cases := [case for conversation in conversations for case in _cases(conversation, kind)]:
            return cases[:limit]
    raise InputError(f"{path}: has no reference summaries{f' of {summaries}' if summaries else ''}. {LAYOUT_HELP}")


def _cases(conversation: LabelledConversation, kind: str) -> list[Case]:
    if kind == "topics":
        conversation = cut_as_csds_topic(conversation)
        return [Case(conversation, topic.summary, topic) for topic in conversation.topics if topic.summary]
    if kind == "roles":
        return [Case(conversation, summary, role=role) for role, summary in conversation.role_summaries.items()]
    return [Case(conversation, conversation.summary)] if conversation.summary else []


def by_conversation(cases: Sequence[Case]) -> list[list[int]]:
    return [list(own) for _, own in groupby(range(len(cases)), lambda i: id(cases[i].conversation))]


def read_lines(path: Path, expected: int | None = None, limit: int | None = None) -> list[str]:
    """One summary a line. A blank line is an empty summary, unless it only pads the end of the file."""
    lines = [line.strip() for line in read_text(path).text.removesuffix("\n").split("\n")]
    while len(lines) > (expected or 0) and not lines[-1]:
        lines.pop()
    lines = lines[:limit]
    if expected is not None and len(lines) != expected:
        raise InputError(f"{path}: has {len(lines):,} lines for {expected:,} references. Give one summary a line.")
    return lines


def predict(summarizer: Summarizer, cases: Sequence[Case]) -> list[str]:
    """A summary that the model does not give is empty."""
    groups = [[cases[i] for i in group] for group in by_conversation(cases)]
    inputs = [unlabelled(own[0].conversation, [c.topic.label for c in own if c.topic]) for own in groups]
    grids = run(summarizer, inputs, by="role" if cases[0].role else "speaker")
    return [
        " ".join((_summary(case, grid) or "").split()) for own, grid in zip(groups, grids, strict=True) for case in own
    ]


def find_labels(model: str, device: str, conversations: Sequence[Conversation]) -> list[list[str]]:
    """The topics that a model names by itself."""
    config = read_config(find_model(model))
    if config.kind != "grid" and not getattr(config.system, "identification_weight", 0):
        raise InputError(f"{config.name} was not trained to name topics")
    grids = run(Summarizer(model, device), [unlabelled(conversation) for conversation in conversations])
    return [[row.label for row in grid.topics] for grid in grids]


def unlabelled(conversation: Conversation, topics: Iterable[str] = ()) -> Conversation:
    return Conversation(
        id=conversation.id,
        source=conversation.source,
        turns=conversation.turns,
        roles=conversation.roles,
        requested_topics=list(topics),
    )


def run(
    summarizer: Summarizer, conversations: Sequence[Conversation], by: Literal["speaker", "role"] = "speaker"
) -> Iterator[Grid]:
    warnings: Counter[str] = Counter()
    with progress.bar("Summarizing", len(conversations)) as advance:
        for grid in summarizer.summarize_many(conversations, style="written", by=by):
            warnings.update(grid.warnings)
            advance(1)
            yield grid
    for warning, count in warnings.most_common(_WARNINGS_SHOWN):
        log.warning("%d of %d conversations: %s", count, len(conversations), warning)
    if others := sum(count for _, count in warnings.most_common()[_WARNINGS_SHOWN:]):
        log.warning("%d more warnings; `gistgrid summarize` shows each.", others)


def _summary(case: Case, grid: Grid) -> str | None:
    if case.topic:
        return next(row.summary for row in grid.topics if row.label == case.topic.label)
    if case.role:
        return next((column.summary for column in grid.speakers if column.speaker == case.role), None)
    return grid.summary
