"""A game of plain functions as kernels see it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from azlite.compiler.fields import as_tuple
from azlite.compiler.foreign import by_tag, guarded, new_tag, through_python
from azlite.compiler.kernels import methods
from azlite.compiler.vectors import Vector, from_words, size_of
from azlite.contract.features import HALF_SLOTS
from azlite.contract.mechanics import CERTAIN, SAMPLED, State, Step
from azlite.games.custom.operations import Operations, example_results

Original = Callable[..., Any]
"""Runs an operation as Python, given its name and its arguments."""

_OPERATIONS: dict[str, Operations] = {}
_open_game = by_tag(_OPERATIONS, "open_game")
_open_seeded_game = by_tag(_OPERATIONS, "open_seeded_game")
_weigh_event = by_tag(_OPERATIONS, "weigh_event")
_draw_event = by_tag(_OPERATIONS, "draw_event")
_deal_seeded_event = by_tag(_OPERATIONS, "deal_seeded_event")
_legal_actions = by_tag(_OPERATIONS, "legal_actions")
_take_step = by_tag(_OPERATIONS, "take_step")
_seeded_step_key = by_tag(_OPERATIONS, "seeded_step_key")
_mirror_position = by_tag(_OPERATIONS, "mirror_position")
_mirror_action = by_tag(_OPERATIONS, "mirror_action")
_codes = by_tag(_OPERATIONS, "codes")
_sizes = by_tag(_OPERATIONS, "sizes")


def compiled_mechanics(compiled: Operations, sha256: str, original: Original) -> "CustomMechanics":
    """The hash becomes part of its type, so no kernel of an edited game is ever taken from the cache."""
    key = f"game_{sha256[:24]}"
    if key not in _OPERATIONS:
        _OPERATIONS[key] = Operations(*(guarded(*named) for named in compiled._asdict().items()))
    return CustomMechanics(new_tag(key, original))


def python_mechanics(state: State, codes: State, original: Original) -> "CustomMechanics":
    """Its kernels hold none of the game's code. All games whose states and codes are as long share them."""
    key = f"python_{len(state)}_{len(codes)}"
    if key not in _OPERATIONS:
        _OPERATIONS[key] = Operations(*map(through_python, Operations._fields, example_results(state, codes)))
    return CustomMechanics(new_tag(key, original))


@methods
class CustomMechanics(NamedTuple):
    tag: np.ndarray

    def read_state(self, record: Any) -> State:
        return as_tuple(record["state"])

    def write_state(self, record: Any, state: State) -> None:
        for index in range(size_of(record["state"])):
            record["state"][index] = state[index]

    def read_event(self, record: Any) -> int:
        return int(record["event"])

    def write_event(self, record: Any, event: int) -> None:
        record["event"] = event

    def read_counts(self, record: Any) -> tuple[int, ...]:
        return (0,)

    def write_counts(self, record: Any, counts: tuple[int, ...]) -> None:
        """It has no counters."""

    def add_counts(self, record: Any, counts: tuple[int, ...]) -> None:
        """It has no counters."""

    def open_game(self, key: int) -> State:
        return _open_game(self.tag, np.int64(key))

    def count_events(self) -> int:
        return _sizes(self.tag)[0]

    def weigh_event(self, state: State, event: int) -> float:
        return _weigh_event(self.tag, state, np.int64(event))

    def draw_event(self, state: State, key: int) -> int:
        return _draw_event(self.tag, state, np.int64(key))

    def list_actions(self, state: State, event: int) -> int:
        legal = _legal_actions(self.tag, state, np.int64(event))
        return legal if legal else 1

    def can_get_stuck(self) -> bool:
        return True

    def is_stuck(self, state: State, event: int) -> bool:
        return _legal_actions(self.tag, state, np.int64(event)) == 0

    def imagine_step(self, state: State, event: int, action: int, key: int, stratum: int) -> Step:
        numbers = np.int64(event), np.int64(action), np.int64(key), np.int64(stratum)
        following, points, is_over, is_random = _take_step(self.tag, state, *numbers)
        return Step(following, points, is_over, SAMPLED if is_random else CERTAIN, (0,))

    def open_seeded_game(self, seed: int) -> State:
        return _open_seeded_game(self.tag, np.int64(seed))

    def deal_seeded_event(self, state: State, seed: int, move: int) -> int:
        return _deal_seeded_event(self.tag, state, seed, np.int64(move))

    def take_seeded_step(self, state: State, event: int, action: int, seed: int, move: int) -> Step:
        return self.imagine_step(state, event, action, _seeded_step_key(self.tag, seed, np.int64(move)), 0)

    def count_symmetries(self) -> int:
        return _sizes(self.tag)[1]

    def choose_symmetry(self, state: State) -> int:
        return 0

    def mirror_position(self, state: State, event: int, symmetry: int) -> tuple[State, int]:
        return _mirror_position(self.tag, state, np.int64(event), np.int64(symmetry))

    def mirror_action(self, action: int, symmetry: int) -> int:
        return _mirror_action(self.tag, np.int64(action), np.int64(symmetry))

    def encode_state(self, state: State) -> tuple[Vector, Vector]:
        words = _codes(self.tag, state)
        return from_words(words, np.int16, 0, HALF_SLOTS), from_words(words, np.int16, HALF_SLOTS, HALF_SLOTS)

    def locate_slot(self, firsts: Any, slot: int) -> int:
        return firsts[slot]

    def find_stage(self, state: State) -> int:
        return 0
