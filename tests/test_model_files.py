"""The first run, the cache and model folders."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import EXAMPLE, ROOT, run

import gistgrid
from gistgrid.summarizer import load_folder
from gistgrid.weights.checkpoint import read_tensors, write_tensors
from gistgrid.weights.config import find_model, read_config

ARGUMENTS = ("summarize", EXAMPLE, "--style", "quoted", "--topic", "wifi", "--format", "jsonl")


@pytest.fixture(scope="module")
def first_runs(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    with ThreadPoolExecutor() as pool:
        yield cache, list(pool.map(lambda _: run(*ARGUMENTS, GISTGRID_CACHE=cache), range(2)))
    shutil.rmtree(cache)


def test_two_first_runs_at_once_both_succeed(first_runs):
    _, (one, other) = first_runs
    assert (one.returncode, other.returncode) == (0, 0)
    assert one.stdout == other.stdout
    assert json.loads(one.stdout)["topics"][0]["status"] == "discussed"


def test_the_cache_alone_is_enough_offline(first_runs, tmp_path):
    cache, (first, _) = first_runs
    assert run(*ARGUMENTS, GISTGRID_CACHE=cache, HF_HUB_CACHE=tmp_path, HF_HUB_OFFLINE=1).stdout == first.stdout


def test_a_damaged_cache_is_named_and_rebuilt(first_runs):
    cache, (first, _) = first_runs
    with next(cache.glob("all-MiniLM*/model.bin")).open("r+b") as file:
        file.seek(5_000_000)
        file.write(b"damage")
    done = run(*ARGUMENTS, GISTGRID_CACHE=cache)
    assert "is damaged; rebuilding it" in done.stderr
    assert done.stdout == first.stdout


def test_a_first_run_with_no_network_names_the_remedy(tmp_path):
    done = run(*ARGUMENTS, GISTGRID_CACHE=tmp_path / "ours", HF_HUB_CACHE=tmp_path / "hub", HF_HUB_OFFLINE=1)
    assert (done.returncode, done.stdout) == (1, "")
    assert "cannot download" in done.stderr and "gistgrid fetch" in done.stderr


def test_a_fetched_folder_runs_offline_with_empty_caches(first_runs, tmp_path):
    cache, (first, _) = first_runs
    assert run("fetch", "-o", tmp_path / "fetched", GISTGRID_CACHE=cache).returncode == 0
    assert "is not an empty folder" in run("fetch", "-o", tmp_path / "fetched").stderr
    carried = (tmp_path / "fetched").rename(tmp_path / "carried")
    offline = {"GISTGRID_CACHE": tmp_path / "ours", "HF_HUB_CACHE": tmp_path / "hub", "HF_HUB_OFFLINE": 1}
    assert run(*ARGUMENTS, "--model", carried, **offline).stdout == first.stdout
    assert run("batch", EXAMPLE, "-o", tmp_path / "run", "--model", carried, "--fast", **offline).returncode == 0
    assert run("report", tmp_path / "run", "-o", tmp_path / "report.html", **offline).returncode == 0
    chinese = run("summarize", EXAMPLE.with_name("support-chat-zh.txt"), "--model", carried, **offline)
    assert "客服表示" in chinese.stdout
    assert not (tmp_path / "ours").exists()

    next(carried.glob("prepared/flan*/model.bin")).write_bytes(b"half a copy")
    done = run(*ARGUMENTS, "--model", carried, **offline)
    assert done.returncode == 1 and "Copy the model's folder again" in done.stderr


@pytest.mark.parametrize(("version", "lacks"), [(1, ["cues"]), (2, [])])
def test_an_earlier_model_folder_still_runs(tmp_path, call, version, lacks):
    folder = shutil.copytree(find_model("default"), tmp_path / "model")
    for part in ("encoder", "context", "paraphraser", *lacks):
        (folder / f"{part}.safetensors").unlink()
    shutil.copy(Path(__file__).parent / "stored" / f"model-format-{version}.json", folder / "config.json")
    assert not read_config(folder).paraphrases
    (row,) = gistgrid.Summarizer(folder).summarize(call, "wifi", "quoted").topics
    assert {6, 8, 9} <= set(row.turns) and "router" in row.summary
    assert {cell.role for cell in row.speakers} == ({None} if version == 1 else {"agent", "customer"})


def test_a_model_folder_of_format_3_runs_without_threads_or_gists(tmp_path, call):
    folder = shutil.copytree(find_model("default"), tmp_path / "model")
    shutil.copy(Path(__file__).parent / "stored" / "model-format-3.json", folder / "config.json")
    weights = read_tensors(folder / "locator.safetensors")
    del weights["threads.weight"]
    write_tensors(weights, folder / "locator.safetensors")
    (row,) = gistgrid.Summarizer(folder).summarize(call, "wifi", "quoted").topics
    assert {6, 8, 9} <= set(row.turns) and "router" in row.summary
    # A fetched folder of that format carries no untuned encoder.
    assert sum(base.name.startswith("all-MiniLM") for base in load_folder(folder, "cpu").prepared) == 1


def test_a_cache_that_cannot_be_written_names_the_remedy(tmp_path):
    (tmp_path / "file").touch()
    done = run(*ARGUMENTS, GISTGRID_CACHE=tmp_path / "file" / "cache")
    assert done.returncode == 1 and "name another folder in GISTGRID_CACHE" in done.stderr


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("locator.safetensors", "half a file", "locator.safetensors: the weights are missing or damaged"),
        ("config.json", '{"format": 5}', "format 5 is newer than this gistgrid"),
        ("config.json", '{"model_type": "bart"}', "not a gistgrid model"),
        ("config.json", "{", "not a gistgrid model"),
    ],
)
def test_a_bad_model_folder_names_the_file(tmp_path, name, content, message):
    folder = shutil.copytree(find_model("default"), tmp_path / "model")
    (folder / name).write_text(content)
    with pytest.raises(gistgrid.GistgridError, match=message):
        gistgrid.Summarizer(model=folder)


def test_the_research_model_runs_and_says_that_it_is_not_for_commercial_use():
    done = run("summarize", EXAMPLE, "--topic", "wifi", "--style", "written", "--model", ROOT / "models/research-en")
    assert done.returncode == 0 and "not for commercial use" in done.stderr
    assert "router" in done.stdout
