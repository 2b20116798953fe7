"""Many searches stepped together, so that a guide written in Python sees their leaves in one batch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from azlite.drop7.board import SIZE, legal_columns, load_board, load_position, store_board
from azlite.drop7.notation import to_digits
from azlite.runtime.kernels import inline, kernel, methods
from azlite.runtime.vectors import aligned_zeros, load, softmax, store
from azlite.search.driver import begin_search, finish_visit, report_analysis
from azlite.search.puct import Plan, descend
from azlite.search.python_guide import Answers, PythonGuide
from azlite.search.tree import Tree, new_tree

MAX_TREES = 128
# One move of all trees cannot be interrupted, so a large budget gets fewer of them.
_EVALUATIONS_AT_ONCE = 1 << 17
LOGIT_BYTES = SIZE * 8 * 4

# What a tree is doing.
IDLE, SEARCHING, FINISHED = range(3)
_SLOT = np.dtype([("state", "<i8"), ("waiting", "<i8")])


class Forest(NamedTuple):
    trees: Tree
    """Each array has one more axis, in front: the tree."""
    slots: np.ndarray
    """Each tree's state, and how many of its boards are with the guide."""
    logits: np.ndarray
    """The guide's priors, until a descent asks for one: tree, board node, next disc, column."""
    leaves: np.ndarray
    """The boards that wait for the guide, tree after tree."""
    rises: np.ndarray
    sharpness: float


def trees_for(evaluations: int) -> int:
    return min(max(_EVALUATIONS_AT_ONCE // evaluations, 1), MAX_TREES)


def new_forest(evaluations: int, sharpness: float) -> Forest:
    count, tree = trees_for(evaluations), new_tree(evaluations)
    return Forest(
        Tree(*(aligned_zeros((count, *array.shape), array.dtype) for array in tree)),
        np.zeros(count, _SLOT),
        np.zeros((count, len(tree.boards), SIZE, 8), np.float32),
        np.zeros((count * len(tree.waiting), 4), np.int64),
        np.zeros(count * len(tree.waiting), np.int64),
        sharpness,
    )


@inline
def tree_at(trees: Tree, index: int) -> Tree:
    return Tree(
        trees.boards[index],
        trees.worths[index],
        trees.decisions[index],
        trees.outcomes[index],
        trees.seen[index],
        trees.waiting[index],
        trees.path[index],
        trees.progress[index],
    )


def search_together(forest: Forest, guide: PythonGuide, plan: Plan, replant: Callable[[], bool]) -> None:
    """Search until there is no more work.

    `replant` reads off the `FINISHED` trees and begins new searches where it can. It returns
    whether any tree is then `SEARCHING`.
    """
    forest.slots[:] = 0
    answers = Answers(np.zeros((0, SIZE, 8), np.float32), np.zeros((0, 1 + SIZE), np.float32))
    while replant():
        if count := _visit_all(forest, plan, *answers):
            answers = guide.ask(to_digits(forest.leaves[:count]), forest.rises[:count].copy())


def analyse_together(
    forest: Forest,
    guide: PythonGuide,
    plan: Plan,
    positions: np.ndarray,
    evaluations: int,
    seed: int,
    analyses: np.ndarray,
) -> None:
    """What `analyse_all` does with a compiled guide."""
    turns = np.arange(len(forest.slots))
    search_together(
        forest, guide, plan, lambda: _replant_positions(forest, positions, evaluations, seed, turns, analyses)
    )


@methods
class KeptPriors(NamedTuple):
    """One tree's guide, as far as a descent needs one."""

    logits: np.ndarray
    sharpness: float

    def fill_prior(self, boards: np.ndarray, node: int, disc: int, prior: np.ndarray) -> int:
        logits = load(self.logits[node, disc - 1], 0, 8) * self.sharpness
        store(prior, 0, softmax(logits, legal_columns(load_board(boards[node]["board"]))))
        return 0


@kernel
def _visit_all(forest: Forest, plan: Plan, logits: np.ndarray, values: np.ndarray) -> int:
    """Give each tree its answers, and let it go on until it needs more. Returns the count of new leaves."""
    answer = leaf = 0
    for index in range(len(forest.slots)):
        tree, slot = tree_at(forest.trees, index), forest.slots[index]
        priors = KeptPriors(forest.logits[index], forest.sharpness)
        for node in tree.waiting[: slot["waiting"]]:
            store(tree.boards[node]["values"], 0, load(values[answer], 0, 8))
            for disc in range(SIZE):
                store(priors.logits[node, disc], 0, load(logits[answer, disc], 0, 8))
            answer += 1
        is_mid_visit, slot["waiting"] = slot["waiting"] > 0, 0
        while slot["state"] == SEARCHING and slot["waiting"] == 0:
            if is_mid_visit and finish_visit(tree, plan):
                slot["state"] = FINISHED
            else:
                is_mid_visit, slot["waiting"] = True, descend(tree, priors, plan)  # type: ignore[arg-type]
        for node in tree.waiting[: slot["waiting"]]:
            store_board(forest.leaves[leaf], load_board(tree.boards[node]["board"]))
            forest.rises[leaf] = tree.boards[node]["rise"]
            leaf += 1
    return leaf


@kernel
def _replant_positions(
    forest: Forest,
    positions: np.ndarray,
    evaluations: int,
    seed: int,
    turns: np.ndarray,
    analyses: np.ndarray,
) -> bool:
    """The trees share out the positions. `turns` has the one that each has come to."""
    any_searching = False
    for index in range(len(forest.slots)):
        tree, slot = tree_at(forest.trees, index), forest.slots[index]
        if slot["state"] == FINISHED:
            report_analysis(tree, analyses[turns[index]])
            turns[index] += len(forest.slots)
            slot["state"] = IDLE
        if slot["state"] == IDLE and turns[index] < len(positions):
            begin_search(tree, load_position(positions[turns[index]]), evaluations, seed, 0.0)
            slot["state"] = SEARCHING
        any_searching |= slot["state"] == SEARCHING
    return any_searching
