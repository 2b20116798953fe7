"""The three scripts, each in a process of its own."""

import json
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from azlite.arena.batches import play_games
from azlite.arena.players import make_player
from azlite.network.weights import Network, load_network
from azlite.selfplay.game_file import load_games
from benchmarks.speed.timing import REPEATS, ROOT, Cost, Row, rates, run, spread

LITTLE_VALIDATION = ("--set=validation.games=2", "--set=validation.times=1")


def train(scratch: Path, *options: object, checkout: Path = ROOT) -> tuple[Path, Cost]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    return folder, run(
        "train.py", "--run-dir", folder, "--device", "cpu", *LITTLE_VALIDATION, *options, checkout=checkout
    )


def trained_network(scratch: Path, width: int) -> Network:
    folder, _ = train(scratch, "--config=smoke", f"--set=network.width={width}")
    return load_network(folder / "net.safetensors")


def training_rate(scratch: Path, workers: int, *options: object, checkout: Path = ROOT) -> float:
    """Moves played and trained on a second, from the run's own curve, less its first rounds."""
    folder, _ = train(scratch, "--minutes=0.07", "--workers", workers, *options, checkout=checkout)
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    speeds = [line["throughput/moves_per_second"] for line in lines if "throughput/moves_per_second" in line]
    return 1 / np.mean(1 / np.array(speeds[2:]))


def training(scratch: Path) -> Iterator[Row]:
    for width in 128, 384, 512:
        speeds = [training_rate(scratch, 1, f"--set=network.width={width}") for _ in range(REPEATS)]
        yield f"The default recipe on one core, width {width}", spread(speeds, " moves a second")


def play(*options: object, **environment: str) -> Cost:
    return run("evaluate.py", "play", "--checkpoint=champion", "--judge=none", *options, **environment)


def selfplay(scratch: Path, *options: object) -> tuple[Path, Cost]:
    path = Path(tempfile.mkdtemp(dir=scratch)) / "games.safetensors"
    return path, run("selfplay.py", "--out", path, *options)


def baseline(scratch: Path) -> Iterator[Row]:
    player = make_player("phase-d3")
    yield (
        "A baseline decision",
        spread(1e3 / rates(lambda: play_games(player, range(4))["moves"].sum()), " ms"),
    )
    ledger = scratch / "ledger.jsonl"
    command = ["evaluate.py", "--protocol=frozen", "--judge=none", "--no-report", "--ledger", ledger]
    yield "The frozen screen", spread([run(*command).cpu_seconds for _ in range(REPEATS)], " CPU-s")


def files(scratch: Path) -> Iterator[Row]:
    selfplay(scratch, "--games=1")
    for games in 9, 9000, 90_000:
        path, writing = selfplay(scratch, "--evaluations=1", "--games", games)
        moves = len(load_games(path).moves)
        loading = run(
            "-c", "import sys, azlite.selfplay.game_file as file; file.load_games(sys.argv[1])", path
        )
        _, fitting = train(scratch, "--data", path, "--set=data.passes=0.1")
        for what, cost in (
            ("played and written", writing),
            ("loaded", loading),
            ("a tenth trained on", fitting),
        ):
            yield f"{moves:,} moves, {what}", f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB"


def growth(_: Path) -> Iterator[Row]:
    """Start-up is included, as it is for a user."""
    play("--games=1")
    for label, small, large in (
        (
            "1,000 games to 10,000",
            ["--evaluations=50", "--games=1000"],
            ["--evaluations=50", "--games=10000"],
        ),
        (
            "2,000 evaluations to 20,000",
            ["--evaluations=2000", "--games=16"],
            ["--evaluations=20000", "--games=16"],
        ),
        ("100,000 to a million", ["--evaluations=100000", *_SHORT], ["--evaluations=1000000", *_SHORT]),
    ):
        before, after = play(*small), play(*large)
        time, memory = after.cpu_seconds / before.cpu_seconds, after.megabytes / before.megabytes
        yield f"`play`, {label}", f"{time:.1f} × the time, {memory:.1f} × the memory"


_SHORT = ("--games=2", "--max-moves=20")


def workers(scratch: Path) -> Iterator[Row]:
    """Rates leave start-up out, by taking away the time of a single game."""

    def net_rate(command: Callable[..., Cost]) -> Callable[[int], float]:
        start_up = min(command("--games=1", "--max-moves=1").seconds for _ in range(REPEATS))
        return lambda count: (
            1 / (command("--games=400", "--evaluations=400", "--workers", count).seconds - start_up)
        )

    for name, speed in (
        ("train.py", lambda count: training_rate(scratch, count)),
        ("selfplay.py", net_rate(lambda *options: selfplay(scratch, *options)[1])),
        ("evaluate.py play", net_rate(play)),
    ):
        with ThreadPoolExecutor(2) as pool:
            one, two, apart = np.transpose(
                [(speed(1), speed(2), sum(pool.map(speed, [1, 1]))) for _ in range(REPEATS)]
            )
        yield f"`{name}`, two workers against one", spread(two / one, " ×")
        yield "The same, against two separate processes", spread(100 * two / apart, "%")


def start(scratch: Path) -> Iterator[Row]:
    cache = {"NUMBA_CACHE_DIR": str(scratch / "cache")}
    one_game = ("evaluate.py", "play", "--checkpoint=champion", "--games=1")
    yield "The first `evaluate.py play`, compiling", f"{run(*one_game, **cache).seconds:.1f} s"
    yield "Later ones", spread([run(*one_game, **cache).seconds for _ in range(REPEATS)], " s")
    training = ("train.py", "--device=cpu", "--moves=9000", *LITTLE_VALIDATION, "--run-dir")
    cache = {"NUMBA_CACHE_DIR": str(scratch / "another cache")}
    yield "The first `train.py`, compiling", f"{run(*training, scratch / 'first', **cache).seconds:.1f} s"
    yield "A later one", f"{run(*training, scratch / 'later', **cache).seconds:.1f} s"
    yield "`--help`", spread([run("train.py", "--help").seconds for _ in range(REPEATS)], " s")
