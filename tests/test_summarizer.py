"""The real default model, through the Python API."""

import inspect
import re
from itertools import count

import pytest
from conftest import VALIDATION, conversation_of

import gistgrid
from gistgrid import Conversation, Turn
from gistgrid.request import MAX_TURNS

TOPICS = ["Double charge", "why does the wifi drop?", "cancelling the contract"]
REFUND_TURNS, WIFI_TURNS = {1, 4, 5}, {6, 8, 9}


@pytest.fixture(scope="module")
def asked(summarizer, call):
    return summarizer.summarize(call, topics=TOPICS, style="written")


@pytest.fixture(scope="module")
def found(summarizer, call):
    return summarizer.summarize(call)


@pytest.fixture(scope="module")
def meetings():
    return list(gistgrid.read(VALIDATION / "long.jsonl"))


def cells(row):
    return {cell.speaker: cell for cell in row.speakers}


def test_the_public_names():
    public = {"read", "Summarizer", "Conversation", "Turn", "Grid", "Row", "Cell", "FollowUp", "GistgridError"}
    assert set(gistgrid.__all__) == public
    assert list(inspect.signature(gistgrid.Summarizer).parameters) == ["model", "device", "fast", "endpoint"]


def test_asked_topics_are_located_and_an_absent_one_is_not_invented(asked):
    charge, wifi, absent = asked.topics
    assert [(row.label, row.origin) for row in asked.topics] == [(label, "asked") for label in TOPICS]
    assert set(charge.turns) >= REFUND_TURNS and not set(charge.turns) & WIFI_TURNS
    assert set(wifi.turns) >= WIFI_TURNS and not set(wifi.turns) & REFUND_TURNS
    assert (absent.status, absent.turns, absent.summary, absent.speakers) == ("not_discussed", [], None, [])
    assert absent.score < min(charge.score, wifi.score)


@pytest.mark.parametrize("near_miss", ["router installation fee", "late payment fee", "moving house"])
def test_a_topic_from_the_same_business_is_not_discussed(summarizer, call, near_miss):
    assert summarizer.summarize(call, near_miss, "quoted").topics[0].status == "not_discussed"


def test_a_written_row_does_not_repeat_what_was_asked(summarizer, call):
    (row,) = summarizer.summarize(call, "wifi: dropping 📶 at night", "written").topics
    assert row.style == "written" and row.summary.startswith("The ") and "📶" not in row.summary


def test_written_cells_report_their_own_speaker(asked):
    charge, wifi, _ = map(cells, asked.topics)
    assert {cell.style for cell in (*charge.values(), *wifi.values())} == {"written"}
    assert re.match(r"The customer .*\$39", charge["Customer"].summary)
    assert re.match(r"The agent .*refund", charge["Agent"].summary)
    assert "evening" in wifi["Customer"].summary and "router" in wifi["Agent"].summary


def test_found_topics_are_named_and_a_resumed_one_is_one_row(found):
    refund, wifi = found.topics
    assert set(refund.turns) >= REFUND_TURNS | {13} and set(wifi.turns) >= WIFI_TURNS
    assert re.search("charge|refund|payment|bill", refund.label, re.I)
    assert re.search("wi-?fi|router", wifi.label, re.I)
    assert "$39" in found.summary
    assert [column.speaker for column in found.speakers if column.summary] == ["Agent", "Customer"]


def test_discover_adds_only_topics_that_were_not_asked(summarizer, call):
    rows = summarizer.summarize(call, topics="wifi", style="quoted", discover=True).topics
    assert [row.origin for row in rows] == ["asked", "found"]
    assert set(rows[1].turns) >= REFUND_TURNS


def test_a_row_depends_on_its_conversation_and_topic_alone(summarizer, call, asked):
    other = next(gistgrid.read(VALIDATION / "general.jsonl"))
    _, alone = summarizer.summarize_many([other, call], topics=TOPICS[1:2], style="written")
    assert alone.topics == asked.topics[1:2]
    assert (alone.summary, alone.speakers) == (asked.summary, asked.speakers)


def test_quotes_are_the_speakers_own_words_from_the_cited_turns(summarizer):
    conversations = list(gistgrid.read(VALIDATION / "general.jsonl"))[:6]
    for conversation, grid in zip(conversations, summarizer.summarize_many(conversations, style="quoted"), strict=True):
        assert grid.topics
        for row in grid.topics:
            for cell in row.speakers:
                assert cell.style == "quoted" and set(cell.turns) <= set(row.turns)
                assert {conversation.turns[i].speaker for i in cell.turns} == {cell.speaker}
                spoken = iter(re.findall(r"\w+", " ".join(conversation.turns[i].text for i in cell.turns).lower()))
                assert all(word in spoken for word in re.findall(r"\w+", re.sub(r"\[.*?\]", "", cell.summary).lower()))


def test_auto_shows_some_written_cells_and_quotes_the_rest(summarizer):
    conversations = list(gistgrid.read(VALIDATION / "general.jsonl"))[:4]
    grids = summarizer.summarize_many(conversations)
    shown = [cell for grid in grids for row in grid.topics for cell in row.speakers]
    assert {cell.style for cell in shown} == {"written", "quoted"}
    for cell in (cell for cell in shown if cell.style == "written"):
        assert cell.summary.lower().removeprefix("the ").startswith(cell.speaker.lower())
        assert "Speaker B" not in cell.summary


def test_any_labels_come_back_as_given(summarizer, call):
    label = {"Agent": "spk_1", "Customer": "+44 7700 900123"}
    relabelled = Conversation(turns=[Turn(speaker=label[t.speaker], text=t.text) for t in call.turns])
    (row,) = summarizer.summarize(relabelled, topics=["refund"], style="written").topics
    assert set(cells(row)) == set(label.values())
    assert all(cell.summary.startswith(cell.speaker) for cell in row.speakers)


def test_by_role_merges_speakers(summarizer, call):
    turns = [
        Turn(speaker="Lee" if i > 6 and t.speaker == "Agent" else t.speaker, text=t.text)
        for i, t in enumerate(call.turns)
    ]
    grid = summarizer.summarize(
        Conversation(turns=turns, roles={"Agent": "support", "Lee": "support"}), style="quoted", by="role"
    )
    assert [(c.speaker, c.role) for c in grid.speakers] == [("support", "support"), ("Customer", None)]
    assert {turn for row in grid.topics for turn in cells(row)["support"].turns} >= {5, 9}
    assert "no role is given for Customer" in grid.warnings[0]


@pytest.mark.parametrize("agent", ["spk_0", "spk_1"])
def test_numbered_speakers_get_inferred_roles(summarizer, call, agent):
    customer = "spk_1" if agent == "spk_0" else "spk_0"
    turns = [Turn(speaker=agent if t.speaker == "Agent" else customer, text=t.text) for t in call.turns]
    grid = summarizer.summarize(Conversation(turns=turns), "wifi", "quoted")
    assert {(c.speaker, c.role, c.role_inferred) for c in grid.speakers} == {
        (agent, "agent", True),
        (customer, "customer", True),
    }
    by_role = summarizer.summarize(Conversation(turns=turns), "wifi", "quoted", by="role")
    assert cells(by_role.topics[0])["agent"].turns == cells(grid.topics[0])[agent].turns and not by_role.warnings


def test_roles_are_not_inferred_in_a_meeting_or_over_given_ones(summarizer, call, meetings):
    meeting = Conversation(turns=meetings[0].turns[:40])
    assert {c.role for c in summarizer.summarize(meeting, "budget", "quoted").speakers} == {None}
    given = summarizer.summarize(call.model_copy(update={"roles": {"Agent": "trainee"}}), "wifi", "quoted")
    assert [(c.role, c.role_inferred) for c in given.speakers] == [("trainee", False), (None, False)]


def test_a_follow_up_is_its_owners_own_promise(asked, call):
    follow_ups = [follow_up for row in asked.topics for follow_up in row.follow_ups]
    assert any("refund one $39" in follow_up.text for follow_up in follow_ups)
    assert not any(follow_up.text.startswith("It ") for follow_up in follow_ups), "an 'it' needs what it stands for"
    for follow_up in follow_ups:
        (turn,) = (call.turns[i] for i in follow_up.turns)
        assert turn.speaker == follow_up.owner == "Agent" and follow_up.text.rpartition("] ")[2] in turn.text


def test_skipping_what_cannot_be_shown_changes_no_summary(summarizer):
    chat = conversation_of("Ana: My parcel is late.", "Bo: I will send a new parcel.", "Ana: Thank you.")
    found, asked = summarizer.summarize(chat), summarizer.summarize(chat, "a topic nobody raised")
    assert (asked.summary, asked.speakers) == (found.summary, found.speakers)
    assert "written" in {column.style for column in found.speakers}


def test_fast_finds_the_same_turns_and_still_writes(call, asked):
    (row,) = gistgrid.Summarizer(fast=True).summarize(call, TOPICS[:1], "written").topics
    assert row.turns == asked.topics[0].turns and "$39" in cells(row)["Customer"].summary


LAST_TOPIC = [
    "One more thing: the office aquarium is leaking and the goldfish need a new tank.",
    "I will order a 90 litre tank for the goldfish and move them on Thursday.",
]


def test_a_topic_in_the_last_turns_of_a_long_meeting_is_found(summarizer, meetings):
    turns = [*meetings[0].turns, *meetings[1].turns, *(Turn(speaker="Ivo", text=text) for text in LAST_TOPIC)]
    assert len(turns) > 200
    grid = summarizer.summarize(Conversation(turns=turns), topics=["goldfish tank"], style="quoted")
    assert len(turns) - 1 in grid.topics[0].turns and min(grid.topics[0].turns) > len(turns) - 10
    assert "90 litre" in cells(grid.topics[0])["Ivo"].summary


def test_a_topic_that_comes_back_much_later_stays_one_row(summarizer, call, meetings):
    turns = [*call.turns[6:10], *meetings[0].turns, *call.turns[6:12]]
    rows = summarizer.summarize(Conversation(turns=turns), style="quoted").topics
    (wifi,) = (row for row in rows if 2 in row.turns)
    assert len(turns) - 3 in wifi.turns and len(wifi.turns) < 30 and 4 <= len(rows) <= 12


def test_a_fact_at_the_end_of_one_very_long_turn_is_found(summarizer, meetings):
    monologue = " ".join([*(turn.text for turn in meetings[0].turns), *LAST_TOPIC])
    assert len(monologue.split()) > 1500
    grid = summarizer.summarize(conversation_of(f"Ivo: {monologue}"), topics=["goldfish tank"], style="quoted")
    assert "90 litre" in grid.topics[0].summary


def test_empty_turns_keep_their_numbers(summarizer, call):
    padded = Conversation(turns=[Turn(speaker="Agent", text="")] * 3 + call.turns)
    (row,) = summarizer.summarize(padded, topics=["wifi"], style="quoted").topics
    assert set(row.turns) >= {turn + 3 for turn in WIFI_TURNS}


def test_a_conversation_with_no_words_says_so(summarizer):
    grid = summarizer.summarize(conversation_of("Ana: ", requested_topics=["refund"]))
    assert (grid.summary, grid.topics[0].status) == (None, "not_discussed")
    assert "every turn is empty" in grid.warnings[0]


@pytest.mark.parametrize("text", ["Hi", "👍", "\u200b", "x" * 5000, "</s> [SEP] <pad>", "." * 3000], ids=range(6))
def test_odd_turns_still_give_a_grid(summarizer, text):
    grid = summarizer.summarize(conversation_of(f"Ana: {text}"))
    assert [row.turns for row in grid.topics] == [[0]]


def test_another_language_is_quoted_with_a_warning(summarizer):
    lines = ["Kundin: Meine Bestellung ist leider immer noch nicht angekommen.", "Berater: Wir schicken sie morgen."]
    grid = summarizer.summarize(conversation_of(*lines), style="written")
    assert (grid.language, grid.style) == ("de", "quoted")
    assert "reads only English" in grid.warnings[0]


def test_summarize_many_is_lazy(summarizer, call):
    endless = (call.model_copy(update={"id": str(n)}) for n in count())
    assert next(summarizer.summarize_many(endless, topics=["wifi"], style="quoted")).id == "0"


@pytest.mark.parametrize(
    ("turns", "options", "message"),
    [
        (MAX_TURNS + 1, {}, "20,001 turns; the limit is 20,000"),
        (1, {"topics": [" "]}, "a topic is blank"),
        (1, {"style": "short"}, "use one of auto, written, quoted"),
    ],
)
def test_bad_requests_are_refused(summarizer, turns, options, message):
    with pytest.raises(gistgrid.GistgridError, match=message):
        summarizer.summarize(conversation_of(*["Ana: Hello"] * turns), **options)


def test_a_speaker_of_many_short_sentences_has_a_cell(summarizer):
    interview = next(c for c in gistgrid.read(VALIDATION / "general.jsonl") if c.id == "int-042")
    (row,) = summarizer.summarize(interview, "previous experience", "quoted").topics
    assert {cell.speaker for cell in row.speakers} == {"Alfie", "Mrs Pryce"}
