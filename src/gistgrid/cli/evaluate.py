"""`gistgrid evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gistgrid import progress
from gistgrid.cli import options, streams, systems
from gistgrid.weights.config import find_model, read_config


def evaluate(
    model: systems.Model = None,
    predictions: systems.Predictions = None,
    data: Annotated[Path | None, Option(help="Labelled conversations, in any layout that `train` reads.")] = None,
    references: Annotated[Path | None, Option(help="In place of --data: a file of one summary a line.")] = None,
    of: systems.Of = None,
    baseline: systems.Baseline = None,
    metrics: systems.Metrics = "rouge,bleu,bertscore,moverscore",
    limit: systems.Limit = None,
    save_predictions: Annotated[Path | None, Option(help="Write the model's summaries here, one a line.")] = None,
    form: systems.Form = "text",
    device: options.Device = "cpu",
) -> None:
    """Score a model or a file of summaries, with confidence intervals and a paired test against a baseline."""
    compared = list(systems.by_name(model, predictions, baseline).values())
    if (data is None) == (references is None):
        raise typer.BadParameter("give one of --data and --references")
    kinds = [read_config(find_model(system)).kind for system in compared if isinstance(system, str)]
    if references and kinds:
        raise typer.BadParameter("a model needs conversations to summarize: give --data", param_hint="--references")
    wanted = systems.metrics_named(metrics)
    from gistgrid.evaluation.cases import read_cases, read_lines
    from gistgrid.evaluation.metrics import measure
    from gistgrid.evaluation.scores import scores_as_json, scores_as_table

    if data:
        cases = read_cases(data, of or ("roles" if "role" in kinds else None), limit)
        right, roles = [case.reference for case in cases], [case.role for case in cases]
        if save_predictions:
            streams.check_output(save_predictions, [str(path) for path in (data, *compared) if isinstance(path, Path)])
        written = [systems.summaries_by(system, cases, limit, device) for system in compared]
        if save_predictions:
            streams.write((f"{summary}\n" for summary in written[0]), save_predictions)
    elif save_predictions or of:
        raise typer.BadParameter("--save-predictions and --of need --data")
    else:
        assert references
        right = read_lines(references, limit=limit)
        roles, written = [None] * len(right), [read_lines(Path(path), len(right), limit) for path in compared]
    with progress.showing():
        own, *others = (measure(summaries, right, wanted) for summaries in written)
    against = others[0] if others else None
    if form == "json":
        streams.write([json.dumps(scores_as_json(own, against, roles), indent=2) + "\n"], None)
    else:
        streams.write([scores_as_table(own, against, roles).as_text()], None)
