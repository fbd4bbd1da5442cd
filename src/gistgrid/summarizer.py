"""Loads a model by name or folder, and runs it."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gistgrid import extras
from gistgrid.conversation import Conversation
from gistgrid.engine.protocol import Model
from gistgrid.errors import InputError, ModelError
from gistgrid.grid import Grid, Style
from gistgrid.request import By, Request
from gistgrid.weights.config import chinese_companion, find_model, local_part, read_config

if TYPE_CHECKING:
    from gistgrid.engine.endpoint import Endpoint


class Summarizer:
    """A loaded model. The first one on a machine downloads and converts its base models.

    `model` is a bundled model's name or a folder made by `gistgrid train`; `device` is "cpu" or "cuda".
    "default" picks default-en or default-zh for each conversation, and loads the Chinese one when it first needs it.
    With `fast`, the default model's writer reads half as much and keeps one beam.
    With "openai:NAME", that model writes the summaries, on the OpenAI-compatible server at the URL `endpoint`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "default",
        device: str = "cpu",
        *,
        fast: bool = False,
        endpoint: str | None = None,
    ) -> None:
        self._model = load_model(os.fspath(model), device, fast, endpoint)

    def summarize(
        self,
        conversation: Conversation,
        topics: Iterable[str] | None = None,
        style: Style = "auto",
        *,
        discover: bool = False,
        by: By = "speaker",
    ) -> Grid:
        """A row for each of `topics` and of the conversation's `requested_topics`.

        With none, or with `discover`, topics are found and named. `by="role"` merges speakers who share a role.
        """
        return next(self.summarize_many([conversation], topics, style, discover=discover, by=by))

    def summarize_many(
        self,
        conversations: Iterable[Conversation],
        topics: Iterable[str] | None = None,
        style: Style = "auto",
        *,
        discover: bool = False,
        by: By = "speaker",
    ) -> Iterator[Grid]:
        """As `summarize`, in input order, reading only a few conversations ahead."""
        request = Request((topics,) if isinstance(topics, str) else tuple(topics or ()), style, discover, by)
        batches = _batches(conversations, request, self._model.batch_turns)
        return (grid for batch in batches for grid in self._model.summarize(batch, request))


def load_model(model: str, device: str, fast: bool = False, url: str | None = None) -> Model:
    """The imports are here so that `import gistgrid` stays quick, and the default model never needs torch."""
    import ctranslate2

    from gistgrid.engine.endpoint import Endpoint

    if device not in ("cpu", "cuda"):
        raise ModelError(f"device is {device!r}; use cpu or cuda")
    if device == "cuda" and not ctranslate2.get_cuda_device_count():
        raise ModelError("no CUDA device was found; use the device cpu")
    endpoint = Endpoint.of(model, url)
    own = load_folder(find_model(local_part(model)), device, fast, endpoint)
    if chinese := chinese_companion(local_part(model)):
        from gistgrid.engine.bilingual import Bilingual

        return Bilingual(own, partial(load_folder, chinese, device, fast, endpoint))
    return own


def load_folder(folder: Path, device: str, fast: bool = False, endpoint: "Endpoint | None" = None) -> Model:
    config = read_config(folder)
    if config.kind == "grid":
        from gistgrid.engine.model import GridModel

        return GridModel(folder, config, device, fast, endpoint)
    extras.require("train", f"running {config.name}", "torch", "transformers", "peft")
    if config.kind == "role":
        from gistgrid.systems.role.model import RoleModel

        return RoleModel(folder, config, device)
    from gistgrid.systems.topic.model import TopicModel

    return TopicModel(folder, config, device)


def _batches(conversations: Iterable[Conversation], request: Request, batch_turns: int) -> Iterator[list[Conversation]]:
    batch: list[Conversation] = []
    try:
        for conversation in conversations:
            if not isinstance(conversation, Conversation):
                raise InputError(f"expected a Conversation, not {type(conversation).__name__}; `read` yields them")
            request.check(conversation)
            batch.append(conversation)
            # A very short conversation still costs the writer a row and its cells.
            if sum(max(len(c.turns), 20) for c in batch) >= batch_turns:
                yield batch
                batch = []
    except InputError:
        yield batch  # the good conversations before a bad one still get their results
        raise
    if batch:
        yield batch
