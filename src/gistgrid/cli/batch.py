"""`gistgrid batch`."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gistgrid import extras, progress
from gistgrid.cli import options, reading, speakers, streams
from gistgrid.cli.report import SUFFIXES as REPORT_SUFFIXES
from gistgrid.corpus import job, store
from gistgrid.corpus.inputs import find_files
from gistgrid.corpus.intake import entries
from gistgrid.corpus.metadata import Metadata
from gistgrid.corpus.settings import Model, Settings
from gistgrid.corpus.worker import Worker
from gistgrid.readers.options import ReadOptions

log = logging.getLogger(__name__)

_INTERRUPTED = 130  # as a shell reports it


def batch(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Transcripts: files, folders or globs.")],
    run: Annotated[Path, Option("-o", "--output", metavar="RUN", help="The SQLite file that keeps the results.")],
    topic: options.Topics = None,
    topics_file: options.TopicsFile = None,
    discover: options.Discover = False,
    speaker: options.Speakers = None,
    role: options.Roles = None,
    by: options.ColumnsBy = "speaker",
    style: options.Styling = "auto",
    model: options.ModelName = "default",
    endpoint: options.Endpoint = None,
    device: options.Device = "cpu",
    fast: options.Fast = False,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N conversations.")] = None,
    metadata: Annotated[Path | None, Option(metavar="FILE", help="A table whose columns are joined by id.")] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on Ray: HOST:PORT, auto or local.")] = None,
    input_format: reading.InputFormat = None,
    id_column: reading.IdColumn = None,
    speaker_column: reading.SpeakerColumn = None,
    text_column: reading.TextColumn = None,
) -> None:
    """Summarize many conversations into a run. After an interruption, the same command goes on."""
    if streams.STANDARD_STREAM in (*inputs, str(run)):
        raise typer.BadParameter("a batch needs files to go on from, so it takes no -. Use `summarize` in a pipe")
    if run.suffix.lower() in REPORT_SUFFIXES:
        raise typer.BadParameter(f"name the run, as in run.db; `gistgrid report` then writes {run}", param_hint="-o")
    if ray:
        extras.require("ray", "--ray", "ray", "pyarrow")
    from gistgrid.engine.endpoint import Endpoint

    Endpoint.of(model, endpoint)  # a wrong address is named before the long reading
    settings = Settings(
        model=Model.at(model),
        topic=options.asked_topics(topic, topics_file),
        discover=discover,
        style=style,
        by=by,
        speaker=tuple(sorted(speaker or ())),
        role=speakers.roles_of(role or ()),
        fast=fast,
    )
    reading_options = ReadOptions(input_format, id_column, speaker_column, text_column)
    files = find_files(inputs, own=filter(None, (*store.files_of(run), topics_file, metadata)))
    with store.writing(run) as opened:
        try:
            with progress.showing():
                table = Metadata(metadata, id_column) if metadata else None
                job.take(opened, settings, entries(files, reading_options, settings, table), limit)
                if table:
                    table.finish(read_all=not limit)
                job.summarize(opened, Worker(settings, device, endpoint), limit, ray)
        except KeyboardInterrupt:
            log.warning("interrupted. Results so far are kept, and the same command goes on from them.")
            raise typer.Exit(_INTERRUPTED) from None
        job.conclude(opened, limit)
