"""The frozen search and the neural one behind one face, so that a gate can stand over either."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from azlite.arena.player import needs_little_memory
from azlite.frozen.search import frozen_searches
from azlite.runtime.errors import AzliteError
from azlite.runtime.limits import MAX_EVALUATIONS
from azlite.runtime.plugins import is_plugin_name
from azlite.search.puct import REVISION
from azlite.search.python_guide import AnyGuide, guide_identity, load_guide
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


class _Memory:
    def __init__(self, analyse: Analyse) -> None:
        self._analyse = analyse
        # Each recent position has a list, which is empty until the position has been analysed.
        self._note_for = lru_cache(REMEMBERED_POSITIONS)(lambda *position: list[np.ndarray]())

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        notes = [self._note_for(tuple(board), *rest) for board, *rest in positions.tolist()]
        if new := list({id(note): index for index, note in enumerate(notes) if not note}.values()):
            for index, found in zip(new, self._analyse(positions[new])[:, None], strict=True):
                notes[index].append(found.copy())
        return np.concatenate([note[0] for note in notes])

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memory, (self._analyse,)


def remembered(analyse: Analyse) -> Analyse:
    """Analyse no position twice, as long as it is among the most recent."""
    return _Memory(analyse)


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


def puct_search(guide: AnyGuide, settings: SearchSettings) -> Search:
    """The search that a network or a Python guide steers or, with None, the probe prior."""
    searcher = Searcher(guide, settings)
    identity = {
        "search": "puct",
        "revision": REVISION,
        **guide_identity(guide),
        **settings.model_dump(mode="json"),
    }
    return Search(
        searcher.describe(),
        identity,
        searcher.analyse,
        _interpret_puct,
        searcher.require_memory,
        searcher.games_at_once,
    )


class GuidedSettings(SearchSettings):
    """A search's settings together with its guide."""

    guide: str = "network"
    """What steers the search: `network`, `probe` or `module:factory`."""
    checkpoint: str | None = None
    """The network: a file, a run's folder, `champion` or `latest`."""

    def search(self, default_checkpoint: str, allow_outside: bool = False) -> Search:
        """`module:factory` imports code. It needs `allow_outside`, which is only for what the user typed."""
        if is_plugin_name(self.guide) and not allow_outside:
            raise AzliteError(
                f"The guide '{self.guide}' would run code from outside, which is not allowed here."
            )
        settings = SearchSettings(**self.model_dump(exclude={"guide", "checkpoint"}))
        return puct_search(load_guide(self.guide, self.checkpoint, default_checkpoint), settings)


class StrongSettings(GuidedSettings):
    evaluations: int = Field(default=25_000, ge=1, le=MAX_EVALUATIONS)
    """Well under 50 ms a move with the champion, on one core."""
