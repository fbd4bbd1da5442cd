"""What every kind of training run is given, and gives back."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gistgrid.datasets.splits import TrainingData
from gistgrid.weights import config as layout


@dataclass(frozen=True)
class Job:
    data: TrainingData
    start: Path | None  # the model to go on from
    work: Path
    device: str
    command: str

    def checkpoint(self, name: str, *settings: object) -> Path:
        """Named after all that the stage depends on, so that a run never resumes a different one."""
        digest = hashlib.sha256(f"{self._inputs} {settings!r}".encode())
        return self.work / f"{Path(name).name}-{digest.hexdigest()[:12]}.pt"

    @cached_property
    def _inputs(self) -> str:
        digest = hashlib.sha256(layout.fingerprint(self.start).encode() if self.start else b"")
        for split in (self.data.training, self.data.validation):
            for conversation in split:
                digest.update(conversation.model_dump_json().encode())
            digest.update(b"|")
        return digest.hexdigest()


@dataclass(frozen=True)
class Trained:
    config: layout.AnyConfig
    card: str
    writers: Mapping[str, Callable[[Path], object]]  # a file's name -> what writes it
