"""Self-play and fitting, side by side in rounds.

In each round one task fits the model to the positions so far, while the others play new ones with
the network that the last round left. Neither waits for the other, and which thread does what
changes nothing. A round's games count only once it is whole, so the state can be saved at any time.
"""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import partial
from threading import Event
from typing import TypeVar

import numpy as np
import torch

from azlite.network.weights import Network
from azlite.training.config import Config
from azlite.training.learner import Learner, flushing_denormals, under
from azlite.training.replay import Replay
from azlite.training.schedule import Clock
from azlite.training.sources import FileSource, SelfPlaySource, new_streams
from azlite.training.tally import Tally, tally_step

Result = TypeVar("Result")


class Trainer:
    def __init__(self, config: Config, width: int, device: torch.device) -> None:
        self.config = config
        self.source = FileSource(config) if config.data.files else SelfPlaySource(config)
        self.learner = Learner(width, config.fit, config.seed, device)
        self.actor = self._export()
        self.replay = Replay(config.fit.window)
        self.streams = new_streams(config.seed, config.round.streams)
        self.clock = Clock(budget=config.budget, most_moves=self.source.most_moves)

    @property
    def is_finished(self) -> bool:
        return self.clock.progress == 1 and not self._can_step()

    @property
    def learning_rate(self) -> float:
        return self.config.fit.learning_rate * self.clock.learning_share

    def start_from(self, network: Network) -> None:
        self.learner.model.adopt(network.parameters)
        self.actor = self._export()
        # With the seed alone, a run would meet the same discs as the one that made its network.
        self.streams["key"] ^= int(network.sha256[:15], 16)

    def play_round(self, pool: Executor, stop: Event) -> Tally:
        """Run a round, or as much of its fitting as there is time for before `stop` is set."""
        clock, progress = self.clock, self.clock.progress
        harvest = self.source.harvester(self.actor, progress, stop)
        fitting = pool.submit(_timed, partial(self._fit, stop))
        playing = [
            pool.submit(_timed, partial(harvest, self.streams[[index]], count))
            for index, count in enumerate(self._moves_for_each_stream())
        ]
        (actor, tally), seconds = fitting.result()
        tally["fitting seconds"] = tally["busy seconds"] = seconds
        harvests = [future.result() for future in playing]
        if stop.is_set():
            return Tally()

        self.actor, clock.owed_progress = actor, progress
        for index, ((samples, stream, its_tally), seconds) in enumerate(harvests):
            self.replay.add(samples)
            self.streams[index] = stream[0]
            clock.moves += len(samples)
            clock.steps_owed += len(samples) * self.config.fit.reuse / self.config.fit.batch
            tally.add(its_tally)
            tally["positions"] += len(samples)
            tally["busy seconds"] += seconds
        return tally

    def _moves_for_each_stream(self) -> list[int]:
        streams, clock = len(self.streams), self.clock
        moves = 0 if clock.progress == 1 else streams * self.config.round.moves
        for limit in filter(None, [clock.budget.moves, clock.most_moves]):
            moves = min(moves, limit - clock.moves)
        return [(moves + index) // streams for index in range(streams)] if moves > 0 else []

    def _can_step(self) -> bool:
        return self.clock.steps_owed >= 1 and self.replay.is_ready()

    def _fit(self, stop: Event) -> tuple[Network, Tally]:
        last_step = None
        with flushing_denormals():
            while self._can_step() and not stop.is_set():
                generator = np.random.default_rng([self.config.seed, self.clock.steps])
                batch = self.replay.draw(self.config.fit.batch, generator)
                last_step = self.learner.step(batch, self.clock.learning_share), batch
                self.clock.steps += 1
                self.clock.steps_owed -= 1
        return self._export(), tally_step(*last_step) if last_step else Tally()

    def _export(self) -> Network:
        network = Network(self.learner.model.export(), {})
        _ = network.compiled  # Quantise it now, while the other threads still have work.
        return network

    def state(self) -> dict[str, np.ndarray]:
        """With the clock, all that the rest of the run depends on."""
        actor = {f"actor/{name}": array for name, array in self.actor.parameters.items()}
        return {
            **self.learner.state(),
            **self.replay.state(),
            **actor,
            "streams": self.streams.view(np.int64),
        }

    def restore(self, arrays: Mapping[str, np.ndarray], clock: Clock) -> None:
        self.learner.restore(arrays)
        self.replay.restore(arrays)
        self.actor = Network(under("actor/", arrays), {})
        self.streams.view(np.int64)[:] = arrays["streams"]
        self.clock = clock


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start
