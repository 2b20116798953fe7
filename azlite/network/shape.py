"""The network's dimensions and units, which the torch model and the compiled evaluator share.

The network is two mirrored halves. The left half sums the embeddings of a board's features, the
right half those of its reflection, and every later layer is tied so that swapping its input halves
swaps its output halves. A reflected board therefore gets exactly the reflected answer.
"""

import numpy as np

from azlite.drop7.board import DROPS_PER_RISE, SIZE
from azlite.network.features import BLOCK, factors
from azlite.runtime.kernels import inline

WIDTH_STEP = 2 * BLOCK
MAX_WIDTH = 1024
HIDDEN = 16
"""Units in each half of the two later layers."""
VALUES = 1 + SIZE
"""The value of a board, then its value given each next disc."""

# Activations are capped so that they fit in 16 bits.
EMBEDDING_CAP = 4.0
HIDDEN_CAP = EMBEDDING_CAP**2

DISCOUNT = 0.999
"""A value is discounted survival: 1 − DISCOUNT ** (moves left), averaged over what may happen."""
POINTS_PER_MOVE = 3450.0


@inline
def to_points(value: np.ndarray) -> np.ndarray:
    """The points still to come, if the game has the same chance of ending on every move."""
    return POINTS_PER_MOVE / (1 - DISCOUNT) * value / (1 - value)


def parameter_shapes(width: int) -> dict[str, tuple[int, ...]]:
    """Each layer has `shared` weights, and a correction and bias for each count of drops to the rise."""
    layers = {
        "first": (2, width // 2, HIDDEN),
        "second": (2, HIDDEN, HIDDEN),
        "values": (HIDDEN, VALUES),
        "policy": (HIDDEN, SIZE, SIZE),
    }
    shapes: dict[str, tuple[int, ...]] = {"embeddings": (factors().count_of_factors, width // 2)}
    for name, shape in layers.items():
        shapes[f"{name}.shared"] = shape
        shapes[f"{name}.by_rise"] = (DROPS_PER_RISE, *shape)
        shapes[f"{name}.bias"] = (DROPS_PER_RISE, *(shape[1:] if name == "policy" else shape[-1:]))
    return shapes
