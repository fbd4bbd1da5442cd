"""Turns cut into sentences and passages: the units that the model scores."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gistgrid.conversation import Turn
from gistgrid.engine import chinese

MAX_SENTENCE_WORDS = 45
MAX_PASSAGE_WORDS = 70
# Text with no spaces (a pasted log, another script) must still fit the encoders' windows.
_MAX_WORD_CHARACTERS = 120
_MAX_SENTENCE_CHARACTERS = 600

_WORD = re.compile(rf"\S{{1,{_MAX_WORD_CHARACTERS}}}")
_SENTENCE_END = re.compile(r"[.?!…。？！][\"'”’)]*$")
_ABBREVIATION = re.compile(
    r"\(?(?i:mr|mrs|ms|mx|dr|prof|st|vs|approx|e\.g|i\.e|a\.m|p\.m)\.|[A-HJ-Z]\.|(?:[A-Z]\.){2,}"
)
# A transcriber's notes of sounds. "[inaudible]" stays, since it stands for words.
_SOUND_TAG = re.compile(
    r"[{\[<(](?:disfmarker|(?:non)?vocalsound|pause|noise|laugh(?:s|ter|ing)?|cough(?:s|ing)?|sighs?)[}\]>)]", re.I
)
_HANDLE = re.compile(r"@\w+ (?=\S)(?!(?:is|are|was|were|has|have) (?!i |you|we |it |there |th(?:e|is|at) ))", re.I)
_CLAUSE_OPENERS = frozenset({"and", "but", "so", "because", "then", "also", "okay", "now"})


@dataclass(frozen=True)
class Sentence:
    position: int  # among the conversation's sentences
    turn: int
    speaker: str
    text: str

    @property
    def length(self) -> int:
        return length_of(self.text)

    @property
    def is_question(self) -> bool:
        if chinese.is_chinese(self.text):
            return chinese.is_question(self.text)
        return self.text.rstrip("\"'”’)!").endswith("?")


@dataclass(frozen=True)
class Passage:
    """A turn, or part of a long one. Topics are made of passages."""

    sentences: tuple[Sentence, ...]

    @property
    def turn(self) -> int:
        return self.sentences[0].turn

    @property
    def speaker(self) -> str:
        return self.sentences[0].speaker

    @property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)


def length_of(text: str) -> int:
    """In words, a very long one counting as several, and eight Chinese characters as five."""
    return max(text.count(" ") + 1, len(text) // 10, chinese.characters(text) * 5 // 8)


def split_sentences(text: str) -> list[str]:
    """Every word of `text`, in order, in pieces of at most MAX_SENTENCE_WORDS."""
    if chinese.is_chinese(text):
        return chinese.split_sentences(text)
    pieces: list[list[str]] = []
    words: list[str] = []
    for word in _WORD.findall(text):
        words.append(word)
        if _SENTENCE_END.search(word) and not _ABBREVIATION.fullmatch(word):
            pieces += _split_run_on(words)
            words = []
    if words:
        pieces += _split_run_on(words)
    width = _MAX_SENTENCE_CHARACTERS
    return [line for piece in pieces for line in textwrap.wrap(" ".join(piece), width, break_on_hyphens=False)]


def _split_run_on(words: list[str]) -> Iterator[list[str]]:
    """Raw speech recognition has no full stops, so cut it where a clause is likely to start."""
    start = 0
    while len(words) - start > MAX_SENTENCE_WORDS:
        window = range(start + MAX_SENTENCE_WORDS - 10, start + 10, -1)
        clause_starts = (i for i in window if words[i].lower() in _CLAUSE_OPENERS)
        after_commas = (i for i in window if words[i - 1].endswith((",", ";")))
        cut = next(clause_starts, None) or next(after_commas, window.start)
        yield words[start:cut]
        start = cut
    yield words[start:]


def has_words(text: str) -> bool:
    """Notes of sounds are none."""
    return bool(_SOUND_TAG.sub("", text).strip())


def split_passages(turns: Sequence[Turn]) -> list[Passage]:
    """The passages of a conversation. An empty turn has none."""
    passages: list[Passage] = []
    position = 0
    for index, (turn, spoken) in enumerate(zip(turns, _without_addresses(turns), strict=True)):
        gathered: list[Sentence] = []
        for text in split_sentences(_SOUND_TAG.sub(" ", spoken)):
            sentence = Sentence(position, index, turn.speaker, text)
            position += 1
            if gathered and sum(s.length for s in gathered) + sentence.length > MAX_PASSAGE_WORDS:
                passages.append(Passage(tuple(gathered)))
                gathered = []
            gathered.append(sentence)
        if gathered:
            passages.append(Passage(tuple(gathered)))
    return passages


def _without_addresses(turns: Sequence[Turn]) -> list[str]:
    """Between two people, a handle that opens several turns only says whom they reply to."""
    openings = [_HANDLE.match(turn.text) for turn in turns]
    uses = Counter(match[0] for match in openings if match) if len({turn.speaker for turn in turns}) == 2 else Counter()
    return [
        turn.text[match.end() :] if match and uses[match[0]] > 1 else turn.text
        for turn, match in zip(turns, openings, strict=True)
    ]


def sentences_of(passages: Sequence[Passage]) -> list[Sentence]:
    return [sentence for passage in passages for sentence in passage.sentences]
