"""How training shares its work among cores."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event
from typing import Any
from unittest.mock import patch

from azlite.selfplay import player
from azlite.training.config import load_config
from azlite.training.cpu import sharing
from azlite.training.run import open_run
from benchmarks.speed.commands import selfplay, training_rate
from benchmarks.speed.timing import REPEATS, Row, spread

PROJECTED_CORES = 8


def serial_share(scratch: Path) -> float:
    """Of a default run's rounds on one worker, the time outside the two kernels that workers share."""
    shared_seconds = 0.0

    def timed(kernel: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            nonlocal shared_seconds
            start = time.perf_counter()
            result = kernel(*arguments)
            shared_seconds += time.perf_counter() - start
            return result

        return call

    config = load_config(
        "default", {"budget.minutes": 0.1, "validation.games": 2, "validation.times": 1}.items()
    )
    with (
        open_run(config, Path(tempfile.mkdtemp(dir=scratch)), 1, "cpu") as run,
        patch.object(player, "play_moves", timed(player.play_moves)),
        patch.object(sharing, "_take_tasks", timed(sharing._take_tasks)),
    ):
        marks = [(time.perf_counter(), shared_seconds) for _ in run.train(Event())]
    # The first rounds load the kernels.
    (start, shared_before), (end, shared_after) = marks[2], marks[-1]
    return 1 - (shared_after - shared_before) / (end - start)


def cores(scratch: Path) -> Iterator[Row]:
    games, _ = selfplay(scratch, "--evaluations=1", "--games=4000")
    from_files = "--data", games, "--set=data.passes=1000"
    ratios = [
        training_rate(scratch, 2, *from_files) / training_rate(scratch, 1, *from_files)
        for _ in range(REPEATS)
    ]
    yield "Fitting alone, two workers against one", spread(ratios, " ×")
    shares = [serial_share(scratch) for _ in range(REPEATS)]
    yield "The serial share of a default round", spread([100 * share for share in shares], "%")
    projections = [1 / (share + (1 - share) / PROJECTED_CORES) for share in shares]
    yield f"So by Amdahl's law, {PROJECTED_CORES} cores against one", spread(projections, " ×")
