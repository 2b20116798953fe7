"""A model values states and says which actions look good. It is all that steers a search."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np

from azlite.contract.game import Game
from azlite.contract.values import Meaning, Units
from azlite.runtime.errors import AzliteError


class Guide(Protocol):
    """A model inside a kernel, with one thread's memory."""

    def evaluate(self, states: np.ndarray, nodes: np.ndarray) -> None:
        """Fill in the `values` of these state nodes."""

    def fill_prior(self, states: np.ndarray, node: int, event: int, legal: int, prior: np.ndarray) -> int:
        """Spread a total of 1 over an evaluated state's `legal` actions, leaving each some.

        Returns the number of evaluations that this took.
        """


class Answers(NamedTuple):
    """What a model said of a batch of states."""

    logits: np.ndarray
    """State, head, action. The actions are padded to the game's lanes."""
    values: np.ndarray
    """Each state's value, then its value given each head's event."""


class Model(ABC):
    """It is either a `CompiledModel` or a `BatchModel`. Threads may share one."""

    game: Game

    @property
    def meaning(self) -> Meaning:
        """Of its values, unless it has `units` and `to_points` of its own."""
        return self.game.meaning

    @property
    def units(self) -> Units:
        return self.meaning.units

    def to_points(self, values: Any) -> Any:
        return self.meaning.to_points(values)

    @property
    @abstractmethod
    def identity(self) -> dict[str, str]:
        """As JSON, all that decides its answers."""

    @abstractmethod
    def describe(self) -> str: ...

    @property
    @abstractmethod
    def role(self) -> str:
        """For people: what kind of guide it is, and which."""

    def with_prior(self, prior: str) -> "Model":
        """The model that gives its values, with the search's `prior` setting."""
        if prior == "probe":
            raise AzliteError("Only the built-in network's values can be paired with the probe's prior.")
        return self


class CompiledModel(Model):
    """A kernel asks it about a few states at a time, so a whole search is one call."""

    @property
    def bytes_per_state(self) -> int:
        """What its guide keeps for each node."""
        return 0

    @abstractmethod
    def new_guide(self, states: int, sharpness: float) -> Guide:
        """For a tree of so many states. `sharpness` multiplies the policy's logits: at 0 it is uniform."""


class BatchModel(Model):
    """Python asks it about many states at once, so many searches are stepped together."""

    @abstractmethod
    def ask(self, states: np.ndarray) -> Answers:
        """Evaluate an array of the game's state records."""
