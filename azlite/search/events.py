"""Chance before a decision: which event a visit follows, and what a state is worth over all of them.

The guide's value of a state is corrected by each searched event's *surprise*: how much more the
search has found there than the guide expected.
"""

from typing import Any

import numpy as np

from azlite.compiler.fields import fill, sum_in_pairs
from azlite.compiler.kernels import inline
from azlite.compiler.vectors import size_of
from azlite.contract.keys import derive_key, index_below, unit_interval
from azlite.contract.mechanics import Mechanics
from azlite.search.tree import UNSEARCHED

_ALL, _SEARCHED = range(2)
_TIE_BREAK = 0.01


@inline
def _takes_turns(node: Any) -> bool:
    """Whether its events are equally likely. The compiler knows, so asking costs nothing."""
    return size_of(node["claims"]) == 0


@inline
def next_event(game: Mechanics, node: Any, key: int, offset: int) -> int:
    """The event that is furthest behind its share of the visits. Among equals, `key` decides."""
    events = size_of(node["decisions"])
    if node["event_turn"] == 0:
        fill(node["surprises"], 0)
        fill(node["decisions"], UNSEARCHED)
        node["events_searched"] = 0
        node["event_turn"] = (1 + index_below(events, key) + offset) % events
        if not _takes_turns(node):
            _stake_claims(game, node, key)
    if _takes_turns(node):
        event = 0 if node["event_turn"] == events else int(node["event_turn"])
    else:
        event = _take_strongest_claim(game, node)
    node["event_turn"] = event + 1
    return event


@inline
def _stake_claims(game: Mechanics, node: Any, key: int) -> None:
    state, total = game.read_state(node), 0.0
    for event in range(size_of(node["claims"])):
        weight = game.weigh_event(state, event)
        node["claims"][event] = weight * (1 + _TIE_BREAK * unit_interval(derive_key(key, event)))
        total += weight
    node["weights"][_ALL], node["weights"][_SEARCHED] = total, 0


@inline
def _take_strongest_claim(game: Mechanics, node: Any) -> int:
    claims, event, strongest = node["claims"], 0, np.float32(0)
    for other in range(size_of(claims)):
        if claims[other] > strongest:
            event, strongest = other, claims[other]
    weight = game.weigh_event(game.read_state(node), event)
    claims[event] = strongest * weight / (strongest + weight)
    if node["decisions"][event] == UNSEARCHED:
        node["weights"][_SEARCHED] += weight
    return event


@inline
def head_of(node: Any, event: int) -> int:
    """Which of the guide's answers is for this event."""
    return min(event, size_of(node["values"]) - 2)


@inline
def revalue(game: Mechanics, node: Any, event: int, found: float, shared_surprise: float) -> float:
    """Take in what an event has been found to be worth. Returns the state's new value.

    Much of the guide's error about a state is the same whichever event comes. So those not yet searched
    are expected to share in the others' surprise, and by more the more of them agree.
    """
    values, one = node["values"], np.float32(1)
    # The guide's values given each event are shifted so that they agree with its value of the state.
    mean_of_heads = sum_in_pairs(values, 1) * (one / np.float32(size_of(values) - 1))
    surprise = found - (values[1 + head_of(node, event)] + (values[0] - mean_of_heads))
    searched, shared = np.float32(node["events_searched"]), np.float32(shared_surprise)
    if _takes_turns(node):
        total = np.float32(size_of(node["surprises"]))
        unsearched = total - searched
    else:
        surprise *= np.float32(game.weigh_event(game.read_state(node), event))
        total, searched_weight = node["weights"][_ALL], node["weights"][_SEARCHED]
        unsearched = (total - searched_weight) * (searched / searched_weight)
    node["surprises"][event] = surprise
    spread = unsearched * shared / (one - shared + searched * shared)
    return values[0] + sum_in_pairs(node["surprises"], 0) * (one / total) * (one + spread)
