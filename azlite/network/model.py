"""The network in torch, for training. `evaluator.py` computes the same function for play."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh

from azlite.drop7.board import SIZE
from azlite.network.shape import HIDDEN, HIDDEN_CAP, parameter_shapes
from azlite.network.sparse_layer import SparseLayer

# A new network expects a game of about 130 moves.
_INITIAL_VALUE_LOGIT = -2.0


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

    def forward(self, halves: Tensor) -> Tensor:
        weights = self.weights
        tied = torch.cat([weights, weights.flip(1)], 3).flatten(1, 2)
        return hardtanh(torch.baddbmm(self.bias.repeat(1, 2)[..., None], tied.mT, halves), 0, HIDDEN_CAP)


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
        """`codes` has the axes rise, next disc, position and slot: each group has its own weights."""
        hidden = self.second(self.first(self.sparse(self.embeddings, codes.flatten(1, 2)).mT))
        # Both halves vote on the values. The right half votes for the reflected columns.
        values = torch.baddbmm(self.values.bias[..., None], self.values.weights.repeat(1, 2, 1).mT, hidden)
        weights, bias = self.policy.weights, self.policy.bias
        by_disc = hidden.unflatten(2, (SIZE, -1)).transpose(1, 2)
        policy = (
            torch.cat([weights, weights.flip(3)], 1).permute(0, 2, 3, 1) @ by_disc
            + (bias + bias.flip(2))[..., None]
        )
        return Prediction(values.unflatten(2, (SIZE, -1)).transpose(1, 2), policy)

    def export(self) -> dict[str, np.ndarray]:
        """A copy of the parameters, as the weights file and the evaluator take them."""
        return {name: tensor.numpy(force=True).copy() for name, tensor in self.state_dict().items()}

    def adopt(self, parameters: Mapping[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in parameters.items()})
