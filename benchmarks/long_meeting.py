"""How the time and memory of one `gistgrid summarize` grow from a meeting of 100 turns to one of 1,000. Linux only.

python benchmarks/long_meeting.py [PYTHON_WITHOUT_TORCH]
"""

import json
import sys
import tempfile
from pathlib import Path

from memory import measure

import gistgrid

MEETINGS = Path(__file__).parent.parent / "data" / "conversations" / "train" / "long.jsonl"


def main(python=sys.executable):
    turns = [{"speaker": t.speaker, "text": t.text} for meeting in gistgrid.read(MEETINGS) for t in meeting.turns]
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        for count in (2, 100, 1000):  # the first warms the disk's cache
            path = Path(folder, f"{count}.jsonl")
            path.write_text(json.dumps({"turns": turns[:count]}), "utf-8")
            runs[count] = measure([python, "-m", "gistgrid", "summarize", str(path)])
    for count, (megabytes, seconds) in list(runs.items())[1:]:
        print(f"{count:5} turns {megabytes:5.0f} MB {seconds:5.1f} s ({seconds / runs[100][1]:.1f}x)")


if __name__ == "__main__":
    main(*sys.argv[1:])
