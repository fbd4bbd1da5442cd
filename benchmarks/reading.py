"""How the readers' time grows with a file, and their peak memory. Linux only.

    python benchmarks/reading.py [FORMAT...]

Each format has a process of its own, which reads a file of 100,000 turns once, and one of 10,000 turns five times
before and five times after. Times are CPU times. Fails if the large file takes over twelve times as long, or 500 MB.
"""

import csv
import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import docx
import xlsxwriter

Turns = list[tuple[str, str, int]]  # speaker, text, second

SIZES = (10_000, 100_000)
MAX_RATIO = 12
MAX_MEGABYTES = 500
TURNS_IN_A_RECORD = 20
READER = """
import re, sys, time, gistgrid
def timed(path):
    started = time.process_time()
    turns = sum(len(conversation.turns) for conversation in gistgrid.read(path))
    return time.process_time() - started, turns
small, large = sys.argv[1:]
timed(small)  # imports the format's libraries
times = [timed(path) for path in [small] * 5 + [large] + [small] * 5]
seconds, turns = times.pop(5)
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(seconds, seconds / (sum(taken for taken, _ in times) / 10), turns, peak)
"""


def clock(second: int) -> str:
    return f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"


def text(line: str, opening: str = "") -> Callable[[Path, Turns], object]:
    def write(path: Path, turns: Turns) -> None:
        lines = (line.format(who=who, said=said, at=clock(s), day=clock(s % 86400), n=s + 1) for who, said, s in turns)
        path.write_text(opening + "".join(lines), "utf-8")

    return write


def records(turns: Turns) -> list[Turns]:
    return [turns[start : start + TURNS_IN_A_RECORD] for start in range(0, len(turns), TURNS_IN_A_RECORD)]


def jsonl(path: Path, turns: Turns) -> None:
    lines = (json.dumps({"turns": [{"speaker": who, "text": said} for who, said, _ in r]}) for r in records(turns))
    path.write_text("\n".join(lines))


def whisperx(path: Path, turns: Turns) -> None:
    path.write_text(json.dumps({"segments": [{"speaker": who, "text": said, "start": s} for who, said, s in turns]}))


def slack(path: Path, turns: Turns) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as export:
        messages = [{"user": who, "text": said, "ts": f"{1741000000 + s}.0"} for who, said, s in turns]
        export.writestr("general/2025-03-03.json", json.dumps(messages, indent=4))


def dialogue_rows(path: Path, turns: Turns) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = enumerate("\n".join(f"{who}: {said}" for who, said, _ in record) for record in records(turns))
        csv.writer(file).writerows([("id", "transcript"), *rows])


def xlsx(path: Path, turns: Turns) -> None:
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("speaker", "text", "start"), *turns]):
            sheet.write_row(number, 0, row)


def teams_docx(path: Path, turns: Turns) -> None:
    document = docx.Document()
    end = document.add_paragraph()
    for who, said, second in turns:
        end.insert_paragraph_before(f"{who}   {clock(second)}\n{said}")
    document.save(str(path))


WRITERS: dict[str, Callable[[Path, Turns], object]] = {
    "plain.txt": text("[{at}] {who}: {said}\n"),
    "otter.txt": text("{who}  {at}\n{said}\n\n"),
    "whatsapp.txt": text("[14.03.25, {day}] {who}: {said}\n"),
    "teams.vtt": text("{at}.000 --> {at}.900\n<v {who}>{said}</v>\n\n", "WEBVTT\n\n"),
    "whisperx.srt": text("{n}\n{at},000 --> {at},900\n[{who}]: {said}\n\n"),
    "teams.docx": teams_docx,
    "whisperx.json": whisperx,
    "slack.zip": slack,
    "native.jsonl": jsonl,
    "turns.csv": text('{at},{who},"{said}"\n', "time,speaker,text\n"),
    "dialogues.csv": dialogue_rows,
    "turns.xlsx": xlsx,
}


def measure(folder: str, name: str) -> tuple[float, float, float]:
    """CPU seconds, their ratio to the small file's, and megabytes."""
    said = "I was charged twice for order {}, and I would like the café to refund one of them this week."
    paths = [Path(folder, f"{size}-{name}") for size in SIZES]
    for path, size in zip(paths, SIZES, strict=True):
        WRITERS[name](path, [(("Ana Li", "Bo", "Cy Young")[n % 3], said.format(n), n) for n in range(size)])
    seconds, ratio, turns, kibibytes = map(
        float, subprocess.check_output([sys.executable, "-c", READER, *paths]).split()
    )
    if turns != SIZES[-1]:
        sys.exit(f"{name}: read {turns:.0f} of {SIZES[-1]} turns")
    return seconds, ratio, kibibytes * 1024 / 1e6


def main() -> None:
    missed = []
    print("| File | CPU seconds, 100,000 turns | Ratio to 10,000 | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or WRITERS:
            seconds, ratio, megabytes = measure(folder, name)
            print(f"| {name} | {seconds:.1f} | {ratio:.1f} | {megabytes:.0f} |", flush=True)
            if ratio > MAX_RATIO or megabytes > MAX_MEGABYTES:
                missed.append(name)
    if missed:
        sys.exit(f"past {MAX_RATIO} times or {MAX_MEGABYTES} MB: {', '.join(missed)}")


if __name__ == "__main__":
    main()
