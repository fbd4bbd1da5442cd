"""The role paper's interactions on a pretrained BART.

One decoder writes for every role. All that is added to it is zero at first, so training starts from BART itself.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from gistgrid.errors import ModelError
from gistgrid.systems.pretrained import load_bart
from gistgrid.systems.role.transformer import Attention, Layer, TransformerBackbone
from gistgrid.weights.config import Base, RoleSystem

_ROLE_HEADS, _ROLE_WIDTH = 2, 64  # narrow, since it is learnt from nothing on little data
_GAIN = 8  # the added vectors must grow from zero to the size of a state at an adapter's learning rate


class _Layer(Layer):
    def __init__(self, system: RoleSystem, layer: Any, decoders: int) -> None:
        super().__init__()
        self.layer, self.self_attn, self.encoder_attn, width = (
            layer,
            layer.self_attn,
            layer.encoder_attn,
            layer.embed_dim,
        )
        self.identity = nn.Parameter(torch.zeros(decoders, width))  # tells the decoder whose summary it is writing
        self.gates = nn.Parameter(torch.zeros(decoders, len(system.roles), width)) if system.cross else None
        self.role_attn = Attention(width, _ROLE_WIDTH, _ROLE_HEADS) if system.role_attention else None
        for weight in self.role_attn.out_proj.parameters() if self.role_attn else ():
            nn.init.zeros_(weight)
        self.dropout = nn.Dropout(layer.dropout)

    def attend_self(self, hidden: Tensor, attend: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        hidden = self.layer.self_attn_layer_norm(hidden + self.dropout(attend(hidden)))
        return hidden, hidden

    def combine(self, decoder: int, residual: Tensor, contexts: Tensor, from_others: Tensor | None) -> Any:
        layer, read = self.layer, contexts[:, :, 0] + _GAIN * self.identity[decoder]
        if self.gates is not None:
            read = read + (_GAIN * self.gates[decoder] * contexts[:, :, 1:]).sum(dim=2)
        if from_others is not None:
            read = read + from_others
        hidden = layer.encoder_attn_layer_norm(residual + self.dropout(read))
        return layer.final_layer_norm(hidden + self.dropout(layer.fc2(layer.activation_fn(layer.fc1(hidden)))))


class RoleBart(TransformerBackbone):
    def __init__(self, system: RoleSystem, base: Base) -> None:
        bart = load_bart(base, system.lora_rank)
        if max(system.max_input_tokens, system.max_output_tokens) > (most := bart.config.max_position_embeddings):
            raise ModelError(f"{base.name} takes {most} tokens; lower max_input_tokens or max_output_tokens")
        super().__init__(system, bart.config.decoder_start_token_id, bart.config.pad_token_id)
        self.bart: Any = bart
        layers: list[Layer] = [_Layer(system, layer, self.decoder_count) for layer in bart.get_decoder().layers]
        self.stacks, self.layers = [layers] * self.decoder_count, nn.ModuleList(layers)
        self.dropout = nn.Dropout(bart.config.dropout)

    def encoder_states(self, ids: Tensor, present: Tensor) -> Any:
        return self.bart.get_encoder()(input_ids=ids, attention_mask=present).last_hidden_state

    def embed(self, tokens: Tensor, first_position: int) -> Any:
        decoder = self.bart.get_decoder()
        embedded = decoder.embed_tokens(tokens) + decoder.embed_positions(tokens, first_position)
        return self.dropout(decoder.layernorm_embedding(embedded))

    def logits(self, decoder: int, hidden: Tensor) -> Any:
        return self.bart.lm_head(hidden) + self.bart.final_logits_bias
