"""Compares the writer's bases, the papers' ideas in it, and amounts of data. Needs the train extra.

python benchmarks/writer_study.py FOLDER docs/learning-curve.png

Each trial has one core, and FOLDER keeps its summaries, so the study goes on from where it was stopped.
"""

import json
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from math import inf
from pathlib import Path

import torch
from matplotlib.figure import Figure
from writer_trials import Trial, items_of

from gistgrid.cores import usable_cores
from gistgrid.datasets.splits import read_conversations
from gistgrid.engine.facts import unsupported_facts
from gistgrid.engine.words import content_words
from gistgrid.engine.writer import Brief
from gistgrid.evaluation.overlap import rouge

DATA = Path(__file__).parent.parent / "data" / "conversations"
SMALL = "google/flan-t5-small"
BASES, MINUTES = ("google/flan-t5-base", "facebook/bart-base", SMALL), 5
CURVE, COMPARED_AT = (20, 60, 180), 60  # conversations
CHANGES = {
    "difference": "The difference loss, over speakers",
    "attention": "The attention loss, on the others' words",
    "beside": "A cell also reads the other cells",
    "swapped": "Names and numbers swapped in training",
    "alone": "A cell without the others' words",
    "unnamed": "A row without naming its topic",
}


def held_out():
    return [item for c in read_conversations(DATA / "validation" / "general.jsonl")[::2] for item in items_of(c)]


def run(folder, name, base, change, sizes, minutes=inf):
    torch.set_num_threads(1)
    training = [c for c in read_conversations(DATA / "train") if len(c.turns) < 64]
    random.Random(0).shuffle(training)
    for size in sizes:
        if not (path := folder / f"{name}-{size}.json").exists():
            trial = Trial(base, change)
            spent = trial.train(training[:size], folder / f"{name}.pt", minutes)
            path.write_text(
                json.dumps({"steps": spent.steps, "seconds": spent.seconds, "drafts": trial.write(held_out())})
            )


def is_anothers(item, draft):
    """It has more words that only others said than words that only its speaker did."""
    own, others = (
        content_words(" ".join(s.text for s in item.said if (s.speaker == item.speaker) == b)) for b in (1, 0)
    )
    return len(content_words(draft) & others - own) > len(content_words(draft) & own - others)


def scored(path, items):
    result = json.loads(path.read_text())
    pairs = list(zip(items, result["drafts"], strict=True))
    cells = [pair for pair in pairs if pair[0].speaker]
    return result | {
        "rouge": rouge(result["drafts"], [item.summary for item in items], "en")["rouge1"],
        "anothers": 100 * sum(is_anothers(*cell) for cell in cells) / len(cells),
        "unsupported": 100
        * sum(bool(unsupported_facts(draft, Brief(item.said))) for item, draft in pairs)
        / len(pairs),
    }


def print_table(results):
    print(
        "\n| | Steps | Minutes | ROUGE-1 | Gain over the first | Another's words | Unsupported fact |\n"
        + "|---" * 7
        + "|"
    )
    for name, own in results.items():
        gain = own["rouge"].gain_over(next(iter(results.values()))["rouge"])
        low, high = gain.interval
        print(
            f"| {name} | {own['steps']} | {own['seconds'] / 60:.1f} | {own['rouge'].score:.1f} | {gain.points:+.1f} "
            f"({low:+.1f} to {high:+.1f}) | {own['anothers']:.0f}% | {own['unsupported']:.0f}% |"
        )


def plot(curve, path):
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes, measures = figure.subplots(), [own["rouge"] for own in curve.values()]
    axes.plot(CURVE, [measure.score for measure in measures], "o-")
    axes.fill_between(CURVE, *zip(*(measure.interval for measure in measures), strict=True), alpha=0.2)
    axes.set(xscale="log", xlabel="Labelled conversations, each seen once", ylabel="ROUGE-1")
    axes.set_xticks(CURVE, map(str, CURVE))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


def main(folder, picture):
    folder.mkdir(parents=True, exist_ok=True)
    trials = [
        ("plain", SMALL, "", CURVE),
        *((Path(base).name, base, "", CURVE[-1:], MINUTES) for base in BASES),
        *((change, SMALL, change, [COMPARED_AT]) for change in CHANGES),
    ]
    with ProcessPoolExecutor(usable_cores(), max_tasks_per_child=1) as pool:
        for future in [pool.submit(run, folder, *trial) for trial in trials]:
            future.result()
    items = held_out()
    print(f"{len(items)} rows and cells")
    curve = {size: scored(folder / f"plain-{size}.json", items) for size in CURVE}
    print_table({base: scored(folder / f"{Path(base).name}-{CURVE[-1]}.json", items) for base in BASES})
    changed = {name: scored(folder / f"{change}-{COMPARED_AT}.json", items) for change, name in CHANGES.items()}
    print_table({"Plain": curve[COMPARED_AT], **changed})
    print_table(curve)
    plot(curve, picture)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
