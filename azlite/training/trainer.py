"""Self-play and fitting, side by side in rounds.

In each round one worker begins to fit the model to the positions so far. The others play new ones with
the network that the last round left, and then join in the fitting. Which worker does what changes
nothing. A round's games count only once it is whole, so the state can be saved at any time.
"""

import math
import time
from collections.abc import Mapping
from concurrent.futures import wait
from threading import Event

import numpy as np
import torch

from azlite.network.weights import Weights
from azlite.runtime.executor import Pool, ThreadPool
from azlite.selfplay.play import stream_type
from azlite.training.architectures import Architecture, BuiltIn
from azlite.training.config import Config
from azlite.training.cpu.learner import KernelLearner
from azlite.training.diagnosis import STEPS_BETWEEN_READINGS, Readings, ReplayAges, mean_readings
from azlite.training.learner import Learner, under
from azlite.training.outcomes import UnfinishedGames
from azlite.training.replay import Batch, Replay
from azlite.training.schedule import Clock
from azlite.training.sources import FileSource, Harvest, Order, SelfPlaySource, new_streams
from azlite.training.tally import Tally, tally_step
from azlite.training.torch_learner import TorchLearner

# How often a round that is waiting for its games looks at `stop`.
_PATIENCE_SECONDS = 0.2
_SHARE_FOR_FULL_PACE = 0.05


class Trainer:
    def __init__(self, config: Config, architecture: Architecture, device: torch.device) -> None:
        self.config, self.architecture = config, architecture
        self.game, mirrors = architecture.game, architecture.needs_mirror_images
        self.source = (
            FileSource(self.game, config, mirrors) if config.data.files else SelfPlaySource(config, mirrors)
        )
        self.replay = Replay(self.game, config.fit.window)
        self.learner = self._new_learner(device)
        self.actor = self._export()
        self.streams = new_streams(self.game, config.seed, config.round.streams)
        self.clock = Clock(budget=config.budget, most_moves=self.source.most_moves)
        waits = config.fit.value_target == "outcome" and not config.data.files
        self.unfinished = UnfinishedGames(self.game, config.round.streams) if waits else None
        self.ages, self._readings = ReplayAges(), list[Readings]()

    def _new_learner(self, device: torch.device) -> Learner:
        if device.type == "cpu" and isinstance(self.architecture, BuiltIn):
            return KernelLearner(self.architecture, self.config.fit, self.config.seed)
        return TorchLearner(self.architecture, self.config.fit, self.config.seed, device)

    @property
    def is_finished(self) -> bool:
        return self.clock.progress == 1 and not self._can_step()

    @property
    def learning_rate(self) -> float:
        return self.config.fit.learning_rate * self.clock.learning_share(self.config.fit.restart_share)

    def start_from(self, network: Weights) -> None:
        self.learner.model.adopt(network.parameters)
        self.actor = self._export()
        # With the seed alone, a run would meet the same discs as the one that made its network.
        self.streams["key"] ^= int(network.sha256[:15], 16)

    def train_round(self, pool: ThreadPool, stop: Event, cluster: Pool | None = None) -> Tally:
        """Run a round, or as much of its fitting as there is time for before `stop` is set."""
        progress, actors_steps = self.clock.progress, self.clock.steps
        harvester = self.source.harvester(self.architecture.model(self.actor), progress, stop)
        orders = self._orders(harvester.streams_at_once, cluster)
        plays_here = cluster is None and isinstance(self.source, SelfPlaySource)
        fitted = Event()
        fitting = pool.submit(self._fit, stop, fitted, plays_here)
        with (cluster or pool).sharing(harvester, stop) as start:
            playing = [start(order) for order in orders]
            helping = [pool.submit(self._help_to_fit, fitted) for _ in range(pool.size - 1)]
            fitted.wait()
            tally = self._tally_last_step() if self.clock.steps > actors_steps else Tally()
            actor, fitting_seconds = fitting.result()
            while wait(playing, _PATIENCE_SECONDS).not_done and not stop.is_set():
                pass
            if stop.is_set():
                return Tally()
            harvests = [future.result() for future in playing]
        fitting_seconds += sum(future.result() for future in helping)
        tally["fitting seconds"] = tally["busy seconds"] = fitting_seconds
        self.actor, self.clock.owed_progress = actor, progress
        self._take_in(harvests, tally)
        self.ages.add(int(tally["samples"]), actors_steps, self.config.fit.window)
        return tally

    def _orders(self, streams_at_once: int, cluster: Pool | None) -> list[Order]:
        """A cluster spends milliseconds on each task, so it gets only two for each of its threads."""
        streams = self.streams[: self.config.round.streams]
        counts = self._moves_for_each_stream(len(streams), self.config.round.moves)
        calls_per_task = math.ceil(len(streams) / (2 * cluster.size * streams_at_once)) if cluster else 1
        return Order(streams, counts.tolist()).split(calls_per_task * streams_at_once)

    def _take_in(self, harvests: list[Harvest], tally: Tally) -> None:
        index = 0
        for harvest in harvests:
            tally.add(harvest.tally)
            for played, stream in zip(harvest.samples, harvest.streams, strict=True):
                samples = played
                if self.unfinished:
                    samples = self.unfinished.settle(index, played, self.actor.meaning.discount)
                self.replay.add(samples)
                self.streams[index], index = stream, index + 1
                self._count_positions(len(played), len(samples), self.config.fit.batch, tally)

    def _count_positions(self, played: int, samples: int, batch: int, tally: Tally) -> None:
        self.clock.moves += played
        self.clock.steps_owed += samples * self.config.fit.reuse / batch
        tally["positions"] += played
        tally["samples"] += samples

    def take_readings(self) -> dict[str, float]:
        """The curves of fitting's health, since they were last taken."""
        readings, self._readings = mean_readings(self._readings), []
        added, capacity = self._replay_sizes()
        if self.ages.rounds and added.any() and not self.config.data.files:
            readings["replay/age_in_steps"] = self.ages.mean_age(added, capacity, self.clock.steps)
        return readings

    def _replay_sizes(self) -> tuple[np.ndarray, int]:
        return self.replay.added, self.replay.rings.shape[1]

    def _moves_for_each_stream(self, streams: int, each: int) -> np.ndarray:
        """Fewer than `each` at the end of the budget, and then an empty array."""
        clock = self.clock
        moves = 0 if clock.progress == 1 else streams * each
        for limit in filter(None, [clock.budget.moves, clock.most_moves]):
            moves = min(moves, limit - clock.moves)
        return (moves + np.arange(streams if moves > 0 else 0)) // streams

    @property
    def _step_seed(self) -> int:
        return self.config.seed << 32 | self.clock.steps

    def _can_step(self) -> bool:
        return self.clock.steps_owed >= 1 and self.replay.is_ready()

    def _fit(self, stop: Event, fitted: Event, plays_here: bool) -> tuple[Weights, float]:
        """Returns the new network, and the seconds that it took."""
        start = time.perf_counter()
        try:
            while self._can_step() and not stop.is_set():
                samples = self.replay.pick(
                    self.config.fit.batch, self.config.fit.reuse, self.clock.steps_owed
                )
                self._step(self.architecture.make_batch(samples, self._step_seed))
            self.learner.finish()
        finally:
            fitted.set()
        actor = self._export()
        if plays_here:
            self.architecture.prepare(actor)  # The other threads may still have work.
        return actor, time.perf_counter() - start

    def _help_to_fit(self, fitted: Event) -> float:
        """Returns the seconds that it took."""
        start = time.perf_counter()
        self.learner.help_until(fitted)
        return time.perf_counter() - start

    def _step(self, batch: Batch) -> None:
        chosen_share = self.config.fit.restart_share
        # Running means move at any learning rate, so a run that hardly changes the weights holds them back.
        pace = 1 if chosen_share else min(1, self.clock.restart_share / _SHARE_FOR_FULL_PACE)
        share = self.clock.learning_share(chosen_share)
        if self.clock.steps % STEPS_BETWEEN_READINGS:
            self.learner.step(batch, share, pace)
        else:
            self._readings.append(self.learner.step_and_read(batch, share, pace))
        self.clock.steps += 1
        self.clock.steps_owed -= 1

    def _tally_last_step(self) -> Tally:
        losses = self.learner.last_losses()
        self.learner.require_finite(losses)
        return tally_step(self.game, losses)

    def _export(self) -> Weights:
        return self.architecture.weights(self.learner.model.export())

    def state(self) -> dict[str, np.ndarray]:
        """With the clock, all that the rest of the run depends on."""
        actor = {f"actor/{name}": array for name, array in self.actor.parameters.items()}
        return {
            **self.learner.state(),
            **self.replay.state(),
            **self.ages.state(),
            **(self.unfinished.state() if self.unfinished else {}),
            **actor,
            "streams": self.streams.view(np.int64),
        }

    def restore(self, arrays: Mapping[str, np.ndarray], clock: Clock) -> None:
        self.learner.restore(arrays)
        self.replay.restore(arrays)
        self.ages.restore(arrays)
        if self.unfinished:
            self.unfinished.restore(arrays)
        self.actor = self.architecture.weights(under("actor/", arrays))
        # A GPU has more streams than a CPU. A run that changes between them keeps the spare ones.
        saved = arrays["streams"].view(stream_type(self.game))
        self.streams = new_streams(self.game, saved["key"][0], max(len(saved), len(self.streams)))
        self.streams[: len(saved)] = saved
        self.clock = clock
