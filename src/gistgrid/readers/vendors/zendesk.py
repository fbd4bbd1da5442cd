"""Zendesk's ticket comments, from its API or its JSON export."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import Field

from gistgrid.conversation import Conversation
from gistgrid.readers.faults import Fault, Readings, placed
from gistgrid.readers.markup import html_text, unescaped
from gistgrid.readers.turns import Said, from_messages
from gistgrid.readers.vendors.shapes import PARTIAL, Shape, has, holds


class _User(Shape):
    id: str | None = None
    name: str | None = None
    role: str | None = None


class _Comment(Shape):
    author_id: str | None = None
    author: _User | None = None
    plain_body: str = ""
    body: str = ""
    html_body: str = ""
    created_at: datetime | None = None


class _Ticket(Shape):
    id: str | None = None
    subject: str | None = None
    status: str | None = None
    priority: str | None = None
    tags: Sequence[str] = ()
    comments: Sequence[_Comment] = ()
    requester: _User | None = None
    submitter: _User | None = None
    assignee: _User | None = None
    collaborator: Sequence[_User] = ()


class _Page(Shape):
    users: Sequence[_User] = ()
    tickets: Sequence[Any] = ()
    ticket: dict[str, Any] = Field(default_factory=dict)
    next_page: str | None = None
    meta: dict[str, Any] = Field(default_factory=dict)


def recognizes(record: dict[str, Any]) -> bool:
    commented = holds(record.get("comments"), "author_id") or has(record.get("ticket"), "comments", "requester_id")
    return commented or holds(record.get("tickets"), "id") or {"requester_id", "subject"} <= record.keys()


def read(record: dict[str, Any]) -> Readings:
    page = _Page.of(record)
    users = {user.id: user for user in page.users}
    for number, ticket in enumerate(page.tickets, 1):
        yield from placed(f"ticket {number}", partial(_read, ticket, users, []))
    if not page.tickets:
        yield from _read(record | page.ticket, users, [PARTIAL] if page.next_page or page.meta.get("has_more") else [])


def _read(record: object, users: dict[str | None, _User], warnings: list[str]) -> Iterator[Conversation]:
    ticket = _Ticket.of(record)
    if not ticket.comments:
        raise Fault("no messages were found: the ticket has no comments. Export tickets with their comments.")
    own = {u.id: u for u in (ticket.requester, ticket.submitter, ticket.assignee, *ticket.collaborator) if u}

    def said(comment: _Comment) -> Said:
        author = comment.author or users.get(comment.author_id) or own.get(comment.author_id) or _User()
        text = unescaped(comment.plain_body) or html_text(comment.html_body).strip() or unescaped(comment.body)
        return Said(author.name or comment.author_id, text, comment.created_at, author.role)

    comments = ticket.comments
    if all(comment.created_at for comment in comments):  # they can be asked for newest first
        comments = sorted(comments, key=lambda comment: comment.created_at.timestamp() if comment.created_at else 0)
    metadata = ticket.model_dump(mode="json", include={"subject", "status", "priority", "tags"})
    yield from_messages(map(said, comments), id=ticket.id, metadata=metadata, warnings=warnings)
