"""Written summaries made of key sentences, each put in reported speech and checked by itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from gistgrid.engine.compose import Wording, found_to_show
from gistgrid.engine.drafting import Writes, label_of
from gistgrid.engine.narration import called, narrate
from gistgrid.engine.outline import Outline
from gistgrid.engine.paraphrase_rules import keeps_paraphrase_rules
from gistgrid.engine.prompts import HALF, Scores, row_source
from gistgrid.engine.quotes import cue_of, quote, trim, with_what_they_need
from gistgrid.engine.recasting import recast
from gistgrid.engine.references import dangles, skipped_antecedent
from gistgrid.engine.remarks import LISTENER, NOTHING, Remark, remark_of
from gistgrid.engine.sentences import Sentence
from gistgrid.engine.writer import Brief, Draft
from gistgrid.request import Request

# A sentence with no paraphrase is worth a quote only if it scores this share of its speaker's best.
_WORTH_QUOTING = 0.9


class Paraphraser:
    def __init__(self, load_writer: Callable[[], Writes], passes: Callable[[Draft, Brief], bool]) -> None:
        self._load_writer, self._passes = load_writer, passes

    @cached_property
    def writer(self) -> Writes:
        """Loaded on first use, which quoting asked topics never comes to."""
        return self._load_writer()

    def word(self, outlines: Sequence[Outline], request: Request) -> Wording:
        found = (topic for outline in outlines for topic in found_to_show(outline, request))
        rows = {topic.row: Brief(tuple(row_source(topic.row.brief.source, topic.scores, HALF))) for topic in found}
        names = self.writer.name(list(rows.values())) if rows else {}
        wording = Wording({}, {row: label_of(brief, names[brief]) for row, brief in rows.items()})
        remarks = {
            part: ([remark_of(sentence, outline.sentences) for sentence in part.key], outline.sentences)
            for outline in outlines
            for part in (outline.parts if request.style != "quoted" else ())
        }
        paraphrases = self._checked([remark for own, _ in remarks.values() for remark in own])
        failed = ((r, conversation) for own, conversation in remarks.values() for r in own if paraphrases[r] is None)
        paraphrases |= self._alone([r for r, conversation in failed if not cue_of(r.sentence, conversation)])
        for part, (own, conversation) in remarks.items():
            if text := _summary(own, paraphrases, conversation, part.scores):
                wording.written[part] = text
        return wording

    def _alone(self, remarks: Sequence[Remark]) -> dict[Brief, str | None]:
        """Many drafts fail by taking words from their context, so a sentence that needs none is tried without."""
        alone = {remark: replace(remark, source=remark.source[-1:]) for remark in remarks if len(remark.source) > 1}
        retried = self._checked(list(alone.values()))
        return {remark: retried[own] for remark, own in alone.items() if retried[own] != NOTHING}

    def _checked(self, remarks: Sequence[Remark]) -> dict[Brief, str | None]:
        drafts = self.writer.write(remarks) if remarks else {}
        return {brief: self._choose(own, brief) for brief, own in drafts.items()}

    def _choose(self, drafts: Sequence[Draft], remark: Brief) -> str | None:
        # Only the likeliest lawful one: each further try is a further chance for the checker to err.
        draft = next((draft for draft in drafts if keeps_paraphrase_rules(draft, remark)), None)
        if draft is None or (draft.text != NOTHING and not self._passes(draft, remark)):
            return None
        return draft.text.rstrip(".")


def _summary(
    remarks: Sequence[Remark], paraphrases: Mapping[Brief, str | None], conversation: Sequence[Sentence], scores: Scores
) -> str | None:
    """A sentence with no paraphrase stands in quotation marks. If most do, it is a quote and not a written summary."""
    kept = [remark for remark in remarks if paraphrases[remark] != NOTHING] or remarks
    kept = _worth_saying(kept, _predicates(kept, paraphrases, conversation), scores)
    texts = _predicates(kept, paraphrases, conversation)
    if 2 * texts.count(None) > len(texts):
        return None
    shown = {remark.sentence.position for remark in kept}
    return narrate(
        [
            (
                remark.sentence.speaker,
                text.replace(LISTENER, called(remark.listener or "")) if text else _quoted(remark, shown, conversation),
            )
            for remark, text in zip(kept, texts, strict=True)
        ]
    )


def _predicates(
    remarks: Sequence[Remark], paraphrases: Mapping[Brief, str | None], conversation: Sequence[Sentence]
) -> list[str | None]:
    shown = {remark.sentence.position for remark in remarks}

    def predicate(remark: Remark) -> str | None:
        text = paraphrases[remark]
        if not text or text == NOTHING or dangles(text, remark, shown, conversation):
            text = _by_rule(remark, shown, conversation)
        return None if text and skipped_antecedent(text, remark, shown) else text

    return list(map(predicate, remarks))


def _worth_saying(remarks: Sequence[Remark], texts: Sequence[str | None], scores: Scores) -> list[Remark]:
    said = [remark.sentence for remark in remarks]
    best = {s.speaker: scores[s.position] for s in sorted(said, key=lambda s: scores[s.position])}
    strong = [
        s for s, t in zip(said, texts, strict=True) if t or scores[s.position] >= _WORTH_QUOTING * best[s.speaker]
    ]
    needed = with_what_they_need(strong, said)
    return [remark for remark in remarks if remark.sentence in needed]


def _by_rule(remark: Remark, shown: set[int], conversation: Sequence[Sentence]) -> str | None:
    cue = cue_of(remark.sentence, conversation)
    return (
        None if cue and cue.position not in shown else recast(trim(remark.sentence.text), remark.listener is not None)
    )


def _quoted(remark: Remark, shown: set[int], conversation: Sequence[Sentence]) -> str:
    words = quote([remark.sentence], conversation)
    if not cue_of(remark.sentence, conversation) and (before := skipped_antecedent(words, remark, shown)):
        words = f"[{trim(before.text)}] {words}" if before.length > 2 else f"… {words}"
    return f"{'asks' if remark.sentence.is_question else 'says'} “{words}”"
