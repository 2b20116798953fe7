"""One whole search, in steps or with a compiled guide, and what it found at the root."""

import math
from functools import cache
from typing import Any

import numpy as np

from azlite.compiler.bits import has_bit
from azlite.compiler.fields import fill, load_all, store_all
from azlite.compiler.kernels import inline, kernel
from azlite.compiler.vectors import argmax, largest, size_of, softmax, where
from azlite.contract.game import Fields, Game
from azlite.contract.keys import derive_key, position_key
from azlite.contract.mechanics import Mechanics, State, load_position
from azlite.contract.model import Guide
from azlite.contract.values import stakes_at
from azlite.search.events import head_of
from azlite.search.noise import draw_log_noise
from azlite.search.puct import Plan, back_up, best_value, descend, plant
from azlite.search.tree import ROOT, Tree, outcome_limit

# An action needs this share of the top visits to be played: a rarely visited value is unreliable.
_TRUSTED_SHARE = 0.25


def findings_fields(game: Game) -> Fields:
    return [
        ("action", "u1"),  # The one that the search would play.
        ("evaluations", "<i4"),
        ("estimate", "<f4"),  # The guide's own value of the position, before any search.
        ("visits", "<i4", (game.actions,)),
        ("values", "<f4", (game.actions,)),  # In the guide's unit. NaN for an illegal action.
    ]


@cache
def analysis_type(game: Game) -> np.dtype:
    by_action = [(name, "<f4", (game.actions,)) for name in ("prior", "points")]
    return np.dtype([*findings_fields(game), *by_action], align=True)


@inline
def begin_search(
    game: Mechanics, tree: Tree, state: State, event: int, evaluations: int, seed: int, noise: float
) -> None:
    """Plant the position's canonical form. Then `descend`, evaluate and `finish_visit` take turns."""
    symmetry = game.choose_symmetry(state)
    root, root_event = game.mirror_position(state, event, symmetry)
    plant(game, tree, root, root_event, position_key(root, root_event, seed))
    progress = tree.progress[0]
    progress["symmetry"], progress["budget"], progress["noise"] = symmetry, evaluations, noise
    progress["given_event"], progress["second_look"] = event, False


@inline
def finish_visit(tree: Tree, plan: Plan) -> bool:
    """Back up the states just evaluated. Returns whether the search is over."""
    back_up(tree, plan)
    root, progress = tree.decisions[ROOT], tree.progress[0]
    if progress["visits"] == 1:
        progress["stakes"] = stakes_at(plan.units, best_value(root))
    elif progress["second_look"]:
        return True
    if progress["unranked"]:
        _rank_by_value(tree.decisions[progress["decisions"] - 1], plan, progress)
    # Where every line ends the game, visits go on but evaluations do not.
    spent = max(progress["evaluations"], progress["visits"])
    if spent < progress["budget"] and progress["outcomes"] < outcome_limit(progress["budget"]):
        return False
    best = progress["action"] = trusted_best(root)
    if progress["second_look"] and has_bit(root["inexact"], best):
        _sample_afresh(root, best)
        return False
    return True


@inline
def trusted_best(root: Any) -> int:
    visits = load_all(root["visits"])
    return argmax(where(_TRUSTED_SHARE * largest(visits) > visits, -math.inf, load_all(root["values"])))


@inline
def _sample_afresh(root: Any, action: int) -> None:
    """Have the next visit open an action anew, with other luck.

    An action is chosen partly because its samples were lucky, so their mean flatters it.
    """
    fill(root["prior"], 0)
    root["prior"][action] = 1
    root["visits"][action] = root["outcomes"][action] = root["rewards"][action] = 0
    root["key"] = derive_key(root["key"], 0)


@inline
def search(tree: Tree, guide: Guide, plan: Plan) -> None:
    """Take a search that has begun to its end."""
    while True:
        waiting = descend(tree, guide, plan)
        guide.evaluate(tree.states, tree.waiting[:waiting])
        if finish_visit(tree, plan):
            return


@inline
def _rank_by_value(decision: Any, plan: Plan, progress: Any) -> None:
    """A decision has opened every action, and their values are a better prior than any policy head."""
    legal, progress["unranked"] = progress["unranked"], 0
    prior = softmax(load_all(decision["values"]) / (plan.root_temperature * progress["stakes"]), legal)
    noise = progress["noise"]
    if noise > 0 and progress["visits"] == 1:
        for action in range(size_of(decision["prior"])):
            decision["prior"][action] = draw_log_noise(plan, ~progress["key"], action)
        prior = (1 - noise) * prior + noise * softmax(load_all(decision["prior"]), legal)
    store_all(decision["prior"], prior)


@inline
def report(game: Mechanics, tree: Tree, findings: Any) -> None:
    """Fill a record's `findings_fields`, with actions as the caller sees them."""
    root, progress, node = tree.decisions[ROOT], tree.progress[0], tree.states[ROOT]
    findings["evaluations"] = progress["evaluations"]
    findings["estimate"] = node["values"][1 + head_of(node, progress["root_event"])]
    for action in range(size_of(findings["visits"])):
        ours = game.mirror_action(action, progress["symmetry"])
        findings["action"] = action if ours == progress["action"] else findings["action"]
        findings["visits"][action] = root["visits"][ours]
        findings["values"][action] = root["values"][ours] if root["visits"][ours] else math.nan


@inline
def report_analysis(game: Mechanics, tree: Tree, analysis: Any) -> None:
    report(game, tree, analysis)
    root, symmetry = tree.decisions[ROOT], tree.progress[0]["symmetry"]
    for action in range(size_of(analysis["prior"])):
        analysis["prior"][action] = root["prior"][game.mirror_action(action, symmetry)]


@kernel
def analyse_all(
    tree: Tree,
    guide: Guide,
    plan: Plan,
    positions: np.ndarray,
    evaluations: int,
    seed: int,
    analyses: np.ndarray,
) -> None:
    for index in range(len(positions)):
        state, event = load_position(plan.game, positions[index])
        begin_search(plan.game, tree, state, event, evaluations, seed, 0.0)
        search(tree, guide, plan)
        report_analysis(plan.game, tree, analyses[index])
