"""Work that any number of threads share, in tasks too short for Python to hand out.

A *job* is a fixed list of tasks in *phases*, and a phase begins once the one before it is done. No task
depends on which thread runs it, so neither does the result. Threads may join at any time.
"""

from collections.abc import Callable, Sequence
from threading import Event, local
from typing import Any

import numpy as np

from azlite.compiler.kernels import kernel
from azlite.compiler.machine import add_to_counter, count_on_from, give_way, nanoseconds, read_counter

# Tasks so far, over all runs of the job. Each counter has a cache line to itself.
_OFFERED, _TAKEN, _DONE = 0, 8, 16
# How long a helper waits for the next run before it looks whether there will be one.
_PATIENCE_NANOSECONDS = 200_000


class SharedJob:
    """`job.run_task(phase, index, scratch)` is a compiled method. Each thread has a scratch of its own."""

    def __init__(self, job: Any, tasks_by_phase: Sequence[int], new_scratch: Callable[[], Any]) -> None:
        self._job, self._new_scratch, self._threads = job, new_scratch, local()
        self._starts = np.cumsum([0, *tasks_by_phase])
        self._counters = np.zeros(_DONE + 1, np.int64)

    def begin(self) -> None:
        """Have the helpers start on one run of the job. The one before must be finished."""
        _offer(self._counters, self._starts[-1])

    def finish(self) -> None:
        """Join in, until the run is done."""
        _take_tasks(self._job, self._scratch(), self._starts, self._counters, 0)

    def help_until(self, finished: Event) -> None:
        while not finished.is_set():
            _take_tasks(self._job, self._scratch(), self._starts, self._counters, _PATIENCE_NANOSECONDS)

    def _scratch(self) -> Any:
        if not hasattr(self._threads, "scratch"):
            self._threads.scratch = self._new_scratch()
        return self._threads.scratch


@kernel
def _offer(counters: np.ndarray, tasks: int) -> None:
    add_to_counter(counters, _OFFERED, tasks)


@kernel
def _take_tasks(job: Any, scratch: Any, starts: np.ndarray, counters: np.ndarray, patience: int) -> None:
    last_busy = nanoseconds()
    while True:
        ticket, done = read_counter(counters, _TAKEN), read_counter(counters, _DONE)
        offered = read_counter(counters, _OFFERED)
        if done < offered:
            last_busy = nanoseconds()
        elif nanoseconds() - last_busy >= patience:
            return
        task, phase = ticket % starts[-1], 0
        while task >= starts[phase + 1]:
            phase += 1
        index = task - starts[phase]
        if ticket == offered or done < ticket - index:
            give_way()
        elif count_on_from(counters, _TAKEN, ticket):
            job.run_task(phase, index, scratch)
            add_to_counter(counters, _DONE, 1)
            last_busy = nanoseconds()
