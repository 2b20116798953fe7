"""The newest positions, and random batches of them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from azlite.drop7.board import DROPS_PER_RISE, SIZE, is_legal, load_board
from azlite.network.features import SLOTS, encode_into
from azlite.runtime.kernels import kernel
from azlite.training.targets import SAMPLE

NEWEST_SHARE = 8
_SMALLEST_WINDOW = 5000


class Batch(NamedTuple):
    """The first axis is the drops to the rise. After `codes`, the last axis is the position."""

    codes: np.ndarray
    next_disc: np.ndarray
    value: np.ndarray
    policy: np.ndarray
    legal: np.ndarray


class Replay:
    """A ring of samples for each count of drops to the rise, since each has its own weights."""

    def __init__(self, window: int) -> None:
        self.rings = np.zeros((DROPS_PER_RISE, window // DROPS_PER_RISE), SAMPLE)
        self.added = np.zeros(DROPS_PER_RISE, np.int64)

    def add(self, samples: np.ndarray) -> None:
        _append(self.rings, self.added, samples)

    def is_ready(self) -> bool:
        return bool(self.added.all())

    def state(self) -> dict[str, np.ndarray]:
        return {"replay/rings": self.rings[:, : self.added.max()].view(np.uint8), "replay/added": self.added}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        filled = arrays["replay/rings"]
        self.rings.view(np.uint8)[:, : filled.shape[1]] = filled
        self.added[:] = arrays["replay/added"]

    def draw(self, size: int, generator: np.random.Generator) -> Batch:
        capacity, added = self.rings.shape[1], self.added[:, None]
        window = np.minimum(np.maximum(added // NEWEST_SHARE, _SMALLEST_WINDOW), np.minimum(added, capacity))
        ages = (generator.random((DROPS_PER_RISE, size // DROPS_PER_RISE)) * window).astype(np.int64)
        places = (added - 1 - ages) % capacity + capacity * np.arange(DROPS_PER_RISE)[:, None]
        return make_batch(self.rings.reshape(-1).take(places))


def make_batch(samples: np.ndarray) -> Batch:
    """`samples` has a row for each count of drops to the rise."""
    rises, count = samples.shape
    batch = Batch(
        np.empty((rises, count, SLOTS), np.uint8),
        np.empty((rises, 1, count), np.int64),
        np.empty((rises, 1, count), np.float32),
        np.empty((rises, SIZE, count), np.float32),
        np.empty((rises, SIZE, count), np.bool_),
    )
    _fill_batch(samples, batch)
    return batch


@kernel
def _append(rings: np.ndarray, added: np.ndarray, samples: np.ndarray) -> None:
    for sample in samples:
        ring = sample["rise"] - 1
        rings[ring, added[ring] % rings.shape[1]] = sample
        added[ring] += 1


@kernel
def _fill_batch(samples: np.ndarray, batch: Batch) -> None:
    for ring in range(DROPS_PER_RISE):
        for index in range(samples.shape[1]):
            sample = samples[ring, index]
            board = load_board(sample["board"])
            encode_into(batch.codes[ring, index], board, sample["rise"])
            batch.next_disc[ring, 0, index] = sample["next_disc"]
            batch.value[ring, 0, index] = sample["value"]
            total = 0
            for column in range(SIZE):
                total += sample["policy"][column]
            for column in range(SIZE):
                batch.policy[ring, column, index] = sample["policy"][column] * (1 / total)
                batch.legal[ring, column, index] = is_legal(board, column)
