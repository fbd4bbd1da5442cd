"""Dialogues and summaries as a role system's tokens. Training and running share this."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from gistgrid.conversation import Conversation, Turn
from gistgrid.engine import chinese
from gistgrid.engine.chinese import HAN
from gistgrid.speakers import role_named
from gistgrid.systems.topic.inputs import Template
from gistgrid.weights.config import RoleSystem

PADDING, UNKNOWN, START, END, TURN_END = range(5)  # in PGN's vocabulary
_MARKS = ("[PAD]", "[UNK]", "[START]", "[END]", "[TURN]")
_WORD = re.compile(rf"([{HAN}]+)|[^\W{HAN}]+(?:['.,:][^\W{HAN}]+)*|\S")
_FALSE_SPACE = re.compile(rf" (?=[.,:;?!)%{HAN}，。？！：；、])|(?<=[($£€{HAN}，。？！：；、]) ")


@dataclass(frozen=True)
class Source:
    ids: list[int]
    turns: list[int]  # each token's
    roles: list[int]  # each token's
    cut_at: int | None  # the first turn that did not fit whole
    rare_words: tuple[str, ...] = ()  # PGN can copy these, under the ids that follow its vocabulary's


def cast(conversation: Conversation, roles: Sequence[str]) -> dict[str, int] | None:
    """Each speaker's place among `roles`, by their role or else their name; None unless everyone has one."""
    places = {s: role_named(conversation.roles.get(s, s), roles) for s in conversation.speakers}
    known = {speaker: place for speaker, place in places.items() if place is not None}
    free = set(range(len(roles))) - set(known.values())
    unknown = [speaker for speaker in places if speaker not in known]
    if len(unknown) == len(free) == 1:
        return known | {unknown[0]: free.pop()}
    return None if unknown else known


def split_words(text: str) -> list[str]:
    return [word for m in _WORD.finditer(text) for word in (chinese.words(m[1]) if m[1] else [m[0]])]


def commonest_words(texts: Iterable[str], size: int) -> Tokenizer:
    counts = Counter(word for text in texts for word in split_words(text))
    words = [*_MARKS, *(word for word, _ in counts.most_common(size))]
    return Tokenizer(WordLevel({word: i for i, word in enumerate(words)}, _MARKS[UNKNOWN]))


class RoleTemplate:
    """PGN reads words, BERTAbs `[CLS] turn [SEP]` for each turn, and BART as it does in the topic systems."""

    def __init__(self, tokenizer: Tokenizer, language: str, system: RoleSystem) -> None:
        self.tokenizer, self._system, self.size = tokenizer, system, tokenizer.get_vocab_size()
        self._pieces = None if system.backbone == "pgn" else Template(tokenizer, language, system.max_input_tokens)
        self.opening, self.closing = (self._pieces.opening, self._pieces.closing) if self._pieces else (START, END)

    def source(self, turns: Sequence[Turn], places: Mapping[str, int]) -> Source:
        """A dialogue that is too long loses its tail."""
        if self._pieces and self._system.backbone == "bart":
            read = self._pieces.source(dict(enumerate(turns)), None)
            owners = [0, *read.owners[1:]]
            return Source(read.ids, owners, [places[turns[i].speaker] for i in owners], read.cut_at)
        rare: dict[str, int] = {}
        tokens = [(token, i) for i, turn in enumerate(turns) for token in self._turn(turn, rare)]
        kept, lost = tokens[: self._system.max_input_tokens], tokens[self._system.max_input_tokens :]
        source = Source(
            [token for token, _ in kept],
            [i for _, i in kept],
            [places[turns[i].speaker] for _, i in kept],
            lost[0][1] if lost else None,
        )
        return replace(source, rare_words=tuple(rare)[: max(max(source.ids) + 1 - self.size, 0)])

    def target(self, text: str, source: Source) -> list[int]:
        limit = self._system.max_output_tokens
        if self._pieces:
            ids = self._pieces.target(text, limit)
            return ids if self._system.backbone == "bart" else ids[1:]
        rare = {word: self.size + i for i, word in enumerate(source.rare_words)}
        return [*(self.tokenizer.token_to_id(w) or rare.get(w, UNKNOWN) for w in split_words(text)[: limit - 1]), END]

    def text(self, ids: Sequence[int], source: Source) -> str:
        if self._pieces:
            return self._pieces.text(ids)
        words = (self._word(i, source) for i in ids if len(_MARKS) <= i < self.size + len(source.rare_words))
        return _FALSE_SPACE.sub("", " ".join(words))

    @property
    def unwritable(self) -> list[int]:
        """Tokens that would leave a hole in a summary."""
        if not self._pieces:
            return [PADDING, UNKNOWN, START, TURN_END]
        special = {i for i, token in self.tokenizer.get_added_tokens_decoder().items() if token.special}
        return sorted(special - {self.closing, *([self.opening] if self._system.backbone == "bart" else [])})

    def _turn(self, turn: Turn, rare: dict[str, int]) -> list[int]:
        if self._pieces:
            return self.tokenizer.encode(f"{turn.speaker}:{turn.text}").ids
        words = split_words(f"{turn.speaker} : {turn.text}")
        return [*(self.tokenizer.token_to_id(w) or rare.setdefault(w, self.size + len(rare)) for w in words), TURN_END]

    def _word(self, token: int, source: Source) -> str:
        return str(self.tokenizer.id_to_token(token)) if token < self.size else source.rare_words[token - self.size]
