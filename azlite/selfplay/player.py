"""Running self-play from Python, on threads and in pieces short enough to interrupt."""

from collections.abc import Generator
from threading import Event

import numpy as np

from azlite.runtime.executor import map_in_order
from azlite.search.searcher import Searcher
from azlite.selfplay.play import MOVE, Recipe, new_stream, play_moves
from azlite.selfplay.settings import SelfPlaySettings

NO_CAP = 2**31 - 1
ONE_PLY_EVALUATIONS = 20
TYPICAL_GAME_MOVES = 125
_EVALUATIONS_PER_CALL = 500_000


class SelfPlayer:
    """`searcher` must have room for the largest of the budgets."""

    def __init__(
        self, searcher: Searcher, settings: SelfPlaySettings, progress: float = 0.0, max_moves: int = NO_CAP
    ) -> None:
        assert max(settings.budgets) <= searcher.settings.evaluations
        self.searcher = searcher
        budgets, mix = np.array(settings.budgets), settings.mix(progress)
        self.recipe = Recipe(
            budgets, mix.cumsum(), settings.root_noise, settings.temperature, settings.second_best, max_moves
        )
        self.moves_per_call = max(1, int(_EVALUATIONS_PER_CALL / (mix @ budgets.clip(ONE_PLY_EVALUATIONS))))

    def play(self, stream: np.ndarray, count: int, stop: Event) -> np.ndarray:
        """A stream's next `count` moves. Fewer come back if its games run out or `stop` is set."""
        tree, guide = self.searcher.workspace()
        moves, played = np.zeros(count, MOVE), 0
        while played < count and stream["game"] < stream["stop_game"] and not stop.is_set():
            piece = moves[played : played + self.moves_per_call]
            played += play_moves(tree, guide, self.searcher.plan, self.recipe, stream, piece)
        return moves[:played]

    def play_games(self, seed: int, games: int, workers: int) -> Generator[np.ndarray, None, None]:
        """Whole games, a few at a time and in order. They do not depend on the number of workers."""
        per_task = max(1, min(self.moves_per_call // TYPICAL_GAME_MOVES, games // (4 * workers)))
        stop = Event()

        def play_some(first: int) -> np.ndarray:
            stream, pieces = new_stream(seed, first, min(first + per_task, games)), []
            while len(piece := self.play(stream, 2 * TYPICAL_GAME_MOVES * per_task, stop)):
                pieces.append(piece)
            return join_moves(pieces)

        yield from map_in_order(play_some, range(0, games, per_task), workers, stop)


def join_moves(pieces: list[np.ndarray]) -> np.ndarray:
    """`np.concatenate`, but as plain bytes: numpy would copy records one field at a time."""
    return np.concatenate([np.zeros(0, np.uint8), *(piece.view(np.uint8) for piece in pieces)]).view(MOVE)
