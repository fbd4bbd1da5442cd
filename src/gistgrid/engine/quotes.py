"""Quoted summaries: the speakers' key sentences, trimmed of filler."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise

from gistgrid.engine.chinese import closed_up
from gistgrid.engine.prompts import Scores, best_within
from gistgrid.engine.sentences import Sentence
from gistgrid.engine.words import content_words, matching_units

_MAX_WORDS = 48
_WHOLE_WORDS = 4  # fewer are seldom a whole clause
# In content words.
_FULL_POINT_WORDS = 4
_STANDS_ALONE_WORDS = 6

_HESITATION = re.compile(
    r"(?<!\S)(?:[Uu][mh]+|[Ee]rm*|[Hh]m+)[,.…]*(?: |$)|(?<=, )(?:you know|like), |"
    r"(?<![^，])(?:[呃额]+|那个|就是说)[，、…]+"
)
# Only words that English never doubles on purpose.
_STUTTER = re.compile(r"\b(the|an|i|we|they|to|of|and|but|if|it's|that's|i'm|we're)(?:,? \1)+(?= )", re.IGNORECASE)
_SPACE_BEFORE_MARK = re.compile(r" (?=[,.?!](?: |$))")
_OPENER = re.compile(
    r"^(?:(?:oh|ah|well|so|anyway|look|listen|now|and|okay so|ok so|right so), |[哦噢啊哎唉]+，)+", re.IGNORECASE
)
_ANSWER = re.compile(
    r"(?:yes|yeah|yep|yup|no|nope|nah|sure|not|neither|both|unfortunately|(?:i'm )?afraid not)\b|"
    r"(?:i|you|we|it|they) (?:can|do|does|did|is|are|will|wo)(?:n?'t)?[,.]|"
    r"(?:[不没]?(?:是|对|可以|能|行|会|用|要|有)|好|嗯+|没问题)[的了啊呀哦呢]*(?:[，。！ ]|$)",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"(?:it|its|that|thats|they|those|he|she|but|not|otherwise)\b|它|那样|这样|否则|不然", re.IGNORECASE
)
_PRONOUN = re.compile(r"\b(?:it|its|them|those|these|he|she|him|her)\b|\bthat(?:['’]s| is| was|[.?,]|$)", re.IGNORECASE)
_CORRECTION = re.compile(
    r"\b(?:sorry|apologies|actually|i mean|i meant|my (?:mistake|bad)|make (?:that|it)|correction|scratch that|"
    r"misread|misspoke|wrong|you(?:'re| are) right|wait|hang on)\b|^no\b|, not\b|"
    r"不对|[说看记算写打搞弄]错|更正|口误|应该是|改成|不好意思|抱歉|等等|等一下",
    re.IGNORECASE,
)
_WITHDRAWAL = re.compile(
    r"\b(?:waived?|waiving|forget (?:the|it|that)|(?:write|written) (?:\w+ )?off|no charge|(?:won't|not) charge|"
    r"(?:take|taken|knock|knocked) (?:it|that) off|(?:removed?|drop|dropped|scrap) (?:it|that|the (?:fee|charge)))\b",
    re.IGNORECASE,
)
_NEXT_PART = re.compile(r"[2-9]/[2-9] [a-z]")  # of a message that was cut in mid-sentence to fit a post
_AFTERTHOUGHT = re.compile(r"(?:and|or) (?:the|a|an|my|your) \w+(?: \w+)? ?\.", re.IGNORECASE)
_LIMIT = re.compile(
    r"^(?:but|only|if|not|although|however)\b|\b(?:only if|unless|though|except|instead|as long as)\b", re.IGNORECASE
)
_FIGURE = re.compile(
    r"\d|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b|"
    r"(?:周|星期|礼拜)[一二三四五六日天]|[一二两三四五六七八九十百千万][块元号点天]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Selection:
    """How the selector's scores become key sentences."""

    max_sentences: int = 3
    share_of_best: float = 0.5
    opening_bonus: float = 0.15
    # A sentence with fewer content words is left out unless it is the best, or whole: a fragment would mislead.
    min_words: int = 3
    row_sentences: int = 4
    row_full_words: int = _STANDS_ALONE_WORDS  # a sentence with fewer content words counts for less in a row
    row_share: float = 1 / 3  # of the best sentence's worth, that another needs
    row_has_everyone: bool = False  # each speaker's best sentence needs no share
    row_repeat_cost: float = 0.0  # of a lesser sentence's worth, if the row already has all its words
    focus: float = 0.0  # how far a sentence on an asked topic counts by the chance that it belongs to it


SELECTIONS = {
    "en": Selection(share_of_best=0.4, opening_bonus=0.05, focus=1.0),
    "zh": Selection(
        share_of_best=0.6,
        min_words=0,
        row_sentences=3,
        row_full_words=4,
        row_share=0.6,
        row_has_everyone=True,
        row_repeat_cost=0.5,
        focus=1.0,
    ),
}


def key_sentences(
    topic: Sequence[Sentence], scores: Scores, speaker: str, selection: Selection = SELECTIONS["en"]
) -> list[Sentence]:
    """The few sentences that carry a speaker's point, and any that corrects a figure in them."""
    own = [s for s in topic if s.speaker == speaker]
    worth = {s.position: scores[s.position] * min(0.2 + len(content_words(s.text)) / _FULL_POINT_WORDS, 1) for s in own}
    # Later sentences lean on the one that opens the speaker's point.
    if opening := next((s for s in own if len(content_words(s.text)) >= _FULL_POINT_WORDS), None):
        worth[opening.position] += selection.opening_bonus
    ranked = sorted({s.text: s for s in reversed(own)}.values(), key=lambda s: -worth[s.position])
    least = selection.share_of_best * worth[ranked[0].position]
    full = [s for s in ranked if s == ranked[0] or _stands(s, selection)]
    replies = {after for before, after in pairwise(topic) if before.is_question and before.speaker != after.speaker}
    # A short one may have a place that is left over, if it needs nothing that was said before it.
    full += [s for s in ranked if s not in full and s not in replies and _is_short_but_whole(s)]
    strong = [s for s in full[: selection.max_sentences] if worth[s.position] >= least]
    return with_antecedents(_with_corrections(best_within(strong, worth, _MAX_WORDS), topic), own)


def with_antecedents(chosen: Sequence[Sentence], topic: Sequence[Sentence]) -> list[Sentence]:
    """After a gap, "It will be Friday." would seem to be about the sentence quoted before it.

    And a list would seem whole without the "And the mute." that follows it.
    """
    antecedents = [
        before
        for before, sentence in pairwise(topic)
        if sentence in chosen
        and ((before.turn == sentence.turn and refers_back(sentence)) or _NEXT_PART.match(sentence.text))
    ]
    afterthoughts = [
        after
        for sentence, after in pairwise(topic)
        if sentence in chosen and after.turn == sentence.turn and _AFTERTHOUGHT.fullmatch(after.text)
    ]
    return sorted({*chosen, *antecedents, *afterthoughts}, key=lambda s: s.position)


def with_what_they_need(chosen: Sequence[Sentence], among: Sequence[Sentence]) -> list[Sentence]:
    """Also those that take one back or limit it, and those that one replies or refers to."""
    kept = {*chosen, *(s for s in among if _CORRECTION.search(s.text) or _LIMIT.search(s.text))}
    kept |= {before for before, after in pairwise(among) if after in kept and before.speaker != after.speaker}
    return with_antecedents(_with_corrections(list(kept), among), among)


def _stands(sentence: Sentence, selection: Selection) -> bool:
    """A short one stays if it has a figure and says what that is about."""
    size = len(content_words(sentence.text))
    return size >= selection.min_words or bool(_FIGURE.search(sentence.text) and refers_back(sentence))


def _is_short_but_whole(sentence: Sentence) -> bool:
    leans = refers_back(sentence) or _ANSWER.match(trim(sentence.text))
    return len(content_words(sentence.text)) >= 2 and sentence.length >= _WHOLE_WORDS and not leans


def refers_back(sentence: Sentence) -> bool:
    return bool(_REFERS_BACK.match(trim(sentence.text))) or _rests_on_pronoun(sentence)


def _rests_on_pronoun(sentence: Sentence) -> bool:
    return bool(_PRONOUN.search(sentence.text)) and len(content_words(sentence.text)) <= _FULL_POINT_WORDS


def key_exchange(
    topic: Sequence[Sentence], scores: Scores, keys: Sequence[Sentence], selection: Selection
) -> list[Sentence]:
    """The best of the speakers' key sentences, each speaker's best one coming before anyone's second."""
    # The selector rates a sentence among its speaker's own, so a lone "Not mine." scores high.
    worth = {s: scores[s.position] * min(len(content_words(s.text)), selection.row_full_words) for s in keys}
    ranked = sorted(worth, key=lambda s: -worth[s])
    best = {s.speaker: s for s in reversed(ranked)}
    least = selection.row_share * worth[ranked[0]]
    leading = [s for s in ranked if best[s.speaker] == s and (selection.row_has_everyone or worth[s] >= least)]
    # Where a speaker can be left out, a lesser question would stand there without its answer.
    lesser = [s for s in ranked if best[s.speaker] != s and (selection.row_has_everyone or not s.is_question)]
    said = {unit for s in leading for unit in matching_units(s.text)}
    for sentence in lesser:
        own = set(matching_units(sentence.text))
        worth[sentence] *= 1 - selection.row_repeat_cost * len(own & said) / max(len(own), 1)
    adding = sorted((s for s in lesser if worth[s] >= least), key=lambda s: -worth[s])
    return _with_corrections([*leading, *adding][: selection.row_sentences], topic)


def _with_corrections(chosen: Sequence[Sentence], topic: Sequence[Sentence]) -> list[Sentence]:
    kept = set(chosen)
    for sentence in chosen:
        if _FIGURE.search(sentence.text):
            later = list(
                islice((s for s in topic if s.speaker == sentence.speaker and s.position > sentence.position), 8)
            )
            kept.update(_correction(later[:4]), islice((s for s in later if _WITHDRAWAL.search(s.text)), 1))
    return sorted(kept, key=lambda s: s.position)


def _correction(following: Sequence[Sentence]) -> list[Sentence]:
    """The sentences from "Sorry, I misread." to the new figure, if `following` has them."""
    for i, sentence in enumerate(following):
        if _CORRECTION.search(sentence.text):
            if _FIGURE.search(sentence.text):
                return [sentence]
            for after in following[i + 1 : i + 2]:
                if after.turn == sentence.turn and _FIGURE.search(after.text):
                    return [sentence, after]
    return []


def quote(chosen: Sequence[Sentence], conversation: Sequence[Sentence]) -> str:
    """One speaker's sentences. An ellipsis marks a gap, and brackets the question that a bare answer needs."""
    return _join(chosen, conversation, {s.position for s in chosen})


def quote_dialogue(chosen: Sequence[Sentence], conversation: Sequence[Sentence]) -> str:
    """Several speakers' sentences, each under its speaker's name."""
    shown = {s.position for s in chosen}
    by_speaker = groupby(sorted(set(chosen), key=lambda s: s.position), key=lambda s: s.speaker)
    return " ".join(f"{speaker}: “{_join(list(said), conversation, shown)}”" for speaker, said in by_speaker)


def _join(chosen: Sequence[Sentence], conversation: Sequence[Sentence], shown: set[int]) -> str:
    parts = []
    for i, sentence in enumerate(chosen):
        if i and chosen[i - 1].position != sentence.position - 1:
            parts.append("…")
        cue = cue_of(sentence, conversation)
        if cue and cue.position not in shown:
            shown.add(cue.position)
            parts.append(f"[{trim(cue.text)}]")
        parts.append(trim(sentence.text))
    return closed_up(" ".join(parts))


def cue_of(sentence: Sentence, conversation: Sequence[Sentence]) -> Sentence | None:
    """The other speaker's sentence that this one answers, if it means little without it."""
    start = sentence.position
    # "Oh. No." before the answer itself does not come between it and its question.
    while start and (own := conversation[start - 1]).turn == sentence.turn and not content_words(own.text) - {"no"}:
        start -= 1
    if not start or (before := conversation[start - 1]).speaker == sentence.speaker:
        return None
    size, text = len(content_words(sentence.text)), trim(sentence.text)
    # Chats and speech recognition leave out question marks, so there an answer's opening is the only sign.
    answers = _ANSWER.match(text) and (before.is_question or before.text[-1].isalnum())
    leans = (answers and size <= _STANDS_ALONE_WORDS) or (_REFERS_BACK.match(text) and size < _FULL_POINT_WORDS)
    needed = leans or size <= (3 if before.is_question else 1)
    needed = (needed and not sentence.is_question) or _rests_on_pronoun(sentence)
    # A single word, such as a signature, explains nothing unless it asks or has an object.
    explains = len(content_words(before.text)) + (before.is_question or bool(_PRONOUN.search(before.text))) > 1
    return before if needed and explains else None


def trim(text: str) -> str:
    """Removes only sounds, stutters and openers that cannot change the meaning."""
    fluent = _STUTTER.sub(r"\1", _HESITATION.sub("", _SPACE_BEFORE_MARK.sub("", text)))
    trimmed = _OPENER.sub("", fluent).strip(" ,")
    if not trimmed:
        return text
    first = trimmed.split()[0]
    return trimmed[0].upper() + trimmed[1:] if text[0].isupper() and first.islower() else trimmed
