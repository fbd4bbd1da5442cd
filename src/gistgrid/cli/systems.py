"""The flags that `evaluate` and `analyze` share: the data, and the systems to compare on it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from gistgrid import extras, progress

if TYPE_CHECKING:
    from gistgrid.evaluation.cases import Case

Data = Annotated[Path, Option("--data", help="Labelled conversations, in any layout that `train` reads.")]
Model = Annotated[str | None, Option("--model", metavar="NAME|DIR", help="The system, as a model to run.")]
Predictions = Annotated[Path | None, Option("--predictions", help="The system, as a file of one summary a line.")]
Baseline = Annotated[
    str | None, Option("--baseline", metavar="NAME|DIR|FILE", help="A model or predictions to compare with.")
]
Of = Annotated[
    Literal["topics", "roles", "overall"] | None,
    Option("--of", help="Which summaries of --data; by default the first of these that it has."),
]
Limit = Annotated[int | None, Option("--limit", min=1, help="Only the first N summaries.")]
Metrics = Annotated[str, Option("--metrics", help="Any of rouge, bleu, bertscore and moverscore, joined by commas.")]
Form = Annotated[Literal["text", "json"], Option("--format")]


def require_metrics() -> None:
    extras.require("train", "scoring", "rouge_score", "nltk", "bert_score", "ot", "matplotlib")


def one_system(model: str | None, predictions: Path | None) -> str | Path:
    if system := (model if predictions is None else predictions if model is None else None):
        return system
    raise typer.BadParameter("give one of --model and --predictions")


def by_name(model: str | None, predictions: Path | None, baseline: str | None) -> dict[str, str | Path]:
    return {"system": one_system(model, predictions)} | ({"baseline": as_system(baseline)} if baseline else {})


def metrics_named(names: str) -> list[str]:
    require_metrics()
    from gistgrid.evaluation.metrics import METRICS

    wanted = [name.strip().lower() for name in names.split(",") if name.strip()]
    if not wanted or not set(wanted) <= set(METRICS):
        raise typer.BadParameter(f"choose among {','.join(METRICS)}", param_hint="--metrics")
    return wanted


def as_system(name: str) -> str | Path:
    """A path is predictions, and text names a model."""
    return Path(name) if Path(name).is_file() else name


def summaries_by(system: str | Path, cases: Sequence["Case"], limit: int | None, device: str) -> list[str]:
    from gistgrid.evaluation.cases import predict, read_lines
    from gistgrid.summarizer import Summarizer

    if isinstance(system, Path):
        return read_lines(system, len(cases), limit)
    with progress.showing():
        return predict(Summarizer(system, device), cases)
