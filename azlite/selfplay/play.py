"""The search playing itself, with a record of every move."""

import math
from typing import Any, NamedTuple

import numpy as np

from azlite.drop7.board import (
    DROPS_PER_RISE,
    OPENING_BOARD,
    SIZE,
    Position,
    load_board,
    store_board,
    store_position,
)
from azlite.drop7.luck import WORD, KeyedLuck, derive_key, face
from azlite.drop7.rules import play_move
from azlite.runtime.kernels import inline, kernel
from azlite.search.driver import FINDINGS, begin_search, report, search
from azlite.search.guide import Guide
from azlite.search.puct import Plan
from azlite.search.tree import Tree

# How sharply a one-ply search's values are turned into a policy, in points.
POLICY_TEMPERATURE = 17_000.0

MOVE = np.dtype(
    [
        ("board", "<i8", 4),
        ("next_disc", "u1"),
        ("rise", "u1"),
        ("played", "u1"),  # Differs from `column` when the move explores.
        *FINDINGS,
        ("policy", "<f4", SIZE),  # The policy target.
        ("budget", "<i4"),
        ("gain", "<i4"),
        ("cleared", "u1"),
        ("revealed", "u1"),
        ("game_over", "?"),
        ("number", "<i4"),  # Moves before this one in its game.
        ("score", "<i8"),  # After this move.
    ],
    align=True,
)

STREAM = np.dtype(
    [("board", "<i8", 4), *((name, "<i8") for name in ("key", "game", "stop_game", "move", "score"))]
)
"""Plays the games numbered from `game` up to `stop_game`, one after another, and can pause anywhere."""


class Recipe(NamedTuple):
    budgets: np.ndarray
    cumulative_mix: np.ndarray
    root_noise: float
    temperature: float
    second_best: float
    second_look: bool
    max_moves: int


# What a move's key is used for.
_DISC, _REVEALS, _SEARCH, _BUDGET, _SAMPLE, _SECOND_BEST = range(6)


def new_stream(seed: int, first_game: int, stop_game: int) -> np.ndarray:
    """One `STREAM` record. A game depends on the seed and its number alone."""
    stream = np.zeros(1, STREAM)
    stream["key"], stream["game"], stream["stop_game"] = seed, first_game, stop_game
    return stream


@inline
def _uniform(key: int, purpose: int) -> float:
    return (derive_key(key, purpose) & WORD) / (WORD + 1)


@inline
def _draw_budget(recipe: Recipe, key: int) -> int:
    index, draw = 0, _uniform(key, _BUDGET)
    while index + 1 < len(recipe.budgets) and draw >= recipe.cumulative_mix[index]:
        index += 1
    return recipe.budgets[index]


@inline
def _set_policy_target(move: Any, points_per_unit: float) -> None:
    """The share of visits after a real search. A search that only opened the root has just its values."""
    policy, best = move["policy"], move["values"][move["column"]]
    total = 0.0
    for column in range(SIZE):
        best = move["values"][column] if move["values"][column] > best else best
        policy[column] = max(move["visits"][column] - 1, 0)
        total += policy[column]
    if total == 0:
        for column in range(SIZE):
            if move["visits"][column]:
                logit = (move["values"][column] - best) * (points_per_unit / POLICY_TEMPERATURE)
                policy[column] = math.exp(np.float32(logit))
                total += policy[column]
    for column in range(SIZE):
        policy[column] *= 1 / total


@inline
def _sample_column(policy: np.ndarray, temperature: float, draw: float) -> int:
    top = total = 0.0
    for column in range(SIZE):
        top = max(top, policy[column])
    for column in range(SIZE):
        total += (policy[column] / top) ** (1 / temperature)
    chosen, remaining = 0, draw * total
    for column in range(SIZE):
        if policy[column] > 0 and remaining >= 0:
            chosen, remaining = column, remaining - (policy[column] / top) ** (1 / temperature)
    return chosen


@inline
def _second_best(move: Any) -> int:
    """The best other column, if there is one."""
    chosen, best = int(move["column"]), -np.inf
    for column in range(SIZE):
        if column != move["column"] and move["values"][column] > best:
            chosen, best = column, move["values"][column]
    return chosen


@inline
def _choose_column(move: Any, recipe: Recipe, key: int) -> int:
    if _uniform(key, _SECOND_BEST) < recipe.second_best:
        return _second_best(move)
    if recipe.temperature > 0:
        return _sample_column(move["policy"], recipe.temperature, _uniform(key, _SAMPLE))
    return int(move["column"])


@inline
def move_key(seed: int, game: int, number: int) -> int:
    """The key of all that is random in a move. Stored games are replayed by it, so it must not change."""
    return derive_key(derive_key(seed, game), number)


@inline
def reveals(key: int) -> KeyedLuck:
    return KeyedLuck(derive_key(key, _REVEALS), 0)


@inline
def _current_move(stream: Any) -> tuple[Position, int]:
    """The position that a stream has come to, and its move's key."""
    key = move_key(stream["key"], stream["game"], stream["move"])
    rise = DROPS_PER_RISE - stream["move"] % DROPS_PER_RISE
    return Position(load_board(stream["board"]), face(derive_key(key, _DISC)), rise), key


@inline
def begin_move(tree: Tree, recipe: Recipe, stream: Any) -> None:
    """Begin the search for a stream's next move."""
    if stream["move"] == 0:
        store_board(stream["board"], OPENING_BOARD)
        stream["score"] = 0
    position, key = _current_move(stream)
    budget = _draw_budget(recipe, key)
    begin_search(tree, position, budget, derive_key(key, _SEARCH), recipe.root_noise if budget > 1 else 0.0)
    tree.progress[0]["second_look"] = recipe.second_look and budget == 1


@inline
def finish_move(tree: Tree, plan: Plan, recipe: Recipe, stream: Any, move: Any) -> None:
    """Play the move whose search is over, and record it in `move`."""
    position, key = _current_move(stream)
    report(tree, move)
    _set_policy_target(move, plan.units.points)
    column = _choose_column(move, recipe, key)
    outcome = play_move(position, column, reveals(key))

    store_board(stream["board"], outcome.board)
    stream["score"] += outcome.gain
    store_position(move, position)
    move["played"], move["budget"] = column, tree.progress[0]["budget"]
    move["number"], move["score"] = stream["move"], stream["score"]
    move["gain"], move["cleared"], move["revealed"] = outcome.gain, outcome.cleared, outcome.revealed
    move["game_over"] = outcome.game_over
    stream["move"] += 1
    if outcome.game_over or stream["move"] == recipe.max_moves:
        stream["game"] += 1
        stream["move"] = 0


@kernel
def play_moves(
    tree: Tree, guide: Guide, plan: Plan, recipe: Recipe, streams: np.ndarray, moves: np.ndarray
) -> int:
    """Go on with a stream until `moves` is full or its games are over. Returns the moves played."""
    stream = streams[0]
    for index in range(len(moves)):
        if stream["game"] == stream["stop_game"]:
            return index
        begin_move(tree, recipe, stream)
        search(tree, guide, plan)
        finish_move(tree, plan, recipe, stream, moves[index])
    return len(moves)
