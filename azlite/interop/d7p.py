"""A player's side of D7P, the line protocol by which drop7-bench's harness asks for moves."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from azlite.arena.player import Player
from azlite.drop7.board import CENTRE_ORDER, OPENING_BOARD
from azlite.drop7.notation import format_board
from azlite.drop7.view import PositionView
from azlite.runtime.errors import AzliteError

MAX_LINE = 1 << 16
_OPENING = format_board(OPENING_BOARD)
_VALUES = {
    "board": ("[0-9]{49}", "49 digits"),
    "next": ("[1-7]", "a disc from 1 to 7"),
    "rise": ("[1-5]", "a number of drops from 1 to 5"),
}


class _Request(NamedTuple):
    """A position as the protocol allows it: the board may be full, or not at rest."""

    board: str
    next_disc: int
    rise: int


def serve(player: Player, commands: TextIO) -> Iterator[str]:
    """Yield each line of each reply, until `quit` or the end of the commands."""
    request, is_ready = None, False
    while line := commands.readline(MAX_LINE):
        if _is_cut_short(line):
            while _is_cut_short(commands.readline(MAX_LINE)):
                pass
            yield f"info error a line is longer than {MAX_LINE} characters"
            continue
        match line.split():
            case ["d7p", *_]:
                yield " ".join(f"id name azlite {player}".split())
                yield f"id family {player.identity['search']}"
                yield "id public-information true"
                yield "d7pok"
            case ["isready", *_]:
                if not is_ready:
                    # A first move loads the kernels, which a harness should not time as thinking.
                    player.move(PositionView.parse(_OPENING, 1, 5))
                    is_ready = True
                yield "readyok"
            case ["position", *words]:
                try:
                    request = _parse_request(words)
                except AzliteError as error:
                    yield f"info error {error}"
            case ["go", *_]:
                yield from _answer(player, request) if request else ["info error go needs a position first"]
            case ["quit", *_]:
                return
            case [word, *_]:
                yield f"info unknown command {word}"


def _is_cut_short(line: str) -> bool:
    return len(line) == MAX_LINE and not line.endswith("\n")


def _parse_request(words: list[str]) -> _Request:
    if words[:1] == ["startpos"]:
        words = ["board", _OPENING, *words[1:]]
    for key in words[::2]:
        if key not in _VALUES:
            raise AzliteError(f"position takes board, next and rise, not {key[:60]!r}")
    given = dict(zip(words[::2], [*words[1::2], ""], strict=False))
    for key, (pattern, meaning) in _VALUES.items():
        if not re.fullmatch(pattern, given.get(key, "")):
            raise AzliteError(f"position needs {key} followed by {meaning}")
    return _Request(given["board"], int(given["next"]), int(given["rise"]))


def _answer(player: Player, request: _Request) -> list[str]:
    legal = [column for column in CENTRE_ORDER if request.board[column] == "0"]
    if not legal:
        return ["bestmove none"]
    try:
        position = PositionView.parse(*request)
    except AzliteError as error:
        # No game reaches such a board and no search can take it, but the protocol wants a legal column.
        return [f"info {error} The most central legal column is played.", f"bestmove {legal[0]}"]
    column, evaluations = player.move_and_evaluations(position)
    return [f"info evaluations {evaluations}"] * player.is_timed + [f"bestmove {column}"]
