import csv
import json

import pytest
from playwright.sync_api import expect
from test_render import SCRIPT
from test_server import BODY, SECRET, TURNS, server, serving  # noqa: F401

from gistgrid.server.intake import MAX_BODY_BYTES

CALL = "\n".join(f"{turn['speaker']}: {turn['text']}" for turn in TURNS)
PATIENCE_MS = 120_000


@pytest.fixture
def tab(browser):
    """A tab that may run into no error, and load nothing from another host."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: faults.append(route.request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def page(tab, server):  # noqa: F811
    return opened(tab, server.url)


def opened(tab, url):
    tab.goto(url)
    tab.locator("[name=style]").evaluate("select => select.value = 'quoted'")  # the quickest
    return tab


def summarize(page, topics="refund"):
    page.get_by_label("Topics, one a line").fill(topics)
    page.get_by_role("button", name="Summarize").click()
    page.locator(".conversation, #error:not(:empty)").first.wait_for()


def paste(page, text=CALL):
    page.get_by_role("textbox", name="Transcript").fill(text)


def labels(page):
    return [text.splitlines()[0] for text in page.locator("tbody th").all_inner_texts()]


def test_a_pasted_call_shows_its_grid_beside_its_turns(page):
    paste(page)
    summarize(page, "refund\n\n the weather, or rain? \n")
    assert labels(page) == ["refund", "the weather, or rain?"]
    assert page.locator(".absent").inner_text() == "not discussed"
    grid, transcript = page.locator(".grid").bounding_box(), page.locator(".transcript").bounding_box()
    assert grid["x"] + grid["width"] <= transcript["x"]
    page.locator("td[data-turns]").last.click()
    assert page.locator(".highlighted").all_inner_texts() == [f"Bo {TURNS[1]['text']}"]


def test_an_example_has_its_topics_found_by_keyboard_alone(page):
    def tab_to(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("[data-name='support-call.txt']")
    page.keyboard.press("Enter")
    page.locator("#results:focus").wait_for()
    assert page.get_by_role("status").inner_text() == "Summarized 1 conversation."
    assert len(labels(page)) >= 2
    tab_to("td button")
    page.keyboard.press("Space")
    assert page.locator(".highlighted").count() > 0


def test_dropped_files_are_all_summarized_and_can_be_downloaded(page):
    dropped = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of files) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [["call.txt", CALL], ["more.jsonl", f"{BODY.decode()}\n" * 2]],
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    summarize(page)
    ids = ["call", "more-1", "more-2"]
    assert page.locator(".conversation h1").all_inner_texts() == ids

    def download(name, suffix):
        with page.expect_download() as started:
            page.get_by_role("link", name=name).press("Enter")
        assert started.value.suggested_filename == f"conversations.grid.{suffix}"
        return started.value.path().read_text("utf-8")

    assert [grid["id"] for grid in json.loads(download("JSON", "json"))] == ids
    assert [line["\ufeffid"] for line in csv.DictReader(download("CSV", "csv").splitlines())][::2] == ids
    assert download("Markdown", "md").startswith("## call\n")
    shown, saved = page.locator("tbody").all_inner_texts(), download("HTML", "html")
    page.goto("about:blank")
    page.set_content(saved)
    assert page.locator("tbody").all_inner_texts() == shown


def upload(page, path, content):
    path.write_bytes(content)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").press("Enter")
    chooser.value.set_files(path)


def test_markup_in_a_name_a_turn_a_topic_or_a_file_name_stays_text(page, tmp_path):
    turns = [{"speaker": SCRIPT, "text": f"I want a refund. {SCRIPT}"}, TURNS[1]]
    upload(page, tmp_path / "<img src=x>.json", json.dumps({"id": SCRIPT, "turns": turns}).encode())
    summarize(page, f"refund\n{SCRIPT}")
    for place in (".conversation h1", "thead", "tbody tr:last-child th", ".transcript b", ".transcript li"):
        assert SCRIPT in page.locator(place).first.inner_text()
    assert page.locator("main img, main script").count() == 0
    upload(page, tmp_path / "<img src=x>.json", b"{")
    summarize(page)
    assert page.get_by_role("alert").inner_text().startswith("<img src=x>.json")
    assert (page.title(), page.locator("img").count()) == ("gistgrid", 0)


def test_an_error_replaces_the_last_result_and_the_page_recovers(page, tmp_path):
    error = page.get_by_role("alert")
    summarize(page)
    expect(error).to_contain_text("Paste a transcript")
    paste(page)
    summarize(page)
    upload(page, tmp_path / "huge.txt", b" " * (MAX_BODY_BYTES + 1))
    summarize(page)
    expect(error).to_contain_text("over the limit of 10 MiB")
    expect(page.locator(".conversation")).to_have_count(0)
    expect(page.get_by_role("link", name="JSON")).to_be_hidden()
    page.get_by_role("button", name="Remove").click()
    summarize(page)
    expect(error).to_be_hidden()
    assert labels(page) == ["refund"]


def test_a_table_with_unknown_headers_can_have_its_columns_named(page, tmp_path):
    upload(page, tmp_path / "calls.csv", b"x,y,z\nc1,Ana,I want a refund.\nc2,Bo,Refund me.\n")
    summarize(page)
    expect(page.get_by_role("alert")).to_contain_text("--speaker-column")
    for field, header in {"Id column": "x", "Speaker column": "y", "Text column": "z"}.items():
        page.get_by_label(field).fill(header)
    summarize(page)
    assert page.locator(".conversation h1").all_inner_texts() == ["c1", "c2"]
    assert page.locator(".transcript").all_inner_texts() == ["Ana I want a refund.", "Bo Refund me."]


def test_cancel_withdraws_the_request(page):
    page.route("**/page-results", lambda route: None)  # an answer that never comes
    paste(page)
    with page.expect_request("**/page-results"):
        page.keyboard.press("Control+Enter")
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Cancel").click()
    assert page.get_by_role("status").inner_text() == "Cancelled."
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_narrow_screen_shows_each_cell_under_its_speaker_with_its_turns(page):
    page.set_viewport_size({"width": 320, "height": 640})
    paste(page)
    summarize(page)
    page.get_by_text("More options").click()
    cell = page.get_by_role("button", name="Bo “")
    cell.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(cell).to_be_in_viewport(ratio=1)
    expect(page.locator(".highlighted")).to_be_in_viewport(ratio=1)
    box = cell.bounding_box()
    assert box["y"] + box["height"] <= page.locator(".transcript").bounding_box()["y"]


def test_the_page_asks_for_the_key_of_a_server_that_has_one(tab, tmp_path):
    with serving(tmp_path, key=SECRET) as keyed:
        opened(tab, keyed.url)
        paste(tab)
        tab.get_by_label("API key").fill("wrong")
        summarize(tab)
        expect(tab.get_by_role("alert")).to_have_text("the API key is wrong")
        tab.get_by_label("API key").fill(SECRET)
        summarize(tab)
        assert labels(tab) == ["refund"]
    summarize(tab)
    expect(tab.get_by_role("alert")).to_contain_text("No answer from the server")


def test_the_api_docs_work_with_no_other_host(page):
    page.get_by_role("link", name="API").click()
    page.get_by_text("/v1/summarize").click()
    page.get_by_role("button", name="Try it out").click()
    page.locator("[data-param-name=style] select").select_option("quoted")
    with page.expect_response("**/v1/summarize?*") as answer:
        page.get_by_role("button", name="Execute").click()
    assert [row["label"] for row in answer.value.json()["topics"]] == ["refund"]
