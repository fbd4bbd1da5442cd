"""Peak memory of `gistgrid batch` on 10,000 conversations, as a ratio to that on 1,000 in the same run. Linux only.

    python benchmarks/batch_memory.py

The conversations are short and their summaries quoted, so that the model's share is small and any growth shows.
"""

import json
import sys
import tempfile
from pathlib import Path

from memory import measure

COUNTS = (1_000, 10_000)


def write_calls(folder: Path, count: int) -> None:
    """A file for each conversation, and a table of metadata."""
    (folder / "calls").mkdir()
    for number in range(count):
        turns = [
            {"speaker": "Customer", "text": f"I want a refund for order {number}."},
            {"speaker": "Agent", "text": f"I will refund ${number % 90 + 10} today."},
        ]
        (folder / "calls" / f"{number}.json").write_text(json.dumps({"turns": turns}))
    (folder / "calls.csv").write_text("id,team\n" + "".join(f"{n},team {n % 7}\n" for n in range(count)))


def main() -> None:
    peaks = []
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as name:
            write_calls(Path(name), count)
            files = [f"{name}/calls", "--metadata", f"{name}/calls.csv", "-o", f"{name}/run.db"]
            flags = ["--topic", "refund", "--style", "quoted"]
            megabytes, _ = measure([sys.executable, "-m", "gistgrid", "batch", *files, *flags])
        peaks.append(megabytes)
        print(f"{count:6,} conversations  {megabytes:5.0f} MB")
    print(f"ratio={peaks[-1] / peaks[0]:.2f}")


if __name__ == "__main__":
    main()
