"""How a search is run.

Values are given in Drop7 Hardcore's points. In any other game they are scaled to the position, as if it
were worth 400,000, so the same settings suit any game and any guide.
"""

from typing import Any, Literal

from pydantic import Field

from azlite.contract.mechanics import MAX_ACTIONS
from azlite.runtime.limits import MAX_EVALUATIONS
from azlite.runtime.settings import Settings

MOST_UNSPLIT = 25_000
"""A search of more evaluations than this is split, so that threads can share it."""
SHARDS = 64
"""How many trees it is split into. This decides its moves, so it cannot follow the number of cores."""

# Revision 2 of the search had these fixed, so its results and protocols do not list them.
_IMPLIED = {"visits_per_outcome": 0.4, "shared_surprise": 0.5}


class SearchTuning(Settings):
    sharpness: float = Field(default=1.0, gt=0, le=100)
    """What the policy head's logits are multiplied by."""
    exploration: float = Field(default=100_000.0, ge=0, le=1e9)
    """The PUCT constant, in points."""
    unopened_penalty: float = Field(default=10_000.0, ge=0, le=1e9)
    """How many points worse than its best sibling a column is assumed to be until it is opened."""
    root_temperature: float = Field(default=50_000.0, ge=1, le=1e9)
    """The temperature, in points, of the softmax that makes the root's prior from its first values."""
    first_columns: int = Field(default=2, ge=1, le=MAX_ACTIONS)
    """How many of its likeliest columns a new decision node opens at once."""

    def at(self, evaluations: int) -> "SearchSettings":
        return SearchSettings(**{**self.model_dump(), "evaluations": evaluations})


class SearchSettings(SearchTuning):
    evaluations: int = Field(default=2000, ge=1, le=MAX_EVALUATIONS)
    """Guide evaluations allowed a move. The root is always evaluated in full."""
    prior: Literal["learned", "probe", "uniform"] = "learned"
    """Where a network-guided search takes its prior from, below the root."""
    first_columns: int = Field(default=3, ge=1, le=MAX_ACTIONS)
    """At a player's budgets, three choose as well as two in less time."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The player's own seed. With the position, it fixes the luck that the search imagines."""
    visits_per_outcome: float = Field(default=_IMPLIED["visits_per_outcome"], gt=0, le=1e9)
    """A step with many possible outcomes is sampled again once it has this many visits for each so far."""
    shared_surprise: float = Field(default=_IMPLIED["shared_surprise"], ge=0, le=1)
    """How much of the guide's error about a state is taken to be the same whichever event comes next."""

    @property
    def identity(self) -> dict[str, Any]:
        """As JSON. Whatever is left out has the value that it has always had."""
        values = self.model_dump(mode="json")
        listed = {name: value for name, value in values.items() if _IMPLIED.get(name) != value}
        return listed | ({"shards": SHARDS} if self.evaluations > MOST_UNSPLIT else {})
