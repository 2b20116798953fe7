"""What a player is: a deterministic function from positions to columns, with a name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from azlite.drop7.view import PositionView
from azlite.runtime.errors import AzliteError


class Choices(NamedTuple):
    """A player's answer to a batch of positions. Each array has one entry a position."""

    columns: np.ndarray
    counts: Mapping[str, np.ndarray] = {}
    """Work done, added to the game's field of the same name: `evaluations` or `steps`."""
    rulings: np.ndarray | None = None
    """A gated player's `Ruling` on each move."""


class IllegalChoiceError(AzliteError):
    """A player from outside named no column, or a full one."""


def needs_little_memory(workers: int) -> None:
    """Any number of workers fits."""


@dataclass(frozen=True, repr=False)
class Player:
    name: str
    description: str
    """For people: the search, guide and network behind the name."""
    choose: Callable[[np.ndarray], Choices]
    """Takes an array of `POSITION` records. Several threads call it at once."""
    identity: Mapping[str, Any]
    """As JSON, everything that decides its moves. A network counts by its hash, not by its path."""
    require_memory: Callable[[int], None] = needs_little_memory
    """Refuses a number of workers whose searches would not fit."""
    is_fast: bool = False
    """Whether a move takes less time than judging its luck would."""
    games_at_once: int = 1
    """How many positions it needs in one call to be efficient."""
    analyse: Callable[[np.ndarray], np.ndarray] | None = None
    """For a player that is a search and no more, from `POSITION` records to what the search found."""

    def move(self, position: PositionView) -> int:
        """Its column, from 0 to 6, for one position."""
        return int(self.choose(position.packed()).columns[0])

    def __repr__(self) -> str:
        return f"{self.name}: {self.description}"
