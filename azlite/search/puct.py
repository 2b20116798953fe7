"""PUCT with chance nodes, as two steps that know no network.

`descend` walks down from the root and adds boards to the tree. Once a guide has valued them,
`back_up` carries the news to the root. Whoever drives the two decides how boards are evaluated.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from azlite.drop7.board import SIZE, Position, legal_columns, load_board
from azlite.drop7.luck import derive_key, face
from azlite.runtime.bits import lowest_bit
from azlite.runtime.kernels import inline
from azlite.runtime.vectors import argmax, from_bits, largest, load, store, to_bits, total, where, zeros
from azlite.search.guide import Guide, Units
from azlite.search.outcomes import add_board, add_outcomes, mean_return, next_outcome, wants_more_outcomes
from azlite.search.tree import GAME_OVER, MAX_DEPTH, ROOT, UNSEARCHED, Tree

REVISION = 2
"""Counts the changes that make the same settings play other moves. Results record it."""
_SEVENTH = np.float32(1 / SIZE)


class Plan(NamedTuple):
    """The search's settings, in the guide's unit of value."""

    units: Units
    exploration: float
    unopened_penalty: float
    root_temperature: float
    first_columns: int
    visits_per_outcome: float = 0.4
    """A move that reveals several discs is sampled again once it has this many visits an outcome."""
    shared_error: float = 0.5
    """How much of the guide's error about a board is the same whichever disc comes next."""


@inline
def select_column(decision: Any, plan: Plan) -> int:
    """The PUCT rule: the column with the best value plus a bonus for being likely and little tried."""
    prior, values, visits = (
        load(decision["prior"], 0, 8),
        load(decision["values"], 0, 8),
        load(decision["visits"], 0, 8),
    )
    values = where(visits > 0, values, largest(values) - plan.unopened_penalty)
    bonus = plan.exploration * prior * math.sqrt(total(visits)) / (1 + visits)
    return argmax(where(prior > 0, values + bonus, -math.inf))


@inline
def plant(tree: Tree, root: Position, key: int) -> None:
    """Begin a new search. `key` fixes all the luck that it imagines."""
    progress = tree.progress[0]
    progress["key"], progress["root_disc"], progress["boards"] = key, root.next_disc, GAME_OVER + 1
    progress["decisions"] = progress["outcomes"] = progress["waiting"] = 0
    progress["visits"] = progress["evaluations"] = 0
    add_board(tree, ROOT, root.board, root.rise)
    tree.boards[ROOT]["decisions"][root.next_disc] = UNSEARCHED


@inline
def descend(tree: Tree, guide: Guide, plan: Plan) -> int:
    """Visit the tree once. Returns how many board nodes it left in `tree.waiting` for their values."""
    progress = tree.progress[0]
    progress["visits"] += 1
    node, disc, key = ROOT, progress["root_disc"], progress["key"]
    to_sample = depth = 0
    for depth in range(MAX_DEPTH):
        board, step = tree.boards[node], tree.path[depth]
        is_new = board["decisions"][disc] == UNSEARCHED
        if is_new:
            to_sample = _add_decision(tree, guide, plan, node, disc, key)
        decision = tree.decisions[board["decisions"][disc]]
        step["board"], step["disc"], step["decision"] = node, disc, board["decisions"][disc]
        if is_new:
            step["columns"] = to_sample
            break
        column = select_column(decision, plan)
        step["columns"] = 1 << column
        if wants_more_outcomes(decision, column, plan.visits_per_outcome):
            to_sample = 1 << column
            break
        decision["visits"][column] += 1
        turn, node = next_outcome(tree, decision, column)
        if node == GAME_OVER:
            break
        disc = _next_disc(tree.boards[node], face(key) + turn)
        # Luck depends on the discs on the way and not on the columns, so that rivals face the same.
        key = derive_key(key, disc)
    progress["depth"] = depth + 1
    while to_sample:
        board, column = tree.boards[node], lowest_bit(to_sample)
        decision = tree.decisions[board["decisions"][disc]]
        position = Position(load_board(board["board"]), disc, int(board["rise"]))
        add_outcomes(tree, plan.units, position, decision, column)
        decision["visits"][column] += 1
        to_sample &= to_sample - 1
    progress["evaluations"] += plan.units.evaluations_per_board * progress["waiting"]
    return progress["waiting"]


@inline
def back_up(tree: Tree, plan: Plan) -> None:
    """Take in the new boards' values. A decision is worth its best column, and chance its mean."""
    progress = tree.progress[0]
    tree.worths[GAME_OVER] = plan.units.game_over
    for index in range(progress["waiting"]):
        tree.worths[tree.waiting[index]] = tree.boards[tree.waiting[index]]["values"][0]
    progress["waiting"] = 0
    for depth in range(progress["depth"] - 1, -1, -1):
        step = tree.path[depth]
        decision, columns = tree.decisions[step["decision"]], step["columns"]
        while columns:
            column = lowest_bit(columns)
            decision["values"][column] = mean_return(tree, plan.units, decision, column)
            columns &= columns - 1
        if depth > 0:
            board, best = tree.boards[step["board"]], _best_value(decision)
            board["surprises"][step["disc"]] = best - _expected_with_disc(board["values"], step["disc"])
            tree.worths[step["board"]] = board["values"][0] + _mean_surprise(board, plan.shared_error)


@inline
def _expected_with_disc(values: np.ndarray, disc: int) -> float:
    """The guide's value given a disc, shifted so that the seven agree with its value of the board."""
    return values[disc] + (values[0] - _mean_over_discs(values))


@inline
def _mean_surprise(board: Any, shared_error: float) -> float:
    """Over all seven discs. Those not yet searched are expected to share in the others' surprise."""
    searched, shared = np.float32(board["discs_searched"]), np.float32(shared_error)
    spread = (np.float32(SIZE) - searched) * shared / (np.float32(1) - shared + searched * shared)
    return _mean_over_discs(board["surprises"]) * (np.float32(1) + spread)  # type: ignore[return-value]


@inline
def _add_decision(tree: Tree, guide: Guide, plan: Plan, node: int, disc: int, key: int) -> int:
    """Give a board its decision node for a disc. Returns the columns to open at once, as bits."""
    progress, board = tree.progress[0], tree.boards[node]
    board["decisions"][disc] = progress["decisions"]
    board["discs_searched"] += 1
    decision = tree.decisions[progress["decisions"]]
    progress["decisions"] += 1
    store(decision["visits"], 0, zeros(8, np.float32))
    store(decision["rewards"], 0, zeros(8, np.float32))
    store(decision["values"], 0, zeros(8, np.float32) - math.inf)
    store(decision["outcomes"], 0, zeros(8, np.uint8))
    decision["key"], decision["inexact"] = key, 0
    if node == ROOT:
        return legal_columns(load_board(board["board"]))
    progress["evaluations"] += guide.fill_prior(tree.boards, node, disc, decision["prior"])
    return _likeliest_columns(decision["prior"], plan.first_columns)


@inline
def _likeliest_columns(prior: np.ndarray, count: int) -> int:
    columns, remaining = 0, load(prior, 0, 8)
    for _ in range(count):
        columns |= 1 << argmax(remaining)
        remaining = where(from_bits(columns, 8), 0, remaining)
    return columns & to_bits(load(prior, 0, 8) > 0)


@inline
def _next_disc(board: Any, offset: int) -> int:
    """The next disc in a board's rotation, which begins at `offset`."""
    if board["disc_turn"] == 0:
        store(board["surprises"], 0, zeros(8, np.float32))
        store(board["decisions"], 0, zeros(8, np.int32) + UNSEARCHED)
        board["disc_turn"], board["discs_searched"] = offset % SIZE, 0
    disc = board["disc_turn"] + 1
    disc = disc - SIZE if disc > SIZE else disc
    board["disc_turn"] = disc
    return disc


@inline
def _mean_over_discs(values: np.ndarray) -> float:
    return (
        ((values[1] + values[2]) + (values[3] + values[4])) + ((values[5] + values[6]) + values[7])
    ) * _SEVENTH


@inline
def _best_value(decision: Any) -> float:
    best = decision["values"][0]
    for column in range(1, SIZE):
        best = max(best, decision["values"][column])
    return best
