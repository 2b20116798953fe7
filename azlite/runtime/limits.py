"""Limits on size, and the check that a job fits in memory before it starts."""

import psutil

from azlite.runtime.errors import AzliteError

MAX_EVALUATIONS = 10_000_000


def require_memory(size: int, what: str, advice: str) -> None:
    available = psutil.virtual_memory().available
    if size > available:
        raise AzliteError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is free. {advice}"
        )


def resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6
