"""What the search asks of whatever steers it."""

from typing import NamedTuple, Protocol

import numpy as np


class Units(NamedTuple):
    """What a guide's values mean. A move is worth `per_move + per_point * gain` in itself."""

    per_move: float
    per_point: float
    discount: float
    game_over: float
    points: float
    """Roughly the points that one unit of value stands for. It scales the search's settings."""


class Guide(Protocol):
    """Each method returns the number of evaluations that it spent."""

    def evaluate(self, boards: np.ndarray, first: int, stop: int) -> int:
        """Fill in the `values` of these board nodes, except those whose game is over."""

    def fill_prior(self, boards: np.ndarray, node: int, disc: int, prior: np.ndarray) -> int:
        """Spread a total of 1 over the legal columns of an evaluated board, leaving each some."""
