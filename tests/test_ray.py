import socket
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest
from conftest import conversation_of, run
from test_batch import QUICK, done_in, grids_in, started, write_calls

from gistgrid import GistgridError, read
from gistgrid.corpus import distributed
from gistgrid.corpus.settings import Model, Settings
from gistgrid.corpus.worker import Worker


@pytest.fixture(scope="module")
def address():
    """A real cluster on loopback, with room for one actor on any machine, so that the job needs it back."""
    if not find_spec("ray"):  # not imported here, since gistgrid sets its environment first
        pytest.skip("needs the ray extra")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 2}')
        with distributed.connected("local"):
            import ray

            yield ray.get_runtime_context().gcs_address


def own_actors():
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "".join(process.cmdline()).startswith("ray::MapWorker"):
                yield process


def test_a_worker_killed_midway_changes_no_result(address, tmp_path, summarizer):
    assert address.startswith("127.0.0.1:")
    calls = write_calls(tmp_path / "calls.jsonl", range(80))
    batch = started(calls, "-o", tmp_path / "run.db", "--ray", address)
    actors = list(own_actors())
    for actor in actors:
        actor.kill()
    assert actors
    assert done_in(tmp_path / "run.db") < 80

    said = batch.communicate()[1]
    assert batch.returncode == 0, said
    assert grids_in(tmp_path / "run.db") == list(summarizer.summarize_many(read(calls), ["refund"], "quoted"))


def test_a_worker_with_another_model_stops_the_job(address):
    worker = Worker(Settings(model=Model(name="default-en", fingerprint="another")), "cpu")
    with pytest.raises(GistgridError, match="cannot run the model: default: this is not the run's model"):
        list(distributed.outcomes(worker, [("digest", conversation_of("Ana: Hello"))]))


def test_a_wrong_address_is_refused_at_once(tmp_path):
    calls = write_calls(tmp_path / "calls.jsonl", [0])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        causes = {f"127.0.0.1:{deaf.getsockname()[1]}": "no Ray cluster answers", "6379": "the head node's HOST:PORT"}
        for address, cause in causes.items():
            done = run("batch", calls, "-o", tmp_path / "run.db", "--ray", address, *QUICK)
            assert done.returncode == 1
            assert cause in done.stderr
