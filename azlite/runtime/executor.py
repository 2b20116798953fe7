"""Where tasks run: on threads, or on a cluster that looks the same.

Kernels release the GIL, so threads scale and nothing has to fork.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Event
from typing import Protocol, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_WORKERS = 1024


class Pool(Protocol):
    local_size: int
    """How many of its workers are known to share this machine's memory."""

    @property
    def size(self) -> int:
        """How many tasks it can run at once, as of now."""

    def sharing(
        self, work: Callable[[Task], Result], stop: Event | None
    ) -> AbstractContextManager[Callable[[Task], Future[Result]]]:
        """Hand `work` to all workers, once. The block gets a function that starts `work(task)` on one.

        `stop` is the event that `work` watches, if it is long.
        """


Workers = int | Pool
"""So many threads of this process, or a pool that is already open."""


class ThreadPool(ThreadPoolExecutor):
    def __init__(self, size: int) -> None:
        super().__init__(size, thread_name_prefix="azlite")
        self.size = self.local_size = size

    def sharing(
        self, work: Callable[[Task], Result], stop: Event | None
    ) -> AbstractContextManager[Callable[[Task], Future[Result]]]:
        failures: list[Exception] = []

        def attempt(task: Task) -> Result:
            # A task begun after a failure would only hold up its report, perhaps for a whole timeout.
            if failures:
                raise failures[0]
            try:
                return work(task)
            except Exception as error:
                failures.append(error)
                raise

        return nullcontext(lambda task: self.submit(attempt, task))


def usable_cores() -> int:
    import psutil

    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()


def count_of(workers: Workers) -> int:
    return workers if isinstance(workers, int) else workers.size


def local_count_of(workers: Workers) -> int:
    return workers if isinstance(workers, int) else workers.local_size


@contextmanager
def thread_pool(workers: int, stop: Event | None = None) -> Iterator[ThreadPool]:
    """A pool that drops its waiting tasks when an error or Ctrl-C ends the block.

    A running kernel cannot be interrupted, so a long task makes many short calls and watches
    `stop`, which is set when the block ends.
    """
    pool = ThreadPool(workers)
    try:
        yield pool
    finally:
        if stop is not None:
            stop.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def running(
    work: Callable[[Task], Result], workers: Workers, stop: Event | None = None
) -> Iterator[Callable[[Task], Future[Result]]]:
    """A function that starts `work(task)` on a worker. Tasks that outlast the block are cancelled."""
    opened = thread_pool(workers, stop) if isinstance(workers, int) else nullcontext(workers)
    with opened as pool, pool.sharing(work, stop) as start:
        yield start


def map_in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], workers: Workers, stop: Event | None = None
) -> Iterator[Result]:
    """Yield `work(task)` for each task, running only a little ahead so that memory stays flat."""
    with running(work, workers, stop) as start:
        pending: deque[Future[Result]] = deque()
        for task in tasks:
            pending.append(start(task))
            if len(pending) > 4 * count_of(workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
