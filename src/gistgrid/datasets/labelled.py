"""Conversations labelled with their whole grid, and verdicts on written summaries: the layouts of data/."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, model_validator

from gistgrid.conversation import Conversation, Name, Turn
from gistgrid.errors import InputError
from gistgrid.readers.native import records, validate
from gistgrid.readers.source import open_source

MIN_VERDICTS = 20
_LAYOUT = "See docs/training.md for the layout."


class LabelledTopic(BaseModel):
    label: str
    aliases: list[str] = Field(default_factory=list)
    turns: list[int] = Field(min_length=1)
    summary: str
    by_speaker: dict[str, str] = Field(default_factory=dict)

    @property
    def wordings(self) -> list[str]:
        return [self.label, *self.aliases]


class LabelledConversation(Conversation):
    topics: list[LabelledTopic] = Field(min_length=1)
    absent_topics: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _labels_fit_turns(self) -> Self:
        for topic in self.topics:
            if not all(0 <= turn < len(self.turns) for turn in topic.turns):
                raise ValueError(f"topic {topic.label!r} names a turn that does not exist (they count from 0)")
            speaking = {self.turns[i].speaker for i in topic.turns if self.turns[i].text.strip()}
            if not speaking:
                raise ValueError(f"topic {topic.label!r} has only empty turns")
            if silent := set(topic.by_speaker) - speaking:
                raise ValueError(f"topic {topic.label!r} has a summary for {min(silent)!r}, who has no turn on it")
        return self


class Verdict(BaseModel):
    """Whether a summary that the writer made of `source` is wrong. With no speaker, it is a row's."""

    source: list[Turn] = Field(min_length=1)  # one sentence each
    speaker: str | None = None
    summary: Name
    log_probability: float
    wrong: bool

    @model_validator(mode="after")
    def _speaker_speaks(self) -> Self:
        if self.speaker is not None and all(turn.speaker != self.speaker for turn in self.source):
            raise ValueError(f"speaker {self.speaker!r} has no sentence in the source")
        return self


@dataclass(frozen=True)
class TrainingData:
    training: list[LabelledConversation]
    validation: list[LabelledConversation]
    verdicts: list[Verdict]


def read_training_data(paths: Sequence[Path], validation: Path | None) -> TrainingData:
    found = [record for path in paths for record in read_labelled(path)]
    training = [record for record in found if isinstance(record, LabelledConversation)]
    if validation:
        held_out = [record for record in read_labelled(validation) if isinstance(record, LabelledConversation)]
    else:
        held_out = training[::10]
        del training[::10]
    if not training or not held_out:
        raise InputError(
            f"training needs labelled conversations: at least one to learn from and one to tune on. {_LAYOUT}"
        )
    verdicts = [record for record in found if isinstance(record, Verdict)]
    if 0 < len(verdicts) < MIN_VERDICTS:
        raise InputError(f"the checker needs at least {MIN_VERDICTS} verdicts, and {len(verdicts)} were given")
    return TrainingData(training, held_out, verdicts)


def read_labelled(path: Path) -> Iterator[LabelledConversation | Verdict]:
    """The records of a file, or of a folder's JSON and JSONL files."""
    for file in sorted([*path.glob("*.jsonl"), *path.glob("*.json")]) if path.is_dir() else [path]:
        for place, fields in records(open_source(file)):
            if "wrong" in fields:
                yield validate(Verdict, fields, place, _LAYOUT)
            else:
                yield validate(LabelledConversation, fields, place, _LAYOUT)
