"""One whole search, in steps or with a compiled guide, and what it found at the root."""

import math
from typing import Any

import numpy as np

from azlite.drop7.board import SIZE, Position, canonical, legal_columns, load_board, load_position, oriented
from azlite.drop7.luck import WORD, derive_key, position_key
from azlite.runtime.kernels import inline, kernel
from azlite.runtime.vectors import argmax, largest, load, softmax, store, where, zeros
from azlite.search.guide import Guide
from azlite.search.puct import Plan, back_up, descend, plant
from azlite.search.tree import ROOT, Tree, outcome_limit

# A column needs this share of the top visits to be played: a rarely visited value is unreliable.
_TRUSTED_SHARE = 0.25

FINDINGS = [
    ("column", "u1"),  # The column that the search would play.
    ("evaluations", "<i4"),
    ("estimate", "<f4"),  # The guide's own value of the position, before any search.
    ("visits", "<i4", SIZE),
    ("values", "<f4", SIZE),  # In the guide's unit. NaN for a full column.
]


@inline
def begin_search(tree: Tree, position: Position, evaluations: int, seed: int, noise: float) -> None:
    """Plant the position's canonical form. Then `descend`, evaluate and `finish_visit` take turns."""
    board, mirrored = canonical(position.board)
    root = Position(board, position.next_disc, position.rise)
    plant(tree, root, position_key(root, seed))
    progress = tree.progress[0]
    progress["mirrored"], progress["budget"], progress["noise"] = mirrored, evaluations, noise
    progress["second_look"] = False


@inline
def finish_visit(tree: Tree, plan: Plan) -> bool:
    """Back up the boards just evaluated. Returns whether the search is over."""
    back_up(tree, plan)
    root, progress = tree.decisions[ROOT], tree.progress[0]
    if progress["visits"] == 1:
        legal = legal_columns(load_board(tree.boards[ROOT]["board"]))
        _set_root_prior(root, plan, legal, progress["key"], progress["noise"])
    elif progress["second_look"]:
        return True
    # Where every line ends the game, visits go on but evaluations do not.
    spent = max(progress["evaluations"], progress["visits"])
    if spent < progress["budget"] and progress["outcomes"] < outcome_limit(progress["budget"]):
        return False
    visits = load(root["visits"], 0, 8)
    best = argmax(where(_TRUSTED_SHARE * largest(visits) > visits, -math.inf, load(root["values"], 0, 8)))
    progress["column"] = best
    if progress["second_look"] and root["inexact"] >> best & 1:
        _sample_afresh(root, best)
        return False
    return True


@inline
def _sample_afresh(root: Any, column: int) -> None:
    """Have the next visit open a column anew, with other luck.

    A column is chosen partly because its samples were lucky, so their mean flatters it.
    """
    store(root["prior"], 0, zeros(8, np.float32))
    root["prior"][column] = 1
    root["visits"][column] = root["outcomes"][column] = root["rewards"][column] = 0
    root["key"] = derive_key(root["key"], 0)


@inline
def search(tree: Tree, guide: Guide, plan: Plan) -> None:
    """Take a search that has begun to its end."""
    while True:
        waiting = descend(tree, guide, plan)
        guide.evaluate(tree.boards, tree.waiting[:waiting])
        if finish_visit(tree, plan):
            return


@inline
def _set_root_prior(root: Any, plan: Plan, legal: int, key: int, noise: float) -> None:
    """The root has opened every column, and their values are a better prior than any policy head."""
    prior = softmax(load(root["values"], 0, 8) / plan.root_temperature, legal)
    if noise > 0:
        # Exponential draws, normalised, are a flat Dirichlet draw.
        for column in range(SIZE):
            uniform = ((derive_key(~key, column) & WORD) + 0.5) / (WORD + 1)
            root["prior"][column] = math.log(-math.log(uniform))
        prior = (1 - noise) * prior + noise * softmax(load(root["prior"], 0, 8), legal)
    store(root["prior"], 0, prior)


@inline
def report(tree: Tree, findings: Any) -> None:
    """Fill a record's `FINDINGS` fields, with columns as the caller sees them."""
    root, progress = tree.decisions[ROOT], tree.progress[0]
    mirrored = progress["mirrored"]
    findings["column"] = oriented(progress["column"], mirrored)
    findings["evaluations"] = progress["evaluations"]
    findings["estimate"] = tree.boards[ROOT]["values"][progress["root_disc"]]
    for column in range(SIZE):
        theirs = oriented(column, mirrored)
        findings["visits"][theirs] = root["visits"][column]
        findings["values"][theirs] = root["values"][column] if root["visits"][column] else math.nan


ANALYSIS = np.dtype([*FINDINGS, ("prior", "<f4", SIZE), ("points", "<f4", SIZE)], align=True)


@inline
def report_analysis(tree: Tree, analysis: Any) -> None:
    report(tree, analysis)
    root, mirrored = tree.decisions[ROOT], tree.progress[0]["mirrored"]
    for column in range(SIZE):
        analysis["prior"][oriented(column, mirrored)] = root["prior"][column]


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
        begin_search(tree, load_position(positions[index]), evaluations, seed, 0.0)
        search(tree, guide, plan)
        report_analysis(tree, analyses[index])
