"""PUCT with chance nodes, as two steps that know no network.

`descend` walks down from the root and adds boards to the tree. Once a guide has valued them,
`back_up` carries the news to the root. Whoever drives the two decides how boards are evaluated.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from azlite.drop7.board import SIZE, Position, legal_columns, load_board, store_board, table_slot
from azlite.drop7.luck import STRATA, KeyedLuck, derive_key, face
from azlite.drop7.rules import play_move
from azlite.runtime.bits import lowest_bit
from azlite.runtime.kernels import inline
from azlite.runtime.vectors import argmax, from_bits, largest, load, store, to_bits, total, where, zeros
from azlite.search.guide import Guide, Units
from azlite.search.tree import MAX_DEPTH, ROOT, UNSEARCHED, Tree

_SEVENTH = np.float32(1 / SIZE)


class Plan(NamedTuple):
    """The search's settings, in the guide's unit of value."""

    units: Units
    exploration: float
    unopened_penalty: float
    root_temperature: float
    first_columns: int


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
    progress["key"], progress["root_disc"] = key, root.next_disc
    progress["boards"] = 1
    progress["decisions"] = progress["first_new"] = progress["visits"] = progress["evaluations"] = 0
    store_board(tree.boards[ROOT]["board"], root.board)
    tree.boards[ROOT]["rise"] = root.rise
    tree.boards[ROOT]["decisions"][root.next_disc] = UNSEARCHED


@inline
def descend(tree: Tree, guide: Guide, plan: Plan) -> int:
    """Visit the tree once. Returns how many board nodes it left in `tree.waiting` for their values."""
    progress = tree.progress[0]
    progress["visits"] += 1
    node, disc, key = ROOT, progress["root_disc"], progress["key"]
    to_open = depth = 0
    for depth in range(MAX_DEPTH):
        board, step = tree.boards[node], tree.path[depth]
        is_new = board["decisions"][disc] == UNSEARCHED
        if is_new:
            to_open = _add_decision(tree, guide, plan, node, disc)
        decision = tree.decisions[board["decisions"][disc]]
        step["board"], step["disc"], step["decision"] = node, disc, board["decisions"][disc]
        if is_new:
            step["columns"] = to_open
            break
        column = select_column(decision, plan)
        step["columns"] = 1 << column
        if decision["visits"][column] == 0:
            to_open = 1 << column
            break
        decision["visits"][column] += 1
        outcome = _next_outcome(decision, column)
        node = decision["first_outcome"][column] + outcome
        if tree.boards[node]["rise"] == 0:
            break
        disc = _next_disc(tree.boards[node], face(key) + outcome)
        # Luck depends on the discs on the way and not on the columns, so that rivals face the same.
        key = derive_key(key, disc)
    progress["depth"] = depth + 1
    while to_open:
        _open_column(tree, plan.units, node, disc, lowest_bit(to_open), key)
        to_open &= to_open - 1
    return _list_waiting_boards(tree, plan.units)


@inline
def back_up(tree: Tree, plan: Plan) -> None:
    """Take in the new boards' values. A decision is worth its best column, and chance its mean."""
    progress = tree.progress[0]
    for node in range(progress["first_new"], progress["boards"]):
        board = tree.boards[node]
        store(board["values"], 0, load(tree.boards[board["original"]]["values"], 0, 8))
        _update_return(tree, plan.units, node)
    progress["first_new"] = progress["boards"]
    for depth in range(progress["depth"] - 1, -1, -1):
        step = tree.path[depth]
        decision, columns = tree.decisions[step["decision"]], step["columns"]
        while columns:
            column = lowest_bit(columns)
            decision["values"][column] = _mean_return(tree, decision, column)
            columns &= columns - 1
        if depth > 0:
            values = tree.boards[step["board"]]["values"]
            values[step["disc"]] = _best_value(decision)
            values[0] = _mean_over_discs(values)
            _update_return(tree, plan.units, step["board"])


@inline
def _add_decision(tree: Tree, guide: Guide, plan: Plan, node: int, disc: int) -> int:
    """Give a board its decision node for a disc. Returns the columns to open at once, as bits."""
    progress = tree.progress[0]
    tree.boards[node]["decisions"][disc] = progress["decisions"]
    decision = tree.decisions[progress["decisions"]]
    progress["decisions"] += 1
    store(decision["visits"], 0, zeros(8, np.float32))
    store(decision["values"], 0, zeros(8, np.float32) - math.inf)
    if node == ROOT:
        return legal_columns(load_board(tree.boards[node]["board"]))
    progress["evaluations"] += guide.fill_prior(
        tree.boards, tree.boards[node]["original"], disc, decision["prior"]
    )
    return _likeliest_columns(decision["prior"], plan.first_columns)


@inline
def _likeliest_columns(prior: np.ndarray, count: int) -> int:
    columns, remaining = 0, load(prior, 0, 8)
    for _ in range(count):
        columns |= 1 << argmax(remaining)
        remaining = where(from_bits(columns, 8), 0, remaining)
    return columns & to_bits(load(prior, 0, 8) > 0)


@inline
def _open_column(tree: Tree, units: Units, node: int, disc: int, column: int, key: int) -> None:
    """Add a move's outcomes: one if it reveals nothing, otherwise one for each stratum of luck."""
    progress, parent = tree.progress[0], tree.boards[node]
    position = Position(load_board(parent["board"]), disc, int(parent["rise"]))
    first = progress["boards"]
    for stratum in range(STRATA):
        outcome = play_move(position, column, KeyedLuck(key, stratum))
        child = tree.boards[first + stratum]
        store_board(child["board"], outcome.board)
        child["rise"] = 0 if outcome.game_over else outcome.rise
        child["values"][0] = units.game_over
        child["reward"] = units.per_move + units.per_point * outcome.gain
        child["disc_turn"] = 0
        progress["boards"] += 1
        if outcome.revealed == 0:
            break
    decision = tree.decisions[parent["decisions"][disc]]
    decision["visits"][column] = 1
    decision["first_outcome"][column] = first
    decision["outcomes"][column] = progress["boards"] - first
    decision["outcome_turn"][column] = 0


@inline
def _list_waiting_boards(tree: Tree, units: Units) -> int:
    """List the new boards, less finished games and repeats. A third of all boards are repeats.

    A repeat starts from all that the search knows of its original. It still counts as evaluated.
    """
    progress, waiting = tree.progress[0], 0
    for node in range(progress["first_new"], progress["boards"]):
        board, rise = load_board(tree.boards[node]["board"]), tree.boards[node]["rise"]
        place = table_slot(Position(board, 0, int(rise)), len(tree.seen))
        # An entry left by an earlier search is harmless, since the boards are compared.
        other = min(tree.seen[place], node)
        same = to_bits(load(tree.boards[other]["board"], 0, 4) != load(tree.boards[node]["board"], 0, 4)) == 0
        original = other if same & (tree.boards[other]["rise"] == rise) else node
        tree.boards[node]["original"] = tree.seen[place] = original
        tree.waiting[waiting] = node
        waiting += (original == node) & (rise > 0)
        progress["evaluations"] += units.evaluations_per_board * (rise > 0)
    return waiting


@inline
def _next_outcome(decision: Any, column: int) -> int:
    """Chance is visited in rotation, which spreads visits more evenly than sampling would."""
    outcome = int(decision["outcome_turn"][column])
    decision["outcome_turn"][column] = outcome + 1 if outcome + 1 < decision["outcomes"][column] else 0
    return outcome


@inline
def _next_disc(board: Any, offset: int) -> int:
    """The next disc in a board's rotation, which begins at `offset`."""
    if board["disc_turn"] == 0:
        # The values given each disc stand in for the discs not yet searched, so they must agree with
        # the board's own.
        value = board["values"][0]
        store(board["values"], 0, load(board["values"], 0, 8) + (value - _mean_over_discs(board["values"])))
        board["values"][0] = value
        store(board["decisions"], 0, zeros(8, np.int32) + UNSEARCHED)
        board["disc_turn"] = offset % SIZE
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


@inline
def _mean_return(tree: Tree, decision: Any, column: int) -> float:
    returns, outcomes = load(tree.returns, decision["first_outcome"][column], 8), decision["outcomes"][column]
    return total(where(from_bits((1 << outcomes) - 1, 8), returns, 0)) / np.float32(outcomes)


@inline
def _update_return(tree: Tree, units: Units, node: int) -> None:
    board = tree.boards[node]
    tree.returns[node] = board["reward"] + np.float32(units.discount) * board["values"][0]
