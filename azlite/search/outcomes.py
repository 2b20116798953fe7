"""What an action may lead to: samples of its step, and a node for each state that comes of them."""

from typing import Any

import numpy as np

from azlite.compiler.bits import has_bit, is_power_of_two, lowest_bit
from azlite.compiler.kernels import inline
from azlite.contract.mechanics import CERTAIN, SAMPLED, STRATA, Mechanics, State
from azlite.contract.values import Units
from azlite.search.tree import GAME_OVER, MAX_OUTCOMES, Tree

_PAIRS = STRATA**2
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@inline
def wants_more_outcomes(decision: Any, action: int, visits_per_outcome: float) -> bool:
    """Whether this visit should sample the step again. No depth makes up for an unlucky sample."""
    outcomes = decision["outcomes"][action]
    can_grow = has_bit(decision["inexact"], action) & (outcomes < MAX_OUTCOMES)
    return outcomes == 0 or (can_grow and decision["visits"][action] >= visits_per_outcome * outcomes)


@inline
def add_outcomes(
    game: Mechanics, tree: Tree, units: Units, state: State, event: int, decision: Any, action: int
) -> None:
    """One outcome if the step is certain, otherwise one more for each stratum of luck."""
    count = int(decision["outcomes"][action])
    if is_power_of_two(count // STRATA):
        _move_outcomes(tree, decision, action, min(max(2 * count, STRATA), MAX_OUTCOMES))
    decision["outcome_turn"][action] = count
    for _ in range(STRATA):
        step = game.imagine_step(state, event, action, decision["key"] ^ (count // _PAIRS), count % _PAIRS)
        node = GAME_OVER if step.is_over else find_state(game, tree, step.state)
        tree.outcomes[decision["first_outcome"][action] + count] = node
        decision["rewards"][action] += units.per_move + units.per_point * step.points
        decision["inexact"] |= (step.coverage == SAMPLED) << action
        count += 1
        if step.coverage == CERTAIN:
            tree.progress[0]["outcomes"] -= STRATA - 1
            break
    decision["outcomes"][action] = count


@inline
def _move_outcomes(tree: Tree, decision: Any, action: int, room: int) -> None:
    """Move an action's outcomes to the end of the list, with room for more."""
    old, new = decision["first_outcome"][action], tree.progress[0]["outcomes"]
    for index in range(decision["outcomes"][action]):
        tree.outcomes[new + index] = tree.outcomes[old + index]
    decision["first_outcome"][action] = new
    tree.progress[0]["outcomes"] = new + room


@inline
def hash_of(state: State, places: int) -> int:
    """Where a hash table of so many places, a power of two, first looks for a state."""
    word = np.uint64(state[-1]) * _GOLDEN_RATIO
    for index in range(len(state) - 1):
        word = (word ^ (word >> np.uint64(32)) ^ np.uint64(state[index])) * _GOLDEN_RATIO
    return np.int64(word >> np.uint64(64 - lowest_bit(places)))  # type: ignore[return-value]


@inline
def find_state(game: Mechanics, tree: Tree, state: State) -> int:
    """The node of a state. In Drop7, a third of those that a search meets, it has met before."""
    progress = tree.progress[0]
    if len(tree.seen) == 0:
        # A shard looks up all the states of a visit afterwards.
        return _new_state(game, tree, state)
    place = hash_of(state, len(tree.seen))
    while True:
        # Entries left by earlier searches must count as empty, or a search would depend on them.
        node = int(tree.seen[place])
        if not GAME_OVER < node < progress["states"] or tree.states[node]["place"] != place:
            break
        if game.read_state(tree.states[node]) == state:
            return node
        place = (place + 1) & (len(tree.seen) - 1)
    node = tree.seen[place] = _new_state(game, tree, state)
    tree.states[node]["place"] = place
    return node


@inline
def _new_state(game: Mechanics, tree: Tree, state: State) -> int:
    node = tree.progress[0]["states"]
    add_state(game, tree, node, state)
    tree.progress[0]["states"] += 1
    return node


@inline
def add_state(game: Mechanics, tree: Tree, node: int, state: State) -> None:
    """Fill in a new node, and leave it waiting for the guide."""
    progress, record = tree.progress[0], tree.states[node]
    game.write_state(record, state)
    record["event_turn"] = 0
    tree.waiting[progress["waiting"]] = node
    progress["waiting"] += 1


@inline
def next_outcome(tree: Tree, decision: Any, action: int) -> tuple[int, int]:
    """The next of an action's outcomes, and its node. Rotation spreads visits more evenly than sampling."""
    turn = int(decision["outcome_turn"][action])
    decision["outcome_turn"][action] = turn + 1 if turn + 1 < decision["outcomes"][action] else 0
    return turn, int(tree.outcomes[decision["first_outcome"][action] + turn])


@inline
def mean_return(tree: Tree, units: Units, decision: Any, action: int) -> float:
    first, count = decision["first_outcome"][action], decision["outcomes"][action]
    worth = np.float32(0)
    for index in range(first, first + count):
        worth += tree.worths[tree.outcomes[index]]
    return (decision["rewards"][action] + np.float32(units.discount) * worth) / np.float32(count)
