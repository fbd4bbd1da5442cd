"""Plots the share of drafts that pass the check against the share of those that are wrong. Needs the train extra.

python benchmarks/checker_curve.py docs/checker.png
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from gistgrid.datasets.layouts import read_labelled
from gistgrid.training.checker import cross_validated, signs_and_answers
from gistgrid.weights.config import default_for, read_config

VERDICTS = Path(__file__).parent.parent / "data" / "verdicts"
FEWEST = 30  # a share of fewer drafts is noise


def curve(name):
    """From the most trusted draft down: its chance, the share that has passed, and the share of those that is wrong."""
    signs, right = signs_and_answers(list(read_labelled(VERDICTS / f"{name}.jsonl")))
    chances = cross_validated(signs, right)
    order, count = np.argsort(-chances), np.arange(1, len(right) + 1)
    columns = chances[order], 100 * count / len(right), 100 * np.cumsum(1 - right[order]) / count
    return [column[FEWEST:] for column in columns]


def main(output):
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(*curve("summaries")[1:], label="Whole summaries, written freely")
    chances, passed, wrong = curve("paraphrases")
    axes.plot(passed, wrong, label="Paraphrased sentences")
    at = np.flatnonzero(chances >= read_config(default_for("en")).thresholds.faithful)[-1]
    axes.plot(passed[at], wrong[at], "ko", label="default-en's threshold")
    axes.set(xlabel="Drafts that pass (%)", ylabel="Wrong, of those that pass (%)", xlim=(0, 100), ylim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(output, dpi=100)
    print(f"{passed[at]:.1f}% of the paraphrases pass, and {wrong[at]:.1f}% of those are wrong")


if __name__ == "__main__":
    main(*sys.argv[1:])
