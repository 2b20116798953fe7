"""What a player is: a function from positions to actions, with a name. Only a timed one can vary."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from azlite.contract.game import Game, View
from azlite.runtime.errors import AzliteError
from azlite.search.searcher import Searcher


class Choices(NamedTuple):
    """A player's answer to a batch of positions. Each array has one entry a position."""

    actions: np.ndarray
    counts: Mapping[str, np.ndarray] = {}
    """Work done, added to the game's field of the same name: `evaluations` or `steps`."""
    rulings: np.ndarray | None = None
    """A gated player's `Ruling` on each move."""


class IllegalChoiceError(AzliteError):
    """A player from outside named no action, or an illegal one."""


def needs_little_memory(workers: int) -> None:
    """Any number of workers fits."""


def _has_no_program() -> None:
    """There is nothing to end."""


@dataclass(frozen=True, repr=False)
class Player:
    game: Game
    name: str
    description: str
    """For people: the search, guide and network behind the name."""
    choose: Callable[[np.ndarray], Choices]
    """Takes an array of position records. Several threads call it at once."""
    identity: Mapping[str, Any]
    """As JSON, everything that decides its moves. A network counts by its hash, not by its path."""
    require_memory: Callable[[int], None] = needs_little_memory
    """Refuses a number of workers whose searches would not fit."""
    is_fast: bool = False
    """Whether a move takes less time than judging its luck would."""
    games_at_once: int = 1
    """How many positions it needs in one call to be efficient."""
    searcher: Searcher | None = None
    """For a player that is `puct` and no more."""
    dismiss: Callable[[], None] = _has_no_program
    """Call it when play has stopped, before trusting the games. A program starts again if it is needed."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "identity", {**self.identity, **self.game.identity})

    @property
    def is_timed(self) -> bool:
        """Then its moves depend on the machine, and on how many threads it gets."""
        return "milliseconds" in self.identity

    def move(self, position: View) -> int:
        """Its action for one position."""
        return self.move_and_evaluations(position)[0]

    def move_and_evaluations(self, position: View) -> tuple[int, int]:
        if position.game_name != self.game.name:
            raise AzliteError(
                f"{self.name} plays {self.game.name}, not this position's {position.game_name}."
            )
        choices = self.choose(position.packed())
        return int(choices.actions[0]), int(choices.counts.get("evaluations", [0])[0])

    def __repr__(self) -> str:
        return f"{self.name}: {self.description}"
