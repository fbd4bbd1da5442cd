"""`gistgrid read`."""

from typing import Annotated, Literal

import typer

from gistgrid.cli import streams
from gistgrid.cli.reading import IdColumn, InputFormat, SpeakerColumn, TextColumn
from gistgrid.readers.options import ReadOptions
from gistgrid.render import records, terminal


def read(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A transcript; - is standard input.")],
    form: Annotated[
        Literal["text", "json", "jsonl"], typer.Option("--format", help="jsonl is the native input.")
    ] = "text",
    input_format: InputFormat = None,
    id_column: IdColumn = None,
    speaker_column: SpeakerColumn = None,
    text_column: TextColumn = None,
) -> None:
    """Show how a file was understood. Loads no model."""
    conversations = streams.read_all([file], ReadOptions(input_format, id_column, speaker_column, text_column))
    for conversation in conversations:
        streams.warn_about(conversation, conversation.warnings)
    if form == "text":
        screen = streams.screen_for(None)
        streams.write(("\n" * bool(i) + terminal.transcript(c, screen) for i, c in enumerate(conversations)), None)
    else:
        streams.write(records.jsonl(conversations) if form == "jsonl" else records.json_array(conversations), None)
