"""Training on a tiny writer, and the exports against their torch originals."""

import json
import random
import re
import shutil
from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
from conftest import ROOT, VALIDATION, run

torch = pytest.importorskip("torch", reason="needs the train extra")

import ctranslate2  # noqa: E402
import transformers  # noqa: E402

import gistgrid  # noqa: E402
from gistgrid.datasets.labelled import LabelledConversation  # noqa: E402
from gistgrid.datasets.splits import read_conversations, read_training_data  # noqa: E402
from gistgrid.engine.context import ContextEncoder, context_layers  # noqa: E402
from gistgrid.engine.embedder import Embedder  # noqa: E402
from gistgrid.engine.features import PassageInputs, passage_inputs  # noqa: E402
from gistgrid.engine.network import Layers, read_structure  # noqa: E402
from gistgrid.engine.sentences import split_passages  # noqa: E402
from gistgrid.engine.words import content_words  # noqa: E402
from gistgrid.summarizer import load_model  # noqa: E402
from gistgrid.systems.pretrained import pinned  # noqa: E402
from gistgrid.training.adapters import adapter_of  # noqa: E402
from gistgrid.training.checker import lowest_safe_threshold  # noqa: E402
from gistgrid.training.context import train_context  # noqa: E402
from gistgrid.training.encoder import train_encoder  # noqa: E402
from gistgrid.training.examples import embed_examples  # noqa: E402
from gistgrid.training.judge import judge_samples, train_judge  # noqa: E402
from gistgrid.training.layers import TrainableLayers  # noqa: E402
from gistgrid.training.pipeline import train_model  # noqa: E402
from gistgrid.training.recipe import read_recipe  # noqa: E402
from gistgrid.training.selector import overlap  # noqa: E402
from gistgrid.training.writer import score, train_writer  # noqa: E402
from gistgrid.training.writer_samples import Sample, role_samples, with_stray_turns, with_swaps  # noqa: E402
from gistgrid.weights.cache import converted  # noqa: E402
from gistgrid.weights.checkpoint import read_tensors, read_tokenizer, write_tensors  # noqa: E402
from gistgrid.weights.config import Base, read_config  # noqa: E402
from gistgrid.weights.hub import fetch_base  # noqa: E402

DEFAULT = read_recipe("default-en")
CONVERSATIONS = VALIDATION / "general.jsonl"


def first_lines(name, count):
    return (ROOT / "data" / name).read_text("utf-8").splitlines()[:count]


@pytest.fixture(scope="module")
def tiny_base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-t5")
    real = fetch_base(DEFAULT.writer.base)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_heads": 4, "num_layers": 2, "num_decoder_layers": 2}
    config = json.loads((real / "config.json").read_bytes()) | sizes
    torch.manual_seed(0)
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(**config))
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight))
    model.save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(config))
    shutil.copy(real / "tokenizer.json", folder)
    return folder


@pytest.fixture(scope="module")
def embedder():
    return Embedder(converted(DEFAULT.locator.encoder))


def test_the_writer_overfits_and_its_export_writes_the_same(tiny_base, tmp_path, monkeypatch):
    samples = [Sample("Ana: the lid broke", "Ana reports a lid"), Sample("Bo: I will pay", "Bo offers money")]
    settings = {"steps": 150, "learning_rate": 0.01, "batch_size": 2, "frozen_encoder_layers": 1}
    stage = DEFAULT.writer.model_copy(update=settings)
    model, _ = train_writer(samples, [], stage, tiny_base, {}, tmp_path / "w.pt", "cpu")
    write_tensors(adapter_of(model), tmp_path / "adapter.safetensors")
    monkeypatch.setenv("GISTGRID_CACHE", str(tmp_path))
    exported = ctranslate2.Translator(str(converted(Base(name=str(tiny_base)), tmp_path / "adapter.safetensors")))
    tokenizer = read_tokenizer(tiny_base)
    for sample in samples:
        (result,) = exported.translate_batch([tokenizer.encode(sample.prompt).tokens], beam_size=1)
        assert result.hypotheses[0] == tokenizer.encode(sample.target).tokens[:-1]


@pytest.mark.parametrize("heavier", ["yes", "no"])
def test_of_two_answers_the_writer_learns_the_heavier(tiny_base, tmp_path, heavier):
    samples = [Sample("Is it?", answer, weight=8 if answer == heavier else 1) for answer in ("yes", "no")]
    settings = {"steps": 30, "learning_rate": 0.01, "batch_size": 2, "frozen_encoder_layers": 1, "attention_weight": 0}
    torch.manual_seed(0)
    model, _ = train_writer(
        samples, [], DEFAULT.writer.model_copy(update=settings), tiny_base, {}, tmp_path / "w", "cpu"
    )
    prompt, *targets = (read_tokenizer(tiny_base).encode(text).ids for text in ("Is it?", "yes", "no"))
    with torch.no_grad(), torch.autocast("cpu", enabled=model.lm_head.weight.dtype != torch.float32):
        yes, no = score(model, [prompt, prompt], targets).losses[:, 0].tolist()
    assert (no - yes if heavier == "yes" else yes - no) > 1


def test_the_attention_loss_draws_the_writer_away_from_context(tiny_base, tmp_path):
    sample = Sample(
        "Ana: the lid broke (Bo: I will pay for a new one)", "Ana reports a lid", ("I will pay for a new one",)
    )
    prompt, target = map(read_tokenizer(tiny_base).encode, (sample.prompt, sample.target))
    marks = sample.in_context(prompt.offsets)
    assert "".join(compress(prompt.tokens, marks)).replace("▁", " ").strip() == sample.context[0]

    def attention_on_context(weight):
        settings = {"steps": 20, "learning_rate": 0.01, "frozen_encoder_layers": 1, "attention_weight": weight}
        stage = DEFAULT.writer.model_copy(update=settings)
        torch.manual_seed(0)
        model, _ = train_writer([sample], [], stage, tiny_base, {}, tmp_path / f"{weight}.pt", "cpu")
        with torch.no_grad(), torch.autocast("cpu", enabled=model.lm_head.weight.dtype != torch.float32):
            return float(score(model, [prompt.ids], [target.ids]).attention[0].mean(0) @ torch.tensor(marks).float())

    assert attention_on_context(5) < attention_on_context(0) / 2


def test_a_swap_changes_names_and_numbers_alike_in_prompt_and_target():
    sample = Sample("Ana: Pay 40. (Bo: Ana, 40 or 125?)", "Ana asks Bo for 40.", ("Ana, 40 or 125?",), ("Ana", "Bo"))
    swapped = with_swaps([sample] * 20 + [Sample("", "", names=("Cy", "Di"))], 1, 0)[:-1]
    for own in swapped:
        ana, amount, bo, context = re.fullmatch(
            r"(\w+): Pay (\d\d)\. \((\w+): (\1, \2 or \d{3}\?)\)", own.prompt
        ).groups()
        assert ana != bo and own.target == f"{ana} asks {bo} for {amount}." and own.context == (context,)
    assert len({own.target for own in swapped}) > 10
    assert with_swaps([sample], 0, 0) == [sample]
    spelt_out = Sample("Ana: 3 lids at $1,250.", "Ana wants three lids at $1250.")
    assert with_swaps([spelt_out], 1, 0) == [spelt_out]


def test_stray_turns_adjoin_a_topic_and_take_none_away():
    turns = [{"speaker": "Ana", "text": "Hello."}] * 12
    data = LabelledConversation(turns=turns, topics=[{"label": "lid", "turns": [0, 1, 6]}])
    assert with_stray_turns(data, 0, random.Random(0)) == data
    drawn = [with_stray_turns(data, 0.5, random.Random(seed)).topics[0].turns for seed in range(30)]
    for own in drawn:
        assert {0, 1, 6} <= set(own) <= set(range(12))
        assert all(turn - 1 in own or turn + 1 in own for turn in set(own) - {6})
    assert 4 < np.mean([len(own) for own in drawn]) < 7


def test_the_context_encoder_learns_where_topics_shift_and_its_export_agrees(tiny_base, tmp_path, monkeypatch):
    said = ["The lid broke.", "I will send one.", "What do I owe?", "It is ten.", "Goodbye."]
    topics = [{"label": "lid", "turns": [0, 1]}, {"label": "bill", "turns": [2, 3]}]
    data = LabelledConversation(turns=[{"speaker": "Ana", "text": text} for text in said], topics=topics)
    settings = {"epochs": None, "steps": 40, "accumulation": 1, "learning_rate": 0.005, "frozen_layers": 1}
    weights, _ = train_context([data], DEFAULT.context.model_copy(update=settings), tiny_base, tmp_path / "c.pt", "cpu")
    write_tensors(weights, tmp_path / "context.safetensors")
    monkeypatch.setenv("GISTGRID_CACHE", str(tmp_path))
    folder = converted(Base(name=str(tiny_base)), tmp_path / "context.safetensors", encoder_only=True)
    contexts = ContextEncoder(folder, Layers(np, context_layers(weights))).contexts(split_passages(data.turns))
    assert [context.shift > 0 for context in contexts[1:]] == [False, True, False, True]
    assert [context.on_topic > 0 for context in contexts] == [True, True, True, True, False]


def test_the_judge_learns_to_overrule_the_locator():
    conversations = read_conversations(CONVERSATIONS)[:4]
    absent = [f'"{label}"?' for conversation in conversations for label in conversation.absent_topics]
    outliner = replace(load_model("default-en", "cpu").outliner, context=None)

    def knowing(questions):
        return [-5.0 if any(label in question for label in absent) else 5.0 for question in questions]

    weights, _, scores = train_judge(outliner, knowing, conversations, 0.5)
    assert weights["judged.weight"][1] > 0.3 and scores == {"present_kept": 100, "absent_rejected": 100}


def test_the_judge_is_taught_no_for_absent_topics_and_yes_for_present_ones():
    conversation = read_conversations(CONVERSATIONS)[0]
    outliner = load_model("default-en", "cpu").outliner
    samples = judge_samples(outliner, [conversation])
    assert [sample.target for sample in samples] == ["yes", "yes", "no", "no"]
    for sample in samples:
        assert any(f'"{label}"?' in sample.prompt for label in conversation.absent_topics) == (sample.target == "no")
    assert judge_samples(outliner, [conversation.model_copy(update={"absent_topics": []})]) == []


def test_the_exported_encoder_matches_torch(embedder):
    text = "I was charged $39 twice on my March bill."
    base = fetch_base(DEFAULT.locator.encoder)
    with torch.no_grad():
        ids = torch.tensor([read_tokenizer(base).encode(text).ids])
        original = transformers.AutoModel.from_pretrained(base)(ids).last_hidden_state[0].mean(dim=0).numpy()
    assert embedder.embed([[text]])[0].vector @ original / np.linalg.norm(original) > 0.99


def test_the_locator_gives_the_same_on_numpy_and_torch(embedder):
    (example,) = embed_examples(read_conversations(CONVERSATIONS)[:1], embedder)
    inputs = passage_inputs(example.passages, example.embedded)
    net = TrainableLayers({})
    net.module.eval()
    trained = read_structure(net, PassageInputs(*map(torch.from_numpy, inputs))).together[-1]
    assert read_structure(net.frozen(), inputs).together[-1] == pytest.approx(trained.detach().numpy(), abs=1e-4)


@pytest.mark.parametrize(("max_wrong_share", "threshold"), [(0.5, 0.5), (0.34, 0.56), (0.1, 0.76)])
def test_the_checkers_threshold_is_the_lowest_safe_one(max_wrong_share, threshold):
    chances, right = np.array([0.555, 0.755, 0.855, 0.955]), np.array([0, 0, 1, 1])
    assert lowest_safe_threshold(chances, right, max_wrong_share) == threshold
    assert lowest_safe_threshold(chances, 0 * right, max_wrong_share) > 1


def test_train_writes_a_model_that_runs_and_can_be_fine_tuned(tiny_base, tmp_path, call, monkeypatch):
    (tmp_path / "mine.toml").write_text(f"extends = 'default-en'\nwriter.base = {{ name = '{tiny_base}' }}", "utf-8")
    lines = CONVERSATIONS.read_text("utf-8").splitlines()[:8]
    paraphrases = first_lines("paraphrases/noisy.jsonl", 12)
    lines += paraphrases + first_lines("verdicts/paraphrases.jsonl", 30)
    (tmp_path / "data.jsonl").write_text("\n".join(lines), "utf-8")
    model = tmp_path / "model"
    monkeypatch.setenv("GISTGRID_CACHE", str(tmp_path / "cache"))

    done = run("train", tmp_path / "mine.toml", "--data", tmp_path / "data.jsonl", "-o", model, "--max-steps", 3)
    assert done.returncode == 0, done.stderr
    card = (model / "README.md").read_text("utf-8")
    assert "7 labelled conversations" in card and "3 steps" in card and "--max-steps 3" in card
    assert "30 verdicts" in card and "12 paraphrases" in card
    grid = gistgrid.Summarizer(model=model).summarize(call)
    assert grid.model == "mine"
    said = " ".join(f"{turn.speaker} {turn.text}" for turn in call.turns)
    shown = " ".join(cell.summary for row in grid.topics for cell in row.speakers)
    assert content_words(shown) <= content_words(f"{said} says asks"), "nonsense must fail the check"

    # With no turns and no cells labelled, and no verdicts.
    records = [json.loads(line) for line in lines[:3]]
    for record in records:
        record["topics"] = [{"label": topic["label"], "summary": topic["summary"]} for topic in record["topics"]]
    (tmp_path / "few.json").write_text(json.dumps([*records, *map(json.loads, paraphrases)]))
    tuned = tmp_path / "tuned"
    done = run("train", "default-en", "--from", model, "--data", tmp_path / "few.json", "-o", tuned, "--max-steps", 2)
    assert done.returncode == 0, done.stderr
    assert "copied from model" in (tuned / "README.md").read_text("utf-8")
    assert read_config(tuned).writer == read_config(model).writer
    for part in ("locator", "selector", "writer", "paraphraser"):
        before, after = (read_tensors(folder / f"{part}.safetensors") for folder in (model, tuned))
        assert 0 < max(np.abs(after[name] - before[name]).max() for name in before) < 0.005, part
    for part in ("encoder.safetensors", "context.safetensors"):
        assert (tuned / part).read_bytes() == (model / part).read_bytes()


def test_with_no_paraphraser_the_checker_learns_from_verdicts_on_summaries(tiny_base, tmp_path, call, monkeypatch):
    (tmp_path / "r.toml").write_text(f"extends='research-en'\nencoder=false\nwriter.base={{name='{tiny_base}'}}")
    recipe = read_recipe(str(tmp_path / "r.toml")).within(2, None)
    monkeypatch.setenv("GISTGRID_CACHE", str(tmp_path / "cache"))
    lines = CONVERSATIONS.read_text("utf-8").splitlines()[:4] + first_lines("verdicts/summaries.jsonl", 30)
    (tmp_path / "data.jsonl").write_text("\n".join(lines), "utf-8")
    data = read_training_data([tmp_path / "data.jsonl"], None)
    with pytest.raises(gistgrid.GistgridError, match="checks paraphrases, so all verdicts must be on those"):
        train_model(DEFAULT, data, None, tmp_path / "other", "cpu", "")
    train_model(recipe, data, None, tmp_path / "model", "cpu", "")
    summarizer = gistgrid.Summarizer(model=tmp_path / "model")
    assert summarizer.summarize(call, style="written").style == "written"
    assert summarizer.summarize(call).style == "quoted", "nonsense must fail the check"


def test_tuning_the_encoder_draws_a_wording_to_its_topic(tmp_path, embedder, monkeypatch):
    turns = [{"speaker": "Ana", "text": "The invoice is wrong."}, {"speaker": "Bo", "text": "The van has a flat tyre."}]
    topics = [{"label": "project heron", "turns": [0]}, {"label": "case nine", "turns": [1]}]
    data = [LabelledConversation(turns=turns, topics=topics, absent_topics=["parking"])]
    stage = DEFAULT.encoder.model_copy(update={"epochs": None, "steps": 15, "accumulation": 1, "learning_rate": 0.002})
    adapter, _ = train_encoder(data, data, stage, fetch_base(DEFAULT.locator.encoder), tmp_path / "e.pt", "cpu")
    write_tensors(adapter, tmp_path / "adapter.safetensors")
    monkeypatch.setenv("GISTGRID_CACHE", str(tmp_path))

    def lead(encoder):
        label, own, other = encoder.embed([["project heron"], *([turn["text"]] for turn in turns)])
        return label.vector @ (own.vector - other.vector)

    assert lead(embedder) < 0.2 < lead(Embedder(converted(DEFAULT.locator.encoder, tmp_path / "adapter.safetensors")))


def test_a_roles_summary_teaches_its_speakers_cell():
    turns = [{"speaker": "Ana", "text": "The lid broke."}, *({"speaker": who, "text": "Sorry."} for who in "BC")]
    roles, by_role = {"Ana": "customer", "B": "agent", "C": "agent"}, {"customer": "Ana's broke.", "agent": "Sorry."}
    (sample,) = role_samples([LabelledConversation(turns=turns, roles=roles, by_role=by_role)])
    prompt = "Summarize what Ana says. Ana: The lid broke. (B: Sorry.) (C: Sorry.)"
    assert sample == Sample(prompt, "Ana's broke.", ("Sorry.", "Sorry."), ("Ana",))


def test_train_leaves_another_folder_alone(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    done = run("train", "default-en", "--data", CONVERSATIONS, "-o", tmp_path)
    assert done.returncode == 1 and "is not a model" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_bad_label_is_reported_with_its_line(tmp_path):
    record = json.loads(CONVERSATIONS.read_text("utf-8").splitlines()[0])
    record["topics"][0]["turns"] = [999]
    (tmp_path / "data.jsonl").write_text("\n" + json.dumps(record))
    with pytest.raises(gistgrid.GistgridError, match=r"line 2: topic .* names a turn that does not exist"):
        read_training_data([tmp_path / "data.jsonl"], None)


def test_a_misspelt_recipe_key_is_an_error(tmp_path):
    (tmp_path / "mine.toml").write_text("extends = 'default-en'\nsede = 1", "utf-8")
    with pytest.raises(gistgrid.GistgridError, match="sede"):
        read_recipe(str(tmp_path / "mine.toml"))


def test_a_base_named_without_a_revision_is_recorded_with_its_commit():
    base = DEFAULT.locator.encoder
    assert pinned(base) == base
    assert re.fullmatch("[0-9a-f]{40}", pinned(Base(name=base.name)).revision)


def test_overlap_counts_words_and_pairs_and_discounts_a_short_sentence():
    # refund, arriv, friday and two pairs; the summary has three words and one pair
    assert overlap("The refund arrives on Friday.", "Bo says a refund arrives by post, by Friday.") == 4 / (5 + 4)
    assert overlap("Friday.", "Friday.") == 1 / (1 + 4)
