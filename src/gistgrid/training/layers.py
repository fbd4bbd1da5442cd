"""The engine's small networks as trainable torch modules."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gistgrid.engine.network import Layers
from gistgrid.weights.checkpoint import Floats


class TrainableLayers(Layers):
    """Creates each layer on its first use, from `start` if it has weights. Run the network once before training."""

    def __init__(self, start: Mapping[str, Floats], optional: Collection[str] = ()) -> None:
        super().__init__(torch, start)
        self.module, self._optional = nn.ModuleDict(), optional

    def has(self, name: str) -> bool:
        return super().has(name) if self.weights else name in self._optional

    def linear(self, name: str, inputs: Tensor, width: int) -> Any:
        if name not in self.module:
            self.module[name] = nn.Linear(inputs.shape[-1], width)
            if self.weights:
                saved = {part: torch.tensor(self.weights[f"{name}.{part}"].T) for part in ("weight", "bias")}
                self.module[name].load_state_dict(saved)
        return self.module[name](inputs)

    def dropout(self, inputs: Tensor, rate: float) -> Tensor:
        return nn.functional.dropout(inputs, rate, self.module.training)

    def frozen(self) -> Layers:
        """The same network on NumPy, as the engine runs it."""
        return Layers(np, {name: w.cpu().numpy().T.copy() for name, w in self.module.state_dict().items()})
