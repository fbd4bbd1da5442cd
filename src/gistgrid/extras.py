"""Tells the user which optional part of the install a command needs."""

from importlib.util import find_spec

from gistgrid.errors import GistgridError


def require(extra: str, purpose: str, *modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise GistgridError(f"{purpose} needs {missing[0]}. In gistgrid's checkout, run: pip install '.[{extra}]'")
