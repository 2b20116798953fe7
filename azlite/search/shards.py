"""The memory of a split search: many trees, called *shards*, that draw on one pool of nodes.

A shard takes nodes from the pool a block at a time, so any one of them may come to hold nearly all.
Which numbers its nodes get depends on the other threads, and nothing that it finds depends on that.
"""

from typing import Any, NamedTuple

import numpy as np

from azlite.compiler.kernels import inline
from azlite.compiler.machine import add_to_counter
from azlite.compiler.vectors import aligned_zeros
from azlite.contract.game import Game
from azlite.search.merging import move_entries
from azlite.search.settings import SHARDS
from azlite.search.tree import (
    LEVEL,
    MAX_DEPTH,
    MAX_OUTCOMES,
    PROGRESS,
    Tree,
    decision_node_type,
    most_new_states,
    outcome_limit,
    state_node_type,
)

TOP = SHARDS
"""One more shard, which holds the root and its outcomes."""
NO_BRANCH = -1

# The counters of `Grove.taken`.
_STATES, _DECISIONS, _OUTCOMES, _PLACES = range(4)
# A block has room for so many of the largest visits, so that little is left over at its end.
_VISITS_PER_BLOCK = 8
_DECISION_BLOCK = 128
# A hash table starts small, to stay in the cache, and grows when a state has too few places.
_FIRST_PLACES, _PLACES_PER_STATE, _TABLE_GROWTH = 1024, 2, 4
_APART = 128
"""Bytes between what two threads write, so that they do not fight over a cache line."""

BRANCH = np.dtype(
    [
        ("key", "<i8"),
        *((name, "<i4") for name in ("state", "event", "decision", "shard")),
        ("visits", "<i4"),  # Those that it is to get in this epoch.
        ("next", "<i4"),  # The next branch of its shard that gets any.
    ],
    align=True,
)
"""A position one move below the root, with all that is searched below it."""

SHARD = np.dtype(
    [
        *((name, "<i8") for name in ("states_end", "decisions_end", "outcomes_end")),  # Of its blocks.
        *((name, "<i8") for name in ("table_start", "table_end")),  # Its hash table.
        *((name, "<i8") for name in ("states", "outcomes")),  # How many it has.
        *((name, "<i8") for name in ("first_branch", "visits", "allowance")),  # Its work in this epoch.
        ("padding", "u1", _APART),
    ],
    align=True,
)


class Grove(NamedTuple):
    pool: Tree
    """`waiting`, `path` and `progress` have one more axis, in front: the shard."""
    taken: np.ndarray
    """How much of each of the pool's arrays has been given out."""
    shards: np.ndarray
    branches: np.ndarray


def _pool_sizes(game: Game, evaluations: int) -> list[tuple[int, np.dtype]]:
    """Of the states, decisions, outcomes and hash tables, with room for what each shard leaves unused."""
    shards, new_states = SHARDS + 1, most_new_states(game)

    def in_blocks(used: int, by_one_visit: int) -> int:
        blocks = (used + shards * by_one_visit) // ((_VISITS_PER_BLOCK - 1) * by_one_visit) + shards
        return blocks * _VISITS_PER_BLOCK * by_one_visit

    last_tables = _TABLE_GROWTH * _PLACES_PER_STATE * (evaluations + 2 * shards * new_states)
    places = last_tables * _TABLE_GROWTH // (_TABLE_GROWTH - 1) + shards * _FIRST_PLACES
    return [
        (in_blocks(evaluations, new_states), state_node_type(game)),
        (evaluations + shards * _DECISION_BLOCK, decision_node_type(game)),
        (in_blocks(outcome_limit(evaluations + shards), MAX_OUTCOMES + new_states), np.dtype(np.int32)),
        (places, np.dtype(np.int64)),
    ]


def grove_bytes(game: Game, evaluations: int, guide_bytes_per_state: int) -> int:
    """The most that a search can come to use."""
    sizes = _pool_sizes(game, evaluations)
    return sum(count * kind.itemsize for count, kind in sizes) + sizes[0][0] * (4 + guide_bytes_per_state)


def new_grove(game: Game, evaluations: int) -> Grove:
    """Room for searches of up to this budget. Memory is only touched as the shards grow."""
    states, decisions, outcomes, seen = (aligned_zeros(*size) for size in _pool_sizes(game, evaluations))
    shards = SHARDS + 1
    pool = Tree(
        states,
        np.zeros(len(states), np.float32),
        decisions,
        outcomes,
        seen,
        np.zeros((shards, most_new_states(game) + _APART // 4), np.int32),
        np.zeros((shards, MAX_DEPTH), LEVEL),
        np.zeros((shards, 2), PROGRESS),  # The second only keeps the shards apart.
    )
    branches = 1 + min(evaluations, game.actions * MAX_OUTCOMES * game.events)
    return Grove(pool, np.zeros(4, np.int64), np.zeros(shards, SHARD), np.zeros(branches, BRANCH))


@inline
def clear(grove: Grove) -> None:
    grove.taken[:] = 0
    for index in range(len(grove.shards)):
        shard, progress = grove.shards[index], grove.pool.progress[index, 0]
        shard["states_end"] = shard["decisions_end"] = shard["outcomes_end"] = 0
        shard["table_start"] = shard["table_end"] = 0
        shard["states"] = shard["outcomes"] = shard["visits"] = 0
        shard["first_branch"] = NO_BRANCH
        progress["states"] = progress["decisions"] = progress["outcomes"] = progress["evaluations"] = 0


@inline
def tree_of(grove: Grove, index: int) -> Tree:
    """It has no hash table, so a descent takes every state for new."""
    pool = grove.pool
    return Tree(
        pool.states,
        pool.worths,
        pool.decisions,
        pool.outcomes,
        pool.seen[:0],
        pool.waiting[index],
        pool.path[index],
        pool.progress[index],
    )


@inline
def spent_by(grove: Grove, index: int) -> int:
    """Its evaluations, unless nearly all that it finds are states that it knows."""
    return max(
        grove.pool.progress[index, 0]["evaluations"], grove.shards[index]["outcomes"] // outcome_limit(1)
    )


@inline
def make_room(grove: Grove, index: int) -> None:
    """See that a shard has room for one more visit."""
    shard, progress = grove.shards[index], grove.pool.progress[index, 0]
    new_states = grove.pool.waiting.shape[1] - _APART // 4
    new_outcomes = MAX_OUTCOMES + new_states
    if progress["states"] + new_states > shard["states_end"]:
        progress["states"], shard["states_end"] = _take(grove, _STATES, _VISITS_PER_BLOCK * new_states)
    if progress["decisions"] == shard["decisions_end"]:
        progress["decisions"], shard["decisions_end"] = _take(grove, _DECISIONS, _DECISION_BLOCK)
    if progress["outcomes"] + new_outcomes > shard["outcomes_end"]:
        progress["outcomes"], shard["outcomes_end"] = _take(
            grove, _OUTCOMES, _VISITS_PER_BLOCK * new_outcomes
        )
    while _PLACES_PER_STATE * (shard["states"] + new_states) > shard["table_end"] - shard["table_start"]:
        _grow_table(grove, shard)


@inline
def _take(grove: Grove, counter: int, count: int) -> tuple[int, int]:
    start = add_to_counter(grove.taken, counter, count)
    return start, start + count


@inline
def _grow_table(grove: Grove, shard: Any) -> None:
    old = grove.pool.seen[shard["table_start"] : shard["table_end"]]
    shard["table_start"], shard["table_end"] = _take(
        grove, _PLACES, max(_TABLE_GROWTH * len(old), _FIRST_PLACES)
    )
    move_entries(old, grove.pool.seen[shard["table_start"] : shard["table_end"]])
