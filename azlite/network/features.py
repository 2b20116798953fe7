"""What the network sees of a board.

Every cell has two *slots*, one that looks along its column and one along its row. A slot holds a
*code*, and a slot with its code is a *feature*, which owns one embedding. A code is 8 × kind + size:

| Cell                     | Slot   | Kind                   | Size                       |
|--------------------------|--------|------------------------|----------------------------|
| a disc                   | column | its digit              | the column's height        |
| a disc                   | row    | its digit              | its row run                |
| where a drop would land  | column | 0                      | drops until the rise       |
| where a drop would land  | row    | 10 + the drop's effect | the row run it would join  |

Every other slot holds 0, whose embedding is zero.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from azlite.drop7.board import (
    ALL_CELLS,
    BOTTOM_ROW,
    DROPS_PER_RISE,
    FIRST_COLUMN,
    SIZE,
    Board,
    Numbers,
    column_runs,
    discs_equal_to,
    occupied,
    row_runs,
)
from azlite.runtime.bits import lowest_bit
from azlite.runtime.kernels import inline
from azlite.runtime.vectors import (
    Vector,
    count_lane_bits,
    from_bits,
    load,
    minimum,
    store,
    view,
    where,
    zeros,
)

CELLS = 64
SLOTS = 2 * CELLS
FIRST_EFFECT, EFFECTS = 10, 7
CODES = 8 * (FIRST_EFFECT + EFFECTS)
FEATURES = SLOTS * CODES

# Embeddings are summed this many numbers at a time, which fit in registers on any CPU.
BLOCK = 64

_EACH_COLUMN = np.array([FIRST_COLUMN << 8 * column for column in range(SIZE)] + [0])


@inline
def feature(slot: int, code: int) -> int:
    return slot * CODES + code


@inline
def mirror_slot(slot: int) -> int:
    return slot + 48 - 2 * (slot & 56)


@inline
def pop_slot(column_slots: int, row_slots: int) -> tuple[int, int, int]:
    """The first slot in two masks, and the masks without it. One loop over both mispredicts less."""
    in_rows = column_slots == 0
    slot = lowest_bit(row_slots if in_rows else column_slots) + CELLS * in_rows
    return slot, column_slots & column_slots - 1, row_slots & row_slots - in_rows


@inline
def _add_numbers(codes: Vector, numbers: Numbers, weight: int) -> Vector:
    codes = where(from_bits(numbers.ones, CELLS), codes + weight, codes)
    codes = where(from_bits(numbers.twos, CELLS), codes + 2 * weight, codes)
    return where(from_bits(numbers.fours, CELLS), codes + 4 * weight, codes)


@inline
def _joined_run(landing: Vector, discs: int) -> Vector:
    """The row run through each landing cell, found in strides of 1, 2 and 4 each way."""
    left = right = landing
    clear_left = clear_right = discs
    for stride in (8, 16, 32):
        left |= left >> stride & clear_left
        right |= right << stride & clear_right
        clear_left &= clear_left >> stride
        clear_right &= clear_right << stride
    return left | right


@inline
def _trial_drops(board: Board, landing_cells: int) -> Vector:
    """The code of a drop into each column, one column a lane, whatever the disc dropped.

    Its effect is 0 if it ripens no disc that is already there. Otherwise it is 1, plus the covers
    that those would hit (up to 2), plus 3 if it ripens several.
    """
    discs = occupied(board)
    column = load(_EACH_COLUMN, 0, 8)
    run = _joined_run(column & landing_cells, discs)
    length = count_lane_bits(run)
    lengths = Numbers(0 - (length & 1), 0 - (length >> 1 & 1), 0 - (length >> 2))
    ripened = run & discs_equal_to(board, lengths)
    ripened |= column & discs_equal_to(board, column_runs(discs | landing_cells))
    hits = count_lane_bits((ripened << 1 | ripened >> 1 | ripened << 8 | ripened >> 8) & board.covered)
    effect = where(ripened != 0, 1 + minimum(hits, 2), 0)
    effect = where(ripened & ripened - 1 != 0, effect + 3, effect)
    code = where(length != 0, 8 * (FIRST_EFFECT + effect) + length, 0)
    # A lane's eight bytes are its column's cells, so this puts the code in the landing cell.
    return view(code << 8 * count_lane_bits(column & discs), np.uint8)


@inline
def encode(board: Board, rise: int) -> tuple[Vector, Vector]:
    """The codes of the 64 column slots and the 64 row slots."""
    discs = occupied(board)
    landing_cells = discs + BOTTOM_ROW
    kinds = _add_numbers(zeros(CELLS, np.uint8), Numbers(board.ones, board.twos, board.fours), 8)
    kinds = where(from_bits(board.covered, CELLS), kinds + 64, kinds)
    along_column = where(from_bits(discs, CELLS), _add_numbers(kinds, column_runs(discs), 1), 0)
    along_row = _add_numbers(kinds, row_runs(discs), 1)
    return (
        where(from_bits(landing_cells, CELLS), rise, along_column),
        along_row | _trial_drops(board, landing_cells & ALL_CELLS),
    )


@inline
def encode_into(codes: np.ndarray, board: Board, rise: int) -> None:
    along_column, along_row = encode(board, rise)
    store(codes, 0, along_column)
    store(codes, CELLS, along_row)


class Factors(NamedTuple):
    """Each feature's embedding is the sum of four learned *factors*, from specific to general.

    A rare feature thus starts from what its relatives have learned.
    """

    features: np.ndarray
    """Every feature that can occur."""
    factors_of: np.ndarray
    """The four factors of each."""
    count_of_factors: int


@cache
def factors() -> Factors:
    along_row, column, row, kind, size = np.indices((2, SIZE, 8, CODES // 8, 8)).reshape(5, -1)
    sized = (row < SIZE) & (size > 0)
    is_disc = sized & (kind > 0) & (kind < FIRST_EFFECT) & ((along_row == 1) | (size > row))
    is_rise = (along_row == 0) & (kind == 0) & (size > 0) & (size <= DROPS_PER_RISE)
    is_trial = sized & (along_row == 1) & (kind >= FIRST_EFFECT)
    possible = is_disc | is_rise | is_trial
    # Zeroing the column, size or row in a feature's number makes relatives equal.
    views: list[tuple[Any, Any, Any]] = [(column, row, size), (column, row, 0), (0, row, size), (0, 0, size)]
    numbers = np.array([feature(CELLS * along_row + 8 * c + r, 8 * kind + s) for c, r, s in views]).T[
        possible
    ]
    distinct, factors_of = np.unique(numbers + FEATURES * np.arange(len(views)), return_inverse=True)
    return Factors(numbers[:, 0].copy(), factors_of.reshape(numbers.shape).copy(), len(distinct))


@inline
def folded_embedding(embeddings: np.ndarray, its_factors: np.ndarray, start: int) -> Vector:
    """One block of a feature's embedding, summed from those of its factors."""
    summed = zeros(BLOCK, np.float32)
    for which in range(4):
        summed += load(embeddings, its_factors[which] * embeddings.shape[1] + start, BLOCK)
    return summed
