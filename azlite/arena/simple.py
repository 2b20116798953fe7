"""The two players that do not look ahead."""

import numpy as np

from azlite.arena.player import Choices
from azlite.drop7.board import CENTRE_ORDER, SIZE, TOP_ROW, is_legal, load_position, occupied
from azlite.drop7.luck import position_key
from azlite.runtime.bits import count_bits, lowest_bit
from azlite.runtime.kernels import kernel


def choose_at_random(positions: np.ndarray, seed: int) -> Choices:
    columns = np.empty(len(positions), np.int64)
    _random_columns(positions, seed, columns)
    return Choices(columns)


def choose_centre_first(positions: np.ndarray) -> Choices:
    columns = np.empty(len(positions), np.int64)
    _central_columns(positions, columns)
    return Choices(columns)


@kernel
def _random_columns(positions: np.ndarray, seed: int, columns: np.ndarray) -> None:
    for index in range(len(positions)):
        position = load_position(positions[index])
        key = position_key(position, seed)
        free_tops = TOP_ROW & ~occupied(position.board)
        skipped = count_bits(free_tops) * (key >> 31) >> 32
        # A loop of fixed length has no branch to mispredict.
        for turn in range(SIZE - 1):
            free_tops &= free_tops - (turn < skipped)
        columns[index] = lowest_bit(free_tops) >> 3


@kernel
def _central_columns(positions: np.ndarray, columns: np.ndarray) -> None:
    for index in range(len(positions)):
        board = load_position(positions[index]).board
        for column in CENTRE_ORDER:
            if is_legal(board, column):
                columns[index] = column
                break
