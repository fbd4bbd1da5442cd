"""Trains and scores the topic paper's systems at an equal budget, and prints their table. Needs the train extra.

    python benchmarks/topic_table.py TRAIN VALIDATION TEST -o FOLDER [--device cuda] [--small] [--from MODEL]

Run it again to go on after an interruption: what FOLDER already holds is not made again.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from gistgrid.evaluation.table import Table

SYSTEMS = {
    "Ctrlsum": "topic-ctrlsum",  # first, since the others are tested against it
    "Non-topic": "topic-none",
    "Pipeline": "topic-pipeline",
    "+topic": "topic-id",
    "+topic+att": "topic-id-att",
    "+topic+att+diff": "topic-full",
    "Fusion": "topic-fusion",
}
METRICS = ("rouge1", "rouge2", "rougeL", "rougeLsum", "bleu", "bertscore", "moverscore")


def gistgrid(*arguments):
    done = subprocess.run([sys.executable, "-m", "gistgrid", *map(str, arguments)], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def kept(path, *arguments):
    if not path.exists():
        path.write_bytes(gistgrid(*arguments, "--format", "json"))
    return json.loads(path.read_bytes())


def row_of(name, recipe, options):
    model, written = options.output / recipe, options.output / f"{recipe}.txt"
    device, test = ["--device", options.device], ["--data", options.test]
    if not (model / "config.json").exists():
        budget = [*(["--small"] if options.small else []), *(["--from", options.start] if options.start else [])]
        data = ["--data", options.train, "--validation", options.validation]
        gistgrid("train", recipe, *data, "-o", model, *budget, *device)
    if not written.exists():
        gistgrid("evaluate", "--model", model, *test, "--metrics", "rouge", "--save-predictions", written, *device)

    def result(kind, *arguments):
        return kept(options.output / f"{recipe}.{kind}.json", *arguments, *test, "--predictions", written)

    scores = result("scores", "evaluate", "--metrics", options.metrics)
    against = options.output / f"{SYSTEMS['Ctrlsum']}.txt"
    gain = result("gain", "evaluate", "--metrics", "rouge", "--baseline", against)["comparison"]["rouge1"]
    limit = ["--limit", options.attention_limit] if options.attention_limit else []
    return {
        "system": name,
        **{metric: scores[metric] for metric in METRICS if metric in scores},
        "rouge1_interval": tuple(scores["intervals"]["rouge1"]),
        "rouge1_gain": gain["gain"],
        "p": gain["p"],
        "ratio": result("attention", "analyze", "attention", "--model", model, *limit, *device)["rows"][0]["ratio"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for split in ("train", "validation", "test"):
        parser.add_argument(split)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--small", action="store_true", help="the recipes' budget for two cores")
    parser.add_argument("--from", dest="start", help="a model that every system starts from")
    parser.add_argument("--metrics", default="rouge,bleu,bertscore,moverscore")
    parser.add_argument("--attention-limit", type=int, help="measure attention on only this many summaries")
    options = parser.parse_args()
    rows = [row_of(name, recipe, options) for name, recipe in SYSTEMS.items()]
    print(Table(rows, ["Gain and p are against Ctrlsum; ratio is the attention on related turns."]).as_text())


if __name__ == "__main__":
    main()
