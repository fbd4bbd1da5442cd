"""Dialogues and topics as BART's tokens. Training and running share this, so they cannot drift apart."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tokenizers import Tokenizer

from gistgrid.conversation import Turn

ALL_TOPIC = "all topic"
NO_TURN = -1
# BERT's tokenizer puts a space between all tokens; only those between two Latin words were really there.
_SPACE_IN_CHINESE = re.compile(r"(?<![A-Za-z]) | (?![A-Za-z])")


@dataclass(frozen=True)
class Source:
    ids: list[int]
    owners: list[int]  # each token's turn; NO_TURN for the opening token and the topic
    cut_at: int | None  # the first turn that did not fit whole

    @property
    def closings(self) -> dict[int, int]:
        """Each turn -> the position of the separator that closes it."""
        return {turn: position for position, turn in enumerate(self.owners) if turn != NO_TURN}


class Template:
    """`<s> r1: u1 | r2: u2 </s> <s> topic </s>`, or in Chinese `[CLS] r1:u1 [SEP] r2:u2 [SEP] [CLS] topic [SEP]`."""

    def __init__(self, tokenizer: Tokenizer, language: str, max_tokens: int) -> None:
        self.tokenizer, self._max_tokens, self._chinese = tokenizer, max_tokens, language == "zh"
        self.opening, self.closing = tokenizer.encode("").ids
        self._separator = [self.closing] if self._chinese else self._ids(" |")

    def source(self, turns: Mapping[int, Turn], topic: str | None) -> Source:
        """A dialogue that is too long loses its tail, and never the topic."""
        return self._source(self._pieces(turns), self._suffix(topic))

    def windows(self, turns: Mapping[int, Turn], topic: str) -> list[Source]:
        """Sources that together hold the start of every turn."""
        suffix = self._suffix(topic)
        groups: list[dict[int, list[int]]] = []
        room = 0
        for turn, ids in self._pieces(turns).items():
            if len(ids) > room:
                groups.append({})
                room = self._max_tokens - 1 - len(suffix)
            groups[-1][turn] = ids
            room -= len(ids)
        return [self._source(group, suffix) for group in groups]

    def target(self, text: str, max_tokens: int) -> list[int]:
        return [self.opening, *self._ids(text)[: max(max_tokens - 2, 1)], self.closing]

    def label(self, topic: str) -> list[int]:
        return self.target(f" {topic}", self._max_tokens // 2)

    def text(self, ids: Sequence[int]) -> str:
        text = self.tokenizer.decode(list(ids)).strip()
        return _SPACE_IN_CHINESE.sub("", text) if self._chinese else text

    def join_labels(self, labels: Iterable[str]) -> str:
        return ("，" if self._chinese else ", ").join(labels)

    def split_labels(self, text: str) -> list[str]:
        return list(dict.fromkeys(filter(None, (label.strip() for label in re.split("[,，]", text)))))

    def _pieces(self, turns: Mapping[int, Turn]) -> dict[int, list[int]]:
        line = "{}:{}" if self._chinese else " {}: {}"
        return {i: self._ids(line.format(turn.speaker, turn.text)) + self._separator for i, turn in turns.items()}

    def _suffix(self, topic: str | None) -> list[int]:
        return [] if topic is None else self.label(topic)

    def _source(self, pieces: Mapping[int, list[int]], suffix: list[int]) -> Source:
        ids = [token for piece in pieces.values() for token in piece]
        owners = [turn for turn, piece in pieces.items() for _ in piece]
        room = min(self._max_tokens - 1 - len(suffix), len(ids))
        return Source(
            [self.opening, *ids[: room - 1], self.closing, *suffix],
            [NO_TURN, *owners[:room], *[NO_TURN] * len(suffix)],
            owners[room] if room < len(ids) else None,
        )

    def _ids(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids
