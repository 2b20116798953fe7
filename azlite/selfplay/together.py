"""Many streams of self-play stepped together, for a guide written in Python."""

import numpy as np

from azlite.runtime.kernels import kernel
from azlite.search.forest import FINISHED, IDLE, SEARCHING, Forest, tree_at
from azlite.search.puct import Plan
from azlite.selfplay.play import Recipe, begin_move, finish_move


@kernel
def replant_streams(
    forest: Forest,
    plan: Plan,
    recipe: Recipe,
    streams: np.ndarray,
    counts: np.ndarray,
    moves: np.ndarray,
    played: np.ndarray,
) -> bool:
    """Play the moves whose search is over, and begin the next ones. Returns whether any tree is searching.

    Each stream has a tree, and a row of `moves`. It stops once it has `played` its count.
    """
    any_searching = False
    for index, stream in enumerate(streams):
        tree, slot = tree_at(forest.trees, index), forest.slots[index]
        if slot["state"] == FINISHED:
            finish_move(tree, plan, recipe, stream, moves[index, played[index]])
            played[index] += 1
            slot["state"] = IDLE
        if slot["state"] == IDLE and played[index] < counts[index] and stream["game"] < stream["stop_game"]:
            begin_move(tree, recipe, stream)
            slot["state"] = SEARCHING
        any_searching |= slot["state"] == SEARCHING
    return any_searching
