"""Assembles the grid from an outline and whichever written summaries may be shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gistgrid.conversation import Conversation
from gistgrid.engine.chinese import closed_up, is_chinese
from gistgrid.engine.cues import Cues
from gistgrid.engine.outline import Outline, Part, Topic
from gistgrid.engine.quotes import Selection, key_exchange, quote, quote_dialogue, trim, with_antecedents
from gistgrid.engine.sentences import length_of, split_sentences
from gistgrid.grid import Cell, Column, FollowUp, Row
from gistgrid.request import Request

_OVERALL_WORDS = 90
_OVERALL_SENTENCES = 5
_MIN_WORDS_A_TOPIC = 25
_LABEL_WORDS = 6
# A found topic this far inside an asked one would repeat its row.
_ALREADY_ASKED_SHARE = 0.7


class Wording(NamedTuple):
    written: dict[Part, str]  # a part that is not here is quoted
    labels: dict[Part, str]  # of the found topics' rows
    unanswered: frozenset[Part] = frozenset()  # quoted because the writer gave no draft


def found_to_show(outline: Outline, request: Request) -> list[Topic]:
    if outline.asked and not request.discover:
        return []
    asked = [set(a.topic.row.turns) for a in outline.asked if a.topic]
    return [
        topic
        for topic in outline.found
        if not any(len(turns & set(topic.row.turns)) >= _ALREADY_ASKED_SHARE * len(topic.row.turns) for turns in asked)
    ]


def speaker_parts(outline: Outline, speaker: str) -> list[Part]:
    if speaker in outline.asides:
        return [outline.asides[speaker]]
    return [topic.cells[speaker] for topic in outline.found if speaker in topic.cells]


@dataclass(frozen=True)
class Composer:
    conversation: Conversation  # with the inferred roles
    request: Request
    outline: Outline
    wording: Wording
    cues: Cues

    def rows(self) -> list[Row]:
        rows = [
            self._row(a.label, "asked", a.topic, round(a.score, 3))
            if a.topic
            else Row(label=a.label, origin="asked", status="not_discussed", score=round(a.score, 3))
            for a in self.outline.asked
        ]
        for topic in found_to_show(self.outline, self.request):
            name = label = self.wording.labels.get(topic.row) or _opening_words(topic)
            copies = 1
            while any(row.label.casefold() == label.casefold() for row in rows):
                copies += 1
                label = f"{name} ({copies})"
            rows.append(self._row(label, "found", topic, None))
        return rows

    def columns(self) -> list[Column]:
        """A speaker's summary joins their cells in the found topics, so it is the same whatever was asked."""
        columns = []
        for speaker, role in self.request.roles_for(self.conversation).items():
            parts = speaker_parts(self.outline, speaker)
            summary = self._speaker_summary(parts) if parts else {}
            inferred = role is not None and bool(self.outline.inferred_roles)
            columns.append(Column(speaker=speaker, role=role, role_inferred=inferred, **summary))
        return columns

    def overall(self) -> dict[str, Any]:
        """The `summary` and `style` of the whole conversation: the start of every found topic's."""
        topics = self.outline.found
        if not topics:
            return {}
        if all(topic.row in self.wording.written for topic in topics):
            words = max(_OVERALL_WORDS // len(topics), _MIN_WORDS_A_TOPIC)
            return _written([lead(self.wording.written[topic.row], words) for topic in topics])
        selection = Selection(row_sentences=max(_OVERALL_SENTENCES // len(topics), 1))
        keys = (key_exchange(t.row.key, t.scores, t.row.key, selection) for t in topics)
        return {"summary": " ".join(quote_dialogue(key, self.outline.sentences) for key in keys), "style": "quoted"}

    def _row(self, label: str, origin: Literal["asked", "found"], topic: Topic, score: float | None) -> Row:
        written, roles = self.wording.written.get(topic.row), self.request.roles_for(self.conversation)
        return Row(
            label=label,
            origin=origin,
            status="discussed",
            score=score,
            turns=topic.row.turns,
            start=self.conversation.turns[topic.row.turns[0]].start,
            summary=written or quote_dialogue(topic.row.key, self.outline.sentences),
            style="written" if written else "quoted",
            speakers=[
                Cell(speaker=speaker, role=roles[speaker], turns=cell.turns, **self._speaker_summary([cell]))
                for speaker, cell in topic.cells.items()
            ],
            outcome=self.cues.outcome(topic.said),
            follow_ups=self._follow_ups(topic),
        )

    def _follow_ups(self, topic: Topic) -> list[FollowUp]:
        promises = [with_antecedents([s], topic.said.sentences) for s in self.cues.promises(topic.said)]
        antecedents = {sentence for own in promises for sentence in own[:-1]}
        return [
            FollowUp(owner=own[-1].speaker, text=quote(own, self.outline.sentences), turns=[own[-1].turn])
            for own in promises
            if len(own) > 1 or own[0] not in antecedents
        ]

    def _speaker_summary(self, parts: Sequence[Part]) -> dict[str, Any]:
        """A summary has one style, so one part that failed the check makes all of it quoted."""
        if all(part in self.wording.written for part in parts):
            return _written(list(dict.fromkeys(self.wording.written[part] for part in parts)))
        quotes = dict.fromkeys(quote(part.key, self.outline.sentences) for part in parts)
        return {"summary": " … ".join(quotes), "style": "quoted"}


def _written(texts: Sequence[str]) -> dict[str, Any]:
    return {"summary": closed_up(" ".join(texts)), "style": "written"}


def lead(text: str, max_words: int) -> str:
    kept, *rest = split_sentences(text)
    for sentence in rest:
        if length_of(kept) + length_of(sentence) > max_words:
            break
        kept = f"{kept} {sentence}"
    return kept


def _opening_words(topic: Topic) -> str:
    """A name for a topic that the writer could not name."""
    text = trim(max(topic.row.key, key=lambda s: topic.scores[s.position]).text)
    opening = text[: 2 * _LABEL_WORDS] if is_chinese(text) else " ".join(text.split()[:_LABEL_WORDS])[:60]
    return opening.rstrip(".,。，") + "…" * (opening != text)
