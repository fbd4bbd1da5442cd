import json
import logging
import resource
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from conftest import COMMAND, conversation_of, run
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from gistgrid import GistgridError, Grid, read
from gistgrid.cli import app
from gistgrid.corpus import store
from gistgrid.corpus.settings import Model, Settings
from gistgrid.engine import model as engine
from gistgrid.weights.config import find_model

QUICK = ("--topic", "refund", "--style", "quoted")


def call(number, **fields):
    turns = [
        {"speaker": "Ana", "text": f"I want a refund of ${number + 10} for my order."},
        {"speaker": "Bo", "text": f"I will refund ${number + 10} today."},
    ]
    return {"id": f"c{number}", "turns": turns, **fields}


def write_calls(path, numbers):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(call(number)) + "\n" for number in numbers))
    return path


def grids_in(path="run.db"):
    with store.reading(Path(path)) as opened:
        return [grid for _, grid in opened.results()]


def done_in(path):
    try:
        with store.reading(Path(path)) as opened:
            return opened.counts().done
    except GistgridError:
        return 0


def started(*arguments):
    """A batch in a process of its own, once it has some results."""
    command = [*COMMAND, "batch", *map(str, arguments), *QUICK]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")
    while not done_in(arguments[arguments.index("-o") + 1]):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    return process


def assert_each_has_its_own_result(path, count):
    grids = grids_in(path)
    assert [grid.id for grid in grids] == [f"c{number}" for number in range(count)]
    assert all(f"${number + 10} " in grid.summary for number, grid in enumerate(grids))


@pytest.fixture
def batch(tmp_path, monkeypatch, caplog):
    """Runs the command in this process, which spares the imports, and gives what it told the user."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "gistgrid")

    def invoke(*arguments, output="run.db", flags=QUICK):
        caplog.clear()
        done = CliRunner().invoke(app, ["batch", *map(str, arguments), "-o", output, *flags], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return "\n".join(caplog.messages)

    return invoke


def test_files_folders_and_globs_give_the_results_of_summarize(batch, summarizer):
    files = [write_calls(name, [1]) for name in ("calls/a.jsonl", "calls/deep/b.jsonl", "more/c.jsonl")]
    write_calls("more/c.jsonl", [2, 1])
    Path("calls/a.wav").write_bytes(b"RIFF")
    Path("calls/.DS_Store").write_bytes(b"\0")
    Path("calls/deep/loop").symlink_to("..")
    said = batch("calls", "mo*/*.jsonl", "./calls/a.jsonl")
    conversations = [conversation for file in files for conversation in read(file)]
    assert [c.id for c in conversations] == ["c1", "c1", "c2", "c1"]
    assert grids_in() == list(summarizer.summarize_many(conversations, ["refund"], "quoted"))
    assert "unknown kinds: calls/a.wav." in said


def test_after_ctrl_c_and_kill_9_nothing_is_lost_or_doubled(tmp_path):
    arguments = (write_calls(tmp_path / "calls.jsonl", range(250)), "-o", tmp_path / "run.db")
    first = started(*arguments)
    first.send_signal(signal.SIGINT)
    assert "the same command goes on" in first.communicate()[1]
    assert first.returncode == 130

    before = done_in(tmp_path / "run.db")
    second = started(*arguments)
    while done_in(tmp_path / "run.db") == before and second.poll() is None:
        time.sleep(0.02)
    second.kill()
    second.communicate()
    kept = done_in(tmp_path / "run.db")
    assert before < kept < 250

    last = run("batch", *arguments, *QUICK)
    assert (last.returncode, last.stdout) == (0, "")
    assert f"Summarizing {250 - kept} conversations; {kept} done before" in last.stderr
    assert_each_has_its_own_result(tmp_path / "run.db", 250)


def test_a_full_disk_is_named_and_the_same_command_goes_on(batch):
    write_calls("calls.jsonl", range(60))

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (64_000, 64_000))

    command = [*COMMAND, "batch", "calls.jsonl", "-o", "run.db", *QUICK]
    full = subprocess.run(command, preexec_fn=fill_disk, capture_output=True, encoding="utf-8")
    assert full.returncode == 1
    assert "Check that the disk has room" in full.stderr
    assert 0 < done_in("run.db") < 60
    batch("calls.jsonl")
    assert_each_has_its_own_result("run.db", 60)


def test_bad_conversations_are_listed_and_tried_again(batch):
    calls = write_calls("calls/a.jsonl", range(3))
    good = calls.read_text()
    calls.write_text(good.replace(json.dumps(call(1)), '{"id": "c1", "turns": [{"speaker": "Ana"'))
    Path("calls/empty.txt").touch()
    done = run("batch", "calls", "-o", "run.db", *QUICK)
    assert done.returncode == 1
    assert all(cause in done.stderr for cause in ("a.jsonl, line 2", "empty.txt: the file is empty", "2 failed"))
    assert [grid.id for grid in grids_in()] == ["c0", "c2"]

    calls.write_text(good)
    Path("calls/empty.txt").unlink()
    assert "Summarizing 1 conversation; 2 done before" in batch("calls")
    assert_each_has_its_own_result("run.db", 3)


def test_one_that_breaks_the_model_does_not_take_its_neighbours(batch, monkeypatch, caplog):
    write_calls("calls.jsonl", range(4))
    summarize = engine.GridModel.summarize

    def short_of_memory(self, conversations, request):
        if any(conversation.id == "c2" for conversation in conversations):
            raise MemoryError
        return summarize(self, conversations, request)

    with monkeypatch.context() as patch, pytest.raises(GistgridError, match="1 failed"):
        patch.setattr(engine.GridModel, "summarize", short_of_memory)
        batch("calls.jsonl")
    assert "calls.jsonl: conversation 'c2' could not be summarized: MemoryError()" in caplog.messages
    assert [grid.id for grid in grids_in()] == ["c0", "c1", "c3"]
    batch("calls.jsonl")
    assert_each_has_its_own_result("run.db", 4)


def test_a_trial_grows_into_the_run_and_never_shrinks_it(batch):
    write_calls("calls.jsonl", range(5))
    batch("calls.jsonl", "--limit", 2)
    assert "Summarizing" not in batch("calls.jsonl", "--limit", 2)
    assert_each_has_its_own_result("run.db", 2)
    assert "Summarizing 3 conversations; 2 done before" in batch("calls.jsonl")
    batch("calls.jsonl", "--limit", 1)
    assert_each_has_its_own_result("run.db", 5)


def test_added_edited_and_removed_files_are_noticed(batch):
    first, edited, _ = (write_calls(f"calls/{number}.jsonl", [number]) for number in range(3))
    batch("calls")
    edited.write_text(edited.read_text().replace("$11", "$99"))
    first.rename("aside.jsonl")
    write_calls("calls/3.jsonl", [3])
    said = batch("calls")
    assert all(news in said for news in ("1 conversation changed", "1 conversation left", "Summarizing 2 "))
    assert [grid.id for grid in grids_in()] == ["c1", "c2", "c3"]
    assert "$99" in grids_in()[0].summary
    assert "Summarizing" not in batch("aside.jsonl", "calls")


def test_a_run_inside_its_input_goes_on_from_another_folder(batch, monkeypatch):
    write_calls("calls/a.jsonl", range(2))
    Path("calls/teams.csv").write_text("id,team\nc0,x\nc1,y\n")
    batch("calls", "--metadata", "calls/teams.csv", output="calls")
    monkeypatch.chdir("calls")
    said = batch("*", "--metadata", "teams.csv")
    assert said == "2 conversations summarized. Next: gistgrid report run.db -o report.html"


def test_other_settings_or_another_model_are_refused_by_name(batch):
    write_calls("calls.jsonl", [0])
    batch("calls.jsonl")
    with pytest.raises(GistgridError, match="--topic was 'refund', and is now 'delivery', 'refund'"):
        batch("calls.jsonl", "--topic", "delivery")
    config = shutil.copytree(find_model("default"), Path("model")) / "config.json"
    shutil.copytree(find_model("default-zh"), Path("model", "default-zh"))
    batch("calls.jsonl", "--model", "model")
    config.write_text(config.read_text().replace("default-en", "tuned"))
    with pytest.raises(GistgridError, match=r"--model was default-en \(\w+\), and is now tuned"):
        batch("calls.jsonl", "--model", "model")
    assert_each_has_its_own_result("run.db", 1)


def test_metadata_joins_by_id_at_no_cost_and_names_what_does_not_match(batch):
    Path("calls.jsonl").write_text("\n".join(json.dumps(call(n, metadata={"team": "own"})) for n in range(3)))
    batch("calls.jsonl")
    Path("calls.csv").write_text(
        "team;Call ID;city\nNorth; c0 ;Köln\n;c1;None\nWest;c9;Ulm\nEast;c0;Ulm\n", "utf-8-sig"
    )
    said = batch("calls.jsonl", "--metadata", "calls.csv")
    assert [grid.metadata for grid in grids_in()] == [
        {"team": "North", "city": "Köln"},
        {"team": "own", "city": "None"},
        {"team": "own"},
    ]
    assert all(fault in said for fault in ("no row for 'c2'", "is used, for 'c0'", "match no conversation: 'c9'"))
    assert "Summarizing" not in said
    Path("calls.csv").write_text("team,city\nNorth,Ulm\n")
    with pytest.raises(GistgridError, match="no column of ids among team, city"):
        batch("calls.jsonl", "--metadata", "calls.csv")


def test_metadata_may_name_files_in_a_column_of_the_users_choice(batch):
    write_calls("calls/monday.jsonl", range(2))
    Path("calls.csv").write_text("id,recording,team\n7,monday.jsonl,North\n")
    batch("calls", "--metadata", "calls.csv", "--id-column", "recording")
    assert [grid.metadata for grid in grids_in()] == [{"id": "7", "team": "North"}] * 2


def test_roles_and_speakers_apply_where_they_occur_and_a_misspelt_one_is_refused(batch):
    write_calls("calls/a.jsonl", [0])
    Path("calls/b.txt").write_text("Cy: Refund me.\nDi: I will refund you.\n")
    with pytest.raises(GistgridError, match="unknown speaker 'Bob'"):
        batch("calls", "--role", "Bob=agent")
    batch("calls", "--role", "bo=agent", "--speaker", "BO", "--speaker", "Di")
    assert [[column.speaker for column in grid.speakers] for grid in grids_in()] == [["Bo"], ["Di"]]
    assert (grids_in()[0].speakers[0].role, grids_in()[0].speakers[0].role_inferred) == ("agent", False)


def test_a_run_takes_one_batch_at_a_time(batch):
    write_calls("calls.jsonl", [0])
    with store.writing(Path("run.db")), pytest.raises(GistgridError, match="another `gistgrid batch` is working"):
        batch("calls.jsonl")


def test_what_is_not_a_run_or_is_a_newer_one_is_refused_untouched(batch):
    write_calls("calls.jsonl", [0])
    Path("notes").write_text("Ana: keep this")
    sqlite3.connect("other.db").execute("CREATE TABLE theirs (x)")
    with store.writing(Path("newer.db")):
        sqlite3.connect("newer.db").execute(f"PRAGMA user_version = {store.VERSION + 1}")
    for name, cause in (("notes", "not a gistgrid run"), ("other.db", "not a gistgrid run"), ("newer.db", "Upgrade")):
        before = Path(name).read_bytes()
        with pytest.raises(GistgridError, match=cause):
            batch("calls.jsonl", output=name)
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("given", "cause"), [("cals", "no such file"), ("*.vtt", "no file matches"), (".", "no transc")]
)
def test_an_input_that_holds_nothing_is_refused_before_a_run_is_made(batch, given, cause):
    with pytest.raises(GistgridError, match=cause):
        batch(given)
    assert not Path("run.db").exists()


ENTRIES = st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.sampled_from("123")), max_size=6)


@given(st.lists(st.tuples(ENTRIES, st.integers(0, 6)), min_size=1, max_size=4))
def test_whatever_came_before_a_finished_run_mirrors_its_input(commands):
    settings = Settings(model=Model(name="m", fingerprint="0"))
    with tempfile.TemporaryDirectory() as folder, store.writing(Path(folder)) as opened:
        for entries, stopped_after in [*commands, (commands[-1][0], None)]:
            opened.take(settings, [conversation_of(f"Ana: {text}", id=id, source=file) for file, id, text in entries])
            for digest, conversation in list(opened.waiting())[:stopped_after]:
                opened.record(digest, Grid(id=conversation.id, model="m", summary=conversation.turns[0].text))
        assert [(grid.source, grid.id, grid.summary) for _, grid in opened.results()] == entries
