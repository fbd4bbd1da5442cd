"""Asked topics against whole stretches of talk."""

import pytest
from conftest import conversation_of

from gistgrid.engine.gists import likeness_to_groups, likeness_to_runs
from gistgrid.engine.sentences import split_passages
from gistgrid.summarizer import load_model

FILLER = ["Bo: The invoice for the office chairs is still with the accounts team, and they will pay it soon."] * 60
SPEEDING = ["Ana: Cars keep racing down the lane past the school.", "Bo: A child was nearly run over at the crossing."]


@pytest.fixture(scope="module")
def embedder():
    return load_model("default-en", "cpu").outliner.gist_embedder


def passages_of(*lines):
    return split_passages(conversation_of(*lines).turns)


def test_a_broad_topic_counts_against_the_other_groups_and_not_against_small_talk(embedder):
    passages = passages_of("Ana: Hello.", *SPEEDING, *FILLER[:2])
    safety, billing = likeness_to_groups(embedder, ["road safety", "billing"], passages, [[1, 2], [3, 4]])
    assert (safety < 0).tolist() == [False, False, False, True, True]
    assert (billing < 0).tolist() == [False, True, True, False, False]


def test_the_end_of_a_long_group_is_read(embedder):
    passages = passages_of(*FILLER, *FILLER, *SPEEDING * 20)
    groups = [list(range(len(FILLER))), list(range(len(FILLER), len(passages)))]
    (safety,) = likeness_to_groups(embedder, ["road safety"], passages, groups)
    assert safety[0] < -0.1 and safety[-1] == 0


def test_every_passage_has_a_run_and_the_last_minute_stands_out(embedder):
    passages = passages_of(*FILLER, *SPEEDING * 5)
    (safety,) = likeness_to_runs(embedder, ["road safety"], passages)
    assert len(safety) == len(passages) and safety[-1] > safety[:50].max() + 0.1
