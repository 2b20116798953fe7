"""A training run from start to end: rounds, validation, curves and saving."""

import itertools
import time
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import torch

from azlite import __version__
from azlite.contract.model import Model
from azlite.contract.registry import find_game
from azlite.network.finding import find_network
from azlite.network.history import read_history
from azlite.network.shape import Shape
from azlite.network.weights import (
    NETWORK_FILE,
    Network,
    Weights,
    load_module_weights,
    load_network,
    save_network,
)
from azlite.runtime.errors import AzliteError
from azlite.runtime.executor import Pool, thread_pool
from azlite.runtime.limits import require_memory, resident_megabytes
from azlite.search.expected_points import Calibration
from azlite.search.searcher import Searcher
from azlite.training.architectures import Architecture, BuiltIn, UserModule
from azlite.training.calibration import measure_calibration
from azlite.training.config import Budget, Config
from azlite.training.discount import require_same_discount
from azlite.training.folder import RunFolder, SavedRun, require_same_config
from azlite.training.gpu.placement import Placement, choose_placement, reporting_device_memory
from azlite.training.gpu.trainer import DeviceTrainer
from azlite.training.learner import under
from azlite.training.metrics import MetricsLog
from azlite.training.tally import Tally, curves
from azlite.training.targets import sample_type
from azlite.training.trainer import Trainer
from azlite.training.validation import Validation, baseline_level, validate

LOG_SECONDS = 60
LOG_POINTS = 200
SNAPSHOTS = 4
CALIBRATE_AFTER_SECONDS = 60
# The kernels compile, or load, during a process's first rounds.
_ROUNDS_OFF_THE_CLOCK = 2


class Status(NamedTuple):
    progress: float
    moves: int
    scalars: dict[str, float]
    """The latest value of every curve."""


class _Stretch:
    """The rounds since the curves last got a point."""

    def __init__(self, progress: float) -> None:
        self.tally, self._first_progress = Tally(), progress

    def is_long(self, progress: float) -> bool:
        return progress - self._first_progress >= 1 / LOG_POINTS or self.tally["seconds"] >= LOG_SECONDS


@contextmanager
def open_run(
    config: Config,
    path: Path,
    workers: int,
    device: str = "auto",
    with_cluster: bool = False,
    file_limits: dict[str, str] | None = None,
) -> Iterator["Run"]:
    """Begin a run in a folder, or take up the one that is there."""
    folder = RunFolder(path)
    with folder.locked():
        placement = choose_placement(device, config, with_cluster)
        with reporting_device_memory(placement):
            yield Run(config, folder, workers, placement, file_limits)


class Run:
    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        workers: int,
        placement: Placement,
        file_limits: dict[str, str] | None,
    ) -> None:
        self.config, self.folder, self.workers, self.placement = config, folder, workers, placement
        self.game, state = find_game(config.game), folder.load()
        self.resumed = state is not None
        if state and state.config.game == config.game:
            self.config = config.as_begun(state.config, state.origin.get("defaults", {}))
        self.saved_budget: Budget | None = state.config.budget if state else None
        self._file_limits = file_limits or (state.file_limits if state else None)
        self.trainer, self.origin = self._resume(state) if state else self._begin()
        Searcher(self.model(), self.config.selfplay_search).require_memory(workers)
        self.log = MetricsLog(folder.path, state.log_sizes if state else {}, self.trainer.clock.moves)
        self.scalars: dict[str, float] = {}
        self.validation: Validation | None = None
        """The latest that this process has played."""
        self._stretch = _Stretch(self.trainer.clock.progress)
        self._saved_at = time.monotonic()
        if state:
            self._publish()

    def _new_trainer(self, architecture: Architecture) -> Trainer:
        if self.placement.device and isinstance(architecture, BuiltIn):
            return DeviceTrainer(self.config, architecture, self.placement.device)
        fit = self.config.fit
        # Saving copies the replay twice.
        size = 3 * fit.window * sample_type(self.game).itemsize + architecture.step_bytes(fit.batch)
        require_memory(size, "This run", "Lower fit.window or fit.batch.")
        return Trainer(self.config, architecture, self.placement.fitting)

    def _begin(self) -> tuple[Trainer, dict[str, Any]]:
        settings, init = self.config.network, self._initial_network()
        if settings.module is not None:
            trainer = self._new_trainer(self._user_module(settings.module))
        else:
            trainer = self._new_trainer(BuiltIn(self.game, self._shape(init)))
        self._require_room_for_a_step()
        origin: dict[str, Any] = {"files": trainer.source.checksums, **self.game.identity}
        origin["defaults"] = dict(self.game.settings)
        if isinstance(trainer.actor, Network):
            origin["bits"] = trainer.actor.bits
        if init:
            require_same_discount(init, self.config.fit.discount)
            trainer.start_from(init)
            origin["init"] = {"sha256": init.sha256, **init.provenance}
            trainer.clock.moves_before_cycle = _moves_of_init(origin)
        return trainer, origin

    def _require_room_for_a_step(self) -> None:
        batch = self.config.gpu.batch if self.placement.device else self.config.fit.batch
        budget, least = self.config.budget, round(batch / self.config.fit.reuse)
        if budget.moves and budget.moves < least:
            raise AzliteError(
                f"A budget of {budget.describe()} would train nothing: one step of the optimiser takes "
                f"{least:,} moves. Give a larger --moves, or try --config smoke for a run of a few seconds."
            )

    def _user_module(self, name: str) -> UserModule:
        return UserModule(self.game, name, self.config.network.arguments, self.placement.answering)

    def _initial_network(self) -> Weights | None:
        settings = self.config.network
        if settings.init is None:
            return None
        load = load_network if settings.module is None else load_module_weights
        return load(find_network(settings.init, self.game), self.game)

    def _shape(self, init: Weights | None) -> Shape:
        settings, usual = self.config.network, init.shape if isinstance(init, Network) else Shape()
        shape = Shape(settings.width or usual.width, settings.body or usual.body, settings.bits or usual.bits)
        if init and shape.width < usual.width:
            raise AzliteError(f"network.width is {shape.width}, less than the {usual.width} of {init.path}.")
        if init and shape.body != usual.body:
            raise AzliteError(f"network.body is {shape.body}, but that of {init.path} is {usual.body}.")
        return shape

    def _resume(self, state: SavedRun) -> tuple[Trainer, dict[str, Any]]:
        require_same_config(state.config, self.config, self.folder.path)
        if any(state.origin.get(key) != value for key, value in self.game.identity.items()):
            raise AzliteError(
                f"The game {self.game.name} has been edited since the run in {self.folder.path} began. "
                "To train on from its network under the new rules, give it as --init to a new run."
            )
        if (module := self.config.network.module) is not None:
            trainer = self._new_trainer(self._user_module(module))
        else:
            saved = Network(self.game, under("model/", state.arrays), {}, bits=state.origin.get("bits", 16))
            trainer = self._new_trainer(BuiltIn(self.game, saved.shape))
        if trainer.source.checksums != state.origin["files"]:
            raise AzliteError(f"The self-play files have changed since the run in {self.folder.path} began.")
        clock = state.clock.under(self.config.budget, trainer.source.most_moves, _moves_of_init(state.origin))
        if state.clock.progress < 1 == clock.progress:
            limit = "data.passes" if clock.are_files_spent else f"a budget of {clock.budget.describe()}"
            raise AzliteError(
                f"The run in {self.folder.path} is {clock.describe()}, so {limit} leaves no room "
                "for its learning rate to fall. Give a larger one, or leave it out."
            )
        trainer.restore(state.arrays, clock)
        return trainer, state.origin

    def model(self) -> Model:
        return self.trainer.architecture.model(self.trainer.actor)

    @property
    def is_finished(self) -> bool:
        return self.trainer.is_finished and self._validations_due() <= self.trainer.clock.validations

    def network(self, **notes: float) -> Weights:
        """The newest network, with its history."""
        clock = self.trainer.clock
        provenance = {
            "config": self.config.model_dump(mode="json"),
            **clock.model_dump(include={"moves", "steps", "seconds"}),
            "finished": self.trainer.is_finished,
            "saved_at": time.time(),
            "workers": self.workers,
            "device": self.placement.fitting.type,
            "versions": {
                "azlite": __version__,
                **{name: version(name) for name in ("torch", "numba", "numpy")},
            },
            **self.origin,
            **notes,
        }
        # After a stop in the middle of a round, the actor is some steps behind the clock.
        return replace(
            self.trainer.architecture.weights(self.trainer.learner.model.export()), provenance=provenance
        )

    def train(self, stop: Event, cluster: Pool | None = None) -> Generator[Status, None, None]:
        """Yield after each round, until the budget is spent or `stop` is set. Then save.

        With a `cluster`, it plays the games, and this process fits and validates.
        """
        if cluster and self.config.data.files:
            raise AzliteError("A run that learns from files plays no games, so it has no use for a cluster.")
        # Threads that play need the cores more than a user's module does, until there are many.
        torch.set_num_threads(max(1, self.workers // 4) if self.config.network.module else 1)
        if not self.resumed:
            self._save()
        laps = _laps()
        with _reporting_failures(), thread_pool(self.workers, stop) as pool:
            while not (self.is_finished or stop.is_set()):
                if self._validations_due() > self.trainer.clock.validations:
                    with suppress(CancelledError):
                        self._validate(stop)
                else:
                    yield self._end_round(self.trainer.train_round(pool, stop, cluster), *next(laps))
        self._save()

    def _end_round(self, tally: Tally, number: int, seconds: float) -> Status:
        """Count a round's time, and log and save if they are due."""
        clock = self.trainer.clock
        if number > _ROUNDS_OFF_THE_CLOCK:
            clock.seconds += seconds
            tally.count_time(seconds)
        self._stretch.tally.add(tally)
        if self._stretch.is_long(clock.progress):
            self._log()
        if time.monotonic() - self._saved_at >= self.config.save_seconds:
            self._save()
        return Status(clock.progress, clock.moves, self.scalars)

    def _validations_due(self) -> int:
        """One at the start, one at the very end, and the rest evenly between."""
        times = self.config.validation.times
        return 1 + (
            times if self.trainer.is_finished else min(int(self.trainer.clock.progress * times), times - 1)
        )

    def _validate(self, stop: Event) -> None:
        clock, settings = self.trainer.clock, self.config.validation
        validation = self.validation = validate(self.model(), self.config, self.workers, stop)
        calibration = self._calibrate(stop)
        if clock.moves == 0:
            self.log.describe_run(self.config.flat())
        self.log.add_validation(
            clock.moves, clock.seconds, validation, baseline_level(self.game, settings.games)
        )
        self.scalars |= validation.scalars
        done, clock.validations = max(clock.validations - 1, 0), self._validations_due()
        if not clock.steps:
            return
        network = self.network(validation_score=validation.scalars["validation/score"])
        if calibration:
            network.provenance["calibration"] = calibration.model_dump()
            save_network(network, self.folder.path / NETWORK_FILE)
        self.folder.keep_if_best(network)
        if (clock.validations - 1) * SNAPSHOTS // settings.times > done * SNAPSHOTS // settings.times:
            self.folder.keep_snapshot(network)

    def _calibrate(self, stop: Event) -> Calibration | None:
        """Only at the end of a run that is long beside the time this takes, in a game known to suit it."""
        is_due = self.trainer.is_finished and self.trainer.clock.seconds >= CALIBRATE_AFTER_SECONDS
        if not (is_due and self.game.champion_calibration and isinstance(network := self.network(), Network)):
            return None
        return measure_calibration(network, self.workers, stop)

    def _log(self) -> None:
        tally, self._stretch = self._stretch.tally, _Stretch(self.trainer.clock.progress)
        if tally["positions"]:
            scalars = curves(self.game, tally, self.config.selfplay.budgets)
            scalars |= self.trainer.take_readings()
            scalars |= {
                "fit/learning_rate": self.trainer.learning_rate,
                "throughput/memory_mb": resident_megabytes(),
            }
            self.log.add_scalars(self.trainer.clock.moves, self.trainer.clock.seconds, scalars)
            self.scalars |= scalars

    def _save(self) -> None:
        clock, arrays = self.trainer.clock, self.trainer.state()
        self.folder.save(
            self.game, SavedRun(self.config, clock, arrays, self.origin, self.log.sizes(), self._file_limits)
        )
        self._publish()
        self._saved_at = time.monotonic()

    def _publish(self) -> None:
        """A run has no network until it has made a step."""
        clock = self.trainer.clock
        if clock.steps:
            self.folder.publish(self.network())
        elif self.is_finished:
            raise AzliteError(
                f"The run in {self.folder.path} has no network: it ended after {clock.moves:,} moves, "
                f"too few for one step of the optimiser. {clock.how_to_extend()}"
            )


def _moves_of_init(origin: dict[str, Any]) -> int:
    history = read_history(origin.get("init"))
    return history.moves if history else 0


def _laps() -> Iterator[tuple[int, float]]:
    """Each call to `next` gives its number from 1, and the seconds since the last, or since this call."""
    times = itertools.chain([time.monotonic()], iter(time.monotonic, None))
    return enumerate((end - start for start, end in itertools.pairwise(times)), 1)


@contextmanager
def _reporting_failures() -> Iterator[None]:
    try:
        yield
    except (AzliteError, OSError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise AzliteError(f"A worker failed with {error!r}. The last saved state is whole.") from error
