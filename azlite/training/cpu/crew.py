"""Work that any number of threads share, in tasks too short for Python to hand out.

A *job* is a fixed list of tasks in *phases*, and a phase begins once the one before it is done. No task
depends on which thread runs it, so neither does the result. Threads may join at any time.
"""

import time
from collections.abc import Callable, Sequence
from threading import Event, local
from typing import Any

import numpy as np

from azlite.compiler.atomics import add_to_counter, count_on_from, read_counter
from azlite.compiler.kernels import kernel

# Tasks so far, over all runs of the job. Each counter has a cache line to itself.
_OFFERED, _TAKEN, _DONE = 0, 8, 16
# A thread that finds nothing to do asks for about a millisecond, and then lets others have its core.
_PATIENCE = 1_000_000
_NAP_SECONDS = 0.0001


class Crew:
    """`job.run_task(phase, index, scratch)` is a compiled method. Each thread has a scratch of its own."""

    def __init__(self, job: Any, tasks_by_phase: Sequence[int], new_scratch: Callable[[], Any]) -> None:
        self._job, self._new_scratch, self._threads = job, new_scratch, local()
        self._starts = np.cumsum([0, *tasks_by_phase])
        self._counters = np.zeros(_DONE + 1, np.int64)

    def run(self) -> None:
        """Run the job once, with whoever is helping."""
        _offer(self._counters, self._starts[-1])
        while not self._take_tasks(leaves_when_done=True):
            time.sleep(_NAP_SECONDS)

    def help_until(self, finished: Event) -> None:
        while not finished.is_set():
            self._take_tasks(leaves_when_done=False)
            finished.wait(_NAP_SECONDS)

    def _take_tasks(self, leaves_when_done: bool) -> bool:
        if not hasattr(self._threads, "scratch"):
            self._threads.scratch = self._new_scratch()
        return _take_tasks(self._job, self._threads.scratch, self._starts, self._counters, leaves_when_done)


@kernel
def _offer(counters: np.ndarray, tasks: int) -> None:
    add_to_counter(counters, _OFFERED, tasks)


@kernel
def _take_tasks(
    job: Any, scratch: Any, starts: np.ndarray, counters: np.ndarray, leaves_when_done: bool
) -> bool:
    """Returns whether all tasks are done. Otherwise it has waited long for one."""
    tries = 0
    while tries < _PATIENCE:
        tries += 1
        ticket, offered = read_counter(counters, _TAKEN), read_counter(counters, _OFFERED)
        if ticket == offered:
            if leaves_when_done and read_counter(counters, _DONE) == offered:
                return True
            continue
        task, phase = ticket % starts[-1], 0
        while task >= starts[phase + 1]:
            phase += 1
        index = task - starts[phase]
        if read_counter(counters, _DONE) >= ticket - index and count_on_from(counters, _TAKEN, ticket):
            job.run_task(phase, index, scratch)
            add_to_counter(counters, _DONE, 1)
            tries = 0
    return False
