"""What is trained: the built-in network, or a torch module that the user's config names."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from azlite.contract.game import Game
from azlite.contract.model import Model
from azlite.contract.seeded import SeededGames
from azlite.contract.values import Meaning
from azlite.network.module_model import OFFSET, adopt_weights, call_module, export_weights, module_model
from azlite.network.quantise import Parameters
from azlite.network.shape import MEANING, Shape
from azlite.network.torch_network import Learnable, Prediction, TorchNetwork
from azlite.network.weights import Network, Weights
from azlite.runtime.errors import AzliteError
from azlite.runtime.plugins import Plugin, load_plugin
from azlite.training.config import FitSettings
from azlite.training.replay import Batch, make_batch


def _give_meaning(model: Learnable, meaning: Meaning | None) -> None:
    if meaning and meaning != model.game.meaning:
        model.register_buffer(MEANING, torch.tensor(meaning.as_array()))
        model.meaning_of_values = meaning


class BuiltIn(NamedTuple):
    game: Game
    shape: Shape

    @property
    def needs_mirror_images(self) -> bool:
        return not self.game.has_mirrored_features

    def describe(self) -> str:
        return f"a network of width {self.shape.width}"

    def new_learnable(self, meaning: Meaning | None = None) -> TorchNetwork:
        model = TorchNetwork(self.game, self.shape)
        _give_meaning(model, meaning)
        return model

    def parameter_groups(self, model: Any, settings: FitSettings) -> list[dict[str, Any]]:
        dense = [parameter for parameter in model.parameters() if parameter is not model.embeddings]
        return [
            {"params": [model.embeddings], "peak": settings.embedding_learning_rate},
            {"params": dense, "peak": settings.learning_rate},
        ]

    def step_bytes(self, batch: int) -> int:
        """A step holds a few arrays of the batch's activations."""
        return 24 * batch * self.shape.width

    def make_batch(self, samples: np.ndarray, seed: int) -> Batch:
        return make_batch(self.game, samples)

    def weights(self, parameters: Parameters) -> Network:
        return Network(self.game, parameters, {}, bits=self.shape.bits)

    def model(self, weights: Any) -> Model:
        return weights

    def prepare(self, weights: Any) -> None:
        """Quantise it now, so that the first search does not have to."""
        _ = weights.compiled


class LearnableModule(Learnable):
    """A user's module with the built-in network's face, so that both have the one loss."""

    offset: Tensor

    def __init__(self, game: Game, plugin: Plugin, meaning: Meaning | None = None) -> None:
        super().__init__(game)
        _give_meaning(self, meaning)
        self.name, self.module = plugin.name, plugin.product.eval()
        # Whatever its last layer's bias, it starts at the values of weak play.
        with torch.no_grad():
            _, logits = call_module(self.name, self.module, game, _opening_inputs(game))
        usual_logit = self.meaning_of_values.usual if self.meaning_of_values.is_survival else 0
        self.register_buffer("offset", (usual_logit - logits.mean()).cpu())
        self.module.train()

    def forward(self, inputs: tuple[np.ndarray, ...]) -> Prediction:
        """Each input's first axis runs through stages, heads and positions."""
        groups = self.game.stages, self.game.heads, -1
        policy, values = call_module(self.name, self.module, self.game, inputs)
        given_own_event = policy.unflatten(0, groups).diagonal(dim1=1, dim2=3)
        return Prediction((values + self.offset).unflatten(0, groups).mT, given_own_event.permute(0, 3, 2, 1))

    def export(self) -> dict[str, np.ndarray]:
        own = {OFFSET: self.offset.numpy(force=True).copy()}
        if hasattr(self, MEANING):
            own[MEANING] = self.meaning_of_values.as_array()
        return export_weights(self.module) | own

    def adopt(self, parameters: Mapping[str, np.ndarray]) -> None:
        adopt_weights(self.name, self.module, parameters)
        self.meaning_of_values = Weights(self.game, parameters, {}).meaning
        self.offset.fill_(float(parameters.get(OFFSET, 0)))


def _opening_inputs(game: Game) -> tuple[np.ndarray, ...]:
    return game.inputs(SeededGames(game, range(8)).tallies)


class UserModule:
    needs_mirror_images = True

    def __init__(self, game: Game, name: str, arguments: Mapping[str, Any], device: torch.device) -> None:
        self.game, self._arguments, self._plugin = game, arguments, load_plugin(name, **arguments)
        module = self._plugin.product
        if not isinstance(module, nn.Module) or not list(module.parameters()):
            raise AzliteError(f"network.module: {name} must make a torch module that has parameters.")
        module.to(device)
        # A few states now are better than a failure once the run has its folder.
        module_model(game, self._plugin, None).ask(SeededGames(game, range(2)).tallies)

    def describe(self) -> str:
        count = sum(parameter.numel() for parameter in self._plugin.product.parameters())
        return f"{self._plugin.name}, a torch module of {count:,} parameters"

    def new_learnable(self, meaning: Meaning | None = None) -> LearnableModule:
        return LearnableModule(self.game, load_plugin(self._plugin.name, **self._arguments), meaning)

    def parameter_groups(self, model: Any, settings: FitSettings) -> list[dict[str, Any]]:
        return [{"params": list(model.parameters()), "peak": settings.learning_rate}]

    def step_bytes(self, batch: int) -> int:
        """Unknown."""
        return 0

    def make_batch(self, samples: np.ndarray, seed: int) -> Batch:
        # Dropout has to draw the same numbers in a run that was resumed.
        torch.manual_seed(seed)
        return make_batch(self.game, samples)._replace(inputs=self.game.inputs(samples.ravel()))

    def weights(self, parameters: Parameters) -> Weights:
        return Weights(self.game, parameters, {})

    def model(self, weights: Weights) -> Model:
        return module_model(self.game, deepcopy(self._plugin), weights)

    def prepare(self, weights: Weights) -> None:
        """A module plays with its weights as they are."""


Architecture = BuiltIn | UserModule
