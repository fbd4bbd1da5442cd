"""The role paper's systems: one backbone with a decoder for each role or, for `single`, a backbone for each."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gistgrid.systems.pretrained import padded
from gistgrid.systems.role.backbone import Backbone, Decoded
from gistgrid.systems.role.bart import RoleBart
from gistgrid.systems.role.bertabs import BertAbs
from gistgrid.systems.role.inputs import RoleTemplate, Source
from gistgrid.systems.role.pgn import PointerGenerator
from gistgrid.weights.config import RoleSystem


class Scored(NamedTuple):
    """One role's teacher-forced pass."""

    decoded: Decoded
    wanted: Tensor  # (batch, steps)
    live: Tensor  # (batch, steps): true where the target has a token


class RoleNetwork(nn.Module):
    def __init__(self, system: RoleSystem, template: RoleTemplate) -> None:
        super().__init__()
        self.backbones = [
            _backbone(system, template) for _ in range(len(system.roles) if system.variant == "single" else 1)
        ]
        self.parts = nn.ModuleList(self.backbones)

    def score(self, sources: Sequence[Source], targets: Sequence[Sequence[list[int]]]) -> list[Scored]:
        """`targets` has each source's summaries, in the order of the roles."""
        flat = [target for own in targets for target in own]
        by_role = torch.unflatten(padded(flat, -1, self.backbones[0].device), 0, (len(sources), -1)).unbind(dim=1)
        wanted, live = [own.clamp(min=0) for own in by_role], [own >= 0 for own in by_role]
        decoded: list[Decoded] = []
        for backbone in self.backbones:
            own = slice(len(decoded), len(decoded) + backbone.decoder_count)
            shifted = [nn.functional.pad(ids[:, :-1], (1, 0), value=backbone.start_token) for ids in wanted[own]]
            decoded += backbone.decode(backbone.encode(sources), shifted, live[own], [{} for _ in shifted])
        return list(map(Scored, decoded, wanted, live))

    def set_coverage(self, covering: bool) -> None:
        for backbone in self.backbones:
            if isinstance(backbone, PointerGenerator):
                backbone.covering = covering


def _backbone(system: RoleSystem, template: RoleTemplate) -> Backbone:
    if system.base is None:
        return PointerGenerator(system, template.size)
    return (
        BertAbs(system, system.base, template.opening) if system.backbone == "bert" else RoleBart(system, system.base)
    )
