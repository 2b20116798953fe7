"""Running self-play from Python, on many workers and in pieces short enough to interrupt."""

import math
from collections.abc import Generator, Sequence
from threading import Event

import numpy as np

from azlite.contract.model import BatchModel
from azlite.runtime.executor import Workers, count_of, map_in_order
from azlite.search.forest import search_together
from azlite.search.noise import with_alpha
from azlite.search.searcher import Searcher
from azlite.selfplay.play import Habits, move_type, new_stream, play_moves, stream_type
from azlite.selfplay.settings import SelfPlaySettings
from azlite.selfplay.together import replant_streams

NO_CAP = 2**31 - 1
ONE_PLY_EVALUATIONS = 20
_EVALUATIONS_PER_CALL = 500_000


class SelfPlayer:
    """`searcher` must have room for the largest of the budgets."""

    def __init__(
        self, searcher: Searcher, settings: SelfPlaySettings, progress: float = 0.0, max_moves: int = NO_CAP
    ) -> None:
        assert max(settings.budgets) <= searcher.settings.evaluations
        self.searcher, self.game = searcher, searcher.game
        self.plan = with_alpha(searcher.plan, settings.dirichlet_alpha)
        budgets, mix = np.array(settings.budgets), settings.mix(progress)
        self.habits = Habits(
            budgets,
            mix.cumsum(),
            settings.root_noise,
            settings.temperature,
            settings.second_best,
            settings.second_look,
            max_moves,
            settings.resign_below(searcher.model.meaning),
        )
        self.moves_per_call = max(1, int(_EVALUATIONS_PER_CALL / (mix @ budgets.clip(ONE_PLY_EVALUATIONS))))

    def play(self, stream: np.ndarray, count: int, stop: Event) -> np.ndarray:
        """A stream's next `count` moves, or fewer if its games run out or `stop` is set."""
        tree, guide = self.searcher.workspace()
        moves, played = np.zeros(count, move_type(self.game)), 0
        while played < count and stream["game"] < stream["stop_game"] and not stop.is_set():
            piece = moves[played : played + self.moves_per_call]
            played += play_moves(tree, guide, self.plan, self.habits, stream, piece)
        return moves[:played]

    def play_streams(self, streams: np.ndarray, counts: Sequence[int], stop: Event) -> list[np.ndarray]:
        """The same for up to `searcher.games_at_once` streams. Only this takes a `BatchModel`."""
        model, plan = self.searcher.model, self.plan
        if not isinstance(model, BatchModel):
            return [self.play(streams[index : index + 1], count, stop) for index, count in enumerate(counts)]
        assert len(streams) == len(counts) <= self.searcher.games_at_once
        forest, wanted = self.searcher.forest(), np.array(counts)
        moves, played = np.zeros((len(streams), wanted.max()), move_type(self.game)), np.zeros_like(wanted)

        def replant() -> bool:
            return not stop.is_set() and replant_streams(
                forest, plan, self.habits, streams, wanted, moves, played
            )

        search_together(forest, model, plan, replant)
        return [row[:count] for row, count in zip(moves, played, strict=True)]

    def play_games(
        self, seed: int, games: int, workers: Workers, first_game: int = 0
    ) -> Generator[np.ndarray, None, None]:
        """Whole games, a few at a time and in order, without those before `first_game`.

        They do not depend on the number of workers.
        """
        each_worker = max(1, math.ceil((games - first_game) / count_of(workers)))
        at_once = min(self.searcher.games_at_once, each_worker)
        per_stream = max(1, min(self.moves_per_call // self.game.typical_moves, each_worker // 4) // at_once)
        stop = Event()

        def play_some(first: int) -> np.ndarray:
            starts = range(first, min(first + at_once * per_stream, games), per_stream)
            streams = np.concatenate(
                [new_stream(self.game, seed, start, min(start + per_stream, games)) for start in starts],
                dtype=stream_type(self.game),
            )
            counts, calls = (
                [2 * self.game.typical_moves * per_stream] * len(streams),
                list[list[np.ndarray]](),
            )
            while not calls or any(map(len, calls[-1])):
                calls.append(self.play_streams(streams, counts, stop))
            return join_moves(
                [piece for of_one_stream in zip(*calls, strict=True) for piece in of_one_stream]
            )

        yield from map_in_order(play_some, range(first_game, games, at_once * per_stream), workers, stop)


def join_moves(pieces: list[np.ndarray]) -> np.ndarray:
    """`np.concatenate`, but as plain bytes: numpy would copy records one field at a time."""
    return np.concatenate([piece.view(np.uint8) for piece in pieces]).view(pieces[0].dtype)
