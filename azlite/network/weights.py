"""Weights, and their file. It holds the built-in network's or those of a user's torch module."""

import hashlib
import json
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from azlite.compiler.vectors import aligned_zeros
from azlite.contract.game import Game
from azlite.contract.model import CompiledModel, Guide, Model
from azlite.contract.registry import game_of_file
from azlite.contract.values import Meaning
from azlite.network.evaluator import CompiledWeights, new_evaluator
from azlite.network.guide import NetworkGuide
from azlite.network.history import History, read_history
from azlite.network.quantise import Parameters, quantise
from azlite.network.shape import BITS, BODIES, MEANING, WIDTHS, Shape, parameter_shapes
from azlite.runtime.errors import AzliteError
from azlite.runtime.tensor_files import TensorFormat

NETWORK_FILE = "net.safetensors"
ARCHITECTURE, MODULE_ARCHITECTURE = "mirrored-sparse", "torch-module"
FORMAT = TensorFormat("azlite-network", version=1, max_bytes=256 << 20)


@dataclass(frozen=True)
class Weights:
    game: Game
    parameters: Parameters
    provenance: dict[str, Any]
    """How they were trained: the config, the moves played, the versions used and what they started from."""
    path: Path | None = None
    """None while they are still in training."""

    def __post_init__(self) -> None:
        if not all(np.isfinite(array).all() for array in self.parameters.values()):
            raise AzliteError(f"{self.path or 'The network'} has a weight that is not a finite number.")

    def __reduce__(self) -> tuple[Any, ...]:
        """On the way to a cluster, whatever was worked out from them stays behind."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def sha256(self) -> str:
        """A hash of only what decides the answers, so that a copy with other notes is the same network."""
        digest = hashlib.sha256(self._rounding)
        for name in sorted(self.parameters):
            digest.update(self.parameters[name].tobytes())
        return digest.hexdigest()

    @property
    def _rounding(self) -> bytes:
        """Names any unusual rounding of the parameters."""
        return b""

    @cached_property
    def meaning(self) -> Meaning:
        return (
            Meaning.from_array(self.parameters[MEANING]) if MEANING in self.parameters else self.game.meaning
        )

    @property
    def history(self) -> History | None:
        return read_history(self.provenance)

    def describe_training(self) -> str:
        """How much it was trained, and whether its run finished."""
        text = history.describe() if (history := self.history) else "no record of its training"
        trained_for = self.provenance.get("game_sha256") if isinstance(self.provenance, dict) else None
        is_stale = trained_for not in (None, self.game.identity.get("game_sha256"))
        return text + (", BEFORE THE GAME WAS EDITED" if is_stale else "")

    @property
    def module_arguments(self) -> dict[str, Any]:
        """What a user's factory was given when these were trained."""
        match self.provenance:
            case {"config": {"network": {"arguments": dict(arguments)}}}:
                return arguments
        return {}


@dataclass(frozen=True)
class Network(Weights, CompiledModel):
    """The built-in network."""

    bits: int = Shape().bits
    """As in `Shape`. The parameters are floats either way."""

    @property
    def _rounding(self) -> bytes:
        return b"" if self.bits == Shape().bits else f"{self.bits} bits".encode()

    @property
    def shape(self) -> Shape:
        half, hidden = self.parameters["embeddings"].shape[1], self.parameters["second.bias"].shape[1]
        return Shape(2 * half, 2 * hidden, self.bits)

    @property
    def width(self) -> int:
        return self.shape.width

    @cached_property
    def compiled(self) -> CompiledWeights:
        return quantise(self.game, self.parameters, self.meaning, self.bits)

    @property
    def identity(self) -> dict[str, str]:
        return {"guide": "network", "network": self.sha256}

    def describe(self) -> str:
        bits = "" if self.bits == Shape().bits else f" in {self.bits} bits"
        details = f"width {self.width}{bits}, sha256 {self.sha256[:12]}, {self.describe_training()}"
        return f"{self.path or 'unsaved network'} ({details})"

    @property
    def role(self) -> str:
        return f"the network {self.describe()}"

    def with_prior(self, prior: str) -> Model:
        return self.game.probe(values_from=self) if prior == "probe" else self

    @property
    def bytes_per_state(self) -> int:
        return 2 * self.shape.body

    def new_guide(self, states: int, sharpness: float) -> Guide:
        summaries = aligned_zeros((states, self.shape.body), np.int16)
        return NetworkGuide(new_evaluator(self.game, self.compiled), summaries, sharpness)


def _architecture(shape: Shape) -> dict[str, Any]:
    """Beyond the width, only what is unusual. So an older azlite refuses only what it cannot run."""
    unusual = {name: value for name, value in shape._asdict().items() if value != getattr(Shape(), name)}
    return {"name": ARCHITECTURE, "width": shape.width} | unusual


def save_network(weights: Weights, path: Path, module: str | None = None) -> None:
    """A module's name is noted, but only ever shown."""
    if isinstance(weights, Network):
        architecture = _architecture(weights.shape)
    else:
        architecture = {"name": MODULE_ARCHITECTURE, "module": module}
    notes = {"architecture": architecture, "provenance": weights.provenance}
    FORMAT.under(weights.game.rules).write(path, weights.parameters, notes)


def module_of(path: Path) -> str | None:
    """The name of the torch module that a weights file was trained as, or None for azlite's own network."""
    match FORMAT.read_notes(path).get("architecture"):
        case {"name": name, "module": str(module)} if name == MODULE_ARCHITECTURE:
            return module
    return None


def game_of_network(path: Path, game: Game | None = None) -> Game:
    return game_of_file(path, FORMAT.read_notes(path).get("rules"), game)


def load_network(path: Path, game: Game | None = None) -> Network:
    """With no `game`, the file must be of a built-in one."""
    game = game_of_network(path, game)
    if module := module_of(path):
        raise AzliteError(
            f"{path} holds the weights of the torch module {module!r}, and azlite imports code only when "
            "you name it. If you trust it, name it beside this file: as --guide, or as network.module."
        )
    parameters, notes = FORMAT.read(path)
    found = {name: array.shape for name, array in parameters.items() if array.dtype == np.float32}
    for shape in map(Shape._make, product(WIDTHS, BODIES, BITS)):
        if notes.get("architecture") == _architecture(shape):
            shapes = parameter_shapes(game, shape)
            # Under a discount of its own, any game's network stores its meaning.
            if found in (shapes, shapes | {MEANING: (4,)}):
                return Network(game, parameters, notes.get("provenance", {}), path, shape.bits)
            if not game.is_built_in:
                raise AzliteError(
                    f"{path} does not fit {game.name}: its actions or features have changed. Train anew."
                )
            raise AzliteError(f"{path} is damaged: its weights do not make a network of width {shape.width}.")
    raise AzliteError(f"{path} has an unknown architecture: {json.dumps(notes.get('architecture'))}.")


def load_module_weights(path: Path, game: Game | None = None) -> Weights:
    game = game_of_network(path, game)
    if module_of(path) is None:
        raise AzliteError(f"{path} holds azlite's own network, not the weights of a user's torch module.")
    parameters, notes = FORMAT.read(path)
    return Weights(game, parameters, notes.get("provenance", {}), path)
