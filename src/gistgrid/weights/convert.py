"""Hugging Face checkpoints as CTranslate2 int8 models. The library's own converter needs torch."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import common_spec, transformer_spec

from gistgrid.errors import ModelError
from gistgrid.weights.checkpoint import Checkpoint, Floats

# T5 1.1, as FLAN-T5 is: gated feed-forward layers and an untied output layer.
_T5_LAYERS = {
    "pre_norm": True,
    "activation": common_spec.Activation.GELUTanh,
    "ffn_glu": True,
    "relative_attention_bias": True,
    "rms_norm": True,
}


def convert(checkpoint: Checkpoint, folder: Path, encoder_only: bool = False) -> None:
    builders = {"bert": _bert, "t5": _t5_encoder if encoder_only else _t5}
    kind = checkpoint.config.get("model_type")
    if kind not in builders:
        raise ModelError(f"cannot run a base model of type {kind!r}; use one of {', '.join(builders)}")
    spec = builders[kind](checkpoint)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def _set_int8(spec: Any, weight: Floats) -> None:
    """Quantized at once: the spec would do it last, holding the whole model in float32 until then.

    `weight` is overwritten, since a multilingual vocabulary's is 400 MB.
    """
    largest = np.maximum(weight.max(axis=1), -weight.min(axis=1))
    spec.weight_scale = (127 / np.where(largest > 1e-20, largest, 127)).astype(np.float32)
    weight *= spec.weight_scale[:, None]
    spec.weight = np.rint(weight, out=weight).astype(np.int8)


def _set_linear(spec: Any, checkpoint: Checkpoint, *layers: str, bias: bool = False) -> None:
    """Several layers are fused into one."""
    _set_int8(spec, np.concatenate([checkpoint[f"{layer}.weight"] for layer in layers]))
    if bias:
        spec.bias = np.concatenate([checkpoint[f"{layer}.bias"] for layer in layers])


def _set_norm(spec: Any, checkpoint: Checkpoint, layer: str) -> None:
    spec.gamma, spec.beta = checkpoint[f"{layer}.weight"], checkpoint[f"{layer}.bias"]


def _bert(checkpoint: Checkpoint) -> Any:
    config = checkpoint.config
    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    _set_int8(encoder.embeddings[0], checkpoint["embeddings.word_embeddings.weight"])
    # Every token has type 0, so that embedding can be folded into the positions.
    encoder.position_encodings.encodings = (
        checkpoint["embeddings.position_embeddings.weight"] + checkpoint["embeddings.token_type_embeddings.weight"][0]
    )
    _set_norm(encoder.layernorm_embedding, checkpoint, "embeddings.LayerNorm")
    for i, layer in enumerate(encoder.layer):
        name = f"encoder.layer.{i}"
        projections = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        _set_linear(layer.self_attention.linear[0], checkpoint, *projections, bias=True)
        _set_linear(layer.self_attention.linear[1], checkpoint, f"{name}.attention.output.dense", bias=True)
        _set_norm(layer.self_attention.layer_norm, checkpoint, f"{name}.attention.output.LayerNorm")
        _set_linear(layer.ffn.linear_0, checkpoint, f"{name}.intermediate.dense", bias=True)
        _set_linear(layer.ffn.linear_1, checkpoint, f"{name}.output.dense", bias=True)
        _set_norm(layer.ffn.layer_norm, checkpoint, f"{name}.output.LayerNorm")

    spec = transformer_spec.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary(checkpoint.vocabulary())
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    return spec


def _t5(checkpoint: Checkpoint) -> Any:
    config = checkpoint.config
    layers = config["num_layers"], config["num_decoder_layers"]
    spec = transformer_spec.TransformerSpec.from_config(layers, config["num_heads"], **_T5_LAYERS)
    _set_linear(spec.decoder.projection, checkpoint, "lm_head")
    _set_t5_stack(spec.encoder, checkpoint, "encoder")
    _set_t5_stack(spec.decoder, checkpoint, "decoder")
    vocabulary = checkpoint.vocabulary()
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.bos_token = spec.config.decoder_start_token = vocabulary[config["decoder_start_token_id"]]
    return spec


def _t5_encoder(checkpoint: Checkpoint) -> Any:
    config = checkpoint.config
    encoder = transformer_spec.TransformerEncoderSpec(config["num_layers"], config["num_heads"], **_T5_LAYERS)
    _set_t5_stack(encoder, checkpoint, "encoder")
    spec = transformer_spec.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary(checkpoint.vocabulary())
    return spec


def _set_t5_stack(stack: Any, checkpoint: Checkpoint, side: str) -> None:
    _set_linear(stack.embeddings[0] if side == "encoder" else stack.embeddings, checkpoint, "shared")
    stack.scale_embeddings = False
    stack.layer_norm.gamma = checkpoint[f"{side}.final_layer_norm.weight"]
    distances = checkpoint[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
    for i, layer in enumerate(stack.layer):
        block = f"{side}.block.{i}.layer"
        _set_t5_attention(layer.self_attention, checkpoint, f"{block}.0", "SelfAttention", "qkv", "o")
        layer.self_attention.relative_attention_bias = distances
        layer.self_attention.relative_attention_max_distance = np.int32(
            checkpoint.config["relative_attention_max_distance"]
        )
        if side == "decoder":
            _set_t5_attention(layer.attention, checkpoint, f"{block}.1", "EncDecAttention", "q", "kv", "o")
        ffn = f"{block}.{2 if side == 'decoder' else 1}"
        layer.ffn.layer_norm.gamma = checkpoint[f"{ffn}.layer_norm.weight"]
        _set_linear(layer.ffn.linear_0, checkpoint, f"{ffn}.DenseReluDense.wi_0")
        _set_linear(layer.ffn.linear_0_noact, checkpoint, f"{ffn}.DenseReluDense.wi_1")
        _set_linear(layer.ffn.linear_1, checkpoint, f"{ffn}.DenseReluDense.wo")


def _set_t5_attention(spec: Any, checkpoint: Checkpoint, block: str, kind: str, *fused: str) -> None:
    spec.queries_scale = 1.0
    spec.layer_norm.gamma = checkpoint[f"{block}.layer_norm.weight"]
    for linear, projections in zip(spec.linear, fused, strict=True):
        _set_linear(linear, checkpoint, *(f"{block}.{kind}.{letter}" for letter in projections))
