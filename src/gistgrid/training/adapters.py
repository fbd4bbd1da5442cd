"""LoRA adapters on a grid model's bases, in the layout that weights.checkpoint merges."""

from collections.abc import Mapping
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers.activations import NewGELUActivation

from gistgrid.systems.pretrained import has_bf16, prepare_for_training
from gistgrid.weights.checkpoint import Floats


def add_adapters(model: Any, rank: int, frozen: tuple[str, ...], start: Mapping[str, Floats]) -> None:
    """Every linear layer gets one, unless its name starts as in `frozen`. `start` brings its own layers and rank."""
    layers = [name for name, m in model.named_modules() if isinstance(m, nn.Linear) and not name.startswith(frozen)]
    if start:
        layers = [name.removesuffix(".down") for name in start if name.endswith(".down")]
        rank = len(start[f"{layers[0]}.down"])
    get_peft_model(model, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=layers))  # in place
    for name in layers if start else ():
        layer = model.get_submodule(name)
        layer.lora_A["default"].load_state_dict({"weight": torch.tensor(start[f"{name}.down"])})
        layer.lora_B["default"].load_state_dict(
            {"weight": torch.tensor(start[f"{name}.up"]) / layer.scaling["default"]}
        )


def speed_up(model: nn.Module, device: str) -> None:
    """The same sums for less work. Left alone, mixed precision converts every frozen weight on every step."""
    prepare_for_training(model, device)
    halved = has_bf16(torch.device(device))
    for name, layer in list(model.named_modules()):
        if isinstance(layer, NewGELUActivation):
            model.set_submodule(name, nn.GELU("tanh"))
        elif name.endswith("relative_attention_bias"):
            layer.to(torch.bfloat16 if halved else torch.float32).register_forward_hook(_heads_first)
        elif halved and isinstance(layer, LoraLayer):
            layer.cast_input_dtype_enabled = False
        elif halved and isinstance(layer, nn.Linear) and not layer.weight.requires_grad:
            # A new weight, since the old one may be the embeddings' too.
            layer.weight = nn.Parameter(layer.weight.bfloat16(), requires_grad=False)


def _heads_first(_layer: nn.Module, _inputs: object, biases: Tensor) -> Tensor:
    """T5's (queries, keys, heads), laid out in memory in the order that every layer reads them in."""
    return biases.permute(2, 0, 1).contiguous().permute(1, 2, 0)


def adapter_of(model: nn.Module) -> dict[str, Floats]:
    tensors: dict[str, Tensor] = {}
    for name, layer in model.named_modules():
        if isinstance(layer, LoraLayer):
            tensors[f"{name}.down"] = layer.lora_A.get_parameter("default.weight")
            tensors[f"{name}.up"] = layer.lora_B.get_parameter("default.weight") * layer.scaling["default"]
    return {name: tensor.detach().half().cpu().numpy() for name, tensor in tensors.items()}
