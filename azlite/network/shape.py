"""The network's dimensions, which the torch network and the compiled evaluator share.

The network is two halves, and every later layer is tied so that swapping its input halves swaps its
output halves. Where a game's features have mirror images, the left half sums the embeddings of a state
and the right half those of its reflection, so a reflected state gets exactly the reflected answer.
"""

from typing import NamedTuple

from azlite.contract.game import Game
from azlite.network.evaluator import WIDTH_STEP

MAX_WIDTH = 1024
WIDTHS = range(WIDTH_STEP, MAX_WIDTH + 1, WIDTH_STEP)
BODIES = (32, 64, 128)
BITS = (8, 16)

MEANING = "meaning"
"""The parameter that holds a `Meaning`, unless the game has only ever one."""


class Shape(NamedTuple):
    width: int = 256
    """Of the accumulator."""
    body: int = 32
    """Units in each of the two later layers."""
    bits: int = 16
    """To which the evaluator rounds the embeddings. With 8 it is quicker, and slightly less exact."""


def parameter_shapes(game: Game, shape: Shape) -> dict[str, tuple[int, ...]]:
    """Each layer has `shared` weights, and a correction and bias for each of the game's stages."""
    half, hidden = shape.width // 2, shape.body // 2
    layers = {
        "first": (2, half, hidden),
        "second": (2, hidden, hidden),
        "values": (hidden, 1 + game.heads),
        "policy": (hidden, game.heads, game.actions),
    }
    shapes: dict[str, tuple[int, ...]] = {"embeddings": (game.features.factors, half)}
    for name, sides in layers.items():
        shapes[f"{name}.shared"] = sides
        shapes[f"{name}.by_rise"] = (game.stages, *sides)
        shapes[f"{name}.bias"] = (game.stages, *(sides[1:] if name == "policy" else sides[-1:]))
    # The values are nearly the same function, so they share one vector.
    shapes["values.shared"] = (hidden, 1)
    # The running means that centre each layer's units.
    shapes |= {f"{name}.mean": shapes[f"{name}.bias"] for name in ("first", "second")}
    shapes |= {} if game.has_fixed_meaning else {MEANING: (4,)}
    return shapes | {"embeddings_bias": (half,), "embeddings_mean": (half,)}
