"""What the readers refuse to go past. docs/inputs.md states the same figures."""

from gistgrid.readers.faults import OverLimit

MAX_FILE_BYTES = 256 * 2**20  # of anything held whole: a file, a JSON value, a table's row, what a zip unpacks to
MAX_STREAMED_BYTES = 64 * 2**30
MAX_SLACK_BYTES = 2 * 2**30  # of all channels; one at a time is held
MAX_WORD_BYTES = 64 * 2**20  # of a document's XML, which takes many times its size in memory
MAX_SHEET_CELLS = 30_000_000
MAX_NESTING = 100
MAX_TURNS = 500_000
MAX_LINES = 6 * MAX_TURNS


def check_size(size: int, what: str = "the file", limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise OverLimit(f"{what} is over the limit of {limit // 2**20:,} MiB. Split it.")


def check_count(count: int, unit: str = "turns in one conversation", limit: int = MAX_TURNS) -> None:
    if count > limit:
        raise OverLimit(f"over the limit of {limit:,} {unit}. Split it.")
