"""How a long conversation is cut for the context encoder, and a long topic for the writer."""

import pytest
from conftest import conversation_of
from hypothesis import given
from hypothesis import strategies as st

from gistgrid.engine.context import stretches
from gistgrid.engine.prompts import Budget, row_stages
from gistgrid.engine.sentences import sentences_of, split_passages
from gistgrid.summarizer import load_model
from gistgrid.weights.checkpoint import read_tokenizer

TURNS = st.lists(st.tuples(st.sampled_from(["ok. ", "word ", "x7q9z", "\u200b"]), st.integers(1, 300)), min_size=1)


def passages_of(turns):
    return split_passages(conversation_of(*(f"Ana: {word * times}" for word, times in turns)).turns)


@pytest.fixture(scope="module")
def tokenizer():
    return read_tokenizer(load_model("default-en", "cpu").prepared[-1])


@given(turns=TURNS)
def test_stretches_answer_for_every_passage_once(tokenizer, turns):
    passages = passages_of(turns)
    found = list(stretches(passages, tokenizer))
    assert [place for stretch in found for place in stretch.core] == list(range(len(passages)))
    for stretch in found:
        assert set(stretch.core) <= set(stretch.span) and len(stretch.ids) < 1600
        assert len(stretch.pools.sentences) == sum(len(passages[place].sentences) for place in stretch.span)


@given(st.lists(st.integers(1, 20), min_size=1, max_size=80))
def test_a_long_topic_is_written_from_its_start_middle_and_end(lengths):
    said = sentences_of(passages_of([("word ", length) for length in lengths]))
    # The selector alone would keep only the opening.
    stages = row_stages(said, {s.position: -s.position for s in said}, Budget(own=20, context=20, row=40))
    assert len(stages) == (0 if sum(lengths) < 120 else 2 if sum(lengths) < 240 else 3)
    for k, stage in enumerate(stages):
        assert sum(s.length for s in stage) <= 40
        assert sum(lengths[: stage[0].position + 1]) > k * sum(lengths) // len(stages)
