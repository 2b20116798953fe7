"""The weights file, and the names by which users point at one."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from azlite.drop7.rules import RULES_VERSION
from azlite.network.evaluator import CompiledWeights
from azlite.network.quantise import Parameters, quantise
from azlite.network.shape import MAX_WIDTH, WIDTH_STEP, parameter_shapes
from azlite.runtime.errors import AzliteError
from azlite.runtime.paths import CHAMPION, RUNS
from azlite.runtime.tensor_files import TensorFormat

NETWORK_FILE = "net.safetensors"
ARCHITECTURE = "mirrored-sparse"
FORMAT = TensorFormat("azlite-network", version=1, rules=RULES_VERSION, max_bytes=256 << 20)


@dataclass(frozen=True)
class Network:
    parameters: Parameters
    provenance: dict[str, Any]
    """How it was trained: the config, the moves played, the versions used and what it started from."""
    path: Path | None = None
    """None for a network that is still in training."""

    def __post_init__(self) -> None:
        if not all(np.isfinite(array).all() for array in self.parameters.values()):
            raise AzliteError(f"{self.path or 'The network'} has a weight that is not a finite number.")

    @property
    def width(self) -> int:
        return 2 * self.parameters["embeddings"].shape[1]

    @cached_property
    def sha256(self) -> str:
        """A hash of the parameters alone, so that a copy with other notes is the same network."""
        digest = hashlib.sha256()
        for name in sorted(self.parameters):
            digest.update(self.parameters[name].tobytes())
        return digest.hexdigest()

    @cached_property
    def compiled(self) -> CompiledWeights:
        return quantise(self.parameters)

    def describe(self) -> str:
        return f"{self.path or 'unsaved network'} (width {self.width}, sha256 {self.sha256[:12]})"


def save_network(network: Network, path: Path) -> None:
    architecture = {"name": ARCHITECTURE, "width": network.width}
    FORMAT.write(path, network.parameters, {"architecture": architecture, "provenance": network.provenance})


def load_network(path: Path) -> Network:
    parameters, notes = FORMAT.read(path)
    shapes = {name: array.shape for name, array in parameters.items() if array.dtype == np.float32}
    for width in range(WIDTH_STEP, MAX_WIDTH + 1, WIDTH_STEP):
        if notes.get("architecture") == {"name": ARCHITECTURE, "width": width}:
            if shapes == parameter_shapes(width):
                return Network(parameters, notes.get("provenance", {}), path)
            raise AzliteError(f"{path} is damaged: its weights do not make a network of width {width}.")
    raise AzliteError(f"{path} has an unknown architecture: {json.dumps(notes.get('architecture'))}.")


def find_network(name: str) -> Path:
    """The file that a name stands for: `champion`, `latest`, a run's folder or the file itself."""
    if name == "champion":
        path = CHAMPION
    elif name == "latest":
        if not (networks := _networks_of_runs()):
            raise AzliteError(f"There is no latest network: no run under {RUNS}/ has one. Train one first.")
        path = max(networks, key=lambda network: network.stat().st_mtime_ns)
    else:
        path = Path(name) / NETWORK_FILE if Path(name).is_dir() else Path(name)
    if not path.is_file():
        raise AzliteError(f"There is no network at {path}. Name a file, a run's folder, champion or latest.")
    return path


def default_network_to_judge() -> str:
    return "latest" if _networks_of_runs() else "champion"


def _networks_of_runs() -> list[Path]:
    return list(RUNS.glob(f"*/{NETWORK_FILE}"))
