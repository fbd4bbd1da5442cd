"""Pretrained torch models, with or without LoRA, and the weights trained on top of them."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoTokenizer, BartForConditionalGeneration, PreTrainedModel
from transformers.utils.logging import disable_progress_bar

from gistgrid.errors import ModelError
from gistgrid.weights.checkpoint import plain_tokenizer, read_tensors, write_tensors
from gistgrid.weights.config import Base


def load(kind: Any, base: Base, **options: Any) -> Any:
    """`kind` is any of transformers' classes that has `from_pretrained`."""
    disable_progress_bar()
    try:
        return kind.from_pretrained(base.name, revision=base.revision, **options)
    except Exception as error:  # the hub's errors, its HTTP client's, the disk's and the parsers'
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"cannot load {base.name}: {cause}\nConnect to huggingface.co, or name a folder as the recipe's base."
        ) from error


def pinned(base: Base) -> Base:
    """The base as a model folder records it, so that it means the same weights anywhere and later."""
    if Path(base.name).is_dir():
        return Base(name=str(Path(base.name).resolve()))
    load(AutoConfig, base)  # fetches the file, or says why it cannot
    # The hub's cache keeps a file in a folder named after its commit.
    config = hf_hub_download(base.name, "config.json", revision=base.revision, local_files_only=True)
    return Base(name=base.name, revision=Path(config).parent.name)


def load_tokenizer(base: Base) -> Tokenizer:
    return plain_tokenizer(load(AutoTokenizer, base).backend_tokenizer.to_str().encode())


def load_bart(base: Base, lora_rank: int) -> Any:
    if (kind := load(AutoConfig, base).model_type) != "bart":
        raise ModelError(f"{base.name} is a model of type {kind!r}, and this system needs a BART")
    bart = load(BartForConditionalGeneration, base, dtype=torch.float32)
    if lora_rank:
        layers = [name for name, layer in bart.named_modules() if isinstance(layer, nn.Linear) and name != "lm_head"]
        inject_adapter_in_model(LoraConfig(r=lora_rank, lora_alpha=2 * lora_rank, target_modules=layers), bart)
    return bart


def merge_adapters(model: nn.Module) -> None:
    """Puts plain linear layers back, with what their adapters learnt."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, LoraLayer):
            layer.merge()
            model.set_submodule(name, layer.get_base_layer())


def save_trained(model: nn.Module, path: Path, half: bool) -> None:
    weights = {name: weight.detach().cpu() for name, weight in model.named_parameters() if weight.requires_grad}
    write_tensors({name: (weight.half() if half else weight).numpy() for name, weight in weights.items()}, path)


def load_trained(model: nn.Module, path: Path, whole: bool = True) -> None:
    """Without `whole`, only the weights that the file and the model share."""
    saved = {name: torch.from_numpy(weight) for name, weight in read_tensors(path).items()}
    wanted = {name: weight.shape for name, weight in model.named_parameters() if weight.requires_grad}
    fitting = {name: weight for name, weight in saved.items() if wanted.get(name) == weight.shape}
    if not fitting or (whole and not len(fitting) == len(saved) == len(wanted)):
        raise ModelError(f"{path}: the weights do not fit the system in its config. Retrain the model.")
    model.load_state_dict(fitting, strict=False)


def has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(has for name, has in torch.cpu.get_capabilities().items() if name.endswith("bf16"))


def prepare_for_training(model: nn.Module, device: str) -> None:
    """On a CPU, the fused attention's backward pass is slower than plain matrix products."""
    for part in model.modules() if device == "cpu" else ():
        if isinstance(part, PreTrainedModel):
            part.config._attn_implementation = "eager"


def padded(rows: list[list[int]], filler: int, device: torch.device) -> Tensor:
    return pad_sequence([torch.tensor(row, dtype=torch.long) for row in rows], True, filler).to(device)
