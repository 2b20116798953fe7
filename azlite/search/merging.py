"""How a shard notices the states that it has met before.

A large search waits for memory more than for anything else. So a visit first adds all its states as new,
and they are then looked up together, which costs one wait and not one each. An entry of the hash table
holds a state's hash above its node, so other states' nodes are never read, even when the table grows.
"""

import numpy as np

from azlite.compiler.bits import each_bit, lowest_bit
from azlite.compiler.kernels import inline
from azlite.compiler.machine import prefetch
from azlite.contract.mechanics import STRATA
from azlite.search.outcomes import hash_of
from azlite.search.puct import Plan
from azlite.search.tree import Tree

_BITS = 31
"""Of a hash, and of a node's number."""
_EMPTY = 0


@inline
def _first_place(table: np.ndarray, hashed: int) -> int:
    return hashed >> (_BITS - lowest_bit(len(table)))


@inline
def merge_known_states(tree: Tree, plan: Plan, table: np.ndarray, first: int) -> None:
    """Of the state nodes from `first` on, which the last descent added, keep only those that are new."""
    game, states, progress = plan.game, tree.states, tree.progress[0]
    # `place` holds a node's hash, and then the number that it goes by from now on.
    for node in range(first, progress["states"]):
        states[node]["place"] = hash_of(game.read_state(states[node]), 1 << _BITS)
        prefetch(table, _first_place(table, states[node]["place"]))
    end = first
    for node in range(first, progress["states"]):
        state, hashed = game.read_state(states[node]), states[node]["place"]
        place = _first_place(table, hashed)
        while table[place] != _EMPTY:
            known = table[place] - (hashed << _BITS)
            if 0 <= known < 1 << _BITS and game.read_state(states[known]) == state:
                states[node]["place"] = known
                break
            place = (place + 1) & (len(table) - 1)
        else:
            game.write_state(states[end], state)
            table[place], states[node]["place"] = (hashed << _BITS) + end, end
            end += 1
    merged, progress["states"] = progress["states"] - end, end
    if merged:
        progress["waiting"] -= merged
        progress["evaluations"] -= plan.units.evaluations_per_state * merged
        _renumber_outcomes(tree, first)


@inline
def _renumber_outcomes(tree: Tree, first: int) -> None:
    level = tree.path[tree.progress[0]["depth"] - 1]
    decision = tree.decisions[level["decision"]]
    for action in each_bit(level["actions"]):
        start, count = decision["first_outcome"][action], decision["outcomes"][action]
        for index in range(start + max(count - STRATA, 0), start + count):
            if tree.outcomes[index] >= first:
                tree.outcomes[index] = tree.states[tree.outcomes[index]]["place"]


@inline
def move_entries(old: np.ndarray, new: np.ndarray) -> None:
    """From one table to a larger one, whatever that holds now."""
    for place in range(len(new)):
        new[place] = _EMPTY
    for entry in old:
        if entry != _EMPTY:
            place = _first_place(new, entry >> _BITS)
            while new[place] != _EMPTY:
                place = (place + 1) & (len(new) - 1)
            new[place] = entry
