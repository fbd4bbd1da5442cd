"""The errors that gistgrid raises on purpose."""

from pydantic import ValidationError


class GistgridError(Exception):
    """Base of every error that a user can act on. The message names the cause and the remedy."""


class InputError(GistgridError):
    """A file or an argument cannot be used."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class ModelError(GistgridError):
    """A model cannot be found, fetched or loaded."""


class EndpointError(ModelError):
    """The server that writes the summaries failed. The message holds none of the user's text."""


def describe_invalid(error: ValidationError) -> str:
    """The first fault of a failed validation as `turns[3].text: cause`, without the user's text."""
    fault = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    cause = "is missing" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
    return f"{place.lstrip('.')}: {cause}" if place else cause
