"""The explorer over HTTP, for one person at this machine.

Any page in their browser can send requests to the loopback address. So the server answers only to its own
host names, which defeats DNS rebinding, and only to its own page.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.serving import BaseWSGIServer, make_server

from azlite.drop7.board import OPENING_BOARD
from azlite.drop7.documents import MAX_FILE_BYTES
from azlite.drop7.notation import format_board
from azlite.explorer.answers import Explorer
from azlite.explorer.frames import Json
from azlite.explorer.library import Library
from azlite.explorer.questions import FileQuestion, GameQuestion, PositionQuestion, ReviewQuestion
from azlite.runtime.errors import AzliteError, unknown_name
from azlite.runtime.settings import Settings

LOOPBACK = "127.0.0.1"
MAX_QUESTION_BYTES = 16 << 10
_PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
# A file in a run's folder may have come from anyone, so it runs nothing and has no origin.
_REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'"


def create_app(explorer: Explorer) -> Flask:
    app = Flask(__name__)
    app.config.update(TRUSTED_HOSTS=[LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=MAX_QUESTION_BYTES)
    app.before_request(_refuse_other_pages)
    app.after_request(_confine)
    topics: dict[str, tuple[type[Settings], Callable[[Any], Json]]] = {
        "catalogue": (Settings, lambda _: explorer.catalogue()),
        "game": (GameQuestion, explorer.game),
        "hint": (PositionQuestion, explorer.hint),
        "analyse": (PositionQuestion, explorer.analyse),
        "contents": (FileQuestion, explorer.contents),
        "review": (ReviewQuestion, explorer.review),
        "record": (GameQuestion, explorer.record),
    }

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/report")
    def report() -> Response:
        response = send_file(explorer.library.find(request.args["name"], [".html"]))
        response.headers["Content-Security-Policy"] = _REPORT_POLICY
        return response

    @app.post("/api/upload")
    def upload() -> Json:
        request.max_content_length = MAX_FILE_BYTES
        return {"file": explorer.library.upload(request.args["name"], request.get_data())}

    @app.post("/api/<topic>")
    def answer(topic: str) -> Json:
        if topic not in topics:
            raise unknown_name("question", topic, topics)
        question, respond = topics[topic]
        return respond(question.checked(request.get_json(), "Refused"))

    @app.errorhandler(AzliteError)
    @app.errorhandler(OSError)
    @app.errorhandler(RecursionError)
    def refusal(error: Exception) -> tuple[Json, int]:
        return {"error": str(error)}, 400

    @app.errorhandler(HTTPException)
    def http_refusal(error: HTTPException) -> tuple[Json, int]:
        if isinstance(error, RequestEntityTooLarge):
            error.description = (
                f"Too large. An upload may have {MAX_FILE_BYTES >> 20} MB, "
                f"and any other request {MAX_QUESTION_BYTES >> 10} kB."
            )
        return {"error": error.description}, error.code or 500

    return app


def _refuse_other_pages() -> None:
    """Another site may link to the page, as to a shared position, and may do nothing else."""
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    own_origin = f"http://{request.host}"
    if (is_foreign and request.path != "/") or request.headers.get("Origin", own_origin) != own_origin:
        abort(403, "The explorer answers only its own page.")


def _confine(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", _PAGE_POLICY)
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response


@contextmanager
def open_server(folders: Sequence[Path], port: int) -> Iterator[BaseWSGIServer]:
    """A server that is ready for `serve_forever`. Its search is compiled, so the first hint is quick."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with TemporaryDirectory(prefix="azlite-uploads-") as uploads:
        explorer = Explorer(Library(folders, Path(uploads)))
        with make_server(LOOPBACK, port, create_app(explorer), threaded=True) as server:
            explorer.analyse(PositionQuestion(board=format_board(OPENING_BOARD), next=1, rise=1))
            yield server
