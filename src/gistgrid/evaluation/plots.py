"""The papers' plots."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gistgrid.evaluation.table import Table
from gistgrid.files import replacing


def plot_groups(table: Table, axis_label: str, path: Path) -> None:
    """Bars, with their intervals, of each group's gain or, with no baseline, its score."""
    rows: Sequence[Any] = table.rows
    value, spread = ("gain", "gain_interval") if "gain" in rows[0] else ("score", "interval")
    metrics = list(dict.fromkeys(row["metric"] for row in rows))
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for k, metric in enumerate(metrics):
        own = [row for row in rows if row["metric"] == metric]
        heights = np.array([row[value] for row in own])
        errors = np.abs(np.array([row[spread] for row in own]).T - heights)
        places = np.arange(len(own)) + 0.8 * ((k + 0.5) / len(metrics) - 0.5)
        axes.bar(places, heights, 0.8 / len(metrics), yerr=errors, capsize=2, label=metric)
        axes.set_xticks(range(len(own)), [f"{row['group']}\n({row['samples']} samples)" for row in own])
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel=axis_label, ylabel="Gain over the baseline" if value == "gain" else "Score")
    axes.legend()
    _save(figure, path)


def plot_attention(
    title: str, labels: Sequence[str], shares: Sequence[Sequence[float]], marked: Sequence[Collection[int]], path: Path
) -> None:
    """A heat map with a row for each label and a column for each turn; each row's `marked` turns get a dot."""
    figure = Figure(figsize=(10, 1.6 + 0.4 * len(labels)), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(shares, aspect="auto", cmap="Blues", vmin=0), label="Attention")
    for row, turns in enumerate(marked):
        axes.plot(list(turns), [row] * len(turns), ".", color="darkorange")
    # The library's own font has no Chinese.
    names = [label[:40] if label.isascii() else f"topic {number}" for number, label in enumerate(labels, 1)]
    axes.set_yticks(range(len(labels)), names, parse_math=False)
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("Turn (dots mark each row's own turns)")
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:], dpi=130)
