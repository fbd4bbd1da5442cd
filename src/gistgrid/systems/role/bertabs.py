"""BERTAbs (Liu and Lapata, 2019): a pretrained BERT under new Transformer decoders."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, BertModel

from gistgrid.errors import ModelError
from gistgrid.systems.pretrained import load
from gistgrid.systems.role.transformer import Attention, Layer, TransformerBackbone
from gistgrid.weights.config import Base, RoleSystem


class _Layer(Layer):
    def __init__(self, system: RoleSystem, width: int) -> None:
        super().__init__()
        self.self_attn, self.encoder_attn = (Attention(width, width, system.heads) for _ in range(2))
        self.role_attn = Attention(width, width, system.heads) if system.role_attention else None
        self._groups = slice(1, None) if system.cross else slice(1)
        joined = (len(system.roles) if system.cross else 1) + system.role_attention
        self.merge = nn.Linear(joined * width, width) if joined > 1 else nn.Identity()
        self.self_norm, self.query_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(system.dropout)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, system.feed_forward_width),
            nn.GELU(),
            self.dropout,
            nn.Linear(system.feed_forward_width, width),
            self.dropout,
        )

    def attend_self(self, hidden: Tensor, attend: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        hidden = hidden + self.dropout(attend(self.self_norm(hidden)))
        return hidden, self.query_norm(hidden)

    def combine(self, decoder: int, residual: Tensor, contexts: Tensor, from_others: Tensor | None) -> Any:
        parts = [contexts[:, :, self._groups].flatten(2), *([] if from_others is None else [from_others])]
        hidden = residual + self.dropout(self.merge(torch.cat(parts, dim=-1)))
        return hidden + self.feed_forward(hidden)


class BertAbs(TransformerBackbone):
    def __init__(self, system: RoleSystem, base: Base, opening: int) -> None:
        config = load(AutoConfig, base)
        if config.model_type != "bert":
            raise ModelError(f"{base.name} is a model of type {config.model_type!r}, and this system needs a BERT")
        if system.max_input_tokens > config.max_position_embeddings:
            raise ModelError(f"{base.name} takes {config.max_position_embeddings} tokens; lower max_input_tokens")
        if (width := config.hidden_size) % system.heads:
            raise ModelError(f"{base.name} is {width} wide, which {system.heads} heads do not divide")
        super().__init__(system, opening, config.pad_token_id)
        depth = min(system.encoder_layers or config.num_hidden_layers, config.num_hidden_layers)
        self.encoder: Any = load(BertModel, base, dtype=torch.float32, add_pooling_layer=False, num_hidden_layers=depth)
        self.encoder.requires_grad_(not system.frozen_encoder)
        # The decoders share this copy, and it is their output layer too.
        self.words = nn.Parameter(self.encoder.get_input_embeddings().weight.detach().clone())
        self.bias = nn.Parameter(torch.zeros(len(self.words)))
        self.stacks = [[_Layer(system, width) for _ in range(system.decoder_layers)] for _ in range(self.decoder_count)]
        self.decoders = nn.ModuleList(map(nn.ModuleList, self.stacks))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.stacks)
        self.dropout = nn.Dropout(system.dropout)

    def encoder_states(self, ids: Tensor, present: Tensor) -> Any:
        return self.encoder(input_ids=ids, attention_mask=present).last_hidden_state

    def embed(self, tokens: Tensor, first_position: int) -> Any:
        width = self.words.shape[1]
        positions = torch.arange(first_position, first_position + tokens.shape[1], device=self.device)
        angles = positions[:, None] / 10_000 ** (torch.arange(0, width, 2, device=self.device) / width)
        sinusoids = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
        return self.dropout(nn.functional.embedding(tokens, self.words) * width**0.5 + sinusoids)

    def logits(self, decoder: int, hidden: Tensor) -> Tensor:
        return nn.functional.linear(self.norms[decoder](hidden), self.words, self.bias)
