"""`gistgrid summarize`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from gistgrid import progress
from gistgrid.cli import options, reading, speakers, streams
from gistgrid.conversation import Conversation
from gistgrid.grid import Grid
from gistgrid.readers.options import ReadOptions
from gistgrid.render import html, markdown, records, terminal
from gistgrid.render.wording import Results
from gistgrid.request import Request
from gistgrid.speakers import INFERRED_ROLES, matching, only
from gistgrid.summarizer import Summarizer

Format = Literal["text", "markdown", "json", "jsonl", "csv", "html"]

_SUFFIXES: dict[str, Format] = {
    **{"": "text", ".txt": "text", ".md": "markdown", ".markdown": "markdown"},
    **{".json": "json", ".jsonl": "jsonl", ".csv": "csv", ".html": "html", ".htm": "html"},
}


def summarize(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Transcripts; - is standard input.")],
    topic: options.Topics = None,
    topics_file: options.TopicsFile = None,
    discover: options.Discover = False,
    speaker: options.Speakers = None,
    role: options.Roles = None,
    by: options.ColumnsBy = "speaker",
    style: options.Styling = "auto",
    form: Annotated[Format | None, Option("--format", help="By default from the suffix of -o, else text.")] = None,
    output: Annotated[Path | None, Option("-o", "--output", help="Write to this file.")] = None,
    model: options.ModelName = "default",
    endpoint: options.Endpoint = None,
    device: options.Device = "cpu",
    fast: options.Fast = False,
    input_format: reading.InputFormat = None,
    id_column: reading.IdColumn = None,
    speaker_column: reading.SpeakerColumn = None,
    text_column: reading.TextColumn = None,
) -> None:
    """Make a grid of each conversation. With no topic asked, topics are found and named."""
    output = None if str(output) == streams.STANDARD_STREAM else output
    form = form or _format_of(output)
    request = Request(options.asked_topics(topic, topics_file), style, discover, by)
    hints = ReadOptions(input_format, id_column, speaker_column, text_column)
    conversations = speakers.with_roles(streams.read_all(files, hints), role or ())
    for conversation in conversations:
        request.check(conversation)
    columns = [column for conversation in conversations for column in request.roles_for(conversation)]
    wanted = matching(speaker or (), [*columns, *(INFERRED_ROLES if by == "role" else ())])
    if output:
        streams.check_output(output, [*files, str(topics_file)] if topics_file else files)

    def results(summarizer: Summarizer) -> Iterator[tuple[Conversation, Grid]]:
        grids = summarizer.summarize_many(conversations, request.topics, style, discover=discover, by=by)
        with progress.bar("Summarizing", len(conversations)) as advance:
            for conversation, grid in zip(conversations, grids, strict=True):
                streams.warn_about(conversation, grid.warnings)
                advance(1)
                # A speaker whose role was inferred now has a column under that role's name.
                renamed = zip(request.roles_for(conversation), grid.speakers, strict=True)
                shown = wanted | {column.speaker for name, column in renamed if name in wanted}
                yield conversation, only(grid, shown) if wanted else grid

    with progress.showing():
        summarizer = Summarizer(model, device, fast=fast, endpoint=endpoint)
        streams.write(_render(form, results(summarizer), conversations, output), output)


def _format_of(output: Path | None) -> Format:
    suffix = output.suffix.lower() if output else ""
    if suffix not in _SUFFIXES:
        known = ", ".join(filter(None, _SUFFIXES))
        raise typer.BadParameter(f"no format goes with {suffix}. Use one of {known}, or add --format", param_hint="-o")
    return _SUFFIXES[suffix]


def _render(
    form: Format, results: Results, conversations: Sequence[Conversation], output: Path | None
) -> Iterator[str]:
    grids = (grid for _, grid in results)
    match form:
        case "text":
            return terminal.render(results, streams.screen_for(output))
        case "markdown":
            return markdown.render(results)
        case "html":
            return html.render(results)
        case "json":
            return records.json_array(grids)
        case "jsonl":
            return records.jsonl(grids)
        case "csv":
            return records.spreadsheet(grids, (key for c in conversations for key in c.metadata))
