"""Runs a batch's workers on Ray Data. Conversations and results pass through Ray, so nodes share no files."""

import logging
import os
import socket
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gistgrid.conversation import Conversation
from gistgrid.corpus.chunks import chunks
from gistgrid.corpus.worker import Outcome, Task, Worker
from gistgrid.errors import GistgridError, InputError
from gistgrid.grid import Grid
from gistgrid.weights.cache import cache_folder

_BLOCK_CONVERSATIONS = 8  # what a killed worker has to do again
_ACTOR_CORES = 4
_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    """To the cluster at HOST:PORT, to the one this machine is in ("auto"), or to a new one ("local")."""
    if address not in ("auto", "local"):
        _check_reachable(address)
    # Ray reads these on import. Despite its name, the second works on Linux: it keeps a new cluster on loopback,
    # and stops Ray from looking up this machine's route to a public address.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    import ray
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    with _private_home() if address == "local" else nullcontext():
        try:
            ray.init(address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            raise GistgridError(f"cannot connect to Ray at {address}: {error}") from error
        try:
            yield
        finally:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself keeps trying a wrong address for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port or parts.path:
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError as error:
        raise InputError(f"--ray {address}: give the head node's HOST:PORT, or auto, or local.") from error
    except OSError as error:
        raise GistgridError(f"no Ray cluster answers at {address}: {error.strerror or error}.") from error


@contextmanager
def _private_home() -> Iterator[None]:
    """A head node asks the clouds' metadata addresses where it runs, even with usage statistics off.

    Only a cluster file in its home folder keeps it from that. The workers still find the user's models.
    """
    from huggingface_hub.constants import HF_HOME

    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        earlier = dict(os.environ)
        os.environ.update(HOME=home, USERPROFILE=home, GISTGRID_CACHE=str(cache_folder().resolve()), HF_HOME=HF_HOME)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(earlier)


def outcomes(worker: Worker, tasks: Iterable[Task]) -> Iterator[Outcome]:
    """In no set order. Ray restarts a dead actor and gives it the same block again."""
    import pyarrow
    import ray

    # Ray's object store spills to disk, so the waiting conversations need not fit in memory.
    blocks: list[Any] = [
        ray.put(pyarrow.Table.from_pylist([{"digest": d, "conversation": c.model_dump_json()} for d, c in chunk]))
        for chunk in chunks(tasks, _BLOCK_CONVERSATIONS)
    ]
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    try:
        dataset = ray.data.from_arrow_refs(blocks).map_batches(
            _Actor,
            fn_constructor_args=(worker,),
            batch_size=None,
            batch_format="pyarrow",
            **_actor_pool(worker.device, len(blocks)),
        )
        block: Any
        for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for row in block.to_pylist():
                if not row["digest"]:
                    raise GistgridError(f"a Ray worker cannot run the model: {row['cause']}")
                yield row["digest"], row["cause"] or Grid.model_validate_json(row["grid"])
    except ray.exceptions.RayError as error:
        raise GistgridError(f"the Ray job failed, and the results so far are kept. Ray says: {error}") from error


def _actor_pool(device: str, blocks: int) -> dict[str, Any]:
    import ray

    resource = "GPU" if device == "cuda" else "CPU"
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    sizes = [size for node in nodes if node["Alive"] and (size := int(node["Resources"].get(resource, 0)))]
    if not sizes:
        raise GistgridError(f"the Ray cluster has no {resource}. Add a node that has one.")
    each = 1 if device == "cuda" else min(_ACTOR_CORES, *sizes)
    actors = min(sum(size // each for size in sizes), blocks)
    return {"compute": ray.data.ActorPoolStrategy(min_size=1, max_size=actors), f"num_{resource.lower()}s": each}


class _Actor:
    """Has one worker, and so one model."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def __call__(self, block: Any) -> dict[str, list[str]]:
        tasks = [(row["digest"], Conversation.model_validate_json(row["conversation"])) for row in block.to_pylist()]
        try:
            done = list(self._worker.outcomes(tasks))
        except GistgridError as error:  # sent with no digest, since Ray would bury the message in a traceback
            done = [("", str(error))]
        return {
            "digest": [digest for digest, _ in done],
            "grid": [outcome.model_dump_json() if isinstance(outcome, Grid) else "" for _, outcome in done],
            "cause": [outcome if isinstance(outcome, str) else "" for _, outcome in done],
        }
