"""The engine's small networks as trainable torch modules."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gistgrid.engine.network import Layers
from gistgrid.weights.checkpoint import write_tensors


class TrainableLayers(Layers):
    """Creates each layer on its first use, so run the network once before building an optimizer."""

    def __init__(self) -> None:
        super().__init__(torch, {})
        self.module = nn.ModuleDict()

    def linear(self, name: str, inputs: Tensor, width: int) -> Any:
        if name not in self.module:
            self.module[name] = nn.Linear(inputs.shape[-1], width)
        return self.module[name](inputs)

    def dropout(self, inputs: Tensor, rate: float) -> Tensor:
        return nn.functional.dropout(inputs, rate, self.module.training)

    def frozen(self) -> Layers:
        """The same network on NumPy, as the engine runs it."""
        return Layers(np, {name: w.numpy().T.copy() for name, w in self.module.state_dict().items()})

    def save(self, path: Path) -> None:
        write_tensors(self.frozen().weights, path)
