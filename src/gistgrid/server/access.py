"""Who may call the server: whoever has its key or, where it has none, this machine's own programs."""

import os
import re
import secrets
from collections.abc import Awaitable, Callable
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from gistgrid.errors import GistgridError

KEY_VARIABLE = "GISTGRID_API_KEY"

_bearer = HTTPBearer(auto_error=False, description=f"The server's {KEY_VARIABLE}.")


def key_for(host: str) -> str | None:
    """The key in the environment, which only a loopback address can do without."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key and not _is_loopback(host):
        raise GistgridError(f"other machines could reach {host!r}, so it needs an API key. Set {KEY_VARIABLE}.")
    if not (key.isascii() and key.isprintable()):
        raise GistgridError(f"{KEY_VARIABLE} has characters that an HTTP header cannot carry. Use printable ASCII.")
    return key or None


def guard(key: str | None) -> Callable[..., Awaitable[None]]:
    """The dependency of every route that runs the model."""
    return _holders_of(key) if key else _local_programs


def _holders_of(key: str) -> Callable[..., Awaitable[None]]:
    async def check(sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> None:
        if not (sent and secrets.compare_digest(sent.credentials.encode(), key.encode())):
            cause = "the API key is wrong" if sent else "send the API key, as the header `Authorization: Bearer KEY`"
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    return check


async def _local_programs(http: Request) -> None:
    """Any web site can make its visitor's browser post to loopback, or point its own name there."""
    address = http.headers.get("host", "")
    if not _is_loopback(re.sub(r":\d+$", "", address).strip("[]")):
        raise HTTPException(403, f"the Host header is not a loopback address. Other names need {KEY_VARIABLE} set.")
    if http.headers.get("origin") not in (None, f"http://{address}", f"https://{address}"):
        raise HTTPException(403, "the Origin header names another site, whose pages may not call this server")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
