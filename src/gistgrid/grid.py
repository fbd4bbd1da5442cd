"""The result: a grid of topics by speakers."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Style = Literal["auto", "written", "quoted"]
SummaryStyle = Literal["written", "quoted"]
Outcome = Literal["resolved", "open", "informational"]


class _Result(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)


class Cell(_Result):
    """What one speaker says on one topic, and the turns behind it."""

    speaker: str
    role: str | None = None
    summary: str
    style: SummaryStyle
    turns: list[int]


class FollowUp(_Result):
    """Something that `owner` is still to do."""

    owner: str
    text: str
    turns: list[int]


class Row(_Result):
    """One topic. `score` is the locator's confidence that it occurs."""

    label: str
    origin: Literal["asked", "found"]
    status: Literal["discussed", "not_discussed"]
    score: float | None = None
    turns: list[int] = Field(default_factory=list)
    start: float | None = None
    summary: str | None = None
    style: SummaryStyle | None = None
    speakers: list[Cell] = Field(default_factory=list)
    outcome: Outcome | None = None
    follow_ups: list[FollowUp] = Field(default_factory=list)


class Column(_Result):
    """One speaker, with a summary of all that they say."""

    speaker: str
    role: str | None = None
    role_inferred: bool = False
    summary: str | None = None
    style: SummaryStyle | None = None


class Grid(_Result):
    """The summary of one conversation."""

    # `schema` would shadow a pydantic method.
    schema_version: Literal[1] = Field(default=1, alias="schema")
    id: str
    source: str | None = None
    started_at: str | None = None
    language: str | None = None
    model: str
    metadata: dict[str, Any] = Field(default_factory=dict)
    warnings: list[str] = Field(default_factory=list)
    summary: str | None = None
    style: SummaryStyle | None = None
    speakers: list[Column] = Field(default_factory=list)
    topics: list[Row] = Field(default_factory=list)
