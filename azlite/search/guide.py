"""What the search asks of whatever steers it."""

from typing import NamedTuple, Protocol

import numpy as np


class Units(NamedTuple):
    """What a guide's values mean. A move is worth `per_move + per_point * gain` in itself."""

    per_move: float
    per_point: float
    discount: float
    game_over: float
    evaluations_per_board: int
    points: float
    """Roughly the points that one unit of value stands for. It scales the search's settings."""


class Guide(Protocol):
    def evaluate(self, boards: np.ndarray, nodes: np.ndarray) -> None:
        """Fill in the `values` of these board nodes."""

    def fill_prior(self, boards: np.ndarray, node: int, disc: int, prior: np.ndarray) -> int:
        """Spread a total of 1 over an evaluated board's legal columns, leaving each some.

        Returns the number of evaluations that this took.
        """
