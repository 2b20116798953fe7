"""A training run from start to end: rounds, validation, curves and saving."""

import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import torch

from azlite import __version__
from azlite.network.weights import Network, find_network, load_network
from azlite.runtime.errors import AzliteError
from azlite.runtime.executor import thread_pool
from azlite.runtime.limits import require_memory, resident_megabytes
from azlite.search.searcher import Searcher
from azlite.training.config import DEFAULT_WIDTH, Config
from azlite.training.folder import RunFolder, State, require_same_config
from azlite.training.learner import choose_device
from azlite.training.metrics import MetricsLog
from azlite.training.tally import Tally, curves
from azlite.training.targets import SAMPLE
from azlite.training.trainer import Trainer
from azlite.training.validation import baseline_level, validate

LOG_SECONDS = 60
LOG_POINTS = 200
SNAPSHOTS = 4
# The kernels compile, or load, during a process's first rounds.
_ROUNDS_OFF_THE_CLOCK = 2


class Status(NamedTuple):
    progress: float
    moves: int
    scalars: dict[str, float]
    """The latest value of every curve."""


@contextmanager
def open_run(config: Config, path: Path, workers: int, device: str = "auto") -> Iterator["Run"]:
    """Begin a run in a folder, or take up the one that is there."""
    folder = RunFolder(path)
    with folder.locked():
        yield Run(config, folder, workers, choose_device(device))


class Run:
    def __init__(self, config: Config, folder: RunFolder, workers: int, device: torch.device) -> None:
        self.config, self.folder, self.workers, self.device = config, folder, workers, device
        state = folder.load()
        self.resumed = state is not None
        self.trainer, self.origin = self._resume(state) if state else self._begin()
        Searcher(self.trainer.actor, config.search.at(max(config.selfplay.budgets))).require_memory(workers)
        self.log = MetricsLog(folder.path, state.log_sizes if state else {})
        self.scalars: dict[str, float] = {}
        if state:
            folder.publish(self.network())

    def _new_trainer(self, width: int) -> Trainer:
        fit = self.config.fit
        # Saving copies the replay twice, and a step holds a few arrays of the batch's activations.
        size = 3 * fit.window * SAMPLE.itemsize + 24 * fit.batch * width
        require_memory(size, "This run", "Lower fit.window or fit.batch.")
        return Trainer(self.config, width, self.device)

    def _begin(self) -> tuple[Trainer, dict[str, Any]]:
        settings = self.config.network
        if settings.init is None:
            trainer = self._new_trainer(settings.width or DEFAULT_WIDTH)
            return trainer, {"files": trainer.source.checksums}
        network = load_network(find_network(settings.init))
        if settings.width not in (None, network.width):
            raise AzliteError(
                f"network.width is {settings.width}, but {network.path} has width {network.width}."
            )
        trainer = self._new_trainer(network.width)
        trainer.start_from(network)
        return trainer, {
            "files": trainer.source.checksums,
            "init": {"sha256": network.sha256, **network.provenance},
        }

    def _resume(self, state: State) -> tuple[Trainer, dict[str, Any]]:
        require_same_config(state.config, self.config, self.folder.path)
        trainer = self._new_trainer(2 * state.arrays["model/embeddings"].shape[1])
        if trainer.source.checksums != state.origin["files"]:
            raise AzliteError(f"The self-play files have changed since the run in {self.folder.path} began.")
        trainer.restore(state.arrays, state.clock.under(self.config.budget))
        return trainer, state.origin

    @property
    def is_finished(self) -> bool:
        return self.trainer.is_finished and self._validations_due() <= self.trainer.clock.validations

    def network(self, **notes: float) -> Network:
        """The newest network, with its history."""
        clock = self.trainer.clock
        provenance = {
            "config": self.config.model_dump(mode="json"),
            **clock.model_dump(include={"moves", "steps", "seconds"}),
            "workers": self.workers,
            "device": self.device.type,
            "versions": {
                "azlite": __version__,
                **{name: version(name) for name in ("torch", "numba", "numpy")},
            },
            **self.origin,
            **notes,
        }
        return Network(self.trainer.actor.parameters, provenance)

    def train(self, stop: Event) -> Iterator[Status]:
        """Yield after each round, until the budget is spent or `stop` is set. Then save."""
        # Threads that play need the cores more than torch does, until there are many.
        torch.set_num_threads(max(1, self.workers // 4))
        clock, tally, rounds = self.trainer.clock, Tally(), 0
        if not self.resumed:
            self._save()
        last_save = last_round = time.monotonic()
        logged_progress = clock.progress
        with _reporting_failures(), thread_pool(self.workers, stop) as pool:
            while not (self.is_finished or stop.is_set()):
                if self._validations_due() > clock.validations:
                    with suppress(CancelledError):
                        self._validate(stop)
                    continue
                tally.add(self.trainer.play_round(pool, stop))
                now, rounds = time.monotonic(), rounds + 1
                if rounds > _ROUNDS_OFF_THE_CLOCK:
                    clock.seconds += now - last_round
                tally["seconds"] += now - last_round
                last_round = now
                if clock.progress - logged_progress >= 1 / LOG_POINTS or tally["seconds"] >= LOG_SECONDS:
                    self._log(tally)
                    tally, logged_progress = Tally(), clock.progress
                if now - last_save >= self.config.save_seconds:
                    self._save()
                    last_save = now
                yield Status(clock.progress, clock.moves, self.scalars)
        self._save()

    def _validations_due(self) -> int:
        """One at the start, one at the very end, and the rest evenly between."""
        times = self.config.validation.times
        return 1 + (
            times if self.trainer.is_finished else min(int(self.trainer.clock.progress * times), times - 1)
        )

    def _validate(self, stop: Event) -> None:
        clock, settings = self.trainer.clock, self.config.validation
        validation = validate(self.trainer.actor, self.config, self.workers, stop)
        if clock.moves == 0:
            self.log.describe_run(self.config.flat())
        self.log.add_validation(clock.moves, validation, baseline_level(settings.games))
        self.scalars |= validation.scalars
        network = self.network(validation_score=validation.scalars["validation/score"])
        self.folder.keep_if_best(network)
        done, clock.validations = max(clock.validations - 1, 0), self._validations_due()
        if (clock.validations - 1) * SNAPSHOTS // settings.times > done * SNAPSHOTS // settings.times:
            self.folder.keep_snapshot(network)

    def _log(self, tally: Tally) -> None:
        if tally["positions"]:
            scalars = curves(tally, self.config.selfplay.budgets)
            scalars |= {
                "fit/learning_rate": self.trainer.learning_rate,
                "throughput/memory_mb": resident_megabytes(),
            }
            self.log.add_scalars(self.trainer.clock.moves, scalars)
            self.scalars |= scalars

    def _save(self) -> None:
        self.folder.save(
            State(self.config, self.trainer.clock, self.trainer.state(), self.origin, self.log.sizes())
        )
        self.folder.publish(self.network())


@contextmanager
def _reporting_failures() -> Iterator[None]:
    try:
        yield
    except (AzliteError, OSError, MemoryError):
        raise
    except Exception as error:
        raise AzliteError(f"A worker failed with {error!r}. The last saved state is whole.") from error
