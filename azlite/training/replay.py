"""The newest positions, and random batches of them."""

from collections.abc import Mapping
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
        self.added = np.zeros(GROUPS, np.int64)

    def add(self, samples: np.ndarray) -> None:
        _append(self.rings, self.added, samples)

    def is_ready(self) -> bool:
        return bool(self.added.all())

    def draw(self, size: int, generator: np.random.Generator) -> Batch:
        return make_batch(self.pick(size, generator))

    def pick(self, size: int, generator: np.random.Generator) -> np.ndarray:
        """About `size` samples: a row of the same number from each group."""
        capacity, added = self.rings.shape[1], self.added[:, None]
        window = np.minimum(np.maximum(added // NEWEST_SHARE, _SMALLEST_WINDOW), np.minimum(added, capacity))
        ages = (generator.random((GROUPS, round(size / GROUPS))) * window).astype(np.int64)
        places = (added - 1 - ages) % capacity + capacity * np.arange(GROUPS)[:, None]
        return self.rings.reshape(-1).take(places)

    def state(self) -> dict[str, np.ndarray]:
        return {"replay/rings": self.rings[:, : self.added.max()].view(np.uint8), "replay/added": self.added}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        filled = arrays["replay/rings"]
        self.rings.view(np.uint8)[:, : filled.shape[1]] = filled
        self.added[:] = arrays["replay/added"]


def make_batch(samples: np.ndarray) -> Batch:
    """`samples` has a row for each group."""
    count = samples.shape[1]
    batch = Batch(
        np.empty((GROUPS, count, SLOTS), np.uint8),
        np.empty((GROUPS, count), np.float32),
        np.empty((GROUPS, SIZE, count), np.float32),
        np.empty((GROUPS, SIZE, count), np.bool_),
    )
    _fill_batch(samples, batch)
    return Batch(*(array.reshape(DROPS_PER_RISE, SIZE, *array.shape[1:]) for array in batch))


@inline
def group_of(samples: Any) -> Any:
    return SIZE * (samples["rise"] - 1) + samples["next_disc"] - 1


@kernel
def _append(rings: np.ndarray, added: np.ndarray, samples: np.ndarray) -> None:
    for sample in samples:
        group = group_of(sample)
        rings[group, added[group] % rings.shape[1]] = sample
        added[group] += 1


@kernel
def _fill_batch(samples: np.ndarray, batch: Batch) -> None:
    for group in range(GROUPS):
        for index in range(samples.shape[1]):
            sample = samples[group, index]
            board = load_board(sample["board"])
            encode_into(batch.codes[group, index], board, sample["rise"])
            batch.value[group, index] = sample["value"]
            total = 0
            for column in range(SIZE):
                total += sample["policy"][column]
            for column in range(SIZE):
                batch.policy[group, column, index] = sample["policy"][column] * (1 / total)
                batch.legal[group, column, index] = is_legal(board, column)
