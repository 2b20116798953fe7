"""The games in a file: a recorded game, a self-play file, or the report of a screen or of `play`."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from azlite.arena.limits import DEFAULT_MAX_MOVES
from azlite.drop7.documents import decode_json
from azlite.drop7.game import Move, SeededGame
from azlite.drop7.notation import unpack_positions
from azlite.drop7.records import Record, is_record_format
from azlite.drop7.rounds import ROUND_FORMAT, Round
from azlite.explorer.frames import logged_move
from azlite.explorer.review import Replay
from azlite.runtime.errors import AzliteError
from azlite.selfplay.game_file import ends_game, load_games
from azlite.selfplay.play import move_key, reveals

MAX_JSON_BYTES = 32 << 20
MAX_LISTED_GAMES = 10_000
_EMBEDDED_REPORT = re.compile(rb'<script id="report"[^>]*>([^<]*)')


class StoredGame(NamedTuple):
    title: str
    score: int
    length: int
    moves: Callable[[], list[Move]]
    switches: list[int]

    def replay(self) -> Replay:
        if self.length > DEFAULT_MAX_MOVES:
            raise AzliteError(
                f"The explorer replays at most {DEFAULT_MAX_MOVES:,} moves, not {self.length:,}."
            )
        moves = self.moves()
        if sum(move.outcome.gain for move in moves) != self.score:
            raise AzliteError(f"{self.title} does not replay to its recorded score, {self.score:,}.")
        return Replay(self.title, moves, [move for move in self.switches if move < len(moves)])


class _ReportedGame(BaseModel):
    seed: int
    score: int
    columns: str = Field(pattern="^[0-6]+$")
    switch_moves: list[Annotated[int, Field(ge=0)]] = []

    def moves(self) -> list[Move]:
        return SeededGame(self.seed).replay(map(int, self.columns)).moves


class _Arm(BaseModel):
    name: str = ""
    games: list[_ReportedGame] = []


class _Report(_Arm):
    """`play` writes one arm, and a screen lists them."""

    screen: list[_Arm] = []
    confirmation: list[_Arm] = []


def read_games(path: Path, name: str) -> list[StoredGame] | Round:
    """A round has no moves of its own. It is there for a person or a player to play."""
    if path.suffix == ".safetensors":
        return _selfplay_games(path)
    if path.stat().st_size > MAX_JSON_BYTES:
        raise AzliteError(f"{name} is over {MAX_JSON_BYTES >> 20} MB, too large for the explorer.")
    content = path.read_bytes()
    if path.suffix == ".html" and (embedded := _EMBEDDED_REPORT.search(content)):
        content = embedded[1]
    try:
        values = decode_json(content)
    except (ValueError, RecursionError) as error:
        raise AzliteError(f"{name} is neither JSON nor a report's page: {error}.") from error
    kind = str(values.get("format")) if isinstance(values, dict) else ""
    if kind == ROUND_FORMAT:
        return Round.checked(values, name)
    if is_record_format(kind):
        game = Record.checked(values, name).replay()
        return [StoredGame("A recorded game", game.score, len(game.moves), lambda: game.moves, [])]
    if kind in ("azlite-screen-v1", "azlite-play-v1"):
        try:
            return list(_reported_games(_Report.model_validate(values)))[:MAX_LISTED_GAMES]
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise AzliteError(f"{name} is a damaged report: see {place}.") from None
    if kind == "azlite-compare-v1":
        raise AzliteError("A comparison keeps no moves. Give one of its seeds to a player instead.")
    raise AzliteError(f"{name} is not a recorded game, a round, or the report of a screen or of play.")


def _reported_games(report: _Report) -> Iterator[StoredGame]:
    alone: list[_Arm] = [report]
    lanes = {"": alone, "Screen, ": report.screen, "Confirmation, ": report.confirmation}
    for lane, arm in [(lane, arm) for lane, arms in lanes.items() for arm in arms]:
        for game in arm.games:
            title = f"{lane}{arm.name} on seed {game.seed:#x}"
            yield StoredGame(title, game.score, len(game.columns), game.moves, game.switch_moves)


def _selfplay_games(path: Path) -> list[StoredGame]:
    moves, notes = load_games(path)
    seed = notes.get("seed")
    if not (isinstance(seed, int) and 0 <= seed < 1 << 63):
        raise AzliteError("This self-play file does not say its seed, so its cascades cannot be replayed.")
    stops = (np.flatnonzero(ends_game(moves)) + 1).tolist()[:MAX_LISTED_GAMES]
    games = [moves[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]
    return [
        StoredGame(
            f"Self-play game {number + 1}",
            int(game["score"][-1]),
            len(game),
            partial(_selfplay_moves, game, seed, number),
            [],
        )
        for number, game in enumerate(games)
    ]


@np.errstate(over="ignore")
def _selfplay_moves(records: np.ndarray, seed: int, game: int) -> list[Move]:
    """The file has each position but not the waves between them, so its luck is drawn again."""
    moves = []
    for number, position in enumerate(unpack_positions(records[["board", "next_disc", "rise"]])):
        luck = reveals(move_key(seed, game, number))
        moves.append(logged_move(position, int(records["played"][number]), luck))
    return moves
