"""Where discs come from. Real games and imagined futures differ only in their source of luck."""

from typing import NamedTuple, Protocol

import numpy as np

from azlite.drop7.board import Position
from azlite.runtime.kernels import inline, methods

WORD = 0xFFFF_FFFF
MAX_SEED = WORD
K1, K2, K3 = 0x9E3779B9, 0x85EBCA6B, 0xC2B2AE35
NEXT_DOMAIN, REVEAL_DOMAIN = 0x4E455854, 0x5245564C


class Luck(Protocol):
    """The luck of one move."""

    def reveal(self, draw: int, cell: int, covered: int) -> int:
        """The value of the move's reveal number `draw`, at `cell` among the `covered` discs."""


@inline
def _times(word: int, factor: int) -> int:
    """The low 32 bits of a product. Signed integers are not allowed to overflow, so this is unsigned."""
    return int(np.int64(np.uint64(word) * np.uint64(factor) & np.uint64(WORD)))


@inline
def mix32(word: int) -> int:
    """Scramble the low 32 bits of `word`."""
    word &= WORD
    word = _times(word ^ word >> 16, 0x7FEB352D)
    word = _times(word ^ word >> 15, 0x846CA68B)
    return word ^ word >> 16


@inline
def face(word: int) -> int:
    """A disc from 1 to 7, by the low 32 bits of `word`."""
    return 1 + (7 * (word & WORD) >> 32)


@inline
def mulberry32(start: int, index: int) -> int:
    """Entry `index` of the Mulberry32 stream that begins at `start`."""
    state = start + (index + 1) * 0x6D2B79F5 & WORD
    word = _times(state ^ state >> 15, state | 1)
    word ^= word + _times(word ^ word >> 7, word | 61) & WORD
    return word ^ word >> 14


@inline
def seeded_disc(seed: int, move: int) -> int:
    """The disc dropped on a seeded game's move number `move`, counted from 0."""
    return face(mix32(seed ^ (move + 1) * K1 ^ NEXT_DOMAIN))


@methods
class SeededLuck(NamedTuple):
    """The reveals of one move of a seeded game."""

    seed: int
    move: int

    def reveal(self, draw: int, cell: int, covered: int) -> int:
        return face(mulberry32(mix32(self.seed ^ (self.move + 1) * K2 ^ REVEAL_DOMAIN), draw))


@inline
def derive_key(key: int, label: int) -> int:
    """A new 63-bit random key from an old one, by the SplitMix64 finaliser. Only for kernels."""
    word = np.uint64(key) + (np.uint64(label) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((word ^ word >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inline
def position_key(position: Position, seed: int) -> int:
    """A player's luck comes from the position and its own seed, so it is a function of the position."""
    key = derive_key(seed, 8 * position.rise + position.next_disc)
    for plane in position.board:
        key = derive_key(key, plane)
    return key


STRATA = 7


@methods
class KeyedLuck(NamedTuple):
    """Luck from a 63-bit key, which no seeded game shares.

    One stratum is a fair sample. Over each seven strata of one key, each reveal takes each value
    exactly once, so their mean has much less noise than that of seven independent samples. Over the
    first 49, any two reveals take each pair of values once, and after that the strata repeat.
    """

    key: int
    stratum: int

    def reveal(self, draw: int, cell: int, covered: int) -> int:
        # Each reveal steps through the values with its own stride, so that two do not move together.
        offset = np.uint32(face(derive_key(self.key, draw)))
        stride = np.uint32(draw) % np.uint32(6) + 1
        steps = self.stratum + (np.uint32(self.stratum) // np.uint32(STRATA)) * draw
        return 1 + np.intp(np.uint32(offset + steps * stride) % np.uint32(7))  # type: ignore[return-value]
