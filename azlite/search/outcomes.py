"""What a move may lead to: samples of what it reveals, and a node for each board that comes of them."""

from typing import Any

import numpy as np

from azlite.drop7.board import Board, Position, load_board, store_board, table_slot
from azlite.drop7.luck import STRATA, KeyedLuck
from azlite.drop7.rules import play_move
from azlite.runtime.kernels import inline
from azlite.search.guide import Units
from azlite.search.tree import GAME_OVER, MAX_OUTCOMES, Tree

_PAIRS = STRATA**2


@inline
def wants_more_outcomes(decision: Any, column: int, visits_per_outcome: float) -> bool:
    """Whether this visit should sample the move again. No depth makes up for an unlucky sample."""
    outcomes = decision["outcomes"][column]
    can_grow = decision["inexact"] >> column & (outcomes < MAX_OUTCOMES)
    return outcomes == 0 or (can_grow != 0 and decision["visits"][column] >= visits_per_outcome * outcomes)


@inline
def add_outcomes(tree: Tree, units: Units, position: Position, decision: Any, column: int) -> None:
    """One outcome if the move reveals nothing, otherwise one more for each stratum of luck."""
    count = int(decision["outcomes"][column])
    rounds = count // STRATA
    if rounds & rounds - 1 == 0:
        _move_outcomes(tree, decision, column, min(max(2 * count, STRATA), MAX_OUTCOMES))
    decision["outcome_turn"][column] = count
    for _ in range(STRATA):
        luck = KeyedLuck(decision["key"] ^ count // _PAIRS, count % _PAIRS)
        outcome = play_move(position, column, luck)
        node = GAME_OVER if outcome.game_over else find_board(tree, outcome.board, outcome.rise)
        tree.outcomes[decision["first_outcome"][column] + count] = node
        decision["rewards"][column] += units.per_move + units.per_point * outcome.gain
        # The strata give a single reveal each of its values, but cannot give two every pair.
        decision["inexact"] |= (outcome.revealed > 1) << column
        count += 1
        if outcome.revealed == 0:
            tree.progress[0]["outcomes"] -= STRATA - 1
            break
    decision["outcomes"][column] = count


@inline
def _move_outcomes(tree: Tree, decision: Any, column: int, room: int) -> None:
    """Move a column's outcomes to the end of the list, with room for more."""
    old, new = decision["first_outcome"][column], tree.progress[0]["outcomes"]
    for index in range(decision["outcomes"][column]):
        tree.outcomes[new + index] = tree.outcomes[old + index]
    decision["first_outcome"][column] = new
    tree.progress[0]["outcomes"] = new + room


@inline
def find_board(tree: Tree, board: Board, rise: int) -> int:
    """The node of a board. A third of those that a search meets, it has met before."""
    progress = tree.progress[0]
    place = table_slot(Position(board, 0, rise), len(tree.seen))
    while True:
        # Entries left by earlier searches must count as empty, or a search would depend on them.
        node = int(tree.seen[place])
        if not GAME_OVER < node < progress["boards"] or tree.boards[node]["place"] != place:
            break
        if load_board(tree.boards[node]["board"]) == board and tree.boards[node]["rise"] == rise:
            return node
        place = place + 1 & len(tree.seen) - 1
    node = tree.seen[place] = progress["boards"]
    add_board(tree, node, board, rise)
    tree.boards[node]["place"] = place
    progress["boards"] += 1
    return node


@inline
def add_board(tree: Tree, node: int, board: Board, rise: int) -> None:
    """Fill in a new node, and leave it waiting for the guide."""
    progress, record = tree.progress[0], tree.boards[node]
    store_board(record["board"], board)
    record["rise"], record["disc_turn"] = rise, 0
    tree.waiting[progress["waiting"]] = node
    progress["waiting"] += 1


@inline
def next_outcome(tree: Tree, decision: Any, column: int) -> tuple[int, int]:
    """The next of a column's outcomes, and its node. Rotation spreads visits more evenly than sampling."""
    turn = int(decision["outcome_turn"][column])
    decision["outcome_turn"][column] = turn + 1 if turn + 1 < decision["outcomes"][column] else 0
    return turn, int(tree.outcomes[decision["first_outcome"][column] + turn])


@inline
def mean_return(tree: Tree, units: Units, decision: Any, column: int) -> float:
    first, count = decision["first_outcome"][column], decision["outcomes"][column]
    worth = np.float32(0)
    for index in range(first, first + count):
        worth += tree.worths[tree.outcomes[index]]
    return (decision["rewards"][column] + np.float32(units.discount) * worth) / np.float32(count)
