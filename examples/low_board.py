"""The smallest useful guide: it likes a board with few discs, and fewer covered ones.

python evaluate.py play --guide examples.low_board:LowBoard --evaluations 200
"""

import numpy as np

DISCOUNT = 0.999


class LowBoard:
    def __call__(self, boards: np.ndarray, rises: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        heights = (boards > 0).sum(axis=1)
        covered = (boards > 7).sum(axis=(1, 2))
        moves_left = 90 - heights.sum(axis=1) / 2 - covered / 2 - 3 * heights.max(axis=1) + rises
        return 8 - heights, 1 - DISCOUNT**moves_left
