"""The threads that make a split search, and how many there are to be."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Event
from typing import Any

import numpy as np

from azlite.contract.model import CompiledModel, Guide
from azlite.runtime.executor import ThreadPool, usable_cores
from azlite.search.puct import Plan
from azlite.search.settings import SHARDS
from azlite.search.shards import new_grove
from azlite.search.split import NO_LIMIT, assist, lead, new_team

_terms: ContextVar[tuple[int | None, Event | None]] = ContextVar("search terms", default=(None, None))
_all_cores = cache(usable_cores)


@contextmanager
def searching_with(workers: int | None, stop: Event | None = None) -> Iterator[None]:
    """In this block and thread, a split search has so many threads, where it would have all cores.

    Setting `stop` cancels it.
    """
    token = _terms.set((workers, stop))
    try:
        yield
    finally:
        _terms.reset(token)


class Crew:
    """A split search's memory and assistant threads, for one caller at a time."""

    def __init__(self, model: CompiledModel, plan: Plan, evaluations: int, sharpness: float) -> None:
        self._model, self._plan, self._evaluations, self._sharpness = model, plan, evaluations, sharpness
        self.team = new_team(new_grove(model.game, evaluations))
        self._guide = model.new_guide(len(self.team.grove.pool.states), sharpness)
        self._assistants: list[tuple[ThreadPool, Guide]] = []

    def analyse(self, positions: np.ndarray, milliseconds: float | None, seed: int, analyses: np.ndarray) -> None:
        workers, stop = _terms.get()
        limits = self._evaluations, round(1e6 * milliseconds) if milliseconds else NO_LIMIT, seed
        with self._assisted(min(workers or _all_cores(), SHARDS) - 1):
            for index in range(len(positions)):
                is_new = True
                # Each return to Python lets Ctrl-C in.
                while not lead(self.team, self._guide, self._plan, positions, analyses, index, limits, is_new):
                    is_new = False
                    if stop and stop.is_set():
                        raise CancelledError

    @contextmanager
    def _assisted(self, count: int) -> Iterator[None]:
        while len(self._assistants) < count:
            blank = self._model.new_guide(0, self._sharpness)
            self._assistants.append((ThreadPool(1), _sharing_nodes(blank, self._guide)))
        dismissed = np.zeros(1, np.int64)
        try:
            for thread, guide in self._assistants[:count]:
                thread.submit(assist, self.team, guide, self._plan, dismissed)
            yield
        finally:
            dismissed[0] = 1


def _sharing_nodes(blank: Any, guide: Any) -> Any:
    """A guide for no states has empty arrays where it would keep what it knows of each. It gets `guide`'s."""
    if isinstance(blank, np.ndarray):
        return blank if blank.size else guide
    if hasattr(blank, "_make"):
        return blank._make(map(_sharing_nodes, blank, guide))
    return blank
