"""Every role system, trained until it knows a few dialogues by heart, saved, and run as a product model."""

import json

import pytest
from conftest import conversation_of, run

pytest.importorskip("torch", reason="needs the train extra")

from tiny import CHINESE_ROLES, ENGLISH_ROLES, tiny_bart, tiny_bert, tiny_recipe, write_jsonl

from gistgrid import Conversation, GistgridError, Summarizer
from gistgrid.datasets.splits import read_training_data
from gistgrid.training.pipeline import train_model
from gistgrid.training.recipe import read_recipe
from gistgrid.weights.checkpoint import read_tensors, read_tokenizer

THREE_ROLES = [
    ENGLISH_ROLES[0]
    | {
        "turns": [*ENGLISH_ROLES[0]["turns"], {"speaker": "Cy", "text": "I bring it today."}],
        "roles": ENGLISH_ROLES[0]["roles"] | {"Cy": "courier"},
        "by_role": ENGLISH_ROLES[0]["by_role"] | {"courier": "Cy brings it today."},
    },
    ENGLISH_ROLES[1],
]
DATA = {"en": ENGLISH_ROLES, "zh": CHINESE_ROLES, "three": THREE_ROLES}
SHAPE = {"width": 32, "embedding_width": 32, "heads": 2, "decoder_layers": 1, "feed_forward_width": 32}
SHAPE |= {"min_output_tokens": 2, "max_output_tokens": 12}
VARIANTS = ["single", "multi", "cross", "self", "both"]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("role")
    tiny_bert(folder / "bert"), tiny_bart(folder / "bart", "en")
    for name, records in DATA.items():
        write_jsonl(folder / f"{name}.jsonl", records)
    return folder


@pytest.fixture(scope="module")
def trained(work):
    def folder_of(backbone, variant, data, system=None, **settings):
        folder, path = work / f"{backbone}-{variant}-{data}-{len(settings)}", work / f"{data}.jsonl"
        if not folder.exists():
            base = None if backbone == "pgn" else work / backbone
            settings = {"steps": 100, "optimizer": "adamw", "schedule": "linear", "encoder_rate_share": 1} | settings
            recipe = tiny_recipe(work, f"role-{backbone}-{variant}", base, system=SHAPE | (system or {}), **settings)
            train_model(read_recipe(str(recipe)), read_training_data([path], path), None, folder, "cpu", "a test")
        return folder

    return folder_of


def assert_knows(folder, records):
    grids = Summarizer(folder).summarize_many(map(Conversation.model_validate, records))
    assert [{c.role: c.summary for c in grid.speakers} for grid in grids] == [record["by_role"] for record in records]


@pytest.mark.parametrize(
    ("backbone", "variant", "data"),
    [
        *(("pgn", variant, "en") for variant in VARIANTS),
        ("pgn", "both", "zh"),
        *(("bert", variant, "zh") for variant in VARIANTS),
        *(("bart", variant, "en") for variant in VARIANTS[1:]),
    ],
)
def test_each_system_learns_a_summary_for_each_role(trained, backbone, variant, data):
    assert_knows(trained(backbone, variant, data), DATA[data])


def test_three_roles_of_which_one_may_be_missing(trained):
    assert_knows(trained("pgn", "both", "three", {"roles": ["customer", "agent", "courier"]}), THREE_ROLES)


def test_bart_with_lora_stores_only_what_it_added(trained):
    weights = read_tensors(trained("bart", "both", "en", lora_rank=4, steps=2) / "system.safetensors")
    assert all("lora_" in name or ".bart." not in name for name in weights)
    assert all(any(w.any() for n, w in weights.items() if part in n) for part in ("identity", "gates", "role_attn.out"))


def test_a_frozen_bert_is_read_but_not_stored(trained):
    folder = trained("bert", "both", "zh", {"frozen_encoder": True}, steps=150)
    assert not any(".encoder." in name for name in read_tensors(folder / "system.safetensors"))
    assert_knows(folder, CHINESE_ROLES)


def test_pgn_starts_from_word_vectors_with_the_papers_optimizer(trained, work):
    (work / "vectors.txt").write_text("2 32\nlid" + " 7" * 32 + "\nunheard" + " 1" * 32 + "\n")
    folder = trained("pgn", "multi", "en", word_vectors=str(work / "vectors.txt"), optimizer="adagrad", steps=1)
    table = read_tensors(folder / "system.safetensors")["parts.0.embedding.weight"]
    assert table[read_tokenizer(folder).token_to_id("lid")] == pytest.approx([7] * 32, abs=0.1)
    (work / "vectors.txt").write_text("lid 1 2 3\n")
    with pytest.raises(GistgridError, match=r"vectors\.txt: cannot be read as word vectors"):
        trained("pgn", "cross", "en", word_vectors=str(work / "vectors.txt"))


def test_it_says_what_it_could_not_do(trained):
    summarizer = Summarizer(trained("pgn", "both", "en"))
    nameless = summarizer.summarize(conversation_of("spk_0: The lid broke.", "spk_1: I will send one."))
    assert not any(column.summary for column in nameless.speakers) and "--role NAME=customer" in nameless.warnings[0]

    shop = Conversation.model_validate(ENGLISH_ROLES[0])
    long = summarizer.summarize(shop.model_copy(update={"turns": shop.turns * 30}), ["lid"])
    assert "missed what is said from turn" in long.warnings[0] and "no row for any topic" in long.warnings[1]

    roles = {"Ana": "customer", "Bo": "agent", "Di": "agent"}
    shared = conversation_of("Ana: The lid broke.", "Bo: I will send one.", "Di: It is ten.", roles=roles)
    grid = summarizer.summarize(shared)
    assert [bool(column.summary) for column in grid.speakers] == [True, False, False] and "--by role" in grid.warnings[
        0
    ]
    assert all(column.summary for column in summarizer.summarize(shared, by="role").speakers)


def test_the_commands_run_a_role_system(trained, work, tmp_path):
    model, data = trained("pgn", "both", "en"), work / "en.jsonl"
    assert "Bo sends a lid." in run("summarize", data, "--model", model).stdout

    scores = json.loads(
        run("evaluate", "--model", model, "--data", data, "--metrics", "rouge", "--format", "json").stdout
    )
    assert {role: own["rouge1"] for role, own in scores["roles"].items()} == {"customer": 100, "agent": 100}

    done = run(
        "analyze", "attention", "--model", model, "--data", data, "--format", "json", "--plot", tmp_path / "a.svg"
    )
    rows = json.loads(done.stdout)["rows"]
    assert [row["on customer"] + row["on agent"] for row in rows] == pytest.approx([1, 1])
    assert "role-pgn-both: shop" in (tmp_path / "a.svg").read_text()


def test_the_role_analyses(tmp_path):
    first = ENGLISH_ROLES[0] | {"metadata": {"agent_needs_context": True}}
    second = ENGLISH_ROLES[1] | {"metadata": {"agent_needs_context": False}}
    (tmp_path / "own.txt").write_text("Ana owes ten. Ana owes ten.\nBo sends.\nIt rains.\nYes, for you.\n")
    given = ["--predictions", tmp_path / "own.txt", "--format", "json", "--data"]
    data = write_jsonl(tmp_path / "data.jsonl", [first, second])

    customer, agent = json.loads(run("analyze", "matching", *given, data).stdout)["rows"]
    assert [customer[name] for name in ("precision", "recall", "f1")] == pytest.approx([100 / 3, 50, 40])
    assert agent["f1"] == 100, "two words of four, with none wrong, are an F1 of two thirds"

    rows = json.loads(run("analyze", "completeness", *given, data).stdout)["rows"]
    recalls = {row["group"]: row["score"] for row in rows if row["metric"] == "rouge1"}
    assert recalls == {"needs the other role": 50, "stands alone": 100}
    refused = run("analyze", "completeness", *given, write_jsonl(data, ENGLISH_ROLES))
    assert refused.returncode == 1 and "agent_needs_context" in refused.stderr
