"""The same Drop7 Hardcore work in this checkout and in release 0.1.0, by turns. It needs git's history."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.commands import play, training_rate
from benchmarks.speed.timing import REPEATS, ROOT, Row, spread

RELEASE = "13613bc"


def playing_rate(evaluations: int, games: int, checkout: Path) -> float:
    """Games a CPU-second, less start-up. Each checkout has its own champion, so games end at the same cap."""
    cost = partial(play, "--workers=1", f"--evaluations={evaluations}", checkout=checkout)
    playing, starting = cost(f"--games={games}", "--max-moves=40"), cost("--games=1", "--max-moves=1")
    return games / (playing.cpu_seconds - starting.cpu_seconds)


def side_by_side(scratch: Path) -> Iterator[Row]:
    release, git = scratch / "release", ["git", "-C", ROOT, "worktree"]
    jobs: dict[str, Callable[..., float]] = {
        "Play at one ply": partial(playing_rate, 1, 12_000),
        "Play at 2,000 evaluations": partial(playing_rate, 2000, 100),
        "Moves played and trained on": partial(training_rate, scratch, 1),
    }
    subprocess.run([*git, "add", "--quiet", "--detach", release, RELEASE], check=True)
    try:
        for name, job in jobs.items():
            # The first pair compiles the kernels.
            ratios = [job(checkout=ROOT) / job(checkout=release) for _ in range(1 + REPEATS)][1:]
            yield name, spread(ratios, " × the release's speed")
    finally:
        subprocess.run([*git, "remove", "--force", release], check=True)
