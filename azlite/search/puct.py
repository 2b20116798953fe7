"""PUCT with chance nodes, as two steps that know no game and no network.

`descend` walks down from the root and adds states to the tree. Once a guide has valued them,
`back_up` carries the news to the root. Whoever drives the two decides how states are evaluated.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from azlite.compiler.bits import lowest_bit, without_lowest_bit
from azlite.compiler.fields import fill, load_all
from azlite.compiler.kernels import inline
from azlite.compiler.vectors import argmax, from_bits, largest, size_of, to_bits, total, where
from azlite.contract.keys import derive_key
from azlite.contract.mechanics import NO_EVENT, Mechanics, State
from azlite.contract.model import Guide
from azlite.contract.values import Units
from azlite.search.events import next_event, revalue
from azlite.search.outcomes import add_outcomes, add_state, mean_return, next_outcome, wants_more_outcomes
from azlite.search.tree import GAME_OVER, MAX_DEPTH, ROOT, UNSEARCHED, Tree

REVISION = 2
"""Counts the changes that make the same settings play other moves. Results record it."""


class Plan(NamedTuple):
    """The game, and the search's settings in the guide's unit of value."""

    game: Mechanics
    units: Units
    exploration: float
    unopened_penalty: float
    root_temperature: float
    first_actions: int
    """How many of its likeliest actions a new decision opens. At 0 it opens all, as the root does."""
    visits_per_outcome: float
    shared_surprise: float


@inline
def select_action(decision: Any, plan: Plan, stakes: float) -> int:
    """The action with the best value plus a bonus for being likely and little tried.

    This is PUCT (Rosin 2011), in the form that AlphaZero uses (Silver et al. 2018).
    """
    prior, values, visits = (
        load_all(decision["prior"]),
        load_all(decision["values"]),
        load_all(decision["visits"]),
    )
    values = where(visits > 0, values, largest(values) - plan.unopened_penalty * stakes)
    bonus = plan.exploration * stakes * prior * math.sqrt(total(visits)) / (1 + visits)
    return argmax(where(prior > 0, values + bonus, -math.inf))


@inline
def plant(game: Mechanics, tree: Tree, state: State, event: int, key: int) -> None:
    """Begin a new search. `key` fixes all the luck that it imagines."""
    progress = tree.progress[0]
    progress["key"], progress["root_event"], progress["states"] = key, event, GAME_OVER + 1
    progress["decisions"] = progress["outcomes"] = progress["waiting"] = 0
    progress["visits"] = progress["evaluations"] = 0
    add_state(game, tree, ROOT, state)
    # A guide knows only states whose event is still to come.
    progress["waiting"] -= event == NO_EVENT


@inline
def descend(tree: Tree, guide: Guide, plan: Plan) -> int:
    """Visit the tree once. Returns how many state nodes it left in `tree.waiting` for their values."""
    progress = tree.progress[0]
    index = ROOT if progress["decisions"] else UNSEARCHED
    return descend_from(tree, guide, plan, ROOT, progress["root_event"], progress["key"], index)


@inline
def descend_from(tree: Tree, guide: Guide, plan: Plan, node: int, event: int, key: int, index: int) -> int:
    """The same from any state node and event, whose decision is `index`. That node is only read."""
    game, progress = plan.game, tree.progress[0]
    progress["visits"] += 1
    to_sample = depth = 0
    for depth in range(MAX_DEPTH):
        level, is_new = tree.path[depth], index == UNSEARCHED
        if is_new:
            index, to_sample = _add_decision(tree, guide, plan, node, event, key)
            if depth > 0:
                tree.states[node]["decisions"][event] = index
                tree.states[node]["events_searched"] += 1
        level["state"], level["event"], level["decision"] = node, event, index
        if is_new:
            level["actions"] = to_sample
            break
        decision = tree.decisions[index]
        action = select_action(decision, plan, progress["stakes"])
        level["actions"] = 1 << action
        if wants_more_outcomes(decision, action, plan.visits_per_outcome):
            to_sample = 1 << action
            break
        decision["visits"][action] += 1
        turn, node = next_outcome(tree, decision, action)
        if node == GAME_OVER or depth == MAX_DEPTH - 1:
            break
        event = next_event(game, tree.states[node], key, turn)
        index = int(tree.states[node]["decisions"][event])
        # Luck depends on the events on the way and not on the actions, so that rivals face the same.
        key = derive_key(key, event + 1)
    progress["depth"] = depth + 1
    while to_sample:
        action, decision = lowest_bit(to_sample), tree.decisions[index]
        add_outcomes(game, tree, plan.units, game.read_state(tree.states[node]), event, decision, action)
        decision["visits"][action] += 1
        to_sample = without_lowest_bit(to_sample)
    progress["evaluations"] += plan.units.evaluations_per_state * progress["waiting"]
    return progress["waiting"]


@inline
def back_up(tree: Tree, plan: Plan) -> None:
    """Take in the new states' values. A decision is worth its best action, and chance its mean."""
    progress = tree.progress[0]
    if progress["visits"] == 1:
        tree.worths[GAME_OVER] = plan.units.game_over
    for index in range(progress["waiting"]):
        tree.worths[tree.waiting[index]] = tree.states[tree.waiting[index]]["values"][0]
    progress["waiting"] = 0
    for depth in range(progress["depth"] - 1, -1, -1):
        level = tree.path[depth]
        decision, actions = tree.decisions[level["decision"]], level["actions"]
        while actions:
            action = lowest_bit(actions)
            decision["values"][action] = mean_return(tree, plan.units, decision, action)
            actions = without_lowest_bit(actions)
        if depth > 0:
            node, found = tree.states[level["state"]], best_value(decision)
            tree.worths[level["state"]] = revalue(
                plan.game, node, level["event"], found, plan.shared_surprise
            )


@inline
def _add_decision(tree: Tree, guide: Guide, plan: Plan, node: int, event: int, key: int) -> tuple[int, int]:
    """Make the decision node for a state and event. Returns that, and the actions to open at once as bits."""
    progress, state = tree.progress[0], tree.states[node]
    index, decision = progress["decisions"], tree.decisions[progress["decisions"]]
    progress["decisions"] += 1
    fill(decision["visits"], 0)
    fill(decision["rewards"], 0)
    fill(decision["values"], -math.inf)
    fill(decision["outcomes"], 0)
    decision["key"], decision["inexact"] = key, 0
    legal = plan.game.list_actions(plan.game.read_state(state), event)
    if node == ROOT or plan.first_actions == 0:
        progress["unranked"] = legal
        return index, legal
    progress["evaluations"] += guide.fill_prior(tree.states, node, event, legal, decision["prior"])
    return index, _likeliest_actions(decision["prior"], plan.first_actions)


@inline
def _likeliest_actions(prior: np.ndarray, count: int) -> int:
    actions, remaining = 0, load_all(prior)
    for _ in range(count):
        actions |= 1 << argmax(remaining)
        remaining = where(from_bits(actions, size_of(prior)), 0, remaining)
    return actions & to_bits(load_all(prior) > 0)


@inline
def best_value(decision: Any) -> float:
    best = decision["values"][0]
    for action in range(1, size_of(decision["values"])):
        best = max(best, decision["values"][action])
    return best
