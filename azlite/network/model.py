"""The network in torch, for training. `evaluator.py` computes the same function for play."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from azlite.drop7.board import SIZE
from azlite.network.shape import HIDDEN, HIDDEN_CAP, VALUES, parameter_shapes
from azlite.network.sparse_layer import SparseLayer

# A new network expects a game of about 130 moves.
_INITIAL_VALUE_LOGIT = -2.0


class Prediction(NamedTuple):
    """Logits. Positions lie along the last axis, where torch's CPU kernels vectorise best."""

    values: Tensor
    """Rise, output (the board, then each next disc), position."""
    policies: Tensor
    """Rise, next disc, column, position."""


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

    def forward(self, halves: Tensor) -> Tensor:
        weights = self.weights
        tied = torch.cat([weights, weights.flip(1)], 3).flatten(1, 2)
        return torch.baddbmm(self.bias.repeat(1, 2)[..., None], tied.mT, halves).clamp(0, HIDDEN_CAP)


class Model(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        shapes = parameter_shapes(width)
        self.embeddings = nn.Parameter(torch.randn(shapes["embeddings"]) * 0.02)
        self.sparse = SparseLayer(width)
        self.first = MirroredLayer(shapes, "first", width**-0.5)
        self.second = MirroredLayer(shapes, "second", (2 * HIDDEN) ** -0.5)
        self.values = RiseWeights(shapes, "values", 0.1)
        self.policy = RiseWeights(shapes, "policy", 0.02)
        with torch.no_grad():
            self.values.shared[:] = self.values.shared[:, :1].clone()
            self.values.bias.fill_(_INITIAL_VALUE_LOGIT)

    def forward(self, codes: Tensor) -> Prediction:
        """`codes` has the shape (5, positions, slots): the same number of positions for each rise."""
        hidden = self.second(self.first(self.sparse(self.embeddings, codes).mT))
        values, policy, policy_bias = self.values.weights, self.policy.weights, self.policy.bias
        # Both halves vote on the values. The right half votes for the reflected columns.
        left = torch.cat([values, policy.flatten(2)], 2)
        right = torch.cat([values, policy.flip(3).flatten(2)], 2)
        bias = torch.cat([self.values.bias, (policy_bias + policy_bias.flip(2)).flatten(1)], 1)
        outputs = torch.baddbmm(bias[..., None], torch.cat([left, right], 1).mT, hidden)
        value_logits, policy_logits = outputs.split([VALUES, SIZE * SIZE], 1)
        return Prediction(value_logits, policy_logits.unflatten(1, (SIZE, SIZE)))

    def export(self) -> dict[str, np.ndarray]:
        """A copy of the parameters, as the weights file and the evaluator take them."""
        return {name: tensor.numpy(force=True).copy() for name, tensor in self.state_dict().items()}

    def adopt(self, parameters: Mapping[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in parameters.items()})
