"""The search playing itself, with a record of every move."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from azlite.compiler.kernels import inline, kernel
from azlite.compiler.vectors import size_of
from azlite.contract.game import Game
from azlite.contract.keys import WORD, derive_key
from azlite.contract.mechanics import Mechanics, Step, store_position
from azlite.contract.model import Guide
from azlite.search.driver import begin_search, findings_fields, report, search
from azlite.search.puct import Plan
from azlite.search.tree import Tree

# How sharply a one-ply search's values are turned into a policy, in the points of the search's settings.
POLICY_TEMPERATURE = 17_000.0
# One game in so many never resigns, so that the network still learns how games end.
_PLAYS_ON = 6


@cache
def move_type(game: Game) -> np.dtype:
    fields = [
        *game.position_fields,
        ("played", "u1"),  # Differs from `action` when the move explores.
        *findings_fields(game),
        ("policy", "<f4", (game.actions,)),  # The policy target.
        ("budget", "<i4"),
        ("gain", game.gain_type),
        *((name, "u1") for name in game.counters),
        ("game_over", "?"),
        ("number", "<i4"),  # Moves before this one in its game.
        ("score", game.score_type),  # After this move.
    ]
    return np.dtype(fields, align=True)


@cache
def stream_type(game: Game) -> np.dtype:
    """A stream plays the games numbered from `game` up to `stop_game` in turn, and can pause anywhere."""
    counters = [(name, "<i8") for name in ("key", "game", "stop_game", "move")]
    return np.dtype([*game.state_fields, *counters, ("score", game.score_type)], align=True)


class Habits(NamedTuple):
    """`SelfPlaySettings` as kernels read them."""

    budgets: np.ndarray
    cumulative_mix: np.ndarray
    root_noise: float
    temperature: float
    second_best: float
    second_look: bool
    max_moves: int
    resign_below: float
    """A value."""


# What a move's key is used for.
_EVENT, _STEP, _SEARCH, _BUDGET, _SAMPLE, _SECOND_BEST, _OPENING = range(7)


def new_stream(game: Game, seed: int, first_game: int, stop_game: int) -> np.ndarray:
    """One stream record. A game depends on the seed and its number alone."""
    stream = np.zeros(1, stream_type(game))
    stream["key"], stream["game"], stream["stop_game"] = seed, first_game, stop_game
    return stream


@inline
def _uniform(key: int, purpose: int) -> float:
    return (derive_key(key, purpose) & WORD) / (WORD + 1)


@inline
def _draw_budget(habits: Habits, key: int) -> int:
    index, draw = 0, _uniform(key, _BUDGET)
    while index + 1 < len(habits.budgets) and draw >= habits.cumulative_mix[index]:
        index += 1
    return habits.budgets[index]


@inline
def _set_policy_target(move: Any, points_per_unit: float) -> None:
    """The share of visits after a real search. A search that only opened the root has just its values."""
    policy, best = move["policy"], move["values"][move["action"]]
    total = 0.0
    for action in range(size_of(policy)):
        best = move["values"][action] if move["values"][action] > best else best
        policy[action] = max(move["visits"][action] - 1, 0)
        total += policy[action]
    if total == 0:
        for action in range(size_of(policy)):
            if move["visits"][action]:
                logit = (move["values"][action] - best) * (points_per_unit / POLICY_TEMPERATURE)
                policy[action] = math.exp(np.float32(logit))
                total += policy[action]
    for action in range(size_of(policy)):
        policy[action] *= 1 / total


@inline
def _sample_action(policy: np.ndarray, temperature: float, draw: float) -> int:
    top = total = 0.0
    for action in range(size_of(policy)):
        top = max(top, policy[action])
    for action in range(size_of(policy)):
        total += (policy[action] / top) ** (1 / temperature)
    chosen, remaining = 0, draw * total
    for action in range(size_of(policy)):
        if policy[action] > 0 and remaining >= 0:
            chosen, remaining = action, remaining - (policy[action] / top) ** (1 / temperature)
    return chosen


@inline
def _second_best(move: Any) -> int:
    """The best other action, if there is one."""
    chosen, best = int(move["action"]), -np.inf
    for action in range(size_of(move["values"])):
        if action != move["action"] and move["values"][action] > best:
            chosen, best = action, move["values"][action]
    return chosen


@inline
def _choose_action(move: Any, habits: Habits, key: int) -> int:
    if _uniform(key, _SECOND_BEST) < habits.second_best:
        return _second_best(move)
    if habits.temperature > 0:
        return _sample_action(move["policy"], habits.temperature, _uniform(key, _SAMPLE))
    return int(move["action"])


@inline
def move_key(seed: int, game: int, number: int) -> int:
    """The key of all that is random in a move. Stored games are replayed by it, so it must not change."""
    return derive_key(derive_key(seed, game), number)


@inline
def step_key(key: int) -> int:
    """From a move's key, that of its step's luck."""
    return derive_key(key, _STEP)


@inline
def _current_key(stream: Any) -> int:
    return move_key(stream["key"], stream["game"], stream["move"])


@inline
def begin_move(game: Mechanics, tree: Tree, habits: Habits, stream: Any) -> None:
    """Begin the search for a stream's next move."""
    if stream["move"] == 0:
        game.write_state(stream, game.open_game(derive_key(_current_key(stream), _OPENING)))
        stream["score"] = 0
    key, state = _current_key(stream), game.read_state(stream)
    event = game.draw_event(state, derive_key(key, _EVENT))
    budget = _draw_budget(habits, key)
    noise = habits.root_noise if budget > 1 else 0.0
    begin_search(game, tree, state, event, budget, derive_key(key, _SEARCH), noise)
    tree.progress[0]["second_look"] = habits.second_look and budget == 1


@inline
def finish_move(tree: Tree, plan: Plan, habits: Habits, stream: Any, move: Any) -> None:
    """Play the move whose search is over, and record it in `move`."""
    game, progress = plan.game, tree.progress[0]
    key, state, event = _current_key(stream), game.read_state(stream), progress["given_event"]
    report(game, tree, move)
    _set_policy_target(move, plan.units.points / progress["stakes"])
    action = _choose_action(move, habits, key)
    store_position(game, move, state, event)
    move["played"], move["budget"] = action, progress["budget"]
    _advance(game, stream, move, game.imagine_step(state, event, action, step_key(key), 0), habits)


@inline
def _advance(game: Mechanics, stream: Any, move: Any, step: Step, habits: Habits) -> None:
    game.write_state(stream, step.state)
    stream["score"] += step.points
    move["number"], move["score"] = stream["move"], stream["score"]
    move["gain"], move["game_over"] = step.points, step.is_over
    game.write_counts(move, step.counts)
    stream["move"] += 1
    resigns = move["values"][move["action"]] < habits.resign_below and stream["game"] % _PLAYS_ON != 0
    if step.is_over or resigns or stream["move"] == habits.max_moves:
        stream["game"] += 1
        stream["move"] = 0


@kernel
def play_moves(
    tree: Tree, guide: Guide, plan: Plan, habits: Habits, streams: np.ndarray, moves: np.ndarray
) -> int:
    """Go on with a stream until `moves` is full or its games are over. Returns the moves played."""
    stream = streams[0]
    for index in range(len(moves)):
        if stream["game"] == stream["stop_game"]:
            return index
        begin_move(plan.game, tree, habits, stream)
        search(tree, guide, plan)
        finish_move(tree, plan, habits, stream, moves[index])
    return len(moves)
