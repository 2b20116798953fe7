"""The frozen search and the neural one behind one face, so that a gate can stand over either."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from azlite.arena.player import needs_little_memory
from azlite.contract.game import Game
from azlite.contract.model import Model
from azlite.network.models import load_model
from azlite.runtime.errors import AzliteError
from azlite.runtime.limits import MAX_EVALUATIONS, MAX_MILLISECONDS, MIN_MILLISECONDS
from azlite.runtime.plugins import is_plugin_name
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchSettings

POINTS_PER_UNIT = 100_000
REMEMBERED_POSITIONS = 1 << 14

Analyse = Callable[[np.ndarray], np.ndarray]
"""From position records to one record each."""


class Opinion(NamedTuple):
    """What a search thinks of a batch of positions."""

    actions: np.ndarray
    """What it plays when it is free to."""
    challengers: np.ndarray
    """The most visited actions."""
    visits: np.ndarray
    values: np.ndarray
    """In units of 100,000 points. NaN where it has no value for an action."""
    counts: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Search:
    game: Game
    description: str
    identity: Mapping[str, Any]
    analyse: Analyse
    interpret: Callable[[np.ndarray], Opinion]
    searcher: Searcher | None = None
    """Unless it is the frozen search."""

    @property
    def require_memory(self) -> Callable[[int], None]:
        return self.searcher.require_memory if self.searcher else needs_little_memory

    @property
    def games_at_once(self) -> int:
        return self.searcher.games_at_once if self.searcher else 1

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
        notes = [self._note_for(words.tobytes(), *rest) for words, *rest in positions.tolist()]
        if new := list({id(note): index for index, note in enumerate(notes) if not note}.values()):
            for index, found in zip(new, self._analyse(positions[new])[:, None], strict=True):
                notes[index].append(found.copy())
        return np.concatenate([note[0] for note in notes])

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memory, (self._analyse,)


def remembered(analyse: Analyse) -> Analyse:
    """Analyse no position twice, as long as it is among the most recent."""
    return _Memory(analyse)


def _interpret_puct(found: np.ndarray) -> Opinion:
    visits, values = found["visits"], found["points"].astype(float) / POINTS_PER_UNIT
    most_visited = (visits == visits.max(axis=1, keepdims=True)) & ~np.isnan(values)
    challengers = np.where(most_visited, values, -np.inf).argmax(axis=1)
    return Opinion(found["action"], challengers, visits, values, {"evaluations": found["evaluations"]})


def puct_search(model: Model, settings: SearchSettings, milliseconds: float | None = None) -> Search:
    searcher = Searcher(model, settings, milliseconds)
    return Search(
        model.game, searcher.describe(), searcher.identity, searcher.analyse, _interpret_puct, searcher
    )


class GuidedSettings(SearchSettings):
    """A search's settings together with its guide and its time, which no protocol or study may set."""

    guide: str = "network"
    """What steers the search: `network`, `probe` or `module:factory`."""
    checkpoint: str | None = None
    """The network: a file, a run's folder, `champion` or `latest`."""
    milliseconds: float | None = Field(default=None, ge=MIN_MILLISECONDS, le=MAX_MILLISECONDS)
    """The time allowed a move. It replaces the default number of evaluations, but not one that is set."""

    def search(self, game: Game, default_checkpoint: str, allow_outside: bool = False) -> Search:
        """`module:factory` imports code. It needs `allow_outside`, which is only for what the user typed."""
        if is_plugin_name(self.guide) and not allow_outside:
            raise AzliteError(
                f"The guide '{self.guide}' would run code from outside, which is not allowed here."
            )
        values = self.model_dump(
            include=set(SearchSettings.model_fields), exclude_unset=bool(self.milliseconds)
        )
        model = load_model(game, self.guide, self.checkpoint, default_checkpoint)
        return puct_search(model, SearchSettings(**values), self.milliseconds)


class StrongSettings(GuidedSettings):
    evaluations: int = Field(default=25_000, ge=1, le=MAX_EVALUATIONS)
    """Well under 50 ms a move with the champion, on one core."""
