"""Peak memory and time of one `gistgrid summarize`, as a ratio to a peer in the same run. Linux only.

    python benchmarks/memory.py [--python PYTHON] [FILE]

The peer writes one summary of the file with the writer's base model in transformers, so it needs the train
extra. PYTHON is an installation without that extra, since CTranslate2 imports torch wherever it is installed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gistgrid.weights.config import find_model, read_config
from gistgrid.weights.hub import fetch_base

PEER = """
import sys, transformers
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=sys.argv[1] + "/tokenizer.json")
model = transformers.T5ForConditionalGeneration.from_pretrained(sys.argv[1])
ids = tokenizer("Summarize: " + open(sys.argv[2]).read(), truncation=True, max_length=512, return_tensors="pt")
model.generate(ids.input_ids, num_beams=2, max_new_tokens=110)
"""


def measure(command: list[str], **environment: str) -> tuple[float, float]:
    """Megabytes and seconds."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return usage.ru_maxrss * 1024 / 1e6, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default=str(Path(__file__).parent.parent / "examples" / "support-call.txt"))
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    base = fetch_base(read_config(find_model("default")).writer)
    ours = [arguments.python, "-m", "gistgrid", "summarize", arguments.file]
    with tempfile.TemporaryDirectory() as cache:
        runs = {name: measure(ours, GISTGRID_CACHE=cache) for name in ("first run", "later run")}
    runs["peer"] = peer = measure([sys.executable, "-c", PEER, str(base), arguments.file])
    for name, (megabytes, seconds) in runs.items():
        print(
            f"{name:10} {megabytes:5.0f} MB ({megabytes / peer[0]:.2f}x)  {seconds:5.1f} s ({seconds / peer[1]:.2f}x)"
        )


if __name__ == "__main__":
    main()
