"""The objective of Lin et al., "Other Roles Matter!" (ACL 2022), for any number of roles."""

from collections.abc import Sequence
from itertools import permutations

import torch
from torch import Tensor

from gistgrid.systems.role.network import Scored
from gistgrid.weights.config import RoleSystem

_LEAST_ATTENTION = 1e-12


def token_mean(values: Tensor, live: Tensor) -> Tensor:
    return (values * live).sum() / live.sum()


def likelihood_loss(scored: Scored, smoothing: float = 0.0) -> Tensor:
    log_probabilities = scored.decoded.log_probabilities
    losses = -log_probabilities.gather(2, scored.wanted[..., None])[..., 0]
    if smoothing:
        losses = (1 - smoothing) * losses - smoothing * log_probabilities.mean(dim=2)
    return token_mean(losses, scored.live)


def step_mean(attention: Tensor, live: Tensor) -> Tensor:
    """(batch, steps, ...) -> (batch, ...), over each sample's own steps."""
    return torch.einsum("bs...,bs->b...", attention.float(), live / live.sum(dim=1, keepdim=True))


def divergence(guide: Tensor, follower: Tensor) -> Tensor:
    """KL(guide ‖ follower) over the last axis, averaged over the others. Zero for a role with no tokens."""
    guide, follower = guide + _LEAST_ATTENTION, follower + _LEAST_ATTENTION
    return (guide * (guide.log() - follower.log())).sum(dim=-1).mean()


def divergence_loss(scored: Sequence[Scored]) -> Tensor:
    """Each decoder's attention on its own role's tokens guides the other decoders' attention on them."""
    with torch.autocast(scored[0].live.device.type, enabled=False):
        means = [step_mean(own.decoded.by_role, own.live) for own in scored]  # (batch, layers, roles, source tokens)
    pairs = permutations(range(len(scored)), 2)
    terms = [divergence(means[role][:, :, role], means[other][:, :, role]) for role, other in pairs]
    return torch.stack(terms).sum() / (len(scored) - 1)


def total_loss(scored: Sequence[Scored], system: RoleSystem, plain: bool = False) -> Tensor:
    """The `plain` first phase has no coverage and no divergence."""
    terms = []
    for own, weight in zip(scored, system.weights, strict=True):
        terms.append(weight * likelihood_loss(own, system.label_smoothing))
        if system.coverage and not plain:
            terms.append(weight * token_mean(own.decoded.coverage, own.live))
    if system.cross and system.divergence_weight and not plain:
        terms.append(system.divergence_weight * divergence_loss(scored))
    return torch.stack(terms).sum()
