"""The pointer-generator (See et al., 2017), with the role paper's two interactions."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from gistgrid.systems.role.backbone import Backbone, Decoded, Memory, State, attention_within, extend, of_others
from gistgrid.systems.role.inputs import PADDING, START, UNKNOWN
from gistgrid.weights.config import RoleSystem

_LEAST_PROBABILITY = 1e-12


class _Encoded(NamedTuple):
    outputs: Tensor  # (conversations, source tokens, 2 * width)
    keys: list[Tensor]  # the same, as each decoder's attention sees them
    hidden: Tensor  # (conversations, width): where the decoders start
    cell: Tensor


class _Step(NamedTuple):
    features: Tensor  # (rows, ...): the state and every context
    generating: Tensor  # (rows, 1): the chance of writing from the vocabulary instead of copying
    by_role: Tensor  # (rows, roles, source tokens)
    attention: Tensor  # (rows, source tokens)
    coverage: Tensor  # (rows,)


class _Additive(nn.Module):
    def __init__(self, query_width: int, width: int) -> None:
        super().__init__()
        self.key, self.query = nn.Linear(width, width, bias=False), nn.Linear(query_width, width)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, query: Tensor, keys: Tensor) -> Tensor:
        """(..., query width) and (..., places, width) -> logits (..., places)."""
        logits: Tensor = self.score(torch.tanh(keys + self.query(query)[..., None, :]))[..., 0]
        return logits


class _Decoder(nn.Module):
    def __init__(self, system: RoleSystem, vocabulary: int) -> None:
        super().__init__()
        width, embedding = system.width, system.embedding_width
        groups, role_width = len(system.roles) if system.cross else 1, width if system.role_attention else 0
        features = width + 2 * width * groups + role_width
        self.fed_width = 2 * width + role_width
        self.feed = nn.Linear(embedding + self.fed_width, embedding)
        self.cell = nn.LSTMCell(embedding, width)
        self.attention = _Additive(width, 2 * width)
        self.covered = nn.Parameter(
            torch.zeros(2 * width)
        )  # zero, so that turning coverage on changes nothing at first
        self.role_attention = _Additive(width, width) if system.role_attention else None
        self.gates = nn.Linear(features + embedding, 1 + groups)
        self.output = nn.Sequential(nn.Linear(features, width), nn.Linear(width, vocabulary))


class PointerGenerator(Backbone):
    def __init__(self, system: RoleSystem, vocabulary: int) -> None:
        super().__init__(system, START, PADDING)
        self.covering = system.coverage  # training turns it off for its first phase
        self.embedding = nn.Embedding(vocabulary, system.embedding_width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.encoder = nn.LSTM(system.embedding_width, system.width, batch_first=True, bidirectional=True)
        self.to_hidden, self.to_cell = (nn.Linear(2 * system.width, system.width) for _ in range(2))
        self._decoders = [_Decoder(system, vocabulary) for _ in range(self.decoder_count)]
        self.decoders = nn.ModuleList(self._decoders)

    def read(self, ids: Tensor, present: Tensor) -> _Encoded:
        packed = pack_padded_sequence(self._embedded(ids), present.sum(dim=1).cpu(), True, enforce_sorted=False)
        outputs, ends = self.encoder(packed)
        outputs = pad_packed_sequence(outputs, batch_first=True)[0]
        hidden, cell = (end.transpose(0, 1).flatten(1) for end in ends)
        keys = [decoder.attention.key(outputs) for decoder in self._decoders]
        return _Encoded(outputs, keys, self.to_hidden(hidden).relu(), self.to_cell(cell).relu())

    def decode(
        self, memory: Memory, tokens: Sequence[Tensor], live: Sequence[Tensor], states: Sequence[State]
    ) -> list[Decoded]:
        encoded: _Encoded = memory.states
        rows, beams = len(tokens[0]), len(tokens[0]) // len(memory.ids)
        for decoder, state in zip(self._decoders, states, strict=True):
            if not state:
                state["hidden"], state["cell"] = (part.repeat_interleave(beams, 0) for part in encoded[2:])
                state["fed"] = encoded.hidden.new_zeros(rows, decoder.fed_width)
                state["covered"] = torch.zeros(rows, memory.ids.shape[1], device=self.device)
        embedded = [self._embedded(own) for own in tokens]
        steps = []
        for t in range(tokens[0].shape[1]):
            inputs = [self._advance(d, embedded[d][:, t], live[d][:, t], state) for d, state in enumerate(states)]
            steps.append([self._attend(d, memory, own, states) for d, own in enumerate(inputs)])
        return [
            self._predict(decoder, memory, _Step(*(torch.stack(part, dim=1) for part in zip(*own, strict=True))))
            for decoder, own in zip(self._decoders, zip(*steps, strict=True), strict=True)
        ]

    def _embedded(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.embedding(ids.masked_fill(ids >= self.embedding.num_embeddings, UNKNOWN))
        return embedded

    def _advance(self, number: int, embedded: Tensor, live: Tensor, state: State) -> Tensor:
        decoder = self._decoders[number]
        given: Tensor = decoder.feed(torch.cat([embedded, state["fed"]], dim=-1))
        state["hidden"], state["cell"] = decoder.cell(given, (state["hidden"], state["cell"]))
        if decoder.role_attention:
            extend(state, "outputs", state["hidden"][:, None])
            extend(state, "keys", decoder.role_attention.key(state["hidden"])[:, None])
            extend(state, "live", live[:, None])
        return given

    def _attend(self, number: int, memory: Memory, given: Tensor, states: Sequence[State]) -> _Step:
        decoder, state, hidden = self._decoders[number], states[number], states[number]["hidden"]
        by_conversation = (len(memory.ids), -1)
        keys = memory.states.keys[number][:, None]
        if self.covering:
            keys = keys + torch.unflatten(state["covered"], 0, by_conversation)[..., None] * decoder.covered
        logits = decoder.attention(torch.unflatten(hidden, 0, by_conversation), keys)
        groups = memory.groups[:, 1:] if self.system.cross else memory.groups
        by_group = attention_within(
            logits[:, :, None], groups[:, None]
        )  # (conversations, beams, groups, source tokens)
        contexts = (by_group.flatten(1, 2) @ memory.states.outputs).view(len(hidden), groups.shape[1], -1)
        by_group = by_group.flatten(0, 1)

        from_others = hidden[:, :0]
        if decoder.role_attention:
            outputs, keys, live = (of_others([s[name] for s in states], number) for name in ("outputs", "keys", "live"))
            from_others = (attention_within(decoder.role_attention(hidden, keys), live)[:, None] @ outputs)[:, 0]
        features = torch.cat([hidden, contexts.flatten(1), from_others], dim=-1)
        gates = decoder.gates(torch.cat([features, given], dim=-1))
        # For two roles this softmax is the paper's sigmoid. A role with no tokens gets no share.
        shares = attention_within(gates[:, 1:], by_group.any(dim=-1))[..., None]
        attention = (shares * by_group).sum(dim=1)
        repeated = torch.minimum(attention, state["covered"]).sum(dim=-1)
        state["covered"] = state["covered"] + attention
        state["fed"] = torch.cat([(shares * contexts).sum(dim=1), from_others], dim=-1)
        by_role = by_group if self.system.cross else by_group[:, :0]
        return _Step(features, gates[:, :1].float().sigmoid(), by_role, attention, repeated)

    def _predict(self, decoder: _Decoder, memory: Memory, steps: _Step) -> Decoded:
        written = steps.generating * decoder.output(steps.features).float().softmax(dim=-1)
        ids = memory.ids.repeat_interleave(len(written) // len(memory.ids), 0)[:, None].expand_as(steps.attention)
        written = nn.functional.pad(written, (0, max(int(memory.ids.max()) + 1 - written.shape[-1], 0)))
        chances = written.scatter_add(2, ids, (1 - steps.generating) * steps.attention)
        return Decoded((chances + _LEAST_PROBABILITY).log(), steps.by_role[:, :, None], steps.attention, steps.coverage)
