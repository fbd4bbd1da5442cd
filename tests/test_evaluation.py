"""Metrics, significance, analyses and rating sheets."""

import csv
import json
from math import log, sqrt

import numpy as np
import pytest
from conftest import run
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch", reason="needs the train extra")

from nltk.translate.bleu_score import corpus_bleu
from tiny import ENGLISH, labelled, write_jsonl

from gistgrid import GistgridError
from gistgrid.evaluation import semantic, topic_analyses
from gistgrid.evaluation.cases import read_cases, read_lines
from gistgrid.evaluation.measure import Measure
from gistgrid.evaluation.metrics import measure
from gistgrid.evaluation.rating import fleiss_kappa, ratings


def scores(predictions, references, *metrics):
    return {name: own.score for name, own in measure(predictions, references, metrics).items()}


@pytest.mark.parametrize(
    ("prediction", "reference", "expected"),
    [
        # Stemmed, 3 of 4 words and 1 of 3 pairs match.
        ("The cats sat down", "the cat lay down", [75, 100 / 3, 75, 75]),
        # Only the summary-level score forgives the order of sentences.
        ("c d. a b.", "a b. c d.", [100, 200 / 3, 50, 100]),
        ("丙 丁 。<q>甲 乙 。", "甲乙。丙丁。", [100, 80, 100]),
        ("", "anything", [0, 0, 0, 0]),
    ],
)
def test_rouge_by_hand(prediction, reference, expected):
    assert list(scores([prediction], [reference], "rouge").values()) == pytest.approx(expected)


WORDS = st.lists(st.sampled_from("ab"), max_size=12)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=6))
def test_bleu_is_nltks(pairs):
    own = scores([" ".join(p) for p, _ in pairs], [" ".join(r) for _, r in pairs], "bleu")["bleu"]
    assert own == pytest.approx(100 * corpus_bleu([[r] for _, r in pairs], [p for p, _ in pairs]), abs=1e-6)


def test_moverscore_by_hand():
    first, second = semantic.token_weights([["[CLS]", "cat", "##s", "."], ["[CLS]", "dog"]])
    assert first.tolist() + second.tolist() == pytest.approx([0, log(1.5), 0, 0, 0, log(1.5)])
    # A quarter of the weight must move between two perpendicular unit vectors.
    axes = np.eye(2)
    assert semantic.mover_similarity(axes, np.array([3.0, 1]), axes, np.array([1.0, 1])) == pytest.approx(
        1 - sqrt(2) / 4
    )


def test_the_semantic_metrics_rank_a_paraphrase_between_a_copy_and_a_stranger(monkeypatch):
    small = "sentence-transformers/all-MiniLM-L6-v2"
    monkeypatch.setitem(semantic._BERTSCORE_MODELS, "en", {"/no/such/model": 1, small: 5})
    monkeypatch.setitem(semantic._MOVERSCORE_MODELS, "en", small)
    references = ["The parcel is late.", "She wants her money back.", "He booked a table.", "Nothing was said."]
    predictions = [references[0], "She asks for a refund.", "Rain fell on Mars.", ""]
    for own in measure(predictions, references, ["bertscore", "moverscore"]).values():
        copy, paraphrase, stranger, empty = own.counts[:, 0]
        assert copy > 0.9 > paraphrase > stranger and empty == 0 and small in own.signature


def test_intervals_and_the_paired_test():
    rng = np.random.default_rng(1)
    shared = rng.normal(0.5, 0.1, 400)
    low, high = Measure.mean(shared).interval
    assert high - low == pytest.approx(2 * 1.96 * 100 * shared.std() / 20, rel=0.1)
    # A gain far inside either interval is still seen, since the samples are paired.
    gain = Measure.mean(shared + rng.normal(0.003, 0.005, 400)).gain_over(Measure.mean(shared))
    assert gain.p < 0.001 and 0 < gain.interval[0] < gain.points < gain.interval[1]
    assert Measure.mean(shared).gain_over(Measure.mean(shared)).p == 1
    # Of the 8 ways to swap three samples, 2 give as large a gap.
    assert Measure.mean([1, 1, 1]).gain_over(Measure.mean([0, 0, 0])).p == pytest.approx(0.25, abs=0.03)


def test_evaluate_scores_files_of_lines(tmp_path):
    (tmp_path / "right.txt").write_bytes("\ufeff用户要退款。\r\n客服说好的。\r\n\r\n".encode())
    (tmp_path / "mine.txt").write_text("用户 要 退款 。\n\n", "utf-8")
    files = ("--predictions", tmp_path / "mine.txt", "--references", tmp_path / "right.txt")
    report = json.loads(run("evaluate", *files, "--metrics", "rouge,bleu", "--format", "json").stdout)
    assert [report[name] for name in ("rouge1", "rougeL", "samples")] == [50, 50, 2] and "rougeLsum" not in report
    assert "characters" in report["signature"]["bleu"] and report["intervals"]["rouge1"] == [0, 100]
    assert run("evaluate", *files, "--metrics", "meteor").returncode == 2
    assert run("evaluate", *files[:2]).returncode == 2
    with pytest.raises(GistgridError, match="has 2 lines for 3 references"):
        read_lines(tmp_path / "mine.txt", 3)


@pytest.fixture
def data(tmp_path):
    apart = labelled("apart", ("one", "Red fox.", "A:a"), ("two", "Red hen.", "A:b"))
    return write_jsonl(tmp_path / "data.jsonl", [*ENGLISH, apart])


def test_samples_are_grouped_by_topic_count_and_by_crossing(data, tmp_path):
    cases = read_cases(data, None, None)
    assert list(map(topic_analyses.topic_count, cases)) == ["2", "2", "1", "2", "2"]
    (tmp_path / "mine.txt").write_text("\n".join(case.reference for case in cases))
    (tmp_path / "other.txt").write_text("x\nx\n" + "\n".join(case.reference for case in cases[2:]))
    done = run("analyze", "crossing", "--data", data, "--predictions", tmp_path / "mine.txt", "--format", "json",
               "--baseline", tmp_path / "other.txt", "--plot", tmp_path / "gain.png")  # fmt: skip
    rows = [(r["group"], r["samples"], r["gain"]) for r in json.loads(done.stdout)["rows"] if r["metric"] == "rouge1"]
    assert rows == [("crossed", 2, 100), ("simple", 3, 0)]
    assert (tmp_path / "gain.png").read_bytes().startswith(b"\x89PNG")


def test_label_prediction_by_hand():
    micro, macro = topic_analyses.label_prediction([["a", "b", "c"], ["d"]], [["a"], ["d", "e"]], ()).rows
    assert [micro[name] for name in ("precision", "recall", "f1")] == pytest.approx([50, 200 / 3, 400 / 7])
    assert [macro[name] for name in ("precision", "recall", "f1")] == pytest.approx([200 / 3, 75, 175 / 3])


def test_similarity_across_topics_by_hand(data):
    system, references = topic_analyses.similarity_across_topics(read_cases(data, None, None), {"s": ["same"] * 5}).rows
    assert (system["rouge1"], references["rouge1"]) == (100, 25)


def test_fleiss_kappa_by_hand():
    # Raters agree on 2/3 of pairs, and would on 1/2 by chance.
    assert fleiss_kappa([[1, 1, 1], [2, 2, 2], [1, 1, 2], [2, 2, 1]]) == pytest.approx(1 / 3)
    assert fleiss_kappa([[1], [2]]) is fleiss_kappa([[3, 3]]) is None


def test_a_blind_sheet_is_filled_and_scored(data, tmp_path):
    for name in ("good", "poor"):
        (tmp_path / f"{name}.txt").write_text(f"={name[0]}\n" * 5)
    sheet, key = tmp_path / "sheet.csv", tmp_path / "sheet.key.csv"
    arguments = ("analyze", "sheet", tmp_path / "good.txt", tmp_path / "poor.txt", "--data", data, "-o", sheet)
    assert run(*arguments).returncode == 0 and "may hold ratings" in run(*arguments).stderr
    header, *lines = csv.reader(sheet.read_text("utf-8-sig").splitlines(keepends=True))
    assert "good" not in sheet.read_text() and {line[3] for line in lines[::2]} == {"'=g", "'=p"}
    with pytest.raises(GistgridError, match="item 1: 'informative 1-5' is empty"):
        ratings([sheet], key)

    for rater, separator in (("a", ","), ("b", ";")):
        with (tmp_path / f"{rater}.csv").open("w", newline="") as file:
            filled = ([*line[:4], *[5 if line[3] == "'=g" else 2] * 3] for line in lines)
            csv.writer(file, delimiter=separator).writerows([header, *filled])
    done = run("analyze", "kappa", tmp_path / "a.csv", tmp_path / "b.csv", "--key", key, "--format", "json")
    good, poor, kappa = json.loads(done.stdout)["rows"]
    assert (good["overall"], poor["overall"], kappa["overall"]) == (5, 2, 1) and poor["p"] < 0.1
