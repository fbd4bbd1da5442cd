"""The input: a conversation and its turns."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator


def _whole_characters(text: str) -> str:
    """An export that cuts a message short can leave half an emoji, which no encoder accepts."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank")
    return text


Text = Annotated[str, AfterValidator(_whole_characters)]
Name = Annotated[Text, AfterValidator(_not_blank)]


class Turn(BaseModel):
    """What one speaker says at one go. `start` is in seconds."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    speaker: Name
    text: Text
    start: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    @field_validator("text", mode="before")
    @classmethod
    def _null_is_empty(cls, text: object) -> object:
        return "" if text is None else text


class Conversation(BaseModel):
    """Turns in order, with what is known about them. Only `turns` is required."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: Text = "conversation"
    started_at: str | None = None
    turns: list[Turn] = Field(min_length=1)
    roles: dict[Name, Name] = Field(default_factory=dict)
    requested_topics: list[Name] = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)
    # Set by `read`: the file, and whatever was left out while reading it.
    source: Text | None = Field(default=None, exclude=True)
    warnings: list[str] = Field(default_factory=list, exclude=True)

    @property
    def speakers(self) -> list[str]:
        """Speaker labels, in order of first appearance."""
        return list(dict.fromkeys(turn.speaker for turn in self.turns))

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: object) -> object:
        if isinstance(fields, dict):
            return {key: value for key, value in fields.items() if value is not None}
        return fields

    @field_validator("started_at")
    @classmethod
    def _is_iso_8601(cls, moment: str | None) -> str | None:
        try:
            if moment is not None:
                datetime.fromisoformat(moment)
        except ValueError:
            raise ValueError("should be ISO 8601, such as 2026-03-01T09:30:00Z") from None
        return moment
