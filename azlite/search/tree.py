"""The search tree, as a few flat arrays.

Two kinds of node alternate. A *board* node is a board whose next disc is not yet known. A
*decision* node is that board with one disc, and has a column to choose. An opened column leads to
consecutive board nodes, one for each sampled outcome of the move.
"""

from typing import NamedTuple

import numpy as np

from azlite.drop7.board import SIZE
from azlite.drop7.luck import STRATA
from azlite.runtime.kernels import inline
from azlite.runtime.vectors import aligned_zeros

MAX_DEPTH = 64
MAX_NEW_BOARDS = 1 + SIZE * STRATA
"""The most that one descent can add: the root and all its outcomes."""
ROOT = 0
UNSEARCHED = -1

BOARD_NODE = np.dtype(
    [
        ("board", "<i8", 4),
        ("values", "<f4", 1 + SIZE),  # The board's value, then its value given each next disc.
        ("reward", "<f4"),  # What the move that led here was worth in itself.
        ("original", "<i4"),  # The node that the guide saw this board as. Often it is this one.
        ("rise", "u1"),  # 0 once the game is over.
        ("disc_turn", "u1"),  # The disc last visited, or 0 before the first visit.
        ("decisions", "<i4", 1 + SIZE),  # The decision node of each disc.
    ],
    align=True,
)
DECISION_NODE = np.dtype(
    [
        ("prior", "<f4", 8),  # 0 for a full column.
        ("values", "<f4", 8),  # −∞ until the column is opened.
        ("visits", "<f4", 8),
        ("first_outcome", "<i4", 8),
        ("outcomes", "u1", 8),
        ("outcome_turn", "u1", 8),
    ],
    align=True,
)
STEP = np.dtype([("board", "<i4"), ("disc", "<i4"), ("decision", "<i4"), ("columns", "<i4")])
"""One level of the current descent. `columns` has a bit for each column taken or opened there."""

PROGRESS = np.dtype(
    [
        *((name, "<i8") for name in ("key", "root_disc", "budget")),
        *((name, "<i8") for name in ("boards", "decisions", "first_new", "depth", "visits", "evaluations")),
        ("noise", "<f8"),  # The share of the root's prior that is random.
        ("mirrored", "?"),  # Whether the root is the reflection of the caller's board.
    ],
    align=True,
)


class Tree(NamedTuple):
    boards: np.ndarray
    returns: np.ndarray
    """For each board node, its reward plus its discounted value."""
    decisions: np.ndarray
    seen: np.ndarray
    """A hash table from a board to the node that last had it."""
    waiting: np.ndarray
    """The new board nodes that the guide has to evaluate."""
    path: np.ndarray
    progress: np.ndarray
    """One record: the root's disc and luck, and how far the search has come."""


@inline
def board_limit(evaluations: int) -> int:
    """Where a search stops growing. Finished games take a node but no evaluation, so allow extra."""
    return evaluations + evaluations // 2


def new_tree(evaluations: int) -> Tree:
    """Room for searches of up to this budget. Memory is only touched as the tree grows."""
    boards = board_limit(evaluations) + MAX_NEW_BOARDS
    return Tree(
        aligned_zeros(boards, BOARD_NODE),
        np.zeros(boards + 8, np.float32),
        aligned_zeros(boards, DECISION_NODE),
        np.zeros(1 << (2 * boards).bit_length(), np.int32),
        np.zeros(MAX_NEW_BOARDS + 1, np.int32),
        np.zeros(MAX_DEPTH, STEP),
        np.zeros(1, PROGRESS),
    )
