"""`gistgrid serve`."""

from typing import Annotated

from typer import Option

from gistgrid import extras, progress
from gistgrid.cli.options import Device, Endpoint, Fast, ModelName
from gistgrid.summarizer import Summarizer


def serve(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs a key in the variable GISTGRID_API_KEY.")
    ] = "127.0.0.1",
    max_queue: Annotated[int, Option(min=1, metavar="N", help="Requests held at once; any more get 429.")] = 32,
    model: ModelName = "default",
    endpoint: Endpoint = None,
    device: Device = "cpu",
    fast: Fast = False,
) -> None:
    """Serve a web page and an HTTP API: POST /v1/summarize."""
    extras.require("serve", "serving", "fastapi", "fastapi_offline", "python_multipart", "uvicorn")
    from gistgrid.server import process

    def load() -> Summarizer:
        with progress.showing():
            return Summarizer(model, device, fast=fast, endpoint=endpoint)

    process.run(load, host, port, max_queue)
