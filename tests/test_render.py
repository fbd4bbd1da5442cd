import csv
import io
import json

import pytest
from conftest import conversation_of
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gistgrid import Cell, FollowUp, Grid, Row
from gistgrid.grid import Column
from gistgrid.render import html, markdown, records, terminal, wording

SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"


def result(first="Ana", text="Wants a refund.", topic="refund", others=("Bo",)):
    conversation = conversation_of(f"{first}: Hello", f"Bo: {text}", f"{first}: Refund me", "Bo: I will")
    cells = [
        Cell(speaker=first, summary=text, style="written", turns=[2]),
        Cell(speaker="Bo", role="agent", summary="I will", style="quoted", turns=[1, 3]),
    ]
    rows = [
        Row(label=topic, origin="asked", status="discussed", turns=[1, 2, 3], speakers=cells),
        Row(label="cancellation", origin="asked", status="not_discussed"),
    ]
    columns = [Column(speaker=speaker) for speaker in (first, *others)]
    return conversation, Grid(id="c1", model="m", metadata={"team": text, "id": 5}, speakers=columns, topics=rows)


def drawn(pair, width=100):
    return "".join(terminal.render([pair], terminal.Screen(width)))


def test_a_table_marks_quotes_turns_and_absent_topics():
    lines = drawn(result()).splitlines()
    assert any("Wants a refund. (turn 2)" in line and "“I will” (turns 1, 3)" in line for line in lines)
    assert any("cancellation" in line and "not discussed" in line for line in lines)


@pytest.mark.parametrize(("others", "width"), [(("Bo", "Cy", "Di"), 160), (("Bo",), 50)])
def test_many_speakers_or_a_narrow_terminal_give_sections(others, width):
    text = drawn(result(others=others), width)
    assert "│" not in text
    assert "  Ana: Wants a refund. (turn 2)\n" in text


def test_follow_ups_outcomes_and_inferred_roles_show_in_every_format():
    conversation, grid = result()
    row = grid.topics[0].model_copy(
        update={"outcome": "open", "follow_ups": [FollowUp(owner="Bo", text="I'll ring", turns=[3])]}
    )
    columns = [Column(speaker="Ana"), Column(speaker="Bo", role="agent", role_inferred=True)]
    pair = conversation, grid.model_copy(update={"topics": [row], "speakers": columns})
    for text in (drawn(pair, 160), drawn(pair, 50), "".join(markdown.render([pair])), "".join(html.render([pair]))):
        assert "Bo (agent, inferred)" in text and "ll ring”" in text and "open" in text.partition("turns 1-3")[2]
    lines = spreadsheet(pair[1])
    assert [(line["follow_ups"], line["role_inferred"]) for line in lines] == [("", "False"), ("I'll ring", "True")]


def test_terminal_codes_and_markup_stay_text():
    text = drawn(result(text="\x1b[2J[bold]x[/bold] :smile:"))
    assert "\x1b" not in text
    assert "[bold]x[/bold] :smile:" in text


@given(st.text("ab *_`[]()<>|\\#&;!~-1.", min_size=1).map(str.strip).filter(bool))
def test_markdown_shows_any_text_as_it_is(text):
    page = "".join(markdown.render([result(text=text)]))
    inline = [t.children for t in MarkdownIt().enable(["table", "strikethrough"]).parse(page) if t.type == "inline"]
    assert [("text", f"{text} (turn 2)")] in [[(part.type, part.content) for part in parts] for parts in inline]


@given(st.sets(st.integers(0, 40), min_size=1).map(sorted))
def test_turn_ranges_name_exactly_the_turns(turns):
    spans = [part.split("-") for part in wording.turn_ranges(turns).partition(" ")[2].split(", ")]
    assert [turn for span in spans for turn in range(int(span[0]), int(span[-1]) + 1)] == turns


def spreadsheet(grid):
    text = "".join(records.spreadsheet([grid], grid.metadata))
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def test_csv_has_a_line_for_each_topic_and_speaker():
    lines = spreadsheet(result(text='a, "b"\nc')[1])
    assert [(line["topic"], line["speaker"], line["status"], line["summary"], line["turns"]) for line in lines] == [
        ("refund", "Ana", "discussed", 'a, "b"\nc', "[2]"),
        ("refund", "Bo", "discussed", "I will", "[1, 3]"),
        ("cancellation", "Ana", "not_discussed", "", ""),
        ("cancellation", "Bo", "not_discussed", "", ""),
    ]
    assert (lines[0]["id"], lines[0]["metadata.id"]) == ("c1", "5")


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1"])
def test_csv_neutralizes_formulas(formula):
    line = spreadsheet(result(first=formula, text=formula, topic=formula)[1])[0]
    assert {line[column] for column in ("speaker", "summary", "topic", "team")} == {f"'{formula}"}


@pytest.mark.parametrize("count", [0, 1, 2])
def test_json_is_always_an_array_that_reads_back(count):
    grid = result(text="two\u2028lines\n")[1]
    assert [Grid(**fields) for fields in json.loads("".join(records.json_array([grid] * count)))] == [grid] * count
    lines = "".join(records.jsonl([grid] * count)).splitlines()
    assert [Grid.model_validate_json(line) for line in lines] == [grid] * count


def opened(browser, tmp_path, *pairs):
    path = tmp_path / "grid.html"
    path.write_text("".join(html.render(pairs)), encoding="utf-8")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    return page


def test_a_cell_highlights_its_own_turns_by_mouse_and_keyboard(browser, tmp_path):
    page = opened(browser, tmp_path, result(), result())
    highlighted = page.locator(".highlighted")
    page.get_by_role("button", name="I will").first.click()
    assert highlighted.all_inner_texts() == ["Bo Wants a refund.", "Bo I will"]
    page.get_by_role("button", name="Wants a refund.").first.press("Enter")
    assert highlighted.all_inner_texts() == ["Ana Refund me"]
    page.keyboard.press("Enter")
    assert highlighted.count() == 0


def test_markup_in_a_name_a_turn_or_a_topic_stays_text(browser, tmp_path):
    page = opened(browser, tmp_path, result(first=SCRIPT, text=SCRIPT, topic=SCRIPT))
    assert page.title() == "c1 · gistgrid"
    assert page.locator("img").count() == 0
    for place in ("thead", "tbody th", "tbody td", ".transcript"):
        assert SCRIPT in page.locator(place).first.inner_text()


def test_times_stand_beside_the_evidence_of_a_cell():
    conversation, grid = result()
    turns = [
        turn.model_copy(update={"start": start})
        for turn, start in zip(conversation.turns, [0, None, 65, 3700], strict=True)
    ]
    pair = conversation.model_copy(update={"turns": turns}), grid
    for text in (drawn(pair, 160), drawn(pair, 50), "".join(markdown.render([pair])), "".join(html.render([pair]))):
        assert "turn 2, from 1:05" in text
        assert "turns 1, 3, from 1:01:40" in text
