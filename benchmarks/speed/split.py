"""One search on many cores, its cost as it grows, and how well it keeps to a time."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from azlite.network.finding import find_network
from azlite.network.weights import load_network
from azlite.runtime.executor import usable_cores
from azlite.search.crew import searching_with
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchSettings
from benchmarks.speed.kernels import positions
from benchmarks.speed.timing import REPEATS, Row, spread

EVALUATIONS_TIMED, MILLISECONDS_TIMED = 2_000_000, 600


def _search(searcher: Searcher, count: int, workers: int) -> tuple[np.ndarray, np.ndarray]:
    """The seconds and the evaluations of so many positions, asked one at a time as a player is."""
    seconds, evaluations = np.zeros((2, count))
    with searching_with(workers):
        for index, position in enumerate(positions()[:count, None]):
            start = time.perf_counter()
            evaluations[index] = searcher.analyse(position)["evaluations"][0]
            seconds[index] = time.perf_counter() - start
    return seconds, evaluations


def one_search(_: Path) -> Iterator[Row]:
    champion, cores = load_network(find_network("champion")), usable_cores()
    for budget in 50_000, 400_000:
        searcher, count = Searcher(champion, SearchSettings(evaluations=budget)), EVALUATIONS_TIMED // budget
        evaluations = _search(searcher, count, cores)[1].sum()
        alone, together = np.transpose(
            [[_search(searcher, count, workers)[0].sum() for workers in (1, cores)] for _ in range(REPEATS)]
        )
        yield f"{budget:,} evaluations, on one core", spread(1e9 * alone / evaluations, " ns an evaluation")
        yield f"The same on {cores} cores", spread(alone / together, " × as fast")
    for milliseconds in 1, 10, 200:
        searcher = Searcher(champion, SearchSettings(), milliseconds)
        _search(searcher, 1, cores)
        seconds, made = _search(searcher, max(MILLISECONDS_TIMED // milliseconds, 5), cores)
        yield (
            f"{milliseconds} ms on {cores} cores",
            f"{spread(1000 * seconds, ' ms')}, {spread(made, ' evaluations')}",
        )
