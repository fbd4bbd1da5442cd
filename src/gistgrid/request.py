"""What the user asks of a conversation, and the limits on both."""

from dataclasses import dataclass
from typing import Literal, get_args

from gistgrid.conversation import Conversation
from gistgrid.errors import InputError, TooLargeError
from gistgrid.grid import Style

By = Literal["speaker", "role"]

MAX_TURNS = 20_000
MAX_CHARACTERS = 1_200_000
MAX_TOPIC_CHARACTERS = 500


@dataclass(frozen=True)
class Request:
    topics: tuple[str, ...] = ()
    style: Style = "auto"
    discover: bool = False
    by: By = "speaker"

    def __post_init__(self) -> None:
        for name, value, allowed in (("style", self.style, get_args(Style)), ("by", self.by, get_args(By))):
            if value not in allowed:
                raise InputError(f"{name} is {value!r}; use one of {', '.join(allowed)}")
        if not all(isinstance(topic, str) and topic.strip() for topic in self.topics):
            raise InputError("a topic is blank or not text; give a word, a phrase or a question")

    def topics_for(self, conversation: Conversation) -> list[str]:
        return list(dict.fromkeys([*self.topics, *conversation.requested_topics]))

    def columns_for(self, conversation: Conversation) -> dict[str, str]:
        """Each speaker's column. One with no role keeps a column of their own."""
        roles = conversation.roles if self.by == "role" else {}
        return {speaker: roles.get(speaker, speaker) for speaker in conversation.speakers}

    def roles_for(self, conversation: Conversation) -> dict[str, str | None]:
        """Each column's role."""
        return {column: conversation.roles.get(speaker) for speaker, column in self.columns_for(conversation).items()}

    def check(self, conversation: Conversation) -> None:
        """Refuses what is past a limit."""
        place = f"{conversation.source}: " if conversation.source else ""
        sizes = (
            (len(conversation.turns), MAX_TURNS, "turns"),
            (sum(len(turn.text) for turn in conversation.turns), MAX_CHARACTERS, "characters"),
        )
        for size, limit, what in sizes:
            if size > limit:
                raise TooLargeError(
                    f"{place}conversation {conversation.id!r} has {size:,} {what}; the limit is {limit:,}. Split it."
                )
        for topic in self.topics_for(conversation):
            if len(topic) > MAX_TOPIC_CHARACTERS:
                raise TooLargeError(f"topic {topic[:30]!r}… is over {MAX_TOPIC_CHARACTERS} characters. Shorten it.")
