"""What the role paper's three backbones have in common: one encoder, and decoders that advance in lockstep."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from gistgrid.systems.pretrained import padded
from gistgrid.systems.role.inputs import Source
from gistgrid.weights.config import RoleSystem

# One decoder's cache. Every tensor's first axis is the row: a conversation's beams lie side by side.
State = dict[str, Tensor]


class Memory(NamedTuple):
    """What the decoders read. It is held once for each conversation, however many beams that has."""

    ids: Tensor  # (conversations, source tokens)
    groups: (
        Tensor  # (conversations, groups, source tokens): all tokens and then, with the cross interaction, each role's
    )
    states: Any  # the backbone's own


class Decoded(NamedTuple):
    """One decoder's output."""

    log_probabilities: Tensor  # (rows, steps, vocabulary)
    by_role: Tensor  # (rows, steps, layers, roles, source tokens); no roles without the cross interaction
    attention: Tensor  # (rows, steps, source tokens), for plots
    coverage: Tensor  # (rows, steps): attention that went where it had been already


class Backbone(nn.Module, ABC):
    def __init__(self, system: RoleSystem, start_token: int, filler: int) -> None:
        super().__init__()
        self.system, self.start_token, self._filler = system, start_token, filler
        self.decoder_count = 1 if system.variant == "single" else len(system.roles)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def encode(self, sources: Sequence[Source]) -> Memory:
        ids = padded([source.ids for source in sources], self._filler, self.device)
        roles = padded([source.roles for source in sources], -1, self.device)
        own = [roles == role for role in range(len(self.system.roles))] if self.system.cross else []
        return Memory(ids, torch.stack([roles >= 0, *own], dim=1), self.read(ids, roles >= 0))

    @abstractmethod
    def read(self, ids: Tensor, present: Tensor) -> Any:
        """The memory's states."""

    @abstractmethod
    def decode(
        self, memory: Memory, tokens: Sequence[Tensor], live: Sequence[Tensor], states: Sequence[State]
    ) -> list[Decoded]:
        """Feeds each decoder its next `tokens` (rows, steps), and adds to its state, which starts empty.

        A step that is not `live` (padding, or a finished beam) is seen by no later one.
        """


def attention_within(logits: Tensor, allowed: Tensor) -> Tensor:
    """Sums to one over the allowed places, and is zero elsewhere: everywhere, if none is allowed."""
    return logits.float().masked_fill(~allowed, torch.finfo(torch.float32).min).softmax(dim=-1) * allowed


def extend(state: State, name: str, steps: Tensor) -> Tensor:
    """Adds (rows, steps, ...) to what the state has under this name."""
    state[name] = torch.cat([state[name], steps], dim=1) if name in state else steps
    return state[name]


def of_others(values: Sequence[Tensor], decoder: int, dim: int = 1) -> Tensor:
    """What role attention reads: the other decoders' steps, end to end."""
    return torch.cat([own for other, own in enumerate(values) if other != decoder], dim=dim)
