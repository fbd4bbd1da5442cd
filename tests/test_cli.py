"""The commands, run as a user runs them, with the real default model."""

import json
import os
import re
import subprocess
import sys

import pytest
from conftest import COMMAND, EXAMPLE, ROOT, VALIDATION, run

from gistgrid.cli import streams
from gistgrid.errors import GistgridError

QUICK = ("--style", "quoted", "--topic", "wifi")


def test_the_result_has_the_documented_keys(tmp_path):
    (tmp_path / "topics.txt").write_text("\ufeffWifi \r\n\r\nparking\r\n", encoding="utf-8")
    conversation = json.loads(run("read", EXAMPLE, "--format", "jsonl").stdout) | {"metadata": {"team": "north"}}
    options = ["--topic", "refund", "--topics-file", tmp_path / "topics.txt", "--role", "agent=support"]
    done = run("summarize", "-", *options, "--format", "json", stdin=json.dumps(conversation))
    (grid,) = json.loads(done.stdout)
    assert list(grid) == [
        *("schema", "id", "source", "started_at", "language", "model", "metadata", "warnings"),
        *("summary", "style", "speakers", "topics"),
    ]
    assert [grid[key] for key in ("schema", "id", "language", "model")] == [1, "support-call", "en", "default-en"]
    assert grid["metadata"] == {"team": "north"}
    assert [(row["label"], row["status"]) for row in grid["topics"]] == [
        ("refund", "discussed"),
        ("Wifi", "discussed"),
        ("parking", "not_discussed"),
    ]
    assert list(grid["topics"][0]) == [
        *("label", "origin", "status", "score", "turns", "start", "summary", "style"),
        *("speakers", "outcome", "follow_ups"),
    ]
    assert list(grid["topics"][0]["speakers"][0]) == ["speaker", "role", "summary", "style", "turns"]
    assert list(grid["speakers"][0]) == ["speaker", "role", "role_inferred", "summary", "style"]
    assert [column["role"] for column in grid["speakers"]] == ["support", None]


def test_the_readme_command_prints_a_grid_offline_and_without_torch(summarizer):
    arguments = re.search(r"gistgrid (summarize examples/.*)", (ROOT / "README.md").read_text("utf-8"))[1].split()
    program = "import sys; sys.modules['torch'] = None; from gistgrid.cli import main; main()"
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "COLUMNS": "100"}
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=ROOT, env=environment, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"│ Topic +│ Agent +│ Customer +│", done.stdout)
    assert "$39" in done.stdout and "router" in done.stdout


@pytest.mark.parametrize(
    ("suffix", "opening"), [("md", "## support-call"), ("csv", "\ufeffid,"), ("html", "<!doctype"), ("jsonl", "{")]
)
def test_the_suffix_picks_the_format_and_speaker_picks_the_column(tmp_path, suffix, opening):
    output = tmp_path / f"grid.{suffix}"
    done = run("summarize", EXAMPLE, *QUICK, "--speaker", "customer", "-o", output)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (0, "", [output])
    text = output.read_text("utf-8")
    assert text.startswith(opening)
    assert "keeps dropping" in text and not re.search(r'"speaker":"Agent"|,Agent,|\| Agent|"col">Agent', text)


def test_read_numbers_the_turns_and_loads_no_model(tmp_path):
    done = run("read", EXAMPLE, GISTGRID_CACHE=tmp_path)
    assert "16 turns; speakers: Agent, Customer" in done.stdout
    assert re.search(r"^ ?3 +Customer: Sure, it's 4017\.$", done.stdout, re.M)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.txt"], 1, "missing.txt: no such file"),
        ([ROOT / "examples"], 1, "is a folder"),
        ([os.devnull], 1, "the file is empty"),
        ([EXAMPLE, "--speaker", "Maya"], 1, "unknown speaker 'Maya'. Use one of: Agent, Customer"),
        ([EXAMPLE, "--role", "Maya=agent"], 1, "unknown speaker 'Maya'"),
        ([EXAMPLE, "--model", "nothing"], 1, "no such model. Give default-en"),
        ([EXAMPLE, "-o", "nowhere/grid.json"], 1, "the folder nowhere does not exist"),
        ([EXAMPLE, "--role", "Agent"], 2, "SPEAKER=ROLE"),
        ([EXAMPLE, "-o", "grid.pdf"], 2, "no format goes with .pdf"),
        ([EXAMPLE, "--style", "short"], 2, "--style"),
    ],
)
def test_errors_name_the_cause(arguments, status, message):
    done = run("summarize", *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_the_input_is_never_overwritten_even_through_a_link(tmp_path):
    (tmp_path / "call.txt").write_bytes(EXAMPLE.read_bytes())
    (tmp_path / "link.txt").symlink_to(tmp_path / "call.txt")
    done = run("summarize", tmp_path / "call.txt", "-o", tmp_path / "link.txt")
    assert done.returncode == 1 and "would overwrite an input" in done.stderr
    assert (tmp_path / "call.txt").read_bytes() == EXAMPLE.read_bytes()


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failure_midway_leaves_the_old_output(tmp_path, fault):
    def pieces():
        yield "half"
        raise fault

    output = tmp_path / "grid.json"
    output.write_text("old")
    with pytest.raises((KeyboardInterrupt, GistgridError)):
        streams.write(pieces(), output)
    assert (list(tmp_path.iterdir()), output.read_text()) == ([output], "old")


def test_a_closed_pipe():
    command = [*COMMAND, "read", VALIDATION / "general.jsonl", "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        assert process.stderr.read().splitlines() == [
            "error: the pipe was closed before all results were written. Use -o FILE to keep them."
        ]
    assert process.returncode == 1


def test_a_terminal_gets_a_progress_bar_and_the_results_do_not():
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    command = [*COMMAND, "summarize", EXAMPLE, "--format", "json"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        try:
            while block := os.read(screen, 4096):
                shown += block
        except OSError:  # how Linux says that the other end has closed
            pass
        assert json.load(process.stdout)[0]["id"] == "support-call"
    os.close(screen)
    assert b"Summarizing" in shown and b"Writing" in shown
