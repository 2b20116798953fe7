"""What a player is: a deterministic function from positions to columns, with a name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Choices(NamedTuple):
    """A player's answer to a batch of positions. Each array has one entry a position."""

    columns: np.ndarray
    counts: Mapping[str, np.ndarray] = {}
    """Work done, added to the game's field of the same name: `evaluations` or `steps`."""
    rulings: np.ndarray | None = None
    """A gated player's `Ruling` on each move."""


def needs_little_memory(workers: int) -> None:
    """Any number of workers fits."""


@dataclass(frozen=True)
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
