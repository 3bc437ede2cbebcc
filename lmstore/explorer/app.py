"""The explorer's routes: the page, its script and its cards. Each needs the token."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import duckdb
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from lmstore.analytics.corpus import MEASURES
from lmstore.charts.figure import THEMES
from lmstore.errors import LmstoreError
from lmstore.explorer import cards
from lmstore.explorer.query import LONGEST_SEARCH, LONGEST_TEXT, Query
from lmstore.explorer.snapshots import Snapshots
from lmstore.pages.rendering import POLICY, chart_script, render
from lmstore.schema import SPLITS
from lmstore.schema.methods import methods

SECONDS = 20
OVERVIEW_SECONDS = 600
_WORKERS = 4
_POLICY = f"{POLICY}; script-src 'self'; connect-src 'self'; form-action 'self'"
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

Endpoint = Callable[[Request], Awaitable[Response]]


def create_app(snapshots: Snapshots, token: str) -> Starlette:
    """The application. It answers only to a loopback name, so that no other site can pose as it."""
    workers = ThreadPoolExecutor(_WORKERS, "lmstore-explorer")

    def guarded(endpoint: Endpoint) -> Endpoint:
        async def answer(request: Request) -> Response:
            if secrets.compare_digest(
                request.query_params.get("token", "").encode(), token.encode()
            ):
                try:
                    response = await endpoint(request)
                except LmstoreError as error:
                    response = PlainTextResponse(str(error), 503)
            else:
                message = "Open the whole address that `lmstore explore` printed, with its token."
                response = PlainTextResponse(message, 403)
            response.headers.update(_HEADERS)
            return response

        return answer

    async def page(_: Request) -> Response:
        store = (await asyncio.to_thread(snapshots.newest)).store
        content = {
            "title": store.path.stem,
            "settings": store.settings,
            "splits": ["all", *SPLITS],
            "methods": [name for name, method in methods().items() if not method.scores_only],
            "themes": THEMES,
            "limits": {"search": LONGEST_SEARCH, "text": LONGEST_TEXT},
        }
        return HTMLResponse(
            render("explorer.html", policy=_POLICY, query=Query(token=token), **content)
        )

    async def script(_: Request) -> Response:
        own = Path(__file__).with_name("explorer.js").read_text("utf-8")
        return Response(
            f"{await asyncio.to_thread(chart_script)}\n{own}", media_type="text/javascript"
        )

    async def version(_: Request) -> Response:
        return PlainTextResponse(snapshots.version())

    async def card(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in cards.CARDS:
            return PlainTextResponse("There is no such card.", 404)
        try:
            query = Query.of(request.query_params)
            snapshot = await asyncio.to_thread(snapshots.newest)
        except LmstoreError as error:
            return HTMLResponse(render("cards.html", problem=str(error)))
        asked = cards.Request(query, snapshot, await asyncio.to_thread(snapshot.corpus))
        seconds = OVERVIEW_SECONDS if name == "overview" else SECONDS
        job, deadline = workers.submit(_fill, name, asked), time.monotonic() + seconds
        work, is_cancelled = asyncio.wrap_future(job), False
        while not (await asyncio.wait([work], timeout=0.05))[0]:
            is_late = time.monotonic() > deadline
            if is_cancelled := is_late or snapshots.is_closing or await request.is_disconnected():
                # Again and again, since an interruption between two queries is forgotten.
                job.cancel()
                asked.interrupt()
        if is_cancelled and (work.cancelled() or work.exception()):
            problem = f"this took over {seconds} seconds, and was cancelled: try a rarer phrase"
            return HTMLResponse(render("cards.html", problem=problem))
        return HTMLResponse(work.result())

    routes = {"/": page, "/script.js": script, "/version": version, "/cards/{name}": card}
    hosts = Middleware(TrustedHostMiddleware, ["127.0.0.1", "localhost"], www_redirect=False)
    return Starlette(
        routes=[Route(path, guarded(endpoint)) for path, endpoint in routes.items()],
        middleware=[hosts],
    )


def _fill(name: str, request: cards.Request) -> str:
    problem = None
    try:
        cards.CARDS[name](request)
    except duckdb.OutOfMemoryException:
        problem = "this needs more memory than --memory allows: try a rarer phrase"
    except LmstoreError as error:
        problem = str(error)
    phrases = []
    with suppress(LmstoreError):
        phrases = request.query.phrases
    return render(
        "cards.html",
        card=name if phrases or name in ("surprisal", "overview") else None,
        query=request.query,
        look_up=request.look_up,
        found=request.found,
        problem=problem,
        measures=MEASURES,
    )
