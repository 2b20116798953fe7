"""The network in torch, for training. `evaluator.py` computes the same function for play."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh

from azlite.drop7.board import SIZE
from azlite.network.shape import HIDDEN, HIDDEN_CAP, USUAL_VALUE_LOGIT, parameter_shapes
from azlite.network.sparse_layer import SparseLayer

MEAN_MOMENTUM = 0.2


class Prediction(NamedTuple):
    """Logits, with the axes rise, next disc, output and position. torch vectorises best along the last."""

    values: Tensor
    """The board's value, then its value given each disc."""
    policy: Tensor
    """One for each column."""


class RiseWeights(nn.Module):
    """One layer's weights: a shared part, and a correction and a bias for each count of drops to the rise."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], name: str, spread: float) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.randn(shapes[f"{name}.shared"]) * spread)
        self.by_rise = nn.Parameter(torch.zeros(shapes[f"{name}.by_rise"]))
        self.bias = nn.Parameter(torch.zeros(shapes[f"{name}.bias"]))

    @property
    def weights(self) -> Tensor:
        return self.shared + self.by_rise


class MirroredLayer(RiseWeights):
    """Maps the halves (l, r) to (lA + rB, lB + rA), so that swapped inputs give swapped outputs."""

    mean: Tensor

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], name: str, spread: float) -> None:
        super().__init__(shapes, name, spread)
        self.register_buffer("mean", torch.zeros_like(self.bias))

    def forward(self, halves: Tensor) -> Tensor:
        weights = self.weights
        tied = torch.cat([weights, weights.flip(1)], 3).flatten(1, 2)
        products = torch.bmm(tied.mT, halves).unflatten(1, (2, HIDDEN))
        mean = self.mean
        if self.training:
            mean = products.mean((1, 3))
            self.mean.lerp_(mean.detach(), MEAN_MOMENTUM)
        return hardtanh(products + (self.bias - mean)[:, None, :, None], 0, HIDDEN_CAP).flatten(1, 2)


class Model(nn.Module):
    """Each unit's input is centred over the batch, and the evaluator takes away a running mean instead.

    Left alone, the many inputs that are nearly always on all drift together, and half the units die.
    """

    embeddings_mean: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        shapes = parameter_shapes(width)
        self.embeddings = nn.Parameter(torch.randn(shapes["embeddings"]) * 0.02)
        self.embeddings_bias = nn.Parameter(torch.zeros(width // 2))
        self.register_buffer("embeddings_mean", torch.zeros(width // 2))
        self.sparse = SparseLayer(width)
        self.first = MirroredLayer(shapes, "first", width**-0.5)
        self.second = MirroredLayer(shapes, "second", (2 * HIDDEN) ** -0.5)
        self.values = RiseWeights(shapes, "values", 0.1)
        self.policy = RiseWeights(shapes, "policy", 0.02)

    def forward(self, codes: Tensor) -> Prediction:
        """`codes` has the axes rise, next disc, position and slot: each group has its own weights."""
        inputs, mean = self.sparse(self.embeddings, self.embeddings_bias, codes.flatten(0, 2))
        self.embeddings_mean.lerp_(mean, MEAN_MOMENTUM)
        hidden = self.second(self.first(inputs.unflatten(0, (len(codes), -1)).mT))
        weights, bias = self._policy_head()
        return Prediction(_by_disc(self._value_logits(hidden)), weights @ _by_disc(hidden) + bias[..., None])

    def answer(self, inputs: Tensor) -> Prediction:
        """For boards whose next disc is not known, in `eval` mode. The values have no axis for that disc.

        `inputs` is what the sparse layer gives, with the axes rise, board and unit.
        """
        hidden = self.second(self.first(inputs.mT))
        weights, bias = self._policy_head()
        policy = torch.baddbmm(bias.flatten(1)[..., None], weights.flatten(1, 2), hidden)
        return Prediction(self._value_logits(hidden), policy.unflatten(1, (SIZE, SIZE)))

    def _value_logits(self, hidden: Tensor) -> Tensor:
        """Both halves vote on the values."""
        weights, bias = self.values.weights.repeat(1, 2, 1), self.values.bias + USUAL_VALUE_LOGIT
        return torch.baddbmm(bias[..., None], weights.mT, hidden)

    def _policy_head(self) -> tuple[Tensor, Tensor]:
        """Weights and biases by rise, next disc and column. The right half votes for the reflected column."""
        weights, bias = self.policy.weights, self.policy.bias
        return torch.cat([weights, weights.flip(3)], 1).permute(0, 2, 3, 1), bias + bias.flip(2)

    def export(self) -> dict[str, np.ndarray]:
        """A copy of the parameters, as the weights file and the evaluator take them."""
        return {name: tensor.numpy(force=True).copy() for name, tensor in self.state_dict().items()}

    def adopt(self, parameters: Mapping[str, np.ndarray]) -> None:
        """Become a network of this width or less. Further units keep their inputs, but have no say yet."""
        for name, tensor in self.state_dict().items():
            if name.startswith("first."):
                tensor.zero_()
            tensor[tuple(map(slice, parameters[name].shape))] = torch.tensor(parameters[name])


def _by_disc(outputs: Tensor) -> Tensor:
    return outputs.unflatten(2, (SIZE, -1)).transpose(1, 2)
