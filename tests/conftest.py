import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import gistgrid

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "support-call.txt"
VALIDATION = ROOT / "data" / "conversations" / "validation"
COMMAND = [sys.executable, "-m", "gistgrid"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def conversation_of(*lines, **fields):
    turns = [{"speaker": speaker, "text": text} for speaker, _, text in (line.partition(": ") for line in lines)]
    return gistgrid.Conversation(turns=turns, **fields)


def run(*arguments, stdin=None, **environment):
    """Runs the command as a user does. No run may end in a traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {name: str(value) for name, value in environment.items()},
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.fixture(scope="session")
def summarizer():
    return gistgrid.Summarizer()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def call():
    return next(gistgrid.read(EXAMPLE))
