"""Work that any number of threads share, in tasks too short for Python to hand out.

A *job* is a fixed list of tasks in *phases*, and a phase begins once the one before it is done. No task
depends on which thread runs it, so neither does the result. Threads may join at any time.
"""

from collections.abc import Callable, Sequence
from itertools import count
from threading import Event, local
from typing import Any, NamedTuple

import numpy as np

from azlite.compiler.kernels import kernel
from azlite.compiler.machine import add_to_counter, count_on_from, give_way, nanoseconds, read_counter

# The counters of tasks so far, over all runs of the job. Each has a cache line to itself.
_OFFERED, _DONE = 0, 8
# How long a helper waits for the next run before it looks whether there will be one.
_PATIENCE_NANOSECONDS = 200_000


class _Board(NamedTuple):
    starts: np.ndarray
    """Each phase's first task, and then the number of tasks."""
    counters: np.ndarray
    claims: np.ndarray
    """How often each task has been taken."""


class SharedJob:
    """`job.run_task(phase, index, scratch)` is a compiled method. Each thread has a scratch of its own."""

    def __init__(self, job: Any, tasks_by_phase: Sequence[int], new_scratch: Callable[[], Any]) -> None:
        self._job, self._new_scratch, self._threads, self._ranks = job, new_scratch, local(), count()
        starts = np.cumsum([0, *tasks_by_phase])
        self._board = _Board(starts, np.zeros(_DONE + 1, np.int64), np.zeros(starts[-1], np.int64))

    def begin(self) -> None:
        """Have the helpers start on one run of the job. The one before must be finished."""
        _offer(self._board)

    def finish(self) -> None:
        """Join in, until the run is done."""
        _take_tasks(self._job, self._board, *self._own(), 0)

    def help_until(self, finished: Event) -> None:
        while not finished.is_set():
            _take_tasks(self._job, self._board, *self._own(), _PATIENCE_NANOSECONDS)

    def _own(self) -> tuple[Any, float]:
        """This thread's scratch, and its *home*: 0, 1/2, 1/4, 3/4 and so on, as threads first come."""
        if not hasattr(self._threads, "own"):
            backwards = f"{next(self._ranks):b}"[::-1]
            self._threads.own = self._new_scratch(), int(backwards, 2) / 2 ** len(backwards)
        return self._threads.own


@kernel
def _offer(board: _Board) -> None:
    add_to_counter(board.counters, _OFFERED, len(board.claims))


@kernel
def _take_tasks(job: Any, board: _Board, scratch: Any, home: float, patience: int) -> None:
    """A thread begins each phase at its home, so it mostly gets the tasks whose memory its core has."""
    last_busy = nanoseconds()
    while True:
        done = read_counter(board.counters, _DONE)
        if done < read_counter(board.counters, _OFFERED):
            run, task = divmod(done, len(board.claims))
            phase = 0
            while task >= board.starts[phase + 1]:
                phase += 1
            tasks = board.starts[phase + 1] - board.starts[phase]
            for turn in range(tasks):
                index = (int(home * tasks) + turn) % tasks
                claim = board.starts[phase] + index
                if read_counter(board.claims, claim) == run and count_on_from(board.claims, claim, run):
                    job.run_task(phase, index, scratch)
                    add_to_counter(board.counters, _DONE, 1)
            last_busy = nanoseconds()
        elif nanoseconds() - last_busy >= patience:
            return
        if read_counter(board.counters, _DONE) == done:
            give_way()
