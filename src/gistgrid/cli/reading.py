"""The flags of every command that reads transcripts."""

from typing import Annotated

from typer import BadParameter, Option

from gistgrid.readers import FORMATS


def _known_format(name: str | None) -> str | None:
    if name is not None and name.lower() not in FORMATS:
        raise BadParameter(f"no input format is called {name!r}. Use one of: {', '.join(FORMATS)}")
    return name and name.lower()


InputFormat = Annotated[
    str | None, Option(metavar="NAME", callback=_known_format, help=f"Override the detection: {', '.join(FORMATS)}.")
]
IdColumn = Annotated[str | None, Option(metavar="HEADER", help="A table's column of conversation ids.")]
SpeakerColumn = Annotated[str | None, Option(metavar="HEADER", help="A table's column of speakers.")]
TextColumn = Annotated[str | None, Option(metavar="HEADER", help="A table's column of messages or whole dialogues.")]
