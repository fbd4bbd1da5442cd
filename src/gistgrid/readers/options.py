"""What a user can tell the readers when detection is not enough."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    input_format: str | None = None
    # Of a table: a header as written in the file.
    id_column: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None
