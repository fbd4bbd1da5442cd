"""Every topic system, trained on a tiny BART, saved, and run as a product model."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from conftest import COMMAND, run

torch = pytest.importorskip("torch", reason="needs the train extra")

from tiny import CHINESE, ENGLISH, tiny_bart, tiny_recipe, write_jsonl  # noqa: E402

from gistgrid import Conversation, GistgridError, Summarizer  # noqa: E402
from gistgrid.datasets.splits import read_training_data  # noqa: E402
from gistgrid.training.pipeline import train_model  # noqa: E402
from gistgrid.training.recipe import read_recipe  # noqa: E402
from gistgrid.weights.checkpoint import read_tensors  # noqa: E402

SHOP, HOTEL = (Conversation(id=record["id"], turns=record["turns"]) for record in ENGLISH)
SUMMARIES = {"lid": "Bo sends a lid.", "bill": "Ana owes ten."}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("topic")
    for language, records in (("en", ENGLISH), ("zh", CHINESE)):
        tiny_bart(folder / language, language)
        write_jsonl(folder / f"{language}.jsonl", records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GISTGRID_CACHE", str(folder / "cache"))
        yield folder


@pytest.fixture(scope="module")
def trained(work):
    def folder_of(name, language="en", start=None, **settings):
        folder, data = work / f"{name}-{language}-{len(settings)}", work / f"{language}.jsonl"
        if not folder.exists():
            # A model this sure of itself fills CTranslate2's other beams with noise, whose endings stop the search.
            search = {"beams": 5 if name == "topic-fusion" else 1}
            # Whole batches and gentle steps, so that what is learnt does not hang on a CPU's rounding.
            settings = {"steps": 120, "batch_size": 8, "learning_rate": 0.005} | settings
            recipe = read_recipe(str(tiny_recipe(work, name, work / language, system=search, **settings)), [language])
            train_model(recipe, read_training_data([data], data), start, folder, "cpu", "a test")
        return folder

    return folder_of


def summaries(grid):
    return {row.label: row.summary for row in grid.topics}


@pytest.mark.parametrize("name", ["ctrlsum", "fusion", "pipeline", "id", "id-att", "full", "all"])
def test_each_system_learns_a_summary_for_each_topic(trained, name):
    grid = Summarizer(trained(f"topic-{name}")).summarize(SHOP, SUMMARIES)
    assert summaries(grid) == SUMMARIES
    assert [row.turns for row in grid.topics] == ([[0, 2], [1, 3]] if name == "pipeline" else [[], []])
    assert "takes every asked topic as discussed" in grid.warnings[0]


def test_non_topic_learns_but_cannot_tell_topics_apart(trained):
    shop, hotel = Summarizer(trained("topic-none")).summarize_many([SHOP, HOTEL], SUMMARIES)
    assert len(set(summaries(shop).values())) == 1 and shop.topics[0].summary in SUMMARIES.values()
    assert hotel.topics[0].summary == "Cy gets a room."


def test_identification_names_the_topics(trained):
    grid = Summarizer(trained("topic-full")).summarize(SHOP)
    assert summaries(grid) == SUMMARIES and {row.origin for row in grid.topics} == {"found"}
    assert summaries(Summarizer(trained("topic-labels-only")).summarize(SHOP)) == {"lid": None, "bill": None}
    with pytest.raises(GistgridError, match="Name one with --topic"):
        Summarizer(trained("topic-ctrlsum")).summarize(SHOP)


def test_all_topic_gives_the_overall_summary(trained):
    assert Summarizer(trained("topic-all")).summarize(SHOP).summary == "Bo sends a lid. Ana owes ten."


@pytest.mark.parametrize("name", ["topic-full", "topic-fusion"])
def test_a_chinese_bart_with_berts_tokenizer(trained, name):
    grid = Summarizer(trained(name, "zh")).summarize(Conversation(turns=CHINESE[0]["turns"]), ["退款", "发票"])
    assert (grid.language, summaries(grid)) == ("zh", {"退款": "客服同意退款。", "发票": "用户要发票。"})


def test_lora_learns_and_another_system_can_start_from_it(trained):
    adapter = trained("topic-ctrlsum", lora_rank=8, steps=150, learning_rate=0.01)
    assert all("lora_" in name for name in read_tensors(adapter / "system.safetensors"))
    further = trained("topic-id-att", start=adapter, steps=1, learning_rate=1e-5)
    for model in (adapter, further):
        summarizer = Summarizer(model)
        assert summarizer.summarize(SHOP, "bill").topics[0].summary in SUMMARIES.values()
        assert summarizer.summarize(HOTEL, "room").topics[0].summary == "Cy gets a room."


def test_input_past_the_limit_is_reported(trained):
    long = Conversation(turns=SHOP.turns * 100)
    assert any("missed what is said from turn" in w for w in Summarizer(trained("topic-id")).summarize(long).warnings)
    (row,) = Summarizer(trained("topic-pipeline")).summarize(long, "lid").topics
    assert max(row.turns) > 300, "the extractor reads every window"


def test_the_commands_run_a_trained_system(trained, work, tmp_path):
    model, data = trained("topic-full"), work / "en.jsonl"
    shown = run("summarize", data, "--model", model).stdout
    assert "Bo sends a lid." in shown and "turns" not in shown

    done = run("evaluate", "--model", model, "--baseline", trained("topic-none"), "--data", data, "--format", "json",
               "--metrics", "rouge", "--save-predictions", tmp_path / "full.txt")  # fmt: skip
    scores = json.loads(done.stdout)
    assert (scores["rouge1"], scores["samples"]) == (100, 3) and scores["comparison"]["rouge1"]["gain"] > 20
    assert (tmp_path / "full.txt").read_text() == "Bo sends a lid.\nAna owes ten.\nCy gets a room.\n"

    done = run("analyze", "labels", "--model", model, "--data", data, "--training-data", data, "--format", "json")
    assert [row["f1"] for row in json.loads(done.stdout)["rows"]] == [100, 100] and "100.0% of them" in done.stdout

    # Pipeline reads only the turns that it chose, which are the right ones here.
    done = run("analyze", "attention", "--model", trained("topic-pipeline"), "--data", data, "--limit", 2,
               "--format", "json", "--plot", tmp_path / "heat.svg")  # fmt: skip
    own, even = (row["ratio"] for row in json.loads(done.stdout)["rows"])
    assert (own, even) == pytest.approx((1, 0.5))
    assert "topic-pipeline: shop" in (tmp_path / "heat.svg").read_text()


def test_a_killed_run_resumes_and_two_processes_reach_the_same_weights(work, tmp_path):
    recipe = tiny_recipe(tmp_path, "topic-full", work / "en", 30, batch_size=1, accumulation=2, validate_every=5,
                         dropout=True, learning_rate=0.001)  # fmt: skip
    arguments = ["train", recipe, "--data", work / "en.jsonl", "--validation", work / "en.jsonl", "-o"]
    with subprocess.Popen([*COMMAND, *arguments, tmp_path / "one"], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "%, step 5," in line)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not (tmp_path / "one" / "config.json").exists()
    assert "resuming at step" in run(*arguments, tmp_path / "one").stderr

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    done = subprocess.run(
        [*launch, f"--master-port={port}", "-m", "gistgrid", *arguments, tmp_path / "two"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and done.stderr.count("The model is in") == 1, done.stderr
    one, two = (read_tensors(tmp_path / name / "system.safetensors") for name in ("one", "two"))
    start = read_tensors(work / "en" / "model.safetensors")
    name = "model.decoder.layers.0.fc1.weight"
    assert abs(one[f"bart.{name}"] - two[f"bart.{name}"]).max() < 1e-4 < abs(one[f"bart.{name}"] - start[name]).mean()
