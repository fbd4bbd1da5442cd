"""The server's life: its port, the model's loading, and the signals that end it."""

import logging
import os
import signal
import socket
from collections.abc import Callable

import uvicorn

from gistgrid.conversation import Conversation, Turn
from gistgrid.errors import GistgridError
from gistgrid.server import access
from gistgrid.server.app import create_app
from gistgrid.summarizer import Summarizer

log = logging.getLogger(__name__)

_WARM_UP = Conversation(turns=[Turn(speaker="Ana", text="I would like a refund for my order.")])


def run(load: Callable[[], Summarizer], host: str, port: int, max_queue: int) -> None:
    key = access.key_for(host)
    _listen(host, port).close()  # a port in use is reported before the slow loading
    summarizer = load()
    summarizer.summarize(_WARM_UP)  # the writer loads on first use
    app = create_app(summarizer, key, max_queue)
    # uvicorn's access log would hold query strings, and so topics.
    server = uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", ws="none"))
    listener = _listen(host, port)
    # uvicorn finishes the running requests, then passes the signal on to here. An ordinary exit would wait for the
    # model's thread, which can be minutes from finishing a conversation whose client has left.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(server.force_exit))
    address = f"[{host}]" if listener.family == socket.AF_INET6 else host
    log.info("Serving on http://%s:%d (Ctrl-C stops it)", address, listener.getsockname()[1])
    server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise GistgridError(f"cannot listen on {host}, port {port}: {cause}. Change --port or --host.") from error
    # asyncio does this only for sockets of its own; without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
