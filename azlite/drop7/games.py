"""Many seeded games, stepped together."""

from collections.abc import Sequence

import numpy as np

from azlite.drop7.board import (
    DROPS_PER_RISE,
    OPENING_BOARD,
    POSITION,
    SIZE,
    Position,
    is_legal,
    load_position,
    store_position,
)
from azlite.drop7.luck import MAX_SEED, SeededLuck, seeded_disc
from azlite.drop7.notation import format_board
from azlite.drop7.rules import play_move
from azlite.runtime.errors import AzliteError
from azlite.runtime.kernels import inline, kernel

Seeds = Sequence[int] | np.ndarray

TALLY = np.dtype(
    [("seed", "<i8"), ("score", "<i8"), ("moves", "<i8"), ("cleared", "<i8"), ("revealed", "<i8")]
)


class SeededGames:
    """Games in lockstep. Those that end drop out of `live` and `positions`."""

    def __init__(self, seeds: Seeds) -> None:
        self.tallies = np.zeros(len(seeds), TALLY)
        self.tallies["seed"] = seeds
        if (self.tallies["seed"] & ~MAX_SEED).any():
            raise AzliteError(f"A seed must be from 0 to {MAX_SEED:#x}.")
        self.live = np.arange(len(seeds))
        """Where in `tallies` the games that go on are."""
        self.positions = np.zeros(len(seeds), POSITION)
        """The position of each live game. It is all that a player may be shown."""
        _open(self.tallies, self.positions)

    def step(self, columns: np.ndarray) -> np.ndarray:
        """Play one column in each live game, and return what each gained."""
        columns = np.ascontiguousarray(columns)
        if columns.shape != self.live.shape or columns.dtype.kind not in "iu":
            raise AzliteError(f"A player must give one whole number for each of {len(self.live)} positions.")
        gains, live = np.empty_like(self.live), self.live.copy()
        going_on = _step(self.tallies, live, self.positions, columns.astype(np.int64, copy=False), gains)
        if going_on < 0:
            board = format_board(self.positions["board"][~going_on])
            raise AzliteError(f"A player chose column {columns[~going_on]}, which is illegal on {board}.")
        self.live, self.positions = live[:going_on], self.positions[:going_on]
        return gains


@inline
def opening_position(seed: int) -> Position:
    return Position(OPENING_BOARD, seeded_disc(seed, 0), DROPS_PER_RISE)


@kernel
def _open(tallies: np.ndarray, positions: np.ndarray) -> None:
    for game in range(len(tallies)):
        store_position(positions[game], opening_position(tallies[game]["seed"]))


@kernel
def _step(
    tallies: np.ndarray, live: np.ndarray, positions: np.ndarray, columns: np.ndarray, gains: np.ndarray
) -> int:
    """Move the games that go on to the front and count them. Or refuse a column, as `~index`."""
    for index, column in enumerate(columns):
        if not (0 <= column < SIZE and is_legal(load_position(positions[index]).board, column)):
            return ~index
    going_on = 0
    for index, column in enumerate(columns):
        tally = tallies[live[index]]
        outcome = play_move(
            load_position(positions[index]), column, SeededLuck(tally["seed"], tally["moves"])
        )
        gains[index] = outcome.gain
        tally["score"] += outcome.gain
        tally["moves"] += 1
        tally["cleared"] += outcome.cleared
        tally["revealed"] += outcome.revealed
        next_disc = seeded_disc(tally["seed"], tally["moves"])
        store_position(positions[going_on], Position(outcome.board, next_disc, outcome.rise))
        live[going_on] = live[index]
        going_on += not outcome.game_over
    return going_on
