"""The topic paper's analyses."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from gistgrid import progress
from gistgrid.cli import options, systems
from gistgrid.cli.analyze.common import Plot, RunModel, cases_in, draw, show
from gistgrid.errors import InputError


def by_group(name: str, axis_label: str) -> Callable[..., None]:
    """The analyses that differ only in how they group the samples."""

    def command(
        data: systems.Data,
        model: systems.Model = None,
        predictions: systems.Predictions = None,
        baseline: systems.Baseline = None,
        limit: systems.Limit = None,
        plot: Plot = None,
        form: systems.Form = "text",
        device: options.Device = "cpu",
    ) -> None:
        system = systems.one_system(model, predictions)
        cases = cases_in(data, "topics", limit)
        from gistgrid.evaluation import plots, topic_analyses

        own = systems.summaries_by(system, cases, limit, device)
        other = systems.summaries_by(systems.as_system(baseline), cases, limit, device) if baseline else None
        group = topic_analyses.crossing if name == "crossing" else topic_analyses.topic_count
        table = topic_analyses.scores_by_group(cases, [group(case) for case in cases], own, other)
        show(replace(table, notes=topic_analyses.estimation_notes(cases)) if name == "crossing" else table, form)
        draw(plot, lambda path: plots.plot_groups(table, axis_label, path))

    return command


def labels(
    data: systems.Data,
    model: RunModel,
    training_data: Annotated[
        Path | None, Option(help="For another domain: count the predicted labels that come from this data.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Only the first N conversations.")] = None,
    form: systems.Form = "text",
    device: options.Device = "cpu",
) -> None:
    """Precision, recall and F1 of the topics that a model names by itself."""
    systems.require_metrics()
    from gistgrid.datasets.builders import cut_as_csds_topic
    from gistgrid.datasets.splits import read_conversations
    from gistgrid.evaluation.cases import find_labels
    from gistgrid.evaluation.topic_analyses import label_prediction

    conversations = [cut_as_csds_topic(c) for c in read_conversations(data) if c.topics][:limit]
    if not conversations:
        raise InputError(f"{data}: has no labelled topics")
    known = {label for c in read_conversations(training_data) for label in c.labels} if training_data else set()
    with progress.showing():
        found = find_labels(model, device, conversations)
    show(label_prediction(found, [c.labels for c in conversations], known), form)


def similarity(
    data: systems.Data,
    model: systems.Model = None,
    predictions: systems.Predictions = None,
    baseline: systems.Baseline = None,
    limit: systems.Limit = None,
    form: systems.Form = "text",
    device: options.Device = "cpu",
) -> None:
    """ROUGE between the summaries of different topics in one conversation."""
    compared = systems.by_name(model, predictions, baseline)
    cases = cases_in(data, "topics", limit)
    from gistgrid.evaluation.topic_analyses import similarity_across_topics

    written = {name: systems.summaries_by(system, cases, limit, device) for name, system in compared.items()}
    show(similarity_across_topics(cases, written), form)
