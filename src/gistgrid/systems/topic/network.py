"""The topic paper's systems: the library's BART, with a gate (Fusion) or an extractor (Pipeline) where asked."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from gistgrid.errors import ModelError
from gistgrid.systems.pretrained import load_bart, padded
from gistgrid.systems.topic.inputs import Source
from gistgrid.weights.config import TopicSystem

IGNORED = -100


class Scored(NamedTuple):
    losses: Tensor  # (batch, steps): each target token's negative log-likelihood; zero on padding
    steps: Tensor  # (batch, steps): true where the target has a token
    attention: Tensor  # (batch, steps, source tokens): the last layer's cross-attention, heads averaged


class TopicGate(nn.Module):
    """Fusion: h ← sigmoid(hᵀ W e + b) · h. It starts nearly open, so the decoder sees what it was pretrained on."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width, width))
        self.bias = nn.Parameter(torch.tensor(3.0))

    def forward(self, states: Tensor, topic: Tensor) -> Tensor:
        # Scaled as attention is, or one optimizer step could shut every gate.
        logits = states @ (self.weight @ topic[:, :, None]) / len(self.weight) ** 0.5  # (batch, tokens, 1)
        return torch.sigmoid(logits + self.bias) * states


class TopicNetwork(nn.Module):
    def __init__(self, system: TopicSystem) -> None:
        super().__init__()
        self.bart: Any = load_bart(system.base, system.lora_rank)
        if max(system.max_input_tokens, system.max_output_tokens + 2) > (
            most := self.bart.config.max_position_embeddings
        ):
            raise ModelError(f"{system.base.name} takes {most} tokens; lower max_input_tokens or max_output_tokens")
        width = self.bart.config.d_model
        self.gate = TopicGate(width) if system.topic_input == "fusion" else None
        self.extractor = copy.deepcopy(self.bart.get_encoder()) if system.extract_first else None
        self.relatedness = nn.Linear(width, 1) if system.extract_first else None

    def encode(self, sources: Sequence[Source], labels: Sequence[list[int]]) -> dict[str, Any]:
        """The decoder's arguments. `labels` are the topics on their own, which only Fusion reads."""
        states, mask = self._read(self.bart.get_encoder(), [source.ids for source in sources])
        if self.gate:
            states = self.gate(states, self._read(self.bart.get_encoder(), list(labels))[0][:, 0])
        return {"encoder_outputs": BaseModelOutput(last_hidden_state=states), "attention_mask": mask}

    def score(self, sources: Sequence[Source], labels: Sequence[list[int]], targets: Sequence[list[int]]) -> Scored:
        """One teacher-forced pass."""
        encoded = self.encode(sources, labels)
        wanted = padded(list(targets), IGNORED, self.bart.device)
        last = self.bart.get_decoder().layers[-1].encoder_attn
        # The fast attention kernels give no weights, so the last layer's are worked out from its queries and keys.
        seen: dict[nn.Module, Tensor] = {}
        with (
            last.q_proj.register_forward_hook(lambda layer, _, output: seen.update({layer: output})),
            last.k_proj.register_forward_hook(lambda layer, _, output: seen.update({layer: output})),
        ):
            shifted = self.bart.prepare_decoder_input_ids_from_labels(wanted)
            logits = self.bart(**encoded, decoder_input_ids=shifted, use_cache=False).logits
        queries, keys = (torch.unflatten(seen[layer], -1, (last.num_heads, -1)) for layer in (last.q_proj, last.k_proj))
        affinity = torch.einsum("bshd,bthd->bhst", queries, keys).float() * last.scaling
        attention = affinity.masked_fill(~encoded["attention_mask"][:, None, None], -torch.inf).softmax(-1).mean(1)
        losses = nn.functional.cross_entropy(logits.flatten(0, 1).float(), wanted.flatten(), reduction="none")
        return Scored(losses.view_as(wanted), wanted != IGNORED, attention)

    def rate_turns(self, sources: Sequence[Source]) -> list[Tensor]:
        """Pipeline: for each source, logits (turns,) that its turns are related to its topic."""
        assert self.extractor and self.relatedness
        states, _ = self._read(self.extractor, [source.ids for source in sources])
        logits = self.relatedness(states)[..., 0].float()
        return [own[list(source.closings.values())] for own, source in zip(logits, sources, strict=True)]

    def _read(self, encoder: nn.Module, rows: list[list[int]]) -> tuple[Tensor, Tensor]:
        mask = padded([[1] * len(row) for row in rows], 0, self.bart.device).bool()
        ids = padded(rows, self.bart.config.pad_token_id, self.bart.device)
        return encoder(input_ids=ids, attention_mask=mask).last_hidden_state, mask
