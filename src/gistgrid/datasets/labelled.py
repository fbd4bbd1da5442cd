"""Labelled conversations, which every layout is read into; paraphrases; and verdicts on what the writer wrote."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from gistgrid.conversation import Conversation, Name, Turn
from gistgrid.engine.remarks import LISTENER, Remark
from gistgrid.engine.sentences import Sentence, has_words
from gistgrid.engine.writer import Brief, Draft
from gistgrid.grid import Outcome


class LabelledFollowUp(BaseModel):
    owner: str
    text: str


class LabelledTopic(BaseModel):
    label: Name
    aliases: list[str] = Field(default_factory=list)
    turns: list[int] = Field(default_factory=list)
    summary: str = ""
    by_speaker: dict[str, str] = Field(default_factory=dict)
    outcome: Outcome | None = None
    follow_ups: list[LabelledFollowUp] | None = None  # an empty list says that there are none
    turns_estimated: bool = False

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: object) -> object:
        return {k: v for k, v in fields.items() if v is not None} if isinstance(fields, dict) else fields

    @property
    def wordings(self) -> list[str]:
        return [self.label, *self.aliases]


class LabelledConversation(Conversation):
    topics: list[LabelledTopic] = Field(default_factory=list)
    absent_topics: list[str] = Field(default_factory=list)
    summary: str = ""
    by_role: dict[str, str] = Field(default_factory=dict)
    # A corpus that the topic paper rebuilds before it trains on it, or that the role paper has settings for.
    corpus: Literal["dialogsum", "csds", "mc"] | None = None

    @property
    def labels(self) -> list[str]:
        """The topics' labels in order of first appearance, without repeats."""
        trusted = all(topic.turns and not topic.turns_estimated for topic in self.topics)
        topics = sorted(self.topics, key=lambda topic: min(topic.turns)) if trusted else self.topics
        return list(dict.fromkeys(topic.label for topic in topics))

    @property
    def role_summaries(self) -> dict[str, str]:
        """Where `by_role` is not given, the cells of each role's speakers, joined."""
        cells: dict[str, list[str]] = {}
        for topic in self.topics:
            for speaker, summary in topic.by_speaker.items():
                if speaker in self.roles:
                    cells.setdefault(self.roles[speaker], []).append(summary)
        return self.by_role or {role: " ".join(own).replace("。 ", "。") for role, own in cells.items()}

    @model_validator(mode="after")
    def _labels_fit_turns(self) -> Self:
        for topic in self.topics:
            if not all(0 <= turn < len(self.turns) for turn in topic.turns):
                raise ValueError(f"topic {topic.label!r} names a turn that does not exist (they count from 0)")
            own = [self.turns[i] for i in topic.turns] or self.turns
            speaking = {turn.speaker for turn in own if has_words(turn.text)}
            if not speaking:
                raise ValueError(f"topic {topic.label!r} has only empty turns")
            if silent := set(topic.by_speaker) - speaking:
                raise ValueError(f"topic {topic.label!r} has a summary for {min(silent)!r}, who has no turn on it")
        return self


class _Excerpt(BaseModel):
    source: list[Turn] = Field(min_length=1)  # one sentence each

    @property
    def sentences(self) -> tuple[Sentence, ...]:
        return tuple(Sentence(i, i, turn.speaker, turn.text) for i, turn in enumerate(self.source))


class Paraphrase(_Excerpt):
    """The last sentence of `source` in reported speech, with no subject."""

    has_listener: bool = False
    paraphrase: Name

    @property
    def brief(self) -> Remark:
        return Remark(self.sentences, self.source[-1].speaker, LISTENER if self.has_listener else None)

    @model_validator(mode="after")
    def _can_be_learnt(self) -> Self:
        if not self.source[-1].text.strip():
            raise ValueError("the last sentence of the source is empty")
        if LISTENER in self.paraphrase and not self.has_listener:
            raise ValueError(f"the paraphrase names {LISTENER}, so has_listener must be true")
        return self


class ParaphraseVerdict(Paraphrase):
    log_probability: float = Field(le=0)
    wrong: bool

    @property
    def draft(self) -> Draft:
        return Draft(self.paraphrase, "", self.log_probability, finished=True)


class SummaryVerdict(_Excerpt):
    """Whether a summary that the writer made of `source` is wrong. With no speaker, it is a row's."""

    speaker: str | None = None
    summary: Name
    log_probability: float
    wrong: bool

    @property
    def brief(self) -> Brief:
        return Brief(self.sentences, self.speaker)

    @property
    def draft(self) -> Draft:
        return Draft(self.summary, "", self.log_probability, finished=True)

    @model_validator(mode="after")
    def _speaker_speaks(self) -> Self:
        if self.speaker is not None and all(turn.speaker != self.speaker for turn in self.source):
            raise ValueError(f"speaker {self.speaker!r} has no sentence in the source")
        return self


Verdict = ParaphraseVerdict | SummaryVerdict
Record = LabelledConversation | Paraphrase | Verdict
