"""The wider searches for cells and for asked topics' rows."""

import pytest
from conftest import conversation_of

from gistgrid.engine.fullness import fullness
from gistgrid.engine.sentences import sentences_of, split_passages
from gistgrid.engine.writer import Brief
from gistgrid.summarizer import load_folder, load_model
from gistgrid.weights.config import find_model

SOURCE = tuple(
    sentences_of(
        split_passages(
            conversation_of(
                "Ana: The kettle arrived with a cracked lid, and it leaks.",
                "Bo: I'll send a new kettle on Friday, and refund the $6 postage.",
                "Ana: Then I'll post the broken one tomorrow.",
            ).turns
        )
    )
)
SHORT = "Ana's kettle leaks. Bo will send another on Friday."


@pytest.mark.parametrize(
    ("more", "change"),
    [
        ("Bo will refund the postage.", 2),
        ("Bo will collect the toaster.", -2),
        ("The kettle leaks.", -4),
        ("Ana and Bo will.", 0),
    ],
)
def test_new_facts_add_to_a_draft_and_inventions_and_repeats_take_away(more, change):
    assert fullness(f"{SHORT} {more}", SOURCE) - fullness(SHORT, SOURCE) == change


def test_an_asked_row_gets_the_most_drafts_and_a_full_one_leads():
    asked, found, cell = Brief(SOURCE, topic="broken kettle"), Brief(SOURCE), Brief(SOURCE, "Bo")
    drafts = load_model("default-en", "cpu").author.writer.write([asked, found, cell])
    assert len(drafts[asked]) > len(drafts[cell]) > len(drafts[found])
    best, shortest = drafts[asked][0], min(drafts[asked], key=lambda draft: len(draft.text))
    assert fullness(best.text, SOURCE) > fullness(shortest.text, SOURCE)
    assert "Friday" in best.text


def test_fast_writes_one_draft_of_an_asked_row():
    asked = Brief(SOURCE, topic="broken kettle")
    assert len(load_folder(find_model("default"), "cpu", fast=True).author.writer.write([asked])[asked]) == 1
