"""How a search is run. Values are given in points, so the settings suit any guide."""

from typing import Literal

from pydantic import Field

from azlite.runtime.limits import MAX_EVALUATIONS
from azlite.runtime.settings import Settings


class SearchTuning(Settings):
    sharpness: float = Field(default=1.0, gt=0, le=100)
    """What the policy head's logits are multiplied by."""
    exploration: float = Field(default=100_000.0, ge=0, le=1e9)
    """The PUCT constant, in points."""
    unopened_penalty: float = Field(default=10_000.0, ge=0, le=1e9)
    """How many points worse than its best sibling a column is assumed to be until it is opened."""
    root_temperature: float = Field(default=50_000.0, ge=1, le=1e9)
    """The temperature, in points, of the softmax that makes the root's prior from its first values."""
    first_columns: int = Field(default=2, ge=1, le=7)
    """How many of its likeliest columns a new decision node opens at once."""

    def at(self, evaluations: int) -> "SearchSettings":
        return SearchSettings(**{**self.model_dump(), "evaluations": evaluations})


class SearchSettings(SearchTuning):
    evaluations: int = Field(default=2000, ge=1, le=MAX_EVALUATIONS)
    """Guide evaluations allowed a move. The root is always evaluated in full."""
    prior: Literal["learned", "probe", "uniform"] = "learned"
    """Where a network-guided search takes its prior from, below the root."""
    first_columns: int = Field(default=3, ge=1, le=7)
    """At a player's budgets, three choose as well as two in less time."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The player's own seed. With the position, it fixes the luck that the search imagines."""
