"""Where a round's positions come from: fresh self-play, or files of it."""

import math
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import NamedTuple

import numpy as np

from azlite.network.weights import Network
from azlite.runtime.errors import AzliteError
from azlite.search.searcher import Searcher
from azlite.selfplay.game_file import load_games
from azlite.selfplay.play import STREAM, new_stream
from azlite.selfplay.player import SelfPlayer
from azlite.training.config import Config
from azlite.training.replay import GROUPS, group_of
from azlite.training.tally import Tally, tally_moves
from azlite.training.targets import SAMPLE, make_samples, samples_from_outcomes

_GAMES_PER_STREAM = 1 << 40


class Harvest(NamedTuple):
    """One stream's part of a round."""

    samples: np.ndarray
    stream: np.ndarray
    """Where the stream stands afterwards."""
    tally: Tally


Harvester = Callable[[np.ndarray, int], Harvest]
"""Takes a copy of a stream, and how many positions are wanted of it."""


def new_streams(key: int, count: int) -> np.ndarray:
    """Streams with no game in common."""
    firsts = [(index + 1) * _GAMES_PER_STREAM for index in range(count)]
    return np.concatenate(
        [new_stream(key, first, first + _GAMES_PER_STREAM) for first in firsts], dtype=STREAM
    )


class SelfPlaySource:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.most_moves: int | None = None
        self.checksums: list[int] = []
        self.search = config.search.at(max(config.selfplay.budgets))

    def harvester(self, actor: Network, progress: float, stop: Event) -> Harvester:
        player = SelfPlayer(Searcher(actor, self.search), self.config.selfplay, progress)
        return partial(self._play, player, stop)

    def _play(self, player: SelfPlayer, stop: Event, stream: np.ndarray, count: int) -> Harvest:
        moves = player.play(stream, count, stop)
        samples = make_samples(moves, self.config.fit.trace_decay)
        return Harvest(samples, stream, tally_moves(moves, player.recipe.budgets))


class FileSource:
    """Draws positions from the files at random, so that the order of their games does not matter."""

    def __init__(self, config: Config) -> None:
        parts, self.checksums = [], []
        for path in config.data.files:
            moves, notes = load_games(path)
            by_network = notes.get("guide") == "network"
            parts.append(
                make_samples(moves, config.fit.trace_decay) if by_network else samples_from_outcomes(moves)
            )
            self.checksums.append(notes["crc32"])
        self.samples = np.concatenate(parts, dtype=SAMPLE) if len(parts) > 1 else parts[0]
        if len(np.unique(group_of(self.samples))) < GROUPS:
            raise AzliteError("The files hold too few moves to learn from. Play at least ten whole games.")
        self.most_moves = math.ceil(config.data.passes * len(self.samples))

    def harvester(self, actor: Network, progress: float, stop: Event) -> Harvester:
        return self._draw

    def _draw(self, stream: np.ndarray, count: int) -> Harvest:
        generator = np.random.default_rng([stream["key"][0], stream["game"][0]])
        stream["game"] += 1
        return Harvest(self.samples.take(generator.integers(len(self.samples), size=count)), stream, Tally())
