"""Written summaries made of key sentences, each put in reported speech and checked by itself."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from gistgrid.engine.compose import Wording, found_to_show
from gistgrid.engine.drafting import Writes, label_of
from gistgrid.engine.facts import keeps_paraphrase_rules
from gistgrid.engine.narration import called, narrate
from gistgrid.engine.outline import Outline
from gistgrid.engine.quotes import quote
from gistgrid.engine.remarks import LISTENER, NOTHING, Remark, remark_of
from gistgrid.engine.sentences import Sentence
from gistgrid.engine.writer import Brief, Draft
from gistgrid.request import Request


class Paraphraser:
    def __init__(self, load_writer: Callable[[], Writes], passes: Callable[[Draft, Brief], bool]) -> None:
        self._load_writer, self._passes = load_writer, passes

    @cached_property
    def writer(self) -> Writes:
        """Loaded on first use, which quoting asked topics never comes to."""
        return self._load_writer()

    def word(self, outlines: Sequence[Outline], request: Request) -> Wording:
        rows = [topic.row for outline in outlines for topic in found_to_show(outline, request)]
        names = self.writer.name([row.brief for row in rows]) if rows else {}
        wording = Wording({}, {row: label_of(row.brief, names[row.brief]) for row in rows})
        remarks = {
            part: ([remark_of(sentence, outline.sentences) for sentence in part.key], outline.sentences)
            for outline in outlines
            for part in (outline.parts if request.style != "quoted" else ())
        }
        drafts = self.writer.write([remark for own, _ in remarks.values() for remark in own]) if remarks else {}
        checked = request.style == "auto"
        paraphrases = {brief: self._choose(own, brief, checked) for brief, own in drafts.items()}
        for part, (own, conversation) in remarks.items():
            if text := _summary(own, paraphrases, conversation, checked):
                wording.written[part] = text
        return wording

    def _choose(self, drafts: Sequence[Draft], remark: Brief, checked: bool) -> str | None:
        # Only the likeliest lawful one: each further try is a further chance for the checker to err.
        draft = next((draft for draft in drafts if keeps_paraphrase_rules(draft, remark)), None)
        if draft is None or (checked and draft.text != NOTHING and not self._passes(draft, remark)):
            return None
        return draft.text


def _summary(
    remarks: Sequence[Remark], paraphrases: Mapping[Brief, str | None], conversation: Sequence[Sentence], checked: bool
) -> str | None:
    """A sentence with no paraphrase stands in quotation marks. If most do, it is a quote and not a written summary."""
    kept = [remark for remark in remarks if paraphrases[remark] != NOTHING] or remarks
    texts = [None if paraphrases[remark] == NOTHING else paraphrases[remark] for remark in kept]
    if checked and 2 * texts.count(None) > len(texts):
        return None
    return narrate(
        [
            (
                remark.sentence.speaker,
                text.replace(LISTENER, called(remark.listener or ""))
                if text
                else f"says “{quote([remark.sentence], conversation)}”",
            )
            for remark, text in zip(kept, texts, strict=True)
        ]
    )
