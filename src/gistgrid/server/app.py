"""The routes."""

import asyncio
import logging
import time
import traceback
from collections.abc import Awaitable, Callable
from importlib.metadata import version

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from gistgrid.conversation import Conversation
from gistgrid.errors import EndpointError, InputError, TooLargeError
from gistgrid.grid import Grid
from gistgrid.server import access, intake, openapi, page
from gistgrid.server.batcher import Batcher
from gistgrid.summarizer import Summarizer

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5
_LOGGED_FRAMES = 10
_HUNG_UP = 499  # nginx's status for it; only the log sees it


def create_app(summarizer: Summarizer, key: str | None, max_queue: int) -> FastAPI:
    app = FastAPIOffline(
        title="gistgrid",
        summary="Summarize a conversation as a grid of topics by speakers.",
        version=version("gistgrid"),
        redoc_url=None,
        telemetry={"tracing": False, "logs": False},  # they would record query strings and exceptions' messages
    )
    app.middleware("http")(_answer_and_log)
    guarded = [Depends(access.guard(key))]
    batcher, places = Batcher(summarizer), asyncio.Semaphore(max_queue)

    async def results_for(http: Request) -> list[tuple[Conversation, Grid]]:
        # A place is taken before the body is read, so the queue's length bounds memory too.
        if places.locked():
            cause = f"the queue is full. Try again in {_RETRY_SECONDS} seconds."
            raise HTTPException(429, cause, {"Retry-After": str(_RETRY_SECONDS)})
        async with places:
            submission = await intake.receive(http)
            grids = await _unless_hung_up(http, batcher.summarize(submission.conversations, submission.request))
        return list(zip(submission.conversations, grids, strict=True))

    @app.post(
        "/v1/summarize",
        operation_id="summarize",
        dependencies=guarded,
        responses=openapi.RESPONSES,
        openapi_extra=openapi.OPERATION,
    )
    async def summarize(http: Request) -> Grid | list[Grid]:
        """One conversation as JSON gives one result. An upload gives an array, with a result for each conversation."""
        grids = [grid for _, grid in await results_for(http)]
        return grids if intake.is_upload(http) else grids[0]

    @app.get("/healthz", operation_id="health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, however busy it is. Needs no key."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    def front() -> Response:
        return page.front(needs_key=bool(key))

    @app.post("/internal/page-results", dependencies=guarded, include_in_schema=False)
    async def page_results(http: Request) -> Response:
        return await run_in_threadpool(page.results_of, await results_for(http))

    openapi.add_input_schemas(app)
    return app


async def _unless_hung_up(http: Request, work: Awaitable[list[Grid]]) -> list[Grid]:
    # Once the body is read, the only message left to receive is the client's leaving.
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(http.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


async def _answer_and_log(http: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
    """Logs nothing that a client wrote: no query string, no unknown path, no exception's message."""
    started = time.perf_counter()
    try:
        response = await route(http)
    except InputError as error:
        response = JSONResponse({"detail": str(error)}, 413 if isinstance(error, TooLargeError) else 422)
    except EndpointError as error:
        response = JSONResponse({"detail": str(error)}, 502)
    except ClientDisconnect:
        response = Response(status_code=_HUNG_UP)
    except Exception as error:
        frames = traceback.format_tb(error.__traceback__, limit=-_LOGGED_FRAMES)
        log.error("%s at:\n%s", type(error).__name__, "".join(frames).rstrip())
        response = JSONResponse({"detail": "gistgrid failed on this request; the server's log says where"}, 500)
    if http.method == "POST" and "route" in http.scope:
        log.info("POST %s %d %.2f s", http.scope["route"].path, response.status_code, time.perf_counter() - started)
    return response
