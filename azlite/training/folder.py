"""A run's folder: its lock, its saved state and the networks that it keeps."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from azlite.contract.game import Game
from azlite.network.weights import FORMAT as NETWORK_FORMAT
from azlite.network.weights import NETWORK_FILE, Weights, save_network
from azlite.runtime.errors import AzliteError
from azlite.runtime.files import PARTIAL_SUFFIX, claim_dated_name, writing
from azlite.runtime.paths import RUNS
from azlite.runtime.tensor_files import TensorFormat
from azlite.training.config import Config
from azlite.training.schedule import Clock

STATE_FILE = "state.safetensors"
BEST_FILE = "best.safetensors"
METRICS_FILE = "metrics.jsonl"
_LOCK_FILE = ".lock"
# `is_in_use` holds the lock for an instant, and that must not turn a run away.
_LOCK_PATIENCE_SECONDS = 0.5
FORMAT = TensorFormat("azlite-run", version=2, max_bytes=64 << 30)


class SavedRun(NamedTuple):
    config: Config
    clock: Clock
    arrays: Mapping[str, np.ndarray]
    origin: dict[str, Any]
    """What the run began with: the game's defaults, a network and its history, files and their checksums."""
    log_sizes: dict[str, int]
    file_limits: dict[str, str] | None
    """As in a `Request`."""


@contextmanager
def new_run_folder(label: str) -> Iterator[Path]:
    """A folder under `checkpoints/` that no other run has. It goes again if no run is saved in it."""
    path = claim_dated_name(RUNS, label, "", Path.mkdir)
    try:
        yield path
    finally:
        if not (path / STATE_FILE).exists():
            shutil.rmtree(path)
            with suppress(OSError):
                RUNS.rmdir()


def saved_notes(path: Path) -> dict[str, Any] | None:
    """All but the arrays of the run in this folder, if there is one."""
    return FORMAT.read_notes(path / STATE_FILE) if (path / STATE_FILE).exists() else None


class RunFolder(NamedTuple):
    path: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder against other processes. The system lets go if this one is killed."""
        lock = FileLock(self.path / _LOCK_FILE, timeout=_LOCK_PATIENCE_SECONDS)
        if self.path.is_dir() and not (self.path / STATE_FILE).exists():
            self._require_empty()
        try:
            with writing(self.path / _LOCK_FILE), suppress(Timeout):
                lock.acquire()
            if not lock.is_locked:
                raise AzliteError(f"Another process is training in {self.path}.")
            for leftover in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def is_in_use(self) -> bool:
        if not (self.path / _LOCK_FILE).exists():
            return False
        try:
            with FileLock(self.path / _LOCK_FILE, blocking=False):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    def _require_empty(self) -> None:
        if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
            raise AzliteError(
                f"{self.path} has files in it but no {STATE_FILE} to go on from. Name a new folder."
            )

    def load(self) -> SavedRun | None:
        if not (self.path / STATE_FILE).exists():
            return None
        arrays, notes = FORMAT.read(self.path / STATE_FILE)
        if notes["version"] == 1:
            arrays["streams"] = _streams_of_version_1(arrays["streams"])
        config = Config.checked(notes["config"], str(self.path / STATE_FILE))
        clock = Clock(**notes["clock"])
        return SavedRun(config, clock, arrays, notes["origin"], notes["log_sizes"], notes.get("file_limits"))

    def save(self, game: Game, state: SavedRun) -> None:
        notes = {"config": state.config.model_dump(mode="json"), "clock": state.clock.model_dump(mode="json")}
        FORMAT.under(game.rules).write(
            self.path / STATE_FILE,
            state.arrays,
            {**notes, "origin": state.origin, "log_sizes": state.log_sizes, "file_limits": state.file_limits},
        )

    def publish(self, network: Weights) -> None:
        """Make it the run's current network, unless it already is."""
        path = self.path / NETWORK_FILE
        kept = _intact_network(network.game, path)
        is_same = kept is not None and kept.sha256 == Weights(network.game, network.parameters, {}).sha256
        if not is_same or (_says_unfinished(kept) and not _says_unfinished(network)):
            _save(network, path)

    def keep_if_best(self, network: Weights) -> None:
        path = self.path / BEST_FILE
        match (kept := _intact_network(network.game, path)) and kept.provenance:
            case {"validation_score": float(best)} if best >= network.provenance["validation_score"]:
                return
        _save(network, path)

    def keep_snapshot(self, network: Weights) -> None:
        _save(network, self.path / "snapshots" / f"{network.provenance['moves']}-moves.safetensors")


def _streams_of_version_1(words: np.ndarray) -> np.ndarray:
    """They were all Drop7 Hardcore's, and left out the drops to the rise, which follow from the move."""
    board, key, game, stop_game, move, score = np.split(words.reshape(-1, 9), [4, 5, 6, 7, 8], axis=1)
    return np.hstack([board, 5 - move % 5, key, game, stop_game, move, score]).ravel()


def _intact_network(game: Game, path: Path) -> Weights | None:
    """Only the state is needed to go on. Any other file that is missing or damaged is written anew."""
    try:
        parameters, notes = NETWORK_FORMAT.read(path)
        return Weights(game, parameters, notes.get("provenance", {}))
    except (AzliteError, OSError):
        return None


def _says_unfinished(network: Weights | None) -> bool:
    return network is not None and network.history is not None and network.history.finished is False


def _save(network: Weights, path: Path) -> None:
    save_network(network, path, network.provenance["config"]["network"]["module"])


def require_same_config(saved: Config, wanted: Config, path: Path) -> None:
    differences = [
        f"{name} is {json.dumps(before)}, not {json.dumps(after)}"
        for name, (before, after) in saved.differences(wanted).items()
        if not name.startswith(tuple(saved.adjustable()))
    ]
    if differences:
        raise AzliteError(
            f"The run in {path} has another config: {'; '.join(differences)}. "
            "To train on from its network with these settings, give it as --init to a new run."
        )
