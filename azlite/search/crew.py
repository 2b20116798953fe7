"""The threads that make a split search, and how many there are to be."""

from bisect import bisect_right
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from threading import Event
from time import perf_counter_ns
from typing import Any

import numpy as np

from azlite.contract.model import CompiledModel, Guide
from azlite.runtime.executor import ThreadPool, usable_cores
from azlite.runtime.limits import free_memory
from azlite.search.puct import Plan
from azlite.search.settings import SHARDS
from azlite.search.shards import grove_bytes, new_grove
from azlite.search.split import FAILED, assist, lead, new_team, split_plan

_terms: ContextVar[tuple[int | None, Event | None]] = ContextVar("search terms", default=(None, None))
_all_cores = cache(usable_cores)

# More than any core makes in a millisecond, and no more than 32 bits can number the outcomes of.
_EVALUATIONS_A_MILLISECOND, _MOST_EVALUATIONS = 50_000, 100_000_000
_WARM_UP_EVALUATIONS = 5000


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


def room_for_time(model: CompiledModel, milliseconds: float) -> int:
    """The evaluations at which a timed search stops even so, before it can take half the free memory."""
    evaluations = min(round(milliseconds * _EVALUATIONS_A_MILLISECOND * _all_cores()), _MOST_EVALUATIONS)
    size = partial(grove_bytes, model.game, guide_bytes_per_state=model.bytes_per_state)
    return max(bisect_right(range(1, evaluations + 1), free_memory() // 2, key=size), 1)


class Crew:
    """A split search's memory and assistant threads, for one caller at a time. An error spoils it."""

    def __init__(self, model: CompiledModel, plan: Plan, evaluations: int, sharpness: float) -> None:
        self._model, self._evaluations, self._sharpness = model, evaluations, sharpness
        self._plan = split_plan(plan)
        self.team = new_team(new_grove(model.game, evaluations))
        self._guide = model.new_guide(len(self.team.grove.pool.states), sharpness)
        self._assistants: list[tuple[ThreadPool, Guide]] = []
        self._failures: list[Exception] = []
        self._has_searched = False

    def analyse(
        self, positions: np.ndarray, seed: int, analyses: np.ndarray, milliseconds: float | None, asked: int
    ) -> None:
        """The first position's time counts from `asked`, a reading of `time.perf_counter_ns`."""
        workers, stop = _terms.get()
        search = partial(lead, self.team, self._guide, self._plan, positions, analyses)
        is_first, self._has_searched = not self._has_searched and len(positions) > 0, True
        if is_first:
            # Kernels are loaded before any assistant would spin or come late.
            search(0, (1, 0, seed), True)
            assist(self.team, self._guide, self._plan, np.ones(1, np.int64))
        with self._assisted(min(workers or _all_cores(), SHARDS) - 1):
            if is_first and milliseconds:
                # New threads and untouched memory could take up all of a short time.
                search(0, (min(self._evaluations, _WARM_UP_EVALUATIONS), 0, seed), True)
                asked = perf_counter_ns()
            for index in range(len(positions)):
                allowed = max(asked + round(1e6 * milliseconds) - perf_counter_ns(), 1) if milliseconds else 0
                limits = self._evaluations, allowed, seed
                is_done = search(index, limits, True)
                # Each return to Python lets Ctrl-C in.
                while not is_done:
                    if self._failures:
                        raise self._failures[0]
                    if stop and stop.is_set():
                        raise CancelledError
                    is_done = search(index, limits, False)
                asked = perf_counter_ns()

    @contextmanager
    def _assisted(self, count: int) -> Iterator[None]:
        while len(self._assistants) < count:
            blank = self._model.new_guide(0, self._sharpness)
            self._assistants.append((ThreadPool(1), _sharing_nodes(blank, self._guide)))
        dismissed = np.zeros(1, np.int64)
        try:
            for thread, guide in self._assistants[:count]:
                thread.submit(self._assist, guide, dismissed)
            yield
        finally:
            dismissed[0] = 1

    def _assist(self, guide: Guide, dismissed: np.ndarray) -> None:
        """A user's game can fail in any thread, and the leader would wait for that shard for ever."""
        try:
            assist(self.team, guide, self._plan, dismissed)
        except Exception as error:
            self._failures.append(error)
            self.team.signals[FAILED] = 1


def _sharing_nodes(blank: Any, guide: Any) -> Any:
    """A guide for no states has empty arrays where it would keep what it knows of each. It gets `guide`'s."""
    if isinstance(blank, np.ndarray):
        return blank if blank.size else guide
    if hasattr(blank, "_make"):
        return blank._make(map(_sharing_nodes, blank, guide))
    return blank
