"""Sorting passages into threads."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistgrid.engine.features import PAIR_FEATURES, PASSAGE_FEATURES
from gistgrid.engine.threads import UNSORTED, Clues, Threads

PARTITIONS = [1, 1, 2, 5, 15, 52, 203]  # the Bell numbers


def clues_of(speakers, rng):
    count = len(speakers)
    pairs = np.zeros((count, count, PAIR_FEATURES), np.float32)
    pairs[..., -1] = np.equal.outer(speakers, speakers)
    return Clues(rng.normal(size=(count, count)), rng.normal(size=count), np.zeros((count, PASSAGE_FEATURES)), pairs)


@given(st.lists(st.integers(0, 2), max_size=6))
def test_every_sorting_is_offered_once(speakers):
    clues, sortings = clues_of(speakers, np.random.default_rng(0)), UNSORTED
    for _ in speakers:
        sortings = sortings.extended(clues)
    groupings = {np.equal.outer(own, own).tobytes() for own in sortings.threads}
    assert len(groupings) == len(sortings.threads) == PARTITIONS[len(speakers)]


def test_a_topic_takes_the_rest_of_its_thread_and_leaves_small_talk_alone():
    threads = Threads(np.array([1, 2, 3, 4]), np.array([[1, 1, 0, 0], [0, 0, 1, 1]], bool), np.zeros(2))
    belongs = np.array([-1, 9, -0.5, 0.5, -9], np.float32)
    chances = 1 / (1 + np.exp(-belongs))
    revised = threads.revise(chances, belongs)
    assert (revised > 0.5).tolist() == [False, True, True, False, False] and revised[0] == chances[0]


def test_training_learns_whose_turn_it_is_where_the_links_say_nothing():
    pytest.importorskip("torch", reason="needs the train extra")
    from gistgrid.training.threads import fit_weights

    rng = np.random.default_rng(0)
    speakers, right = [0, 0, 1, 1], np.array([0, 1, 1, 0])
    weights = fit_weights([(clues_of(speakers, rng), right) for _ in range(60)], seed=0)
    clues, sortings = clues_of(speakers, rng), UNSORTED
    for _ in speakers:
        sortings = sortings.extended(clues).best(weights)
    assert sortings.threads[0].tolist() == right.tolist()
