"""The explorer over HTTP, for one person at this machine.

Any page in their browser can send requests to the loopback address. So the server answers only to its own
host names, which defeats DNS rebinding, and only to its own page.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Flask, Response, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.serving import BaseWSGIServer, make_server

from azlite.contract.registry import find_game
from azlite.drop7.documents import MAX_FILE_BYTES
from azlite.drop7.notation import BoardError
from azlite.explorer.answers import Explorer
from azlite.explorer.catalogue import about_game, catalogue
from azlite.explorer.comparison import Comparisons, WritePage
from azlite.explorer.courses import MAX_MOVES
from azlite.explorer.games import Explorers, Start
from azlite.explorer.portrayal import Json
from azlite.explorer.questions import (
    FileQuestion,
    GameQuestion,
    NetworkQuestion,
    PlayerQuestion,
    PositionQuestion,
    ReviewQuestion,
    SearchQuestion,
)
from azlite.explorer.stored_games import read_games
from azlite.runtime.errors import AzliteError, unknown_name
from azlite.runtime.settings import Settings
from azlite.search.crew import searching_with

LOOPBACK = "127.0.0.1"
MAX_QUESTION_BYTES = MAX_MOVES + (16 << 10)
MAX_LABEL = 255
_PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
# A file in a run's folder may have come from anyone, so it runs nothing and has no origin.
_REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"


def create_app(explorers: Explorers, comparisons: Comparisons, workers: int | None = None) -> Flask:
    app = Flask(__name__, template_folder="static")
    app.config.update(TRUSTED_HOSTS=[LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=MAX_QUESTION_BYTES)
    app.before_request(_refuse_other_pages)
    app.after_request(_confine)

    def explorer() -> Explorer:
        return explorers.of(request.args.get("game"))

    @app.get("/")
    def page() -> ResponseReturnValue:
        if not request.args.get("game"):
            return redirect(url_for("page", game=explorers.first))
        try:
            game, about = explorer().game, about_game(explorer())
        except AzliteError as error:
            return render_template("no-game.html", error=error, titles=explorers.titles), 404
        return render_template("index.html", game=game, about=about, titles=explorers.titles)

    @app.get("/report")
    def report() -> Response:
        response = send_file(explorers.library.find(request.args["name"], [".html"]).path)
        response.headers["Content-Security-Policy"] = _REPORT_POLICY
        return response

    @app.post("/api/upload")
    def upload() -> Json:
        request.max_content_length = MAX_FILE_BYTES
        label = request.args["name"][:MAX_LABEL]
        try:
            content = request.get_data()
        except RequestEntityTooLarge:
            abort(413, f"{label} is over {MAX_FILE_BYTES >> 20} MB. Put it in the current folder instead.")
        return {
            "file": explorers.library.upload(label, content, partial(read_games, game=explorer().game)).name
        }

    @app.post("/api/<topic>")
    def answer(topic: str) -> Json:
        topics = _topics(explorer(), comparisons)
        if topic not in topics:
            raise unknown_name("question", topic, topics)
        question, respond = topics[topic]
        with searching_with(workers):
            return respond(question.checked(request.get_json(), "This address cannot be used"))

    @app.errorhandler(AzliteError)
    @app.errorhandler(OSError)
    @app.errorhandler(RecursionError)
    def refusal(error: Exception) -> tuple[Json, int]:
        return {"error": str(error), "cells": error.cells if isinstance(error, BoardError) else []}, 400

    @app.errorhandler(HTTPException)
    def http_refusal(error: HTTPException) -> tuple[Json, int]:
        return {"error": error.description}, error.code or 500

    return app


def _topics(
    explorer: Explorer, comparisons: Comparisons
) -> dict[str, tuple[type[Settings], Callable[[Any], Json]]]:
    """Each kind of question, with what answers it."""
    return {
        "catalogue": (Settings, lambda _: catalogue(explorer)),
        "score": (NetworkQuestion, lambda question: explorer.networks.score(question.network)),
        "game": (GameQuestion, explorer.state),
        "play": (PlayerQuestion, explorer.play),
        "record": (GameQuestion, explorer.record),
        "hint": (PositionQuestion, explorer.hint),
        "analyse": (PositionQuestion, explorer.analyse),
        "contents": (FileQuestion, explorer.contents),
        "review": (ReviewQuestion, explorer.review),
        "compare": (SearchQuestion, partial(comparisons.start, explorer.networks)),
        "comparison": (Settings, lambda _: comparisons.status()),
        "stop-comparison": (Settings, lambda _: comparisons.stop()),
    }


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
def open_server(
    folders: Sequence[Path],
    port: int,
    write_page: WritePage,
    start: Start | None = None,
    workers: int | None = None,
) -> Iterator[BaseWSGIServer]:
    """A server that is ready for `serve_forever`. Its first game's kernels are compiled."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with TemporaryDirectory(prefix="azlite-uploads-") as uploads:
        explorers = Explorers(folders, Path(uploads), start or Start(find_game()))
        comparisons = Comparisons(write_page, workers)
        with make_server(
            LOOPBACK, port, create_app(explorers, comparisons, workers), threaded=True
        ) as server:
            catalogue(explorers.of(None))
            try:
                yield server
            finally:
                comparisons.stop()
