"""Written summaries: the writer drafts them, and those that pass the check are shown."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from gistgrid.engine.chinese import closed_up
from gistgrid.engine.compose import Wording, found_to_show, lead, speaker_parts
from gistgrid.engine.facts import keeps_rules, unsupported_facts
from gistgrid.engine.outline import Outline
from gistgrid.engine.writer import Brief, Draft
from gistgrid.grid import Style
from gistgrid.request import Request

_STAGED_WORDS = 110


class Writes(Protocol):
    def write(self, briefs: Sequence[Brief]) -> dict[Brief, list[Draft]]: ...

    def name(self, briefs: Sequence[Brief]) -> dict[Brief, list[Draft]]: ...


class Drafter:
    def __init__(
        self,
        load_writer: Callable[[], Writes],
        passes: Callable[[Draft, Brief], bool],
        checkable_words: int | None = None,
    ) -> None:
        """A brief of more than `checkable_words` would hardly pass, so it is not worth writing."""
        self._load_writer, self._passes, self._checkable_words = load_writer, passes, checkable_words

    @cached_property
    def writer(self) -> Writes:
        """Loaded on first use, which quoting asked topics never comes to."""
        return self._load_writer()

    def word(self, outlines: Sequence[Outline], request: Request) -> Wording:
        drafts, written = self._write(outlines, request)
        rows = [topic.row for outline in outlines for topic in found_to_show(outline, request)]
        unnamed = [row.brief for row in rows if not any(draft.label for draft in drafts.get(row.brief, ()))]
        named = drafts | (self.writer.name(unnamed) if unnamed else {})
        parts = [part for outline in outlines for part in outline.parts]
        return Wording(
            {
                part: _joined([written[brief] for brief in part.briefs])
                for part in parts
                if all(brief in written for brief in part.briefs)
            },
            {row: label_of(row.brief, named[row.brief]) for row in rows},
            frozenset(part for part in parts if any(drafts.get(brief) == [] for brief in part.briefs)),
        )

    def _write(
        self, outlines: Sequence[Outline], request: Request
    ) -> tuple[dict[Brief, list[Draft]], dict[Brief, str]]:
        """The drafts, and the summaries to show. Nothing is written that cannot be shown."""
        found = [topic for outline in outlines for topic in found_to_show(outline, request)]
        shown = [*(a.topic for outline in outlines for a in outline.asked if a.topic), *found]
        parts = (part for topic in shown for part in topic.parts if self._may_show(part.briefs, request.style))
        wanted = [brief for part in parts for brief in part.briefs]
        joined = [briefs for outline in outlines for briefs in _joined_summaries(outline)]
        joined = [briefs for briefs in joined if self._may_show(briefs, request.style)]
        if request.style == "written":
            wanted += [brief for briefs in joined for brief in briefs]
        drafts: dict[Brief, list[Draft]] = {}
        written: dict[Brief, str] = {}
        while True:
            # One failed part makes a joined summary quoted, so its next part waits for the verdict on those before.
            alive = (briefs for briefs in joined if all(b in written or b not in drafts for b in briefs))
            wanted += [brief for briefs in alive if (brief := next((b for b in briefs if b not in drafts), None))]
            if not wanted:
                return drafts, written
            new = self.writer.write(wanted)
            drafts, written, wanted = drafts | new, written | self._choose(new, request.style), []

    def _may_show(self, briefs: Sequence[Brief], style: Style) -> bool:
        limit = self._checkable_words
        return style == "written" or (style == "auto" and (limit is None or all(b.words <= limit for b in briefs)))

    def _choose(self, drafts: Mapping[Brief, list[Draft]], style: Style) -> dict[Brief, str]:
        """The written summary to show for each brief that has one."""
        chosen = {}
        for brief, own in drafts.items():
            lawful = [draft for draft in own if keeps_rules(draft, brief)]
            if style == "written":
                shown = iter(lawful or [draft for draft in own if draft.text])
            else:
                # Only the likeliest: each further try is a further chance for the checker to err.
                shown = (d for d in lawful[:1] if self._passes(d, brief))
            if draft := next(shown, None):
                chosen[brief] = draft.text
        return chosen


def _joined(stages: Sequence[str]) -> str:
    if len(stages) == 1:
        return stages[0]
    return closed_up(" ".join(dict.fromkeys(lead(text, _STAGED_WORDS // len(stages)) for text in stages)))


def _joined_summaries(outline: Outline) -> list[list[Brief]]:
    """The parts of the overall summary, and of each speaker's."""
    speakers = dict.fromkeys(s.speaker for s in outline.sentences)
    columns = ([part.brief for part in speaker_parts(outline, speaker)] for speaker in speakers)
    return [[brief for topic in outline.found for brief in topic.row.briefs], *columns]


def label_of(brief: Brief, drafts: Sequence[Draft]) -> str:
    return next((d.label for d in drafts if d.label and not unsupported_facts(f"On {d.label}", brief)), "")
