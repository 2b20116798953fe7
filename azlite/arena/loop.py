"""The one loop that plays games. It steps a batch in lockstep, so that its own cost is shared."""

from concurrent.futures import CancelledError
from threading import Event
from typing import NamedTuple, Protocol

import numpy as np

from azlite.arena.gates import Ruling
from azlite.arena.player import Player
from azlite.drop7.game import Game
from azlite.drop7.games import TALLY
from azlite.drop7.notation import pack_positions

RESULT = np.dtype(
    [
        *TALLY.descr,
        ("evaluations", "<i8"),
        ("steps", "<i8"),
        ("switch_gain", "<i8"),  # What the moves with an accepted switch gained in themselves.
        ("censored", "?"),  # Stopped by the move cap while still going.
    ],
    align=True,
)


class Games(Protocol):
    """Games in lockstep: `SeededGames`, or a single `Game`."""

    tallies: np.ndarray
    live: np.ndarray
    positions: np.ndarray

    def step(self, columns: np.ndarray) -> np.ndarray: ...


class Played(NamedTuple):
    """One player's games. The moves of all of them lie end to end, the first game's first."""

    games: np.ndarray
    columns: np.ndarray
    rulings: np.ndarray


def play_out(player: Player, games: Games, max_moves: int, stop: Event | None = None) -> Played:
    """Play until each game has ended or has had `max_moves` moves. Setting `stop` cancels it."""
    results = np.zeros(len(games.live), RESULT)
    history: list[tuple[np.ndarray, np.ndarray, np.ndarray | None]] = []
    while len(games.live) and len(history) < max_moves:
        if stop and stop.is_set():
            raise CancelledError
        live, choices = games.live, player.choose(games.positions)
        gains = games.step(choices.columns)
        for name, counts in choices.counts.items():
            results[name][live] += counts
        if choices.rulings is not None:
            results["switch_gain"][live] += gains * (choices.rulings == Ruling.ACCEPTED)
        history.append((live, np.array(choices.columns, np.uint8), choices.rulings))
    results[list(TALLY.names or ())] = games.tallies
    results["censored"][games.live] = True

    starts = np.cumsum(results["moves"]) - results["moves"]
    columns, rulings = np.zeros((2, results["moves"].sum()), np.uint8)
    for move, (live, move_columns, move_rulings) in enumerate(history):
        places = starts[live]
        columns[move:][places] = move_columns
        if move_rulings is not None:
            rulings[move:][places] = move_rulings
    return Played(results, columns, rulings)


def play_on(player: Player, game: Game, max_moves: int) -> Played:
    """Let a player take a game over, until it ends or has `max_moves` in all. Returns the new moves."""
    return play_out(player, _BatchOfOne(game), max_moves - len(game.moves))


class _BatchOfOne:
    def __init__(self, game: Game) -> None:
        self._game, self.tallies = game, np.zeros(1, TALLY)
        self._look()

    def _look(self) -> None:
        self.live = np.arange(0 if self._game.is_over else 1)
        self.positions = pack_positions([self._game.position.planes])

    def step(self, columns: np.ndarray) -> np.ndarray:
        gain = self._game.play(columns[0]).outcome.gain
        self.tallies["moves"] += 1
        self._look()
        return np.array([gain])
