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
EMBEDDING_CAP = 8.0
HIDDEN_CAP = 32.0

DISCOUNT = 0.999
"""A value is discounted survival: 1 − DISCOUNT ** (moves left), averaged over what may happen."""
POINTS_PER_MOVE = 3450.0
USUAL_VALUE_LOGIT = -2.5
"""Added to every value's logit, so that weight decay pulls towards a game of about 80 moves."""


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
    # The eight values are nearly the same function, so they share one vector.
    shapes["values.shared"] = (HIDDEN, 1)
    # The running means that centre each layer's units.
    shapes |= {f"{name}.mean": shapes[f"{name}.bias"] for name in ("first", "second")}
    return shapes | {"embeddings_bias": (width // 2,), "embeddings_mean": (width // 2,)}
