"""The search tree, as a few flat arrays.

Two kinds of node alternate. A *board* node is a board whose next disc is not yet known. A
*decision* node is that board with one disc, and has a column to choose. An opened column lists a
board node for each sampled outcome of the move. Lines that meet share a node, so it is really a graph.
"""

from typing import NamedTuple

import numpy as np

from azlite.drop7.board import SIZE
from azlite.drop7.luck import STRATA
from azlite.runtime.kernels import inline
from azlite.runtime.vectors import aligned_zeros

MAX_DEPTH = 64
MAX_OUTCOMES = 5 * STRATA**2
MAX_NEW_BOARDS = 1 + SIZE * STRATA
"""The most that one descent can add: the root and all its outcomes."""
ROOT, GAME_OVER = 0, 1
"""Two board nodes that every tree has."""
UNSEARCHED = -1

BOARD_NODE = np.dtype(
    [
        ("board", "<i8", 4),
        ("values", "<f4", 1 + SIZE),  # The guide's value of the board, then that given each next disc.
        ("place", "<i4"),  # Where `Tree.seen` holds it.
        ("rise", "u1"),
        ("disc_turn", "u1"),  # The disc last visited, or 0 before the first visit.
        ("discs_searched", "u1"),
        ("surprises", "<f4", 1 + SIZE),  # How much more than the guide said each disc has proved worth.
        ("decisions", "<i4", 1 + SIZE),  # The decision node of each disc.
    ],
    align=True,
)
DECISION_NODE = np.dtype(
    [
        ("prior", "<f4", 8),  # 0 for a full column.
        ("values", "<f4", 8),  # −∞ until the column is opened.
        ("visits", "<f4", 8),
        ("rewards", "<f4", 8),  # What the move is worth in itself, summed over its outcomes.
        ("first_outcome", "<i4", 8),
        ("outcomes", "u1", 8),
        ("outcome_turn", "u1", 8),
        ("key", "<i8"),  # Fixes the luck of all its columns.
        ("inexact", "<i8"),  # A bit for each column whose outcomes are only a sample of those possible.
    ],
    align=True,
)
STEP = np.dtype([("board", "<i4"), ("disc", "<i4"), ("decision", "<i4"), ("columns", "<i4")])
"""One level of the current descent. `columns` has a bit for each column taken or opened there."""

PROGRESS = np.dtype(
    [
        *((name, "<i8") for name in ("key", "root_disc", "budget")),
        *((name, "<i8") for name in ("boards", "decisions", "outcomes", "waiting")),
        *((name, "<i8") for name in ("depth", "visits", "evaluations", "column")),
        ("noise", "<f8"),  # The share of the root's prior that is random.
        ("mirrored", "?"),  # Whether the root is the reflection of the caller's board.
        ("second_look", "?"),  # Whether a search of one visit takes another, to value its choice fairly.
    ],
    align=True,
)


class Tree(NamedTuple):
    boards: np.ndarray
    worths: np.ndarray
    """Each board node's value, by all that the search has found."""
    decisions: np.ndarray
    outcomes: np.ndarray
    """Board nodes. Those that one column leads to lie together."""
    seen: np.ndarray
    """A hash table from a board to its node."""
    waiting: np.ndarray
    """The new board nodes that the guide has to evaluate."""
    path: np.ndarray
    progress: np.ndarray
    """One record: the root's disc and luck, and how far the search has come."""


@inline
def board_limit(evaluations: int) -> int:
    """Each board but the finished game takes an evaluation, and the last visits may overshoot."""
    return 1 + evaluations + MAX_NEW_BOARDS + STRATA


@inline
def outcome_limit(evaluations: int) -> int:
    """Where a search stops even so, because nearly all that it finds are boards that it knows."""
    return 8 * evaluations


def new_tree(evaluations: int) -> Tree:
    """Room for searches of up to this budget. Memory is only touched as the tree grows."""
    boards = board_limit(evaluations)
    return Tree(
        aligned_zeros(boards, BOARD_NODE),
        np.zeros(boards, np.float32),
        aligned_zeros(evaluations, DECISION_NODE),
        np.zeros(outcome_limit(evaluations) + MAX_OUTCOMES, np.int32),
        np.zeros(1 << (2 * boards).bit_length(), np.int32),
        np.zeros(MAX_NEW_BOARDS + 1, np.int32),
        np.zeros(MAX_DEPTH, STEP),
        np.zeros(1, PROGRESS),
    )
