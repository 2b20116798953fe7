"""What is trained: the built-in network, or a torch module that the user's config names."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from azlite.drop7.board import SIZE
from azlite.drop7.notation import to_digits
from azlite.network.model import Model, Prediction
from azlite.network.weights import Network
from azlite.runtime.errors import AzliteError
from azlite.runtime.plugins import Plugin, load_plugin
from azlite.search.module_guide import adopt_weights, call_module, export_weights, module_guide
from azlite.search.python_guide import PythonGuide
from azlite.training.config import FitSettings
from azlite.training.replay import Batch, Replay, make_batch


class BuiltIn(NamedTuple):
    width: int

    def describe(self) -> str:
        return f"a network of width {self.width}"

    def new_model(self) -> Model:
        return Model(self.width)

    def parameter_groups(self, model: Any, settings: FitSettings) -> list[dict[str, Any]]:
        dense = [parameter for parameter in model.parameters() if parameter is not model.embeddings]
        return [
            {"params": [model.embeddings], "peak": settings.embedding_learning_rate},
            {"params": dense, "peak": settings.learning_rate},
        ]

    def step_bytes(self, batch: int) -> int:
        """A step holds a few arrays of the batch's activations."""
        return 24 * batch * self.width

    def draw(self, replay: Replay, size: int, generator: np.random.Generator) -> Batch:
        return replay.draw(size, generator)

    def guide(self, network: Network) -> Network:
        return network

    def prepare(self, network: Network) -> None:
        """Quantise it now, so that the first search does not have to."""
        _ = network.compiled


class ModuleModel(nn.Module):
    """A user's module with the built-in model's face, so that both have the one loss."""

    def __init__(self, plugin: Plugin) -> None:
        super().__init__()
        self.name, self.module = plugin.name, plugin.product.train()

    def forward(self, boards: Tensor) -> Prediction:
        """`boards` has the axes rise, next disc, position, row and column."""
        groups, device = boards.shape[:3], boards.device
        rises = torch.arange(1, len(boards) + 1, device=device).repeat_interleave(groups[1:].numel())
        policy, values = call_module(self.name, self.module, boards.flatten(0, 2), rises)
        given_own_disc = policy.unflatten(0, groups).diagonal(dim1=1, dim2=3)
        return Prediction(values.unflatten(0, groups).mT, given_own_disc.permute(0, 3, 2, 1))

    def export(self) -> dict[str, np.ndarray]:
        return export_weights(self.module)

    def adopt(self, parameters: Mapping[str, np.ndarray]) -> None:
        adopt_weights(self.name, self.module, parameters)


class UserModule:
    def __init__(self, name: str) -> None:
        self._plugin = load_plugin(name)
        module = self._plugin.product
        if not isinstance(module, nn.Module) or not list(module.parameters()):
            raise AzliteError(f"network.module: {name} must make a torch module that has parameters.")
        # Two boards now are better than a failure once the run has its folder.
        module_guide(self._plugin, None).ask(np.zeros((2, SIZE, SIZE), np.uint8), np.ones(2, np.int64))

    def describe(self) -> str:
        count = sum(parameter.numel() for parameter in self._plugin.product.parameters())
        return f"{self._plugin.name}, a torch module of {count:,} parameters"

    def new_model(self) -> ModuleModel:
        return ModuleModel(load_plugin(self._plugin.name))

    def parameter_groups(self, model: Any, settings: FitSettings) -> list[dict[str, Any]]:
        return [{"params": list(model.parameters()), "peak": settings.learning_rate}]

    def step_bytes(self, batch: int) -> int:
        """Unknown."""
        return 0

    def draw(self, replay: Replay, size: int, generator: np.random.Generator) -> Batch:
        """Boards as digits take the place of codes. The rules are symmetric, so half are reflected."""
        samples = replay.pick(size, generator)
        batch = make_batch(samples)
        boards = to_digits(samples["board"]).reshape(*batch.value.shape, SIZE, SIZE)
        boards[:, :, ::2] = boards[:, :, ::2, :, ::-1]
        for by_column in batch.policy, batch.legal:
            by_column[..., ::2] = by_column[:, :, ::-1, ::2]
        # Dropout has to draw the same numbers in a run that was resumed.
        torch.manual_seed(generator.integers(1 << 63))
        return Batch(boards, *batch[1:])

    def guide(self, network: Network) -> PythonGuide:
        return module_guide(deepcopy(self._plugin), network)

    def prepare(self, network: Network) -> None:
        """A module plays with its weights as they are."""


Architecture = BuiltIn | UserModule
