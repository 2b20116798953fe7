"""The search tree, as a few flat arrays.

Two kinds of node alternate. A *state* node is a state whose event is not yet known. A *decision*
node is that state with one event, and has an action to choose. An opened action lists a state node
for each sampled outcome of its step. Lines that meet share a node, so it is really a graph.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from azlite.compiler.kernels import inline
from azlite.compiler.vectors import aligned_zeros
from azlite.contract.game import Game
from azlite.contract.mechanics import STRATA

MAX_DEPTH = 64
MAX_OUTCOMES = 5 * STRATA**2
ROOT, GAME_OVER = 0, 1
"""Two state nodes that every tree has. The root's decision node is number `ROOT` too."""
UNSEARCHED = -1


@cache
def state_node_type(game: Game) -> np.dtype:
    uneven = not game.has_policy
    fields = [
        *game.state_fields,
        ("event_turn", "u1"),  # One more than the event last visited, or 0 before the first visit.
        ("events_searched", "u1"),
        ("place", "<i4"),  # Where `Tree.seen` holds it. A split search has other uses for this.
        ("values", "<f4", (1 + game.heads,)),  # The guide's value of the state, then that given each event.
        ("surprises", "<f4", (game.events,)),  # Each event's weight, times how much more it has proved worth.
        ("decisions", "<i4", (game.events,)),  # The decision node of each event.
        # Events that take turns need neither of these.
        ("weights", "<f4", (2 * uneven,)),  # Of all events, and of those searched.
        ("claims", "<f4", (game.events * uneven,)),  # Each event's weight over one more than its visits.
    ]
    return np.dtype(fields, align=True)


@cache
def decision_node_type(game: Game) -> np.dtype:
    lanes = game.action_lanes
    fields = [
        ("prior", "<f4", lanes),  # 0 for an illegal action.
        ("values", "<f4", lanes),  # −∞ until the action is opened.
        ("visits", "<f4", lanes),
        ("rewards", "<f4", lanes),  # What the move is worth in itself, summed over its outcomes.
        ("first_outcome", "<i4", lanes),
        ("outcomes", "u1", lanes),
        ("outcome_turn", "u1", lanes),
        ("key", "<i8"),  # Fixes the luck of all its actions.
        ("inexact", "<i8"),  # A bit for each action whose outcomes are only a sample of those possible.
    ]
    return np.dtype(fields, align=True)


LEVEL = np.dtype([("state", "<i4"), ("event", "<i4"), ("decision", "<i8"), ("actions", "<i8")])
"""One level of the current descent. `actions` has a bit for each action taken or opened there."""

PROGRESS = np.dtype(
    [
        *((name, "<i8") for name in ("key", "root_event", "budget")),
        *((name, "<i8") for name in ("states", "decisions", "outcomes", "waiting")),
        *((name, "<i8") for name in ("depth", "visits", "evaluations", "action")),
        ("given_event", "<i8"),
        ("symmetry", "<i8"),  # Under which the root is the caller's position.
        ("unranked", "<i8"),  # The legal actions of the newest decision, if their values will be its prior.
        ("stakes", "<f8"),  # What the plan's settings are multiplied by.
        ("noise", "<f8"),  # The share of the root's prior that is random.
        ("second_look", "?"),  # Whether a search of one visit takes another, to value its choice fairly.
    ],
    align=True,
)


class Tree(NamedTuple):
    states: np.ndarray
    worths: np.ndarray
    """Each state node's value, by all that the search has found."""
    decisions: np.ndarray
    outcomes: np.ndarray
    """State nodes. Those that one action leads to lie together."""
    seen: np.ndarray
    """A hash table from a state to its node."""
    waiting: np.ndarray
    """The new state nodes that the guide has to evaluate."""
    path: np.ndarray
    progress: np.ndarray
    """One record: the root's event and luck, and how far the search has come."""


def most_new_states(game: Game) -> int:
    """The most that one descent can add: the root and all its outcomes."""
    return 1 + game.actions * STRATA


def state_limit(game: Game, evaluations: int) -> int:
    """Each state but the finished game takes an evaluation, and the last visits may overshoot."""
    return 1 + evaluations + most_new_states(game) + STRATA


@inline
def outcome_limit(evaluations: int) -> int:
    """Where a search stops even so, because nearly all that it finds are states that it knows."""
    return 8 * evaluations


def new_tree(game: Game, evaluations: int) -> Tree:
    """Room for searches of up to this budget. Memory is only touched as the tree grows."""
    states = state_limit(game, evaluations)
    return Tree(
        aligned_zeros(states, state_node_type(game)),
        np.zeros(states, np.float32),
        aligned_zeros(evaluations, decision_node_type(game)),
        np.zeros(outcome_limit(evaluations) + MAX_OUTCOMES + most_new_states(game), np.int32),
        np.zeros(1 << (2 * states).bit_length(), np.int32),
        np.zeros(most_new_states(game) + 1, np.int32),
        np.zeros(MAX_DEPTH, LEVEL),
        np.zeros(1, PROGRESS),
    )
