"""The network in torch, for training. `evaluator.py` computes the same function for play."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh

from azlite.contract.game import Game
from azlite.contract.values import Meaning
from azlite.network.evaluator import HIDDEN_CAP
from azlite.network.shape import MEANING, Shape, parameter_shapes
from azlite.network.sparse_layer import SparseLayer

MEAN_MOMENTUM = 0.2


class Prediction(NamedTuple):
    """Logits, with the axes stage, head, output and position. torch vectorises best along the last."""

    values: Tensor
    """The state's value, then its value given each head's event."""
    policy: Tensor
    """One for each action."""


class Learnable(nn.Module):
    """What the trainer fits: it maps a batch's inputs to a `Prediction`."""

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.game = game
        self.meaning_of_values = game.meaning
        if not game.has_fixed_meaning:
            self.register_buffer(MEANING, torch.tensor(game.meaning.as_array()))
            self.meaning_of_values = Meaning.from_array(game.meaning.as_array())

    def to_values(self, logits: Tensor) -> Tensor:
        meaning = self.meaning_of_values
        return logits.sigmoid() if meaning.is_survival else meaning.usual + logits.sinh()

    def export(self) -> dict[str, np.ndarray]:
        """A copy of the parameters, as the weights file takes them."""
        raise NotImplementedError

    def adopt(self, parameters: Mapping[str, np.ndarray]) -> None:
        if MEANING in parameters:
            self.meaning_of_values = Meaning.from_array(parameters[MEANING])


class StagedWeights(nn.Module):
    """One layer's weights: a shared part, and a correction and a bias for each of the game's stages."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], name: str, spread: float) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.randn(shapes[f"{name}.shared"]) * spread)
        self.by_rise = nn.Parameter(torch.zeros(shapes[f"{name}.by_rise"]))
        self.bias = nn.Parameter(torch.zeros(shapes[f"{name}.bias"]))

    @property
    def weights(self) -> Tensor:
        return self.shared + self.by_rise


class MirroredLayer(StagedWeights):
    """Maps the halves (l, r) to (lA + rB, lB + rA), so that swapped inputs give swapped outputs."""

    mean: Tensor

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], name: str, spread: float) -> None:
        super().__init__(shapes, name, spread)
        self.register_buffer("mean", torch.zeros_like(self.bias))

    def forward(self, halves: Tensor) -> Tensor:
        weights = self.weights
        tied = torch.cat([weights, weights.flip(1)], 3).flatten(1, 2)
        products = torch.bmm(tied.mT, halves).unflatten(1, (2, -1))
        mean = self.mean
        if self.training:
            mean = products.mean((1, 3))
            self.mean.lerp_(mean.detach(), MEAN_MOMENTUM)
        return hardtanh(products + (self.bias - mean)[:, None, :, None], 0, HIDDEN_CAP).flatten(1, 2)


class TorchNetwork(Learnable):
    """Each unit's input is centred over the batch, and the evaluator takes away a running mean instead.

    Left alone, the many inputs that are nearly always on all drift together, and half the units die.
    """

    embeddings_mean: Tensor
    mirror_actions: Tensor

    def __init__(self, game: Game, shape: Shape) -> None:
        super().__init__(game)
        shapes, width = parameter_shapes(game, shape), shape.width
        self.register_buffer("mirror_actions", torch.tensor(game.features.mirror_actions), persistent=False)
        # A rare feature is slow to unlearn its first noise, so most of it is in factors that many share.
        sharers = torch.tensor(game.features.factors_of).flatten().bincount()[:, None]
        self.embeddings = nn.Parameter(
            torch.randn(shapes["embeddings"]) * 0.02 * (sharers / sharers.max()).sqrt()
        )
        self.embeddings_bias = nn.Parameter(torch.zeros(width // 2))
        self.register_buffer("embeddings_mean", torch.zeros(width // 2))
        self.sparse = SparseLayer(game.features)
        self.first = MirroredLayer(shapes, "first", width**-0.5)
        self.second = MirroredLayer(shapes, "second", shape.body**-0.5)
        self.values = StagedWeights(shapes, "values", 0.1)
        self.policy = StagedWeights(shapes, "policy", 0.02)

    def forward(self, codes: Tensor) -> Prediction:
        """`codes` has the axes stage, head, position and slot: each group has its own weights."""
        codes = torch.as_tensor(codes, device=self.embeddings.device)
        inputs, mean = self.sparse(self.embeddings, self.embeddings_bias, codes.flatten(0, 2))
        self.embeddings_mean.lerp_(mean, MEAN_MOMENTUM)
        hidden = self.second(self.first(inputs.unflatten(0, (len(codes), -1)).mT))
        weights, bias = self._policy_head()
        return Prediction(
            self._by_head(self._value_logits(hidden)), weights @ self._by_head(hidden) + bias[..., None]
        )

    def answer(self, inputs: Tensor) -> Prediction:
        """For states whose event is not known, in `eval` mode. The values have no axis for the head.

        `inputs` is what the sparse layer gives, with the axes stage, state and unit.
        """
        hidden = self.second(self.first(inputs.mT))
        weights, bias = self._policy_head()
        policy = torch.baddbmm(bias.flatten(1)[..., None], weights.flatten(1, 2), hidden)
        return Prediction(self._value_logits(hidden), policy.unflatten(1, (self.game.heads, -1)))

    def _value_logits(self, hidden: Tensor) -> Tensor:
        """Both halves vote on the values."""
        usual_logit = self.meaning_of_values.usual if self.meaning_of_values.is_survival else 0
        weights, bias = self.values.weights.repeat(1, 2, 1), self.values.bias + usual_logit
        return torch.baddbmm(bias[..., None], weights.mT, hidden)

    def _policy_head(self) -> tuple[Tensor, Tensor]:
        """Weights and biases by stage, head and action. The right half votes for the reflected action."""
        weights, bias = self.policy.weights, self.policy.bias
        both_halves = torch.cat([weights, weights.index_select(3, self.mirror_actions)], 1)
        return both_halves.permute(0, 2, 3, 1), bias + bias.index_select(2, self.mirror_actions)

    def _by_head(self, outputs: Tensor) -> Tensor:
        return outputs.unflatten(2, (self.game.heads, -1)).transpose(1, 2)

    def export(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy(force=True).copy() for name, tensor in self.state_dict().items()}

    def adopt(self, parameters: Mapping[str, np.ndarray]) -> None:
        """Become a network of this width or less. Further units keep their inputs, but have no say yet."""
        super().adopt(parameters)
        for name, tensor in self.state_dict().items():
            if name.startswith("first."):
                tensor.zero_()
            tensor[tuple(map(slice, parameters[name].shape))] = torch.tensor(parameters[name])
