"""Many searches stepped together, so that a model written in Python sees their leaves in one batch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from azlite.compiler.fields import store_all
from azlite.compiler.kernels import inline, kernel, methods
from azlite.compiler.vectors import aligned_zeros, load, size_of, softmax, store
from azlite.contract.game import Game
from azlite.contract.mechanics import load_position
from azlite.contract.model import Answers, BatchModel
from azlite.search.driver import begin_search, finish_visit, report_analysis
from azlite.search.puct import Plan, descend
from azlite.search.tree import Tree, new_tree

MAX_TREES = 128
# One move of all trees cannot be interrupted, so a large budget gets fewer of them.
_EVALUATIONS_AT_ONCE = 1 << 17

# What a tree is doing.
IDLE, SEARCHING, FINISHED = range(3)
_SLOT = np.dtype([("state", "<i8"), ("waiting", "<i8")])


class Forest(NamedTuple):
    trees: Tree
    """Each array has one more axis, in front: the tree."""
    slots: np.ndarray
    """Each tree's state, and how many of its states are with the guide."""
    logits: np.ndarray
    """The guide's priors, until a descent asks for one: tree, state node, head, action."""
    leaves: np.ndarray
    """The states that wait for the guide, tree after tree."""
    sharpness: float


def trees_for(evaluations: int) -> int:
    return min(max(_EVALUATIONS_AT_ONCE // evaluations, 1), MAX_TREES)


def logit_bytes(game: Game) -> int:
    return 4 * game.heads * game.action_lanes


def new_forest(game: Game, evaluations: int, sharpness: float) -> Forest:
    count, tree = trees_for(evaluations), new_tree(game, evaluations)
    return Forest(
        Tree(*(aligned_zeros((count, *array.shape), array.dtype) for array in tree)),
        np.zeros(count, _SLOT),
        np.zeros((count, len(tree.states), game.heads, game.action_lanes), np.float32),
        np.zeros(count * len(tree.waiting), game.state_type),
        sharpness,
    )


@inline
def tree_at(trees: Tree, index: int) -> Tree:
    return Tree(
        trees.states[index],
        trees.worths[index],
        trees.decisions[index],
        trees.outcomes[index],
        trees.seen[index],
        trees.waiting[index],
        trees.path[index],
        trees.progress[index],
    )


def search_together(forest: Forest, model: BatchModel, plan: Plan, replant: Callable[[], bool]) -> None:
    """Search until there is no more work.

    `replant` reads off the `FINISHED` trees and begins new searches where it can. It returns
    whether any tree is then `SEARCHING`.
    """
    forest.slots[:] = 0
    answers = Answers(np.zeros((0, 0, 0), np.float32), np.zeros((0, 0), np.float32))
    while replant():
        if count := _visit_all(forest, plan, *answers):
            answers = model.ask(forest.leaves[:count])


def analyse_together(
    forest: Forest,
    model: BatchModel,
    plan: Plan,
    positions: np.ndarray,
    evaluations: int,
    seed: int,
    analyses: np.ndarray,
) -> None:
    """What `analyse_all` does with a compiled guide."""
    turns = np.arange(len(forest.slots))
    search_together(
        forest,
        model,
        plan,
        lambda: _replant_positions(forest, plan, positions, evaluations, seed, turns, analyses),
    )


@methods
class KeptPriors(NamedTuple):
    """One tree's guide, as far as a descent needs one."""

    logits: np.ndarray
    sharpness: float

    def fill_prior(self, states: np.ndarray, node: int, event: int, legal: int, prior: np.ndarray) -> int:
        store_all(prior, softmax(load(self.logits[node, event], 0, size_of(prior)) * self.sharpness, legal))
        return 0


@kernel
def _visit_all(forest: Forest, plan: Plan, logits: np.ndarray, values: np.ndarray) -> int:
    """Give each tree its answers, and let it go on until it needs more. Returns the count of new leaves."""
    answer = leaf = 0
    for index in range(len(forest.slots)):
        tree, slot = tree_at(forest.trees, index), forest.slots[index]
        priors = KeptPriors(forest.logits[index], forest.sharpness)
        for node in tree.waiting[: slot["waiting"]]:
            kept, prior = tree.states[node]["values"], tree.decisions[0]["prior"]
            store_all(kept, load(values[answer], 0, size_of(kept)))
            for head in range(logits.shape[1]):
                store(priors.logits[node, head], 0, load(logits[answer, head], 0, size_of(prior)))
            answer += 1
        is_mid_visit, slot["waiting"] = slot["waiting"] > 0, 0
        while slot["state"] == SEARCHING and slot["waiting"] == 0:
            if is_mid_visit and finish_visit(tree, plan):
                slot["state"] = FINISHED
            else:
                is_mid_visit, slot["waiting"] = True, descend(tree, priors, plan)  # type: ignore[arg-type]
        for node in tree.waiting[: slot["waiting"]]:
            plan.game.write_state(forest.leaves[leaf], plan.game.read_state(tree.states[node]))
            leaf += 1
    return leaf


@kernel
def _replant_positions(
    forest: Forest,
    plan: Plan,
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
            report_analysis(plan.game, tree, analyses[turns[index]])
            turns[index] += len(forest.slots)
            slot["state"] = IDLE
        if slot["state"] == IDLE and turns[index] < len(positions):
            state, event = load_position(plan.game, positions[turns[index]])
            begin_search(plan.game, tree, state, event, evaluations, seed, 0.0)
            slot["state"] = SEARCHING
        any_searching |= slot["state"] == SEARCHING
    return any_searching
