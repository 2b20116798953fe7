"""Limits on size, and the check that a job fits in memory before it starts."""

import psutil

from azlite.runtime.errors import AzliteError

MAX_EVALUATIONS = 10_000_000
MIN_MILLISECONDS, MAX_MILLISECONDS = 0.1, 3_600_000


def free_memory() -> int:
    return psutil.virtual_memory().available


def require_memory(size: int, what: str, advice: str) -> None:
    available = free_memory()
    if size > available:
        raise AzliteError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is free. {advice}"
        )


def resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6
