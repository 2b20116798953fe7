"""The frozen search and the neural one behind one face, so that a gate can stand over either."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from azlite.arena.player import needs_little_memory
from azlite.drop7.board import POSITION
from azlite.frozen.search import frozen_searches
from azlite.network.weights import Network, find_network, load_network
from azlite.search.puct import REVISION
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchSettings

POINTS_PER_UNIT = 100_000
REMEMBERED_POSITIONS = 1 << 14

Analyse = Callable[[np.ndarray], np.ndarray]
"""From `POSITION` records to one record each."""


class Opinion(NamedTuple):
    """What a search thinks of a batch of positions."""

    columns: np.ndarray
    """What it plays when it is free to."""
    challengers: np.ndarray
    """The most visited columns."""
    visits: np.ndarray
    values: np.ndarray
    """In units of 100,000 points. NaN where it has no value for a column."""
    counts: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Search:
    description: str
    identity: Mapping[str, Any]
    analyse: Analyse
    interpret: Callable[[np.ndarray], Opinion]
    require_memory: Callable[[int], None] = needs_little_memory
    games_at_once: int = 1
    """How many positions it needs in one call to be efficient."""

    def consult(self, positions: np.ndarray) -> Opinion:
        return self.interpret(self.analyse(positions))

    def shared(self) -> Self:
        """The same search, for several players that meet the same positions."""
        return replace(self, analyse=remembered(self.analyse))


def remembered(analyse: Analyse) -> Analyse:
    """Analyse no position twice, as long as it is among the most recent."""

    @lru_cache(REMEMBERED_POSITIONS)
    def analyse_one(*position: Any) -> np.ndarray:
        return analyse(np.array([position], POSITION))

    def analyse_all(positions: np.ndarray) -> np.ndarray:
        return np.concatenate([analyse_one(tuple(board), *rest) for board, *rest in positions.tolist()])

    return analyse_all


def _interpret_frozen(found: np.ndarray) -> Opinion:
    challengers = found["challenger"]
    return Opinion(challengers, challengers, found["visits"], found["mean"], {"steps": found["steps"]})


FROZEN_SEARCH = Search(
    "the frozen PUCT (256 simulations a move, probe prior, no network)",
    {"search": "frozen"},
    frozen_searches,
    _interpret_frozen,
)


def _interpret_puct(found: np.ndarray) -> Opinion:
    visits, values = found["visits"], found["points"].astype(float) / POINTS_PER_UNIT
    most_visited = (visits == visits.max(axis=1, keepdims=True)) & ~np.isnan(values)
    challengers = np.where(most_visited, values, -np.inf).argmax(axis=1)
    return Opinion(found["column"], challengers, visits, values, {"evaluations": found["evaluations"]})


def puct_search(network: Network | None, settings: SearchSettings) -> Search:
    """The search that a network guides or, with None, the probe prior."""
    searcher = Searcher(network, settings)
    guide = {"guide": "network", "network": network.sha256} if network else {"guide": "probe"}
    identity = {"search": "puct", "revision": REVISION, **guide, **settings.model_dump(mode="json")}
    return Search(searcher.describe(), identity, searcher.analyse, _interpret_puct, searcher.require_memory)


class GuidedSettings(SearchSettings):
    """A search's settings together with its guide."""

    guide: Literal["network", "probe"] = "network"
    """What steers the search."""
    checkpoint: str | None = None
    """The network: a file, a run's folder, `champion` or `latest`."""

    @model_validator(mode="after")
    def _probe_has_no_network(self) -> Self:
        if self.guide == "probe" and self.checkpoint is not None:
            raise ValueError("the probe guide uses no network, so it takes no checkpoint.")
        return self

    def search(self, default_checkpoint: str) -> Search:
        settings = SearchSettings(**self.model_dump(exclude={"guide", "checkpoint"}, exclude_unset=True))
        if self.guide == "probe":
            return puct_search(None, settings)
        name = default_checkpoint if self.checkpoint is None else self.checkpoint
        return puct_search(load_network(find_network(name)), settings)
