"""Random numbers that come out the same in Python and in a kernel."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from azlite.runtime.kernels import inline, methods

LOW_BITS = (1 << 63) - 1


def _product(word: int, factor: int) -> int:
    """The low 63 bits of a product."""
    return int(word) * factor & LOW_BITS


@overload(_product, strict=False)
def _product_in_a_kernel(word: Any, factor: Any) -> Any:
    # The compiler may assume that a signed product never overflows, and drop the mask.
    return lambda word, factor: np.int64(np.uint64(word) * np.uint64(factor)) & LOW_BITS


@inline
def scramble(key: int, label: int) -> int:
    """Mix two integers into 63 random bits: SplitMix64, less its top bit."""
    word = int(key) & LOW_BITS ^ _product(label, 0x1E3779B97F4A7C15)
    word = _product(word ^ word >> 30, 0x3F58476D1CE4E5B9)
    word = _product(word ^ word >> 27, 0x14D049BB133111EB)
    return word ^ word >> 31


@inline
def unit_interval(bits: int) -> float:
    """A number strictly between 0 and 1, from 63 random bits."""
    return ((bits >> 11) + 0.5) * 2.0**-52


@methods
class Random(NamedTuple):
    """The source of chance that a problem's functions are handed."""

    stream: np.ndarray
    """The stream's key, and how many numbers it has given."""

    def rewind(self, key: int) -> None:
        """Go to the start of the stream that `key` names."""
        self.stream[0], self.stream[1] = scramble(key, 1), 0

    def random_bits(self) -> int:
        self.stream[1] += 1
        return scramble(self.stream[0], self.stream[1])

    def uniform(self) -> float:
        """A number between 0 and 1."""
        return unit_interval(self.random_bits())

    def below(self, count: int) -> int:
        """An integer from 0 to `count` − 1."""
        return int(self.uniform() * count)

    def normal(self) -> float:
        """A standard normal number."""
        return math.sqrt(-2 * math.log(self.uniform())) * math.cos(2 * math.pi * self.uniform())

    def gumbel(self) -> float:
        """Add one of these to each logit, and the largest is a draw from their softmax."""
        return -math.log(-math.log(self.uniform()))


def seeded(seed: int) -> Random:
    random = Random(np.zeros(2, np.int64))
    random.rewind(seed)
    return random
