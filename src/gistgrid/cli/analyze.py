"""`gistgrid analyze`."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from gistgrid import progress
from gistgrid.cli import options, streams, systems
from gistgrid.errors import GistgridError, InputError
from gistgrid.weights import config as layout

if TYPE_CHECKING:
    from gistgrid.evaluation.cases import Case
    from gistgrid.evaluation.table import Table

analyze = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="The papers' analyses and plots.")


def _check_plot(path: Path | None) -> Path | None:
    if path:
        if path.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise typer.BadParameter("name a .png, .svg or .pdf file")
        streams.check_output(path, [])
    return path


Plot = Annotated[Path | None, Option("--plot", callback=_check_plot, help="Draw it in this .png, .svg or .pdf file.")]
RunModel = Annotated[str, Option("--model", metavar="NAME|DIR", help="The model to run.")]


def _by_group(name: str, axis_label: str, purpose: str) -> None:
    """The analyses that differ only in how they group the samples."""

    @analyze.command(name, help=purpose)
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
        cases = _cases(data, "topics", limit)
        from gistgrid.evaluation import plots, topic_analyses

        own = systems.summaries_by(system, cases, limit, device)
        other = systems.summaries_by(systems.as_system(baseline), cases, limit, device) if baseline else None
        group = topic_analyses.crossing if name == "crossing" else topic_analyses.topic_count
        table = topic_analyses.scores_by_group(cases, [group(case) for case in cases], own, other)
        _show(replace(table, notes=topic_analyses.estimation_notes(cases)) if name == "crossing" else table, form)
        _draw(plot, lambda path: plots.plot_groups(table, axis_label, path))


_by_group("topic-count", "Topics in the conversation", "Scores, or gains over a baseline, by the number of topics.")
_by_group("crossing", "The topic's turns", "Scores or gains for topics whose turns cross another's, and for the rest.")


@analyze.command()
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
    _show(label_prediction(found, [c.labels for c in conversations], known), form)


@analyze.command()
def attention(
    data: systems.Data,
    model: RunModel,
    predictions: Annotated[Path | None, Option(help="The model's saved summaries, to save writing them.")] = None,
    limit: systems.Limit = None,
    plot: Plot = None,
    conversation: Annotated[str | None, Option(metavar="ID", help="The one to plot; else the first.")] = None,
    form: systems.Form = "text",
    device: options.Device = "cpu",
) -> None:
    """The share of a topic system's attention that falls on the topic's own turns, with a heat map."""
    folder = layout.find_model(model)
    config = layout.read_config_as(layout.TopicModelConfig, folder)
    cases = _cases(data, "topics", limit)
    shown = _conversation_cases(cases, conversation)
    from gistgrid.evaluation import plots
    from gistgrid.evaluation.topic_analyses import attention_ratio
    from gistgrid.systems.topic.model import TopicModel

    written = systems.summaries_by(predictions or model, cases, limit, device)
    system, topics, shares = TopicModel(folder, config, device), [case.topic for case in cases if case.topic], []
    with progress.showing(), progress.bar("Attention", len(cases)) as advance:
        for case, topic, summary in zip(cases, topics, written, strict=True):
            shares.append(system.attention_by_turn(case.conversation, topic.label, summary))
            advance(1)
    _show(attention_ratio(cases, shares), form)
    rows = [topics[i].label for i in shown], [shares[i] for i in shown], [topics[i].turns for i in shown]
    _draw(plot, lambda path: plots.plot_attention(f"{config.name}: {cases[shown[0]].conversation.id}", *rows, path))


@analyze.command()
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
    compared = {"system": systems.one_system(model, predictions)}
    compared |= {"baseline": systems.as_system(baseline)} if baseline else {}
    cases = _cases(data, "topics", limit)
    from gistgrid.evaluation.topic_analyses import similarity_across_topics

    written = {name: systems.summaries_by(system, cases, limit, device) for name, system in compared.items()}
    _show(similarity_across_topics(cases, written), form)


@analyze.command()
def sheet(
    compared: Annotated[list[str], Argument(metavar="SYSTEM...", help="Models, or files of one summary a line.")],
    data: systems.Data,
    output: Annotated[Path, Option("-o", "--output", help="The CSV to write; its key goes beside it.")],
    of: systems.Of = None,
    samples: Annotated[int, Option(min=1, help="How many to draw at random.")] = 100,
    device: options.Device = "cpu",
) -> None:
    """Write a blind sheet for people to rate summaries on."""
    key_file = output.with_suffix(".key.csv")
    for path in (output, key_file):
        streams.check_output(path, [])
        if path.exists():
            raise InputError(f"{path}: exists, and may hold ratings. Delete it, or choose another name.")
    cases = _cases(data, of, None)
    from gistgrid.evaluation.rating import blind_sheet
    from gistgrid.render.records import csv_table

    drawn = {i: cases[i] for i in sorted(random.Random(0).sample(range(len(cases)), min(samples, len(cases))))}
    written = {}
    for name in compared:
        system = systems.as_system(name)
        numbered = dict(enumerate(cases)) if isinstance(system, Path) else drawn  # a model writes only what is drawn
        written[name] = dict(
            zip(numbered, systems.summaries_by(system, [*numbered.values()], None, device), strict=True)
        )
    lines, key = blind_sheet(drawn, written)
    streams.write(csv_table(key), key_file)
    streams.write(csv_table(lines), output)
    typer.echo(f"Give each rater a copy of {output}, and keep {key_file} from them.", err=True)


@analyze.command()
def kappa(
    sheets: Annotated[list[Path], Argument(metavar="SHEET...", help="Filled sheets, one for each rater.")],
    key: Annotated[Path | None, Option(help="The sheet's key, to give each system's mean marks.")] = None,
    form: systems.Form = "text",
) -> None:
    """Agreement between raters, and each system's ratings."""
    systems.require_metrics()
    from gistgrid.evaluation.rating import ratings

    _show(ratings(sheets, key), form)


def _cases(data: Path, of: systems.Of, limit: int | None) -> list["Case"]:
    systems.require_metrics()
    from gistgrid.evaluation.cases import read_cases

    return read_cases(data, of, limit)


def _conversation_cases(cases: Sequence["Case"], name: str | None) -> list[int]:
    wanted = next((case.conversation for case in cases if name in (None, case.conversation.id)), None)
    if wanted is None:
        raise InputError(f"no conversation has the id {name!r}; the first is {cases[0].conversation.id!r}")
    return [i for i, case in enumerate(cases) if case.conversation is wanted]


def _show(table: "Table", form: str) -> None:
    streams.write([table.as_json() if form == "json" else table.as_text()], None)


def _draw(path: Path | None, draw: Callable[[Path], None]) -> None:
    try:
        if path:
            draw(path)
    except OSError as error:
        raise GistgridError(f"cannot write {path}: {error.strerror}. Choose another place.") from error
