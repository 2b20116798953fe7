"""A position as people and their own programs see it: digits, not bit planes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from azlite.drop7.board import SIZE, Position, is_legal
from azlite.drop7.display import position_svg, position_text
from azlite.drop7.notation import format_board, parse_position, to_digits


@dataclass(frozen=True, repr=False)
class PositionView:
    """Prints as a board in a terminal, and shows as a picture in a notebook."""

    planes: Position
    """The same, as the rules take it."""

    @classmethod
    def parse(cls, board: str, next_disc: int, rise: int) -> Self:
        return cls(parse_position(board, next_disc, rise))

    @cached_property
    def board(self) -> np.ndarray:
        """7 × 7 digits, the top row first: 0 empty, 1–7 numbered, 8 solid and 9 cracked."""
        board = to_digits(np.array(self.planes.board))
        board.flags.writeable = False
        return board

    @property
    def digits(self) -> str:
        return format_board(self.planes.board)

    @property
    def next_disc(self) -> int:
        return self.planes.next_disc

    @property
    def rise(self) -> int:
        """Drops left until the rise, counting this one."""
        return self.planes.rise

    @property
    def legal_columns(self) -> list[int]:
        return [column for column in range(SIZE) if is_legal(self.planes.board, column)]

    def __repr__(self) -> str:
        return position_text(self.board, self.next_disc, self.rise)

    def _repr_svg_(self) -> str:
        return position_svg(self.board, self.next_disc, self.rise)
