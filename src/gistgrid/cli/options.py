"""The flags of every command that runs a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from gistgrid.grid import Style
from gistgrid.readers.source import open_source
from gistgrid.request import By

Topics = Annotated[
    list[str] | None, Option("--topic", help="A word, phrase or question to make a row for. Repeatable.")
]
TopicsFile = Annotated[Path | None, Option("--topics-file", help="A file of topics, one a line.")]
Discover = Annotated[bool, Option("--discover", help="Add found topics beside the asked ones.")]
Speakers = Annotated[list[str] | None, Option("--speaker", help="Show only this speaker's column. Repeatable.")]
Roles = Annotated[list[str] | None, Option("--role", metavar="SPEAKER=ROLE", help="Give a speaker a role. Repeatable.")]
ColumnsBy = Annotated[By, Option("--by", help="role merges the speakers who share one.")]
Styling = Annotated[Style, Option("--style", help="auto shows a written summary if it passes the check, else quotes.")]
ModelName = Annotated[
    str, Option("--model", metavar="NAME|DIR", help="A bundled model, or a folder made by `train` or `fetch`.")
]
Endpoint = Annotated[
    str | None,
    Option("--endpoint", metavar="URL", help="With --model openai:NAME, the OpenAI-compatible server that writes."),
]
Device = Annotated[Literal["cpu", "cuda"], Option("--device", help="Where the model runs.")]
Fast = Annotated[bool, Option("--fast", help="Trade a little quality for speed; see docs/performance.md.")]


def asked_topics(topics: Sequence[str] | None, file: Path | None) -> tuple[str, ...]:
    listed = [line.strip() for line in open_source(file).text.split("\n") if line.strip()] if file else []
    return (*(topics or ()), *listed)
