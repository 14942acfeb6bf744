"""Serving the review app."""

import os
import re
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles

from pipelines.database.location import open_database
from pipelines.errors import ConflictError, PinstripeError
from pipelines.review.guard import HEADERS, is_loopback, refusal
from pipelines.review.routes import router
from pipelines.review.snapshot import Review
from pipelines.settings import Config, load_settings
from pipelines.workspace.layout import Workspace

TOKEN_VARIABLE = "PINSTRIPE_REVIEW_TOKEN"
WATCH_SECONDS = 2


def create_app(review: Review, token: str | None) -> FastAPI:
    # Its pages of documentation would load scripts from a CDN.
    app = FastAPI(openapi_url=None)
    app.state.review = review
    app.include_router(router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        response = refusal(request, token) or await proceed(request)
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-cache")
        return response

    @app.exception_handler(PinstripeError)
    def explain(_: Request, error: PinstripeError) -> Response:
        return PlainTextResponse(str(error), 409 if isinstance(error, ConflictError) else 400)

    @app.exception_handler(RequestValidationError)
    def explain_request(_: Request, error: RequestValidationError) -> Response:
        return PlainTextResponse("; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()), 400)

    return app


def _watch(review: Review) -> None:
    """Loads each new release before anyone asks for it. A failure is left for the request that meets it to report."""
    warmed = review.snapshot.release
    while True:
        time.sleep(WATCH_SECONDS)
        with suppress(PinstripeError, OSError):
            if (snapshot := review.snapshot).release != warmed:
                warmed = snapshot.release
                snapshot.warm()


def serve(workspace: str, config: Config, host: str, port: int) -> None:
    token = os.environ.get(TOKEN_VARIABLE) or None
    if (token or not is_loopback(host)) and not re.fullmatch(r"[\w-]{16,}", token or "", re.ASCII):
        raise PinstripeError(f"to listen on {host}, set {TOKEN_VARIABLE} to 16 or more random letters and digits")
    opened = Workspace.open(workspace, load_settings(config).database)
    review = Review(opened, open_database(opened))
    release = opened.published_release()
    if not review.database.rows("release") or not (release / "attributes.parquet").exists():
        raise PinstripeError(f"{opened.root} must be published again before it is reviewed: run `pinstripe discover`")
    review.snapshot.warm()
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise PinstripeError(f"cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}") from error
    threading.Thread(target=_watch, args=(review,), daemon=True).start()
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    print(f"Review at {address}{f'?token=${TOKEN_VARIABLE}' if token else ''}  (Ctrl-C stops it)", flush=True)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(create_app(review, token), log_level="warning")).run([listener])
