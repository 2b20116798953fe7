"""The newest positions, and random batches of them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from azlite.drop7.board import DROPS_PER_RISE, SIZE, is_legal, load_board
from azlite.network.features import SLOTS, encode_into
from azlite.runtime.kernels import inline, kernel
from azlite.training.targets import SAMPLE

NEWEST_SHARE = 8
GROUPS = DROPS_PER_RISE * SIZE
"""Each count of drops to the rise, with each next disc, uses weights of its own."""
_SMALLEST_WINDOW = 700
_MOST_USES = 255
CANDIDATES = 8
"""Each draw takes the least used of so many. Plain draws would miss a third of all samples."""


class Batch(NamedTuple):
    """The axes are rise, next disc, column if there is one, and position. `codes` adds the slot."""

    codes: np.ndarray
    value: np.ndarray
    policy: np.ndarray
    legal: np.ndarray


class Replay:
    """A ring of samples for each group, so that a batch needs no sorting."""

    def __init__(self, window: int) -> None:
        self.rings = np.zeros((GROUPS, window // GROUPS), SAMPLE)
        self.uses = np.zeros(self.rings.shape, np.uint8)
        self.added = np.zeros(GROUPS, np.int64)

    def add(self, samples: np.ndarray) -> None:
        append_samples(self.rings, self.uses, self.added, samples)

    def is_ready(self) -> bool:
        return bool(self.added.all())

    def draw(self, size: int, generator: np.random.Generator) -> Batch:
        return make_batch(self.pick(size, generator))

    def pick(self, size: int, generator: np.random.Generator) -> np.ndarray:
        """About `size` samples: a row of the same number from each group."""
        capacity, added = self.rings.shape[1], self.added[:, None]
        window = windows(added, capacity)
        shape = GROUPS, round(size / GROUPS)
        ages = (generator.random((*shape, CANDIDATES)) * window[..., None]).astype(np.int64)
        places = np.empty(shape, np.int64)
        _take_least_used(self.uses, self.added, ages, places)
        return self.rings.reshape(-1).take(places)

    def state(self) -> dict[str, np.ndarray]:
        filled = slice(self.added.max())
        return {
            "replay/rings": self.rings[:, filled].view(np.uint8),
            "replay/uses": self.uses[:, filled],
            "replay/added": self.added,
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        filled = arrays["replay/rings"]
        self.rings.view(np.uint8)[:, : filled.shape[1]] = filled
        # A run stored without the counts starts them from zero.
        uses = arrays.get("replay/uses", self.uses)
        self.uses[:, : uses.shape[1]] = uses
        self.added[:] = arrays["replay/added"]


def windows(added: np.ndarray, capacity: int) -> np.ndarray:
    """How many of each ring's newest samples a batch is drawn from."""
    return np.minimum(np.maximum(added // NEWEST_SHARE, _SMALLEST_WINDOW), np.minimum(added, capacity))


def make_batch(samples: np.ndarray) -> Batch:
    """`samples` has a row for each group."""
    batch = new_batch(samples.shape[1], np.empty)
    _fill_batch(samples, batch)
    return by_rise_and_disc(batch)


def new_batch(count: int, allocate: Callable[[tuple[int, ...], Any], Any]) -> Batch:
    """Until it is filled, its first axis is the group."""
    return Batch(
        allocate((GROUPS, count, SLOTS), np.uint8),
        allocate((GROUPS, count), np.float32),
        allocate((GROUPS, SIZE, count), np.float32),
        allocate((GROUPS, SIZE, count), np.bool_),
    )


def by_rise_and_disc(batch: Batch) -> Batch:
    return Batch(*(array.reshape(DROPS_PER_RISE, SIZE, *array.shape[1:]) for array in batch))


@inline
def group_of(samples: Any) -> Any:
    return SIZE * (samples["rise"] - 1) + samples["next_disc"] - 1


@kernel
def append_samples(rings: np.ndarray, uses: np.ndarray, added: np.ndarray, samples: np.ndarray) -> None:
    for sample in samples:
        group = group_of(sample)
        place = added[group] % rings.shape[1]
        rings[group, place], uses[group, place] = sample, 0
        added[group] += 1


@kernel
def _take_least_used(uses: np.ndarray, added: np.ndarray, ages: np.ndarray, places: np.ndarray) -> None:
    """`ages` has the axes group, draw and candidate. `places` gets indices into the flattened rings."""
    capacity = uses.shape[1]
    for group in range(GROUPS):
        newest = (added[group] - 1) % capacity
        for draw in range(ages.shape[1]):
            chosen, fewest = 0, _MOST_USES + 1
            for candidate in range(CANDIDATES):
                place = newest - ages[group, draw, candidate]
                place += capacity * (place < 0)
                if uses[group, place] < fewest:
                    chosen, fewest = place, uses[group, place]
            uses[group, chosen] = min(fewest + 1, _MOST_USES)
            places[group, draw] = group * capacity + chosen


@inline
def fill_position(batch: Batch, group: int, index: int, sample: Any) -> None:
    board = load_board(sample["board"])
    encode_into(batch.codes[group, index], board, sample["rise"])
    batch.value[group, index] = sample["value"]
    total = 0
    for column in range(SIZE):
        total += sample["policy"][column]
    for column in range(SIZE):
        batch.policy[group, column, index] = sample["policy"][column] * (1 / total)
        batch.legal[group, column, index] = is_legal(board, column)


@kernel
def _fill_batch(samples: np.ndarray, batch: Batch) -> None:
    for group in range(GROUPS):
        for index in range(samples.shape[1]):
            fill_position(batch, group, index, samples[group, index])
