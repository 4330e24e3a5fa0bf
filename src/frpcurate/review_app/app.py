"""The routes of the app."""

import re
from collections.abc import Callable, Container
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from frpcurate import reports
from frpcurate.api.review import evidence, grid
from frpcurate.api.review.analysis import EXPORTED_FILES
from frpcurate.api.review.session import ReviewSession, StaleViewError
from frpcurate.api.review.sheets import TableCell
from frpcurate.core.errors import FrpcurateError
from frpcurate.review_app.actions import ACTIONS
from frpcurate.review_app.pages import SCREENS, render_screen
from frpcurate.review_app.parameters import parse_index
from frpcurate.review_app.security import AccessGuard

# The rows and columns of one block of the grid. static/grid.js has the same.
BLOCK_ROW_COUNT = 100
BLOCK_COLUMN_COUNT = 40
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_YAML_LOCATION = re.compile(r"(?:^|(?<=\n  ))[^\n]*?\.ya?ml, line \d+: (?:columns\.)?")
# Only these files are served, so no part of a URL ever becomes a path.
_STATIC_FILES = {
    "page.css": Path(reports.__file__).with_name("templates") / "page.css",
    **{
        path.name: path
        for path in Path(__file__).with_name("static").iterdir()
        if path.suffix in _MEDIA_TYPES
    },
}


def create_app(session: ReviewSession, token: str, port: int) -> ASGIApp:
    """Return the app for `session`, which serves the paths under `token` on the loopback `port`."""
    routes = [
        Route("/", _redirect_to_first_screen),
        Route("/status", _get_status),
        Route("/block", _get_block),
        Route("/cell", _get_cell),
        Route("/crop", _get_crop),
        Route("/static/{name}", _get_static_file),
        Route("/download/{name}", _download_file),
        Route("/actions/{name}", _run_action, methods=["POST"]),
        Route("/{name}", _get_screen),
    ]
    handlers: dict[object, Callable[..., Response]] = {FrpcurateError: _report_error, OSError: _report_error}
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers)
    app.state.session = session
    return AccessGuard(app, token, port)


def _get_session(request: Request) -> ReviewSession:
    session: ReviewSession = request.app.state.session
    return session


def _get_name(request: Request, known_names: Container[str]) -> str:
    """Return the last segment of the path of `request`, or raise a 404 unless it is among `known_names`."""
    name: str = request.path_params["name"]
    if name not in known_names:
        raise HTTPException(404)
    return name


def _report_error(request: Request, error: Exception) -> Response:
    message = str(error)
    if _YAML_LOCATION.search(message) and request.method == "POST" and not _get_session(request).state.error:
        # The files on disk are valid, so the lines are those of a change that was never written.
        message = f"Nothing was saved. {_YAML_LOCATION.sub('', message)}"
    return JSONResponse({"error": message}, 409 if isinstance(error, StaleViewError) else 422)


def _redirect_to_first_screen(request: Request) -> Response:
    inputs = _get_session(request).refresh().inputs
    return RedirectResponse("findings" if inputs and inputs.configuration.is_confirmed else "reading")


def _get_screen(request: Request) -> Response:
    return HTMLResponse(
        render_screen(_get_session(request), _get_name(request, SCREENS), request.query_params)
    )


def _get_status(request: Request) -> Response:
    return JSONResponse({"revision": _get_session(request).refresh().revision})


def _get_block(request: Request) -> Response:
    query = request.query_params
    row = parse_index(query, "row")
    column = parse_index(query, "column")
    rows = range(row, row + BLOCK_ROW_COUNT)
    columns = range(column, column + BLOCK_COLUMN_COUNT)
    return JSONResponse(grid.get_block(_get_session(request).state, query.get("sheet", ""), rows, columns))


def _get_cell(request: Request) -> Response:
    query = request.query_params
    details = grid.get_cell_details(
        _get_session(request).state,
        query.get("sheet", ""),
        parse_index(query, "row"),
        parse_index(query, "column"),
    )
    return JSONResponse(details._asdict())


def _get_crop(request: Request) -> Response:
    query = request.query_params
    cell = TableCell(parse_index(query, "row"), query.get("column", ""))
    if not (image := evidence.render_paper_crop(_get_session(request).state, cell)):
        raise HTTPException(404)
    return Response(image, media_type="image/png")


def _get_static_file(request: Request) -> Response:
    path = _STATIC_FILES[_get_name(request, _STATIC_FILES)]
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])


def _download_file(request: Request) -> Response:
    content = _get_session(request).export_file(_get_name(request, EXPORTED_FILES))
    return Response(
        content, headers={"Content-Disposition": "attachment"}, media_type="application/octet-stream"
    )


async def _run_action(request: Request) -> Response:
    action = ACTIONS[_get_name(request, ACTIONS)]
    form = QueryParams(await request.body())
    result = await run_in_threadpool(action, _get_session(request), form)
    return JSONResponse(result._asdict())
