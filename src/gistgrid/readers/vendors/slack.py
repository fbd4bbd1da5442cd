"""Slack's messages: one day's file, a page of history, or a whole export."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from gistgrid.conversation import Conversation
from gistgrid.readers.markup import unescaped
from gistgrid.readers.turns import Said, from_messages
from gistgrid.readers.vendors.shapes import PARTIAL, Shape, holds

_NOTICE = re.compile(
    r"(?:channel|group|sh_room|app_conversation)_\w+|(?:un)?pinned_item|bot_(?:add|remove|enable|disable)"
    r"|message_(?:changed|deleted|replied)|reminder_\w+|tombstone|huddle_thread|joiner_notification\w*"
)
_REFERENCE = re.compile(r"<([@#!]|(?=[a-z]++:))([^<>|]++)(?:\|([^<>]*+))?>")
_EMPHASIS = re.compile(r"```|(?<![\w*_~`/])([*_~`])(?![\s*_~`])([^*_~`\n]++)(?<!\s)\1(?![\w*_~`])")


class _Profile(Shape):
    real_name: str = ""
    display_name: str = ""
    name: str = ""

    def full_name(self) -> str:
        return self.real_name or self.display_name or self.name


class _User(_Profile):
    id: str
    profile: _Profile | None = None


class _Users(Shape):
    users: list[_User]


class _Attachment(Shape):
    text: str = ""
    fallback: str = ""


class _Message(Shape):
    ts: datetime
    text: str = ""
    subtype: str = ""
    user: str = ""
    user_profile: _Profile | None = None
    bot_name: str = Field("", validation_alias=AliasChoices("username", AliasPath("bot_profile", "name")))
    bot_id: str = ""
    attachments: Sequence[_Attachment] = ()
    blocks: Sequence[Any] = ()


class _History(Shape):
    messages: list[_Message]
    has_more: bool = False


def recognizes(record: dict[str, Any]) -> bool:
    return holds(record.get("messages"), "ts", "text") or holds(record.get("messages"), "ts", "type")


def read(record: dict[str, Any]) -> Iterator[Conversation]:
    yield channel(record, names_of(record.get("users") or []))


def names_of(users: object) -> dict[str, str]:
    """From the content of users.json."""
    listed = _Users.of({"users": users}).users
    return {u.id: u.real_name or (u.profile and u.profile.full_name()) or u.full_name() for u in listed}


def channel(record: dict[str, Any], users: Mapping[str, str], name: str | None = None) -> Conversation:
    history = _History.of(record)
    messages = [message for message in history.messages if not _NOTICE.fullmatch(message.subtype)]
    messages.sort(key=lambda message: message.ts.timestamp())
    profiles = {m.user: m.user_profile.full_name() for m in history.messages if m.user_profile}

    def name_of(user: str) -> str | None:
        return users.get(user) or profiles.get(user)

    def written_out(reference: re.Match[str]) -> str:
        kind, target, label = reference.groups()
        if kind == "@":
            return f"@{name_of(target) or label or target}"
        if kind == "!":
            return label or f"@{target}"
        return f"{kind}{label or target.removeprefix('mailto:')}"

    def said(message: _Message) -> Said:
        text = message.text or " ".join(attached.text or attached.fallback for attached in message.attachments)
        text = _REFERENCE.sub(written_out, _EMPHASIS.sub(lambda marked: marked[2] or "", text))
        speaker = name_of(message.user) or message.bot_name or message.user or message.bot_id
        return Said(speaker, unescaped(text), message.ts)

    warnings = [PARTIAL] if history.has_more else []
    if unread := sum(bool(m.blocks) and not m.text and not m.attachments for m in messages):
        warnings.append(f"messages that have only blocks, and no text, are left out: {unread}")
    return from_messages(map(said, messages), id=name, warnings=warnings)
