"""Where a round's positions come from: fresh self-play, or files of it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

import numpy as np

from azlite.contract.game import Game
from azlite.contract.model import Model
from azlite.runtime.errors import AzliteError
from azlite.search.searcher import Searcher
from azlite.selfplay.game_file import load_games, without_repeats
from azlite.selfplay.play import move_type, stream_type
from azlite.selfplay.player import SelfPlayer
from azlite.training.config import Config
from azlite.training.discount import meaning_at
from azlite.training.outcomes import make_waiting
from azlite.training.replay import Replay, count_groups
from azlite.training.tally import Tally, tally_moves
from azlite.training.targets import Targets, make_samples, sample_type, samples_from_outcomes

_GAMES_PER_STREAM = 1 << 40


class Order(NamedTuple):
    """One task of a round."""

    streams: np.ndarray
    counts: list[int]
    """How many positions are wanted of each."""

    def split(self, size: int) -> list["Order"]:
        """Into orders of so many streams. Their `streams` are views of this one's."""
        parts = [slice(first, first + size) for first in range(0, len(self.counts), size)]
        return [Order(self.streams[part], self.counts[part]) for part in parts]


class Harvest(NamedTuple):
    samples: list[np.ndarray]
    """Those of each stream. If they are to learn outcomes, they are `waiting_type` records."""
    streams: np.ndarray
    """Where the streams stand afterwards."""
    tally: Tally


@dataclass(frozen=True)
class Harvester:
    fill: Callable[[Order], Harvest]
    streams_at_once: int = 1

    def __call__(self, order: Order) -> Harvest:
        start = time.perf_counter()
        harvest = self.fill(order)
        harvest.tally["busy seconds"] = time.perf_counter() - start
        return harvest


def new_streams(game: Game, key: int, count: int) -> np.ndarray:
    """Streams with no game in common."""
    streams = np.zeros(count, stream_type(game))
    streams["key"], streams["game"] = key, np.arange(1, count + 1) * _GAMES_PER_STREAM
    streams["stop_game"] = streams["game"] + _GAMES_PER_STREAM
    return streams


class SelfPlaySource:
    def __init__(self, config: Config, mirrors: bool) -> None:
        self.config, self.mirrors = config, mirrors
        self.most_moves: int | None = None
        self.checksums: list[int] = []

    def harvester(self, model: Model, progress: float, stop: Event) -> Harvester:
        settings, wait_for_outcomes = self.config.selfplay, self.config.fit.value_target == "outcome"
        if wait_for_outcomes:  # A game that is given up has none.
            settings = settings.model_copy(update={"resign_moves": 0})
        player = SelfPlayer(Searcher(model, self.config.selfplay_search), settings, progress)
        game, at_once = model.game, player.searcher.games_at_once
        targets = Targets(game.mechanics, self.config.fit.trace_decay, model.units.discount, self.mirrors)

        def play(order: Order) -> Harvest:
            harvest = Harvest([], order.streams.copy(), Tally())
            for part in Order(harvest.streams, order.counts).split(at_once):
                for moves in player.play_streams(*part, stop):
                    harvest.samples.append(
                        make_waiting(game, moves, targets, model.units)
                        if wait_for_outcomes
                        else make_samples(game, moves, targets)
                    )
                    harvest.tally.add(tally_moves(game, moves, player.habits.budgets))
            return harvest

        return Harvester(play, at_once)


class FileSource:
    """Draws positions from the files at random, so that the order of their games does not matter.

    A game that is there twice counts once.
    """

    def __init__(self, game: Game, config: Config, mirrors: bool) -> None:
        parts, self.checksums, seen = [], [], set[bytes]()
        meaning = meaning_at(game, config.fit.discount)
        targets = Targets(game.mechanics, config.fit.trace_decay, meaning.discount, mirrors)
        for path in config.data.files:
            stored = load_games(path, game)
            moves, notes = without_repeats(stored.moves.view(move_type(game)), seen), stored.notes
            # An edited game may have another scale, and then the file's values are in the wrong unit.
            is_same_game = all(notes.get(key) == value for key, value in game.identity.items())
            is_same_discount = math.isclose(
                notes.get("discount", game.meaning.discount), meaning.discount, rel_tol=1e-7
            )
            has_values = (
                is_same_game
                and is_same_discount
                and (notes.get("guide") == "network" or notes.get("network"))
            )
            if has_values and config.fit.value_target == "search":
                parts.append(make_samples(game, moves, targets))
            else:
                parts.append(samples_from_outcomes(game, moves, targets, meaning))
            self.checksums.append(notes["crc32"])
        self.samples = np.concatenate(parts, dtype=sample_type(game)) if len(parts) > 1 else parts[0]
        trial = Replay(game, count_groups(game))
        trial.add(self.samples)
        if not trial.is_ready():
            raise AzliteError("The files hold too few moves to learn from. Play at least ten whole games.")
        self.most_moves = math.ceil(config.data.passes * len(self.samples))

    def harvester(self, model: Model, progress: float, stop: Event) -> Harvester:
        return Harvester(self._draw)

    def _draw(self, order: Order) -> Harvest:
        stream, (count,) = order.streams.copy(), order.counts
        generator = np.random.default_rng([stream["key"][0], stream["game"][0]])
        stream["game"] += 1
        return Harvest(
            [self.samples.take(generator.integers(len(self.samples), size=count))], stream, Tally()
        )
