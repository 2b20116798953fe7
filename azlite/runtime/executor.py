"""Threads for kernels. Kernels release the GIL, so threads scale and nothing has to fork."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_WORKERS = 1024


def usable_cores() -> int:
    import psutil

    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()


@contextmanager
def thread_pool(workers: int, stop: Event | None = None) -> Iterator[Executor]:
    """A pool that drops its waiting tasks when an error or Ctrl-C ends the block.

    A running kernel cannot be interrupted, so a long task makes many short calls and watches
    `stop`, which is set when the block ends.
    """
    pool = ThreadPoolExecutor(workers, thread_name_prefix="azlite")
    try:
        yield pool
    finally:
        if stop is not None:
            stop.set()
        pool.shutdown(cancel_futures=True)


def map_in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], workers: int, stop: Event | None = None
) -> Iterator[Result]:
    """Yield `work(task)` for each task, running only a little ahead so that memory stays flat."""
    with thread_pool(workers, stop) as pool:
        pending: deque[Future[Result]] = deque()
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
