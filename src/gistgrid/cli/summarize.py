"""`gistgrid summarize`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from gistgrid import progress
from gistgrid.cli import speakers, streams
from gistgrid.conversation import Conversation
from gistgrid.grid import Grid, Style
from gistgrid.readers.source import open_source
from gistgrid.render import html, markdown, records, terminal
from gistgrid.render.wording import Results
from gistgrid.request import By, Request
from gistgrid.summarizer import Summarizer

Format = Literal["text", "markdown", "json", "jsonl", "csv", "html"]

_SUFFIXES: dict[str, Format] = {
    **{"": "text", ".txt": "text", ".md": "markdown", ".markdown": "markdown"},
    **{".json": "json", ".jsonl": "jsonl", ".csv": "csv", ".html": "html", ".htm": "html"},
}


def summarize(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Transcripts; - is standard input.")],
    topic: Annotated[list[str] | None, Option(help="A word, phrase or question to make a row for. Repeatable.")] = None,
    topics_file: Annotated[Path | None, Option(help="A file of topics, one a line.")] = None,
    discover: Annotated[bool, Option("--discover", help="Add found topics beside the asked ones.")] = False,
    speaker: Annotated[list[str] | None, Option(help="Show only this speaker's column. Repeatable.")] = None,
    role: Annotated[list[str] | None, Option(metavar="SPEAKER=ROLE", help="Give a speaker a role. Repeatable.")] = None,
    by: Annotated[By, Option(help="role merges the speakers who share one.")] = "speaker",
    style: Annotated[Style, Option(help="auto shows a written summary if it passes the check, else quotes.")] = "auto",
    form: Annotated[Format | None, Option("--format", help="By default from the suffix of -o, else text.")] = None,
    output: Annotated[Path | None, Option("-o", "--output", help="Write to this file.")] = None,
    model: Annotated[str, Option(metavar="NAME|DIR", help="A bundled model, or one made by `train`.")] = "default",
    device: Annotated[Literal["cpu", "cuda"], Option(help="Where the model runs.")] = "cpu",
) -> None:
    """Make a grid of each conversation. With no topic asked, topics are found and named."""
    output = None if str(output) == streams.STANDARD_STREAM else output
    form = form or _format_of(output)
    listed = [line.strip() for line in open_source(topics_file).text.split("\n") if line.strip()] if topics_file else []
    request = Request((*(topic or ()), *listed), style, discover, by)
    conversations = speakers.with_roles(streams.read_all(files), role or ())
    for conversation in conversations:
        request.check(conversation)
    wanted = speakers.matching(speaker or (), (s for c in conversations for s in request.columns_for(c).values()))
    if output:
        streams.check_output(output, [*files, str(topics_file)] if topics_file else files)

    def results(summarizer: Summarizer) -> Iterator[tuple[Conversation, Grid]]:
        grids = summarizer.summarize_many(conversations, request.topics, style, discover=discover, by=by)
        with progress.bar("Summarizing", len(conversations)) as advance:
            for conversation, grid in zip(conversations, grids, strict=True):
                streams.warn_about(conversation, grid.warnings)
                advance(1)
                yield conversation, speakers.only(grid, wanted) if wanted else grid

    with progress.showing():
        streams.write(_render(form, results(Summarizer(model, device)), conversations, output), output)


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
