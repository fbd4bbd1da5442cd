import csv
import json
from itertools import combinations

import numpy as np
import pyarrow.parquet
import pytest
from conftest import conversation_of, run
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from gistgrid import Cell, FollowUp, GistgridError, Grid, Row
from gistgrid.cli import app
from gistgrid.corpus import clustering, exports, store
from gistgrid.corpus.grouping import Named, groups_of
from gistgrid.corpus.settings import Model, Settings
from gistgrid.engine.embedder import unit
from gistgrid.grid import Column
from gistgrid.weights.config import OutcomeScores

SCRIPT = "</script><script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\"><!--"
LINES_AT = """async (place) => {
    location.hash = place;
    await new Promise((shown) => addEventListener("hashchange", shown, { once: true }));
    return document.querySelectorAll("tbody tr").length;
}"""


def result(id, label="refund", said="Wants a refund.", outcome="resolved", origin="found", first="Ana", **fields):
    conversation = conversation_of(f"{first}: Hello", f"{first}: {said}", "Bo: I will write", id=id, **fields)
    cells = [
        Cell(speaker=first, role="customer", summary=said, style="written", turns=[1]),
        Cell(speaker="Bo", role="agent", summary="I will write", style="quoted", turns=[2]),
    ]
    follow_ups = [FollowUp(owner="Bo", text=f"Write about {id}", turns=[2])] * (outcome == "open")
    found = {"turns": [1, 2], "summary": said, "speakers": cells, "outcome": outcome, "follow_ups": follow_ups}
    rows = [
        Row(label=label, origin=origin, status="discussed", score=0.5, **found),
        Row(label="cancellation", origin="asked", status="not_discussed"),
    ]
    return conversation, Grid(id=id, model="m", speakers=[Column(speaker=first), Column(speaker="Bo")], topics=rows)


def week_of_calls():
    late = "The parcel is late."
    return [
        result("c0", "late delivery", late, "open", metadata={"team": "North"}, started_at="2026-03-01T09:00:00Z"),
        result("c1", "refund", "Hates the colour.", metadata={"team": "North"}, started_at="2026-03-02T09:00:00Z"),
        result("c2", "Refund", outcome="open", metadata={"team": "South"}, started_at="20260303"),
        result("c3", "refund request", "Wants a full refund.", metadata={"team": "South"}, started_at="2026-03-08"),
        result("c4", "refund"),
    ]


def reported(folder, results, name="report.html", accuracy=71.0, others=()):
    scores = accuracy and OutcomeScores(accuracy=accuracy, majority=54.1)
    with store.writing(folder / "run.db") as opened:
        model = Model(name="m", fingerprint="0", outcomes=scores, location=str(folder / "gone"))
        opened.take(Settings(model=model), [*(conversation for conversation, _ in results), *others])
        for (digest, _), (_, grid) in zip(opened.waiting(), results, strict=False):
            opened.record(digest, grid)
    done = CliRunner().invoke(app, ["report", str(folder / "run.db"), "-o", str(folder / name)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return folder / name


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report, which must load nothing else and raise no error."""
    page, faults = browser.new_page(), []
    address = (tmp_path / "report.html").as_uri()
    page.on("request", lambda request: request.url.startswith((address, "blob:")) or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))

    def open_report(*arguments, **options):
        page.goto(reported(tmp_path, *arguments, **options).as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


def part(page, title):
    return page.get_by_role("region", name=title, exact=True)


def lines(page, title):
    table = part(page, title).locator("tbody tr")
    table.first.wait_for()
    return [" ".join(text.split()) for text in table.all_inner_texts()]


def test_topics_are_grouped_and_ranked_with_their_figures(opened):
    page = opened(week_of_calls())
    assert lines(page, "Topics") == [
        "refund Also: refund request 4 (80%) 25% (1) 1",
        "late delivery 1 (20%) 100% (1) 1",
        "cancellation Asked 0 (0%) 5",
    ]
    expect(page.locator("main")).to_contain_text("71.0% accurate, against 54.1%")


@pytest.mark.parametrize(("accuracy", "shown"), [(64.1, True), (64.0, False), (None, False)])
def test_the_share_left_open_needs_a_lead_of_ten_points(opened, accuracy, shown):
    page = opened([result("c0", outcome="open")], accuracy=accuracy)
    assert page.locator(".bar.open").count() == shown
    assert ("The share left open is not shown" in page.inner_text("main")) != shown


def test_a_figure_leads_by_keyboard_to_its_conversations_and_turns(opened):
    page = opened(week_of_calls())
    part(page, "Topics").get_by_role("link", name="25% (1)").press("Enter")
    assert lines(page, "Left open") == ["c2 2026-03-03 Wants a refund."]
    expect(page.locator("h1")).to_be_focused()
    page.get_by_role("link", name="c2").press("Enter")
    expect(page.locator(".highlighted")).to_have_text(["Ana Wants a refund.", "Bo I will write"])
    page.go_back()
    expect(part(page, "Left open")).to_be_visible()


def test_every_count_lists_that_many(opened):
    page = opened(week_of_calls())
    page.get_by_label("Split by").select_option(label="team")
    part(page, "By team").wait_for()
    figures = page.locator("a[href*='only=']").evaluate_all("links => links.map(a => [a.hash, a.textContent])")
    assert len(figures) > 20
    for place, text in figures:
        count = text.partition("(")[2].rstrip(")") if "% (" in text else text.split()[0]
        assert page.evaluate(LINES_AT, place) == int(count), place


def test_a_topic_shows_what_each_role_typically_says_and_its_follow_ups(opened):
    page = opened(week_of_calls())
    page.get_by_role("link", name="refund", exact=True).click()
    expect(page.locator(".roles h3")).to_have_text(["Customer", "Agent"])
    expect(page.locator(".said")).to_have_text(["Wants a refund. c2", "Hates the colour. c1", "“I will write” c1"])
    assert lines(page, "Open follow-ups") == ["c2 Bo Write about c2 Refund"]
    part(page, "Open follow-ups").get_by_role("link").click()
    expect(page.locator(".highlighted")).to_have_text(["Bo I will write"])


def test_figures_split_by_date_or_a_column_on_a_narrow_screen(opened):
    page = opened(week_of_calls(), accuracy=None)
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_label("Split by").select_option(label="start (week)")
    weeks = [line.partition(" (")[0] for line in lines(page, "By start (week)")]
    assert weeks == ["(none) 1", "week of 2026-02-23 1", "week of 2026-03-02 3"]
    page.get_by_label("Split by").select_option(label="team")
    page.get_by_role("link", name="South").click()
    expect(page.locator("nav")).to_contain_text("team: South")
    assert lines(page, "Topics")[0] == "refund Also: refund request 2 (100%) 1"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_long_lists_grow_on_request_and_can_be_searched(opened):
    page = opened([result(f"c{number}", said=f"Wants ${number}.") for number in range(120)])
    conversations = part(page, "Conversations")
    conversations.get_by_role("button", name="Show more (110 left)").click()
    expect(conversations.locator("tbody tr")).to_have_count(60)
    conversations.get_by_role("searchbox").fill("C117")
    conversations.get_by_role("link").click()
    expect(page.locator(".transcript")).to_contain_text("Wants $117.")


def test_markup_in_a_name_a_turn_a_topic_or_anything_else_stays_text(opened):
    marked = result(SCRIPT, SCRIPT, SCRIPT, "open", first=SCRIPT, metadata={SCRIPT: SCRIPT, "__proto__": "x"})
    page = opened([marked], others=[store.Failure("a.txt", None, SCRIPT)])
    page.get_by_label("Split by").select_option(label=SCRIPT)
    assert SCRIPT in lines(page, f"By {SCRIPT}")[0]
    part(page, "Topics").get_by_role("link", name=SCRIPT).click()
    expect(page.locator("h1")).to_have_text(SCRIPT)
    page.locator(".said a").first.click()
    for place in ("details", ".grid thead", ".grid tbody th", ".transcript"):
        expect(page.locator(place).first).to_contain_text(SCRIPT)
    assert page.title() == "run.db · gistgrid report"
    assert page.locator("img").count() == 0


def test_an_unfinished_run_with_failures_and_bare_results_says_so(opened, caplog):
    bare = Row(label="refund", origin="asked", status="discussed", summary="A refund.")
    results = [
        (conversation_of("Ana: Hi", id="c0"), Grid(id="c0", model="m", topics=[bare])),
        (conversation_of("Ana: Hi", id="c1"), Grid(id="c1", model="m", summary="A greeting.")),
    ]
    page = opened(results, others=[conversation_of("Ana: Later"), store.Failure("a.txt", None, "a.txt: is empty")])
    assert "the run is unfinished, with 1 conversation to go." in caplog.messages
    expect(page.locator("body")).to_contain_text("Summarized: 2. Still to go: 1.")
    page.get_by_text("1 failed").click()
    expect(page.get_by_text("a.txt: is empty")).to_be_visible()
    assert lines(page, "Conversations") == ["c0 refund", "c1 A greeting."]
    page.get_by_role("link", name="refund").click()
    assert lines(page, "Conversations") == ["c0 A refund."]


def test_found_topics_group_by_meaning_and_asked_ones_by_their_label():
    expected = {
        "double charge": "The customer was charged twice and the agent refunds one charge.",
        "two $39 bills": "The customer was billed $39 twice; the agent will return one.",
        "password reset": "The customer forgot the password and the agent sends a reset link.",
        "locked out of account": "The customer cannot log in. The agent unlocks the account.",
        "slow internet": "The customer's internet is slow and the agent books an engineer.",
    }
    found = [Named(label, False, summary) for label, summary in expected.items()]
    groups = groups_of([*found, found[0], found[2], Named("refund", True, ""), Named("refunds", True, "")], "default")
    names = ["double charge", "double charge", "password reset", "password reset", "slow internet"]
    assert [group.label for group in groups] == [*names, "double charge", "password reset", "refund", "refunds"]


@given(st.integers(0, 1000), st.integers(1, 25))
def test_clusters_are_those_of_merging_the_closest_pair_each_time(seed, count):
    vectors = unit(np.random.default_rng(seed).normal(size=(count, 4)))
    expected = [[i] for i in range(count)]
    while len(expected) > 1:
        link, a, b = max(((vectors[a] @ vectors[b].T).mean(), a, b) for a, b in combinations(expected, 2))
        if link < 0.4:
            break
        expected = [sorted(a + b), *(other for other in expected if other not in (a, b))]
    found = clustering.cluster(vectors, 0.4)
    assert sorted(np.flatnonzero(found == number).tolist() for number in set(found)) == sorted(expected)


def test_clusters_reach_across_blocks():
    kinds = np.concatenate([np.arange(2500) % 3, np.arange(2000) % 4, [0] * 1600])
    found = clustering.cluster(np.eye(4, dtype=np.float32)[kinds], 0.4)
    assert len(set(found)) == len(set(zip(kinds, found, strict=True))) == 4


def sheets_in(path):
    book = CalamineWorkbook.from_path(path)
    tables = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    return {name: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for name, rows in tables.items()}


def test_every_export_holds_the_same_results_with_formulas_as_text(tmp_path):
    metadata = {"id": 12345678901234567890, "wait": float("nan"), "team": "{=1}"}
    results = [result("007", said="=1+1", metadata=metadata, source="a.txt"), result("c1", metadata={"team": 2})]
    with reported(tmp_path, results, "out.csv").open(encoding="utf-8-sig", newline="") as file:
        comma = list(csv.DictReader(file))
    sheet = sheets_in(reported(tmp_path, results, "out.xlsx"))["Results"]
    parquet = pyarrow.parquet.read_table(reported(tmp_path, results, "out.parquet")).to_pylist()
    for table, formula in ((comma, "'=1+1"), (sheet, "=1+1"), (parquet, "=1+1")):
        assert list(table[0]) == list(comma[0])
        assert [(line["id"], line["topic"], line["speaker"]) for line in table] == [
            (id, topic, speaker)
            for id in ("007", "c1")
            for topic in ("refund", "cancellation")
            for speaker in ("Ana", "Bo")
        ]
        assert [table[0][key] for key in ("summary", "team", "metadata.id")] == [formula, "{=1}", str(metadata["id"])]
    assert (parquet[0]["turns"], parquet[0]["score"], sheet[0]["score"]) == ([1], 0.5, 0.5)

    records = [json.loads(line) for line in reported(tmp_path, results, "out.jsonl").read_text().splitlines()]
    assert records[0] == results[0][1].model_dump() | {"source": "a.txt", "metadata": metadata | {"wait": None}}
    assert json.loads(reported(tmp_path, results, "out.json").read_text()) == records


def test_xlsx_keeps_within_excels_limits_and_lists_failures(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(exports, "_SHEET_ROWS", 4)
    results = [result("c0", metadata={"note": "😀" * 20_000}), result("c1")]
    sheets = sheets_in(reported(tmp_path, results, "out.xlsx", others=[store.Failure("a.txt", None, "is empty")]))
    assert {name: len(rows) for name, rows in sheets.items()} == {
        "Results": 3,
        "Results 2": 3,
        "Results 3": 2,
        "Failures": 1,
    }
    assert sheets["Results"][0]["note"] == "😀" * 16_380 + "… [cut]"
    assert "over Excel's limit" in caplog.text
    assert sheets["Failures"] == [{"source": "a.txt", "id": "", "cause": "is empty"}]


def test_a_run_with_no_results_is_refused(tmp_path):
    with pytest.raises(GistgridError, match="no results yet"):
        reported(tmp_path, [], others=[conversation_of("Ana: Later")])


@pytest.mark.parametrize(("name", "status", "cause"), [("a.html", 1, "no such run"), ("a.pdf", 2, ".html, .htm")])
def test_a_missing_run_or_an_unknown_format_is_named(tmp_path, name, status, cause):
    done = run("report", tmp_path / "run.db", "-o", tmp_path / name)
    assert done.returncode == status
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []
