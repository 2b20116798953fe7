"""The newest positions, and batches of them."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from azlite.compiler.bits import has_bit
from azlite.compiler.kernels import inline, kernel
from azlite.compiler.vectors import size_of, store
from azlite.contract.features import HALF_SLOTS, SLOTS
from azlite.contract.game import Game
from azlite.contract.mechanics import Mechanics, load_position
from azlite.training.targets import sample_type

NEWEST_SHARE = 8
_SMALLEST_WINDOW = 24_500
# Its multiples spread evenly between 0 and 1, with neighbours far apart.
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class Batch(NamedTuple):
    """The axes are stage, head, action if there is one, and position. The built-in `inputs` add the slot."""

    inputs: Any
    value: np.ndarray
    policy: np.ndarray
    legal: np.ndarray


def count_groups(game: Game) -> int:
    """Each stage, with each head's event, is a *group* that uses weights of its own."""
    return game.stages * game.heads


class Replay:
    """A ring of samples for each group, so that a batch needs no sorting."""

    def __init__(self, game: Game, window: int) -> None:
        self.game, groups = game, count_groups(game)
        self.rings = np.zeros((groups, window // groups), sample_type(game))
        self.added = np.zeros(groups, np.int64)

    def add(self, samples: np.ndarray) -> None:
        append_samples(self.game.mechanics, self.game.heads, self.rings, self.added, samples)

    def is_ready(self) -> bool:
        return bool(self.added.all())

    def draw(self, size: int, reuse: float = 1.0, steps_owed: float = 1.0) -> Batch:
        return make_batch(self.game, self.pick(size, reuse, steps_owed))

    def pick(self, size: int, reuse: float, steps_owed: float) -> np.ndarray:
        """About `size` samples: a row of the same number from each group.

        Drawing at random would never use a third of the samples. Instead they take turns, each `reuse`
        times. A turn is held back by a delay of its own, so that a batch mixes many games and ages.
        """
        (groups, capacity), added = self.rings.shape, self.added[:, None]
        count = round(size / groups)
        turns = count * np.floor(added * reuse / count - steps_owed) + np.arange(count)
        # Delays that repeat with a period, and are whole periods long, give no two turns the same place.
        period = count * math.ceil(reuse)
        delays = turns % period * _GOLDEN_RATIO % 1 * windows(added, capacity) * reuse // period * period
        numbers = ((turns - delays) // reuse).astype(np.int64) % added
        return self.rings.reshape(-1).take(capacity * np.arange(groups)[:, None] + numbers % capacity)

    def state(self) -> dict[str, np.ndarray]:
        filled = slice(self.added.max())
        return {
            "replay/rings": self.rings[:, filled].view(np.uint8),
            "replay/added": self.added,
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        filled = arrays["replay/rings"]
        self.rings.view(np.uint8)[:, : filled.shape[1]] = filled
        self.added[:] = arrays["replay/added"]


def windows(added: np.ndarray, capacity: int) -> np.ndarray:
    """How many of each ring's newest samples a batch is drawn from."""
    return np.minimum(
        np.maximum(added // NEWEST_SHARE, _SMALLEST_WINDOW // len(added)), np.minimum(added, capacity)
    )


def make_batch(game: Game, samples: np.ndarray) -> Batch:
    """`samples` has a row for each group."""
    batch = new_batch(game, samples.shape[1], np.empty)
    _fill_batch(game.mechanics, samples, batch)
    return by_stage_and_head(game, batch)


def new_batch(game: Game, count: int, allocate: Callable[[tuple[int, ...], Any], Any]) -> Batch:
    """Until it is filled, its first axis is the group."""
    groups = count_groups(game)
    return Batch(
        allocate((groups, count, SLOTS), game.features.code_type),
        allocate((groups, count), np.float32),
        allocate((groups, game.actions, count), np.float32),
        allocate((groups, game.actions, count), np.bool_),
    )


def by_stage_and_head(game: Game, batch: Batch) -> Batch:
    return Batch(*(array.reshape(game.stages, game.heads, *array.shape[1:]) for array in batch))


@inline
def group_of(game: Mechanics, heads: int, record: Any) -> int:
    state, event = load_position(game, record)
    return heads * game.find_stage(state) + min(event, heads - 1)


@kernel
def append_samples(
    game: Mechanics, heads: int, rings: np.ndarray, added: np.ndarray, samples: np.ndarray
) -> None:
    for sample in samples:
        group = group_of(game, heads, sample)
        rings[group, added[group] % rings.shape[1]] = sample
        added[group] += 1


@inline
def fill_position(game: Mechanics, batch: Batch, group: int, index: int, sample: Any) -> None:
    state, event = load_position(game, sample)
    early, late = game.encode_state(state)
    store(batch.inputs[group, index], 0, early)
    store(batch.inputs[group, index], HALF_SLOTS, late)
    batch.value[group, index] = sample["value"]
    total, legal = 0, game.list_actions(state, event)
    for action in range(size_of(sample["policy"])):
        total += sample["policy"][action]
    for action in range(size_of(sample["policy"])):
        batch.policy[group, action, index] = sample["policy"][action] * (1 / total)
        batch.legal[group, action, index] = has_bit(legal, action)


@kernel
def _fill_batch(game: Mechanics, samples: np.ndarray, batch: Batch) -> None:
    for group in range(len(samples)):
        for index in range(samples.shape[1]):
            fill_position(game, batch, group, index, samples[group, index])
