"""Transformer decoders in lockstep, with the role paper's two interactions in every layer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from gistgrid.systems.role.backbone import Backbone, Decoded, Memory, State, attention_within, extend, of_others


class Attention(nn.Module):
    """Only the weights, under the names that the library's BART has for its own."""

    def __init__(self, width: int, inner_width: int, heads: int) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(width, inner_width) for _ in range(3))
        self.out_proj, self.num_heads = nn.Linear(inner_width, width), heads


class Layer(nn.Module, ABC):
    """One decoder layer, cut where the decoders meet."""

    self_attn: Any
    encoder_attn: Any
    role_attn: Attention | None

    @abstractmethod
    def attend_self(self, hidden: Tensor, attend: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """The residual after self-attention, and the state that queries the source and the other decoders."""

    @abstractmethod
    def combine(self, decoder: int, residual: Tensor, contexts: Tensor, from_others: Tensor | None) -> Tensor:
        """The layer's output. `contexts` (rows, steps, groups, width) follow the memory's groups."""


class TransformerBackbone(Backbone):
    stacks: list[list[Layer]]  # each decoder's layers; decoders may share them

    @abstractmethod
    def encoder_states(self, ids: Tensor, present: Tensor) -> Tensor: ...

    @abstractmethod
    def embed(self, tokens: Tensor, first_position: int) -> Tensor: ...

    @abstractmethod
    def logits(self, decoder: int, hidden: Tensor) -> Tensor: ...

    def read(self, ids: Tensor, present: Tensor) -> dict[Layer, tuple[Tensor, Tensor]]:
        states = self.encoder_states(ids, present)
        layers = dict.fromkeys(layer for stack in self.stacks for layer in stack)
        return {
            layer: (
                _heads(layer.encoder_attn, layer.encoder_attn.k_proj(states)).contiguous(),
                _heads(layer.encoder_attn, layer.encoder_attn.v_proj(states)).contiguous(),
            )
            for layer in layers
        }

    def decode(
        self, memory: Memory, tokens: Sequence[Tensor], live: Sequence[Tensor], states: Sequence[State]
    ) -> list[Decoded]:
        steps = tokens[0].shape[1]
        seen = [extend(state, "live", own) for state, own in zip(states, live, strict=True)]
        first = seen[0].shape[1] - steps
        causal = torch.ones(steps, first + steps, dtype=torch.bool, device=self.device).tril(first)
        visible = [own[:, None] & causal for own in seen]  # (rows, steps, steps so far)
        hidden = [self.embed(own, first) for own in tokens]
        attention: list[list[Tensor]] = [[] for _ in tokens]
        for depth, layers in enumerate(zip(*self.stacks, strict=True)):
            halves = [
                layer.attend_self(hidden[d], partial(_attend_self, layer.self_attn, states[d], depth, visible[d]))
                for d, layer in enumerate(layers)
            ]
            offered = [
                _remembered(layer.role_attn, state, f"role {depth}", query)
                for layer, state, (_, query) in zip(layers, states, halves, strict=True)
                if layer.role_attn
            ]
            for d, (layer, (residual, query)) in enumerate(zip(layers, halves, strict=True)):
                from_others = None
                if layer.role_attn:
                    keys, values = (of_others(part, d) for part in zip(*offered, strict=True))
                    from_others = _attend(layer.role_attn, query, keys, values, of_others(visible, d, dim=2))
                contexts, pooled = _attend_source(layer, query, memory)
                hidden[d] = layer.combine(d, residual, contexts, from_others)
                attention[d].append(pooled)
        return [
            Decoded(
                self.logits(d, hidden[d]).float().log_softmax(dim=-1),
                torch.stack(own, dim=2)[:, :, :, 1:],
                own[-1][:, :, 0],
                torch.zeros_like(live[d], dtype=torch.float32),
            )
            for d, own in enumerate(attention)
        ]


def _heads(attention: Any, states: Tensor) -> Tensor:
    """(rows, places, width) -> (rows, heads, places, a head's width)"""
    return torch.unflatten(states, -1, (attention.num_heads, -1)).transpose(1, 2)


def _remembered(attention: Any, state: State, name: str, steps: Tensor) -> tuple[Tensor, Tensor]:
    return extend(state, f"{name} keys", attention.k_proj(steps)), extend(
        state, f"{name} values", attention.v_proj(steps)
    )


def _attend_self(attention: Any, state: State, depth: int, visible: Tensor, steps: Tensor) -> Tensor:
    return _attend(attention, steps, *_remembered(attention, state, f"self {depth}", steps), visible)


def _attend(attention: Any, query: Tensor, keys: Tensor, values: Tensor, visible: Tensor) -> Tensor:
    queries, keys, values = (_heads(attention, part) for part in (attention.q_proj(query), keys, values))
    mixed = nn.functional.scaled_dot_product_attention(queries, keys, values, visible[:, None])
    context: Tensor = attention.out_proj(mixed.transpose(1, 2).flatten(2))
    return context


def _attend_source(layer: Layer, query: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
    """For each group of source tokens: its context, and the attention that the heads' mean logits give."""
    attention, (keys, values) = layer.encoder_attn, memory.states[layer]
    # A conversation's beams are taken as further steps of it, so its keys are never copied.
    queries = _heads(attention, attention.q_proj(query).view(len(keys), -1, query.shape[-1]))
    logits = queries @ keys.transpose(2, 3) / keys.shape[-1] ** 0.5  # (conversations, heads, steps, source tokens)
    weights = attention_within(logits[:, :, :, None], memory.groups[:, None, None])
    mixed = (weights.flatten(2, 3).to(values.dtype) @ values).transpose(1, 2).flatten(2)
    contexts = attention.out_proj(mixed).view(len(keys), -1, memory.groups.shape[1], query.shape[-1])
    contexts = contexts * memory.groups.any(dim=-1)[:, None, :, None]
    pooled = attention_within(logits.mean(dim=1)[:, :, None], memory.groups[:, None])
    return contexts.view(*query.shape[:2], *contexts.shape[2:]), pooled.view(*query.shape[:2], *pooled.shape[2:])
