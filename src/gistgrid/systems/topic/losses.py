"""The losses of Lin et al., "Topic-Oriented Dialogue Summarization" (IEEE/ACM TASLP 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from gistgrid.systems.pretrained import padded
from gistgrid.systems.topic.inputs import NO_TURN, Source
from gistgrid.systems.topic.network import Scored, TopicNetwork
from gistgrid.weights.config import TopicSystem


@dataclass(frozen=True)
class Sample:
    """One topic of one dialogue, as tokens."""

    source: Source  # what the summarizer reads
    label: list[int]
    summary: list[int]
    related: frozenset[int]
    whole: Source  # the whole dialogue and the topic, which Pipeline's extractor reads
    bare: Source  # the dialogue with no topic
    all_labels: list[int]
    rival: Source | None  # the dialogue under another of its topics


def mean_likelihood_loss(scored: Scored) -> Tensor:
    """Cross-entropy, averaged over the batch's target tokens."""
    return scored.losses.sum() / scored.steps.sum()


def sample_losses(scored: Scored) -> Tensor:
    """Cross-entropy (batch,), averaged over each target's own tokens."""
    return scored.losses.sum(dim=1) / scored.steps.sum(dim=1)


def mean_attention(scored: Scored) -> Tensor:
    """Each sample's attention (batch, source tokens), averaged over its steps."""
    return (scored.attention * scored.steps[..., None]).sum(dim=1) / scored.steps.sum(dim=1, keepdim=True)


def attention_loss(scored: Scored, unrelated: Tensor) -> Tensor:
    """The attention that falls on unrelated turns; `unrelated` (batch, source tokens) is 1 on their tokens."""
    return (mean_attention(scored) * unrelated).sum(dim=1).mean()


def difference_loss(own: Tensor, rival: Tensor, margin: float) -> Tensor:
    """A summary (batch,) should be likelier by `margin` under its own topic than under another."""
    return (own - rival + margin).clamp(min=0)


def unrelated_tokens(source: Source, related: frozenset[int]) -> list[int]:
    return [int(turn != NO_TURN and turn not in related) for turn in source.owners]


def total_loss(network: TopicNetwork, system: TopicSystem, batch: Sequence[Sample]) -> Tensor:
    terms = []
    if system.summary_weight:
        scored = network.score([s.source for s in batch], [s.label for s in batch], [s.summary for s in batch])
        terms.append(system.summary_weight * mean_likelihood_loss(scored))
        if system.attention_weight:
            unrelated = padded([unrelated_tokens(s.source, s.related) for s in batch], 0, scored.losses.device)
            terms.append(system.attention_weight * attention_loss(scored, unrelated))
        if system.difference_weight and (rivals := {i: s.rival for i, s in enumerate(batch) if s.rival}):
            under_rival = network.score(list(rivals.values()), [], [batch[i].summary for i in rivals])
            hinges = difference_loss(sample_losses(scored)[list(rivals)], sample_losses(under_rival), system.margin)
            terms.append(system.difference_weight * hinges.sum() / len(batch))  # a lone topic counts as zero
    if system.identification_weight:
        named = network.score([s.bare for s in batch], [], [s.all_labels for s in batch])
        terms.append(system.identification_weight * mean_likelihood_loss(named))
    if system.extract_first:
        logits = torch.cat(network.rate_turns([s.whole for s in batch]))
        wanted = logits.new_tensor([turn in s.related for s in batch for turn in s.whole.closings])
        terms.append(binary_cross_entropy_with_logits(logits, wanted))
    return torch.stack(terms).sum()
