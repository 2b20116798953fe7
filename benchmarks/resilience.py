"""Kill training at random, then try every fault and bad input. Run `python -m benchmarks.resilience`."""

import multiprocessing
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import click
from tabulate import tabulate

from azlite.cli.common import Command
from azlite.network.weights import NETWORK_FILE, load_network
from azlite.runtime.files import PARTIAL_SUFFIX
from tests.runs import tiny_config, train

Row = tuple[str, int, int]

# What must hold, and a part of the name of each test that shows it.
PROMISES = {
    "A run stopped anywhere in a round ends with the same weights": "stopped_again_and_again",
    "The weights do not depend on the number of workers": "not_on_the_workers",
    "Ctrl-C and SIGTERM save, and print a command that goes on": "a_signal_saves",
    "A full disk, a NaN or a dead worker leaves the last good state": "a_fault_ends_the_run",
    "A NaN in the data is an error": "a_nan_in_the_data",
    "Curves do not double back after a resume": "do_not_double_back",
    "A finished run says so, and a larger budget extends it": "a_finished_run_says_so",
    "Two bare runs keep both": "two_bare_runs",
    "A changed config is refused with the fields that differ": "a_changed_config",
    "Two processes cannot share a folder": "a_folder_in_use",
    "Memory is flat, nothing forks, and no thread outlives the run": "memory_is_flat",
    "Workers never play the same game": "never_play_the_same_game",
    "The prior is renormalised over legal columns": "prior_is_renormalised",
    "Illegal columns get no gradient": "get_no_gradient",
    "Root values converge to expectimax": "converge_to_expectimax",
    "Exploration does not depend on the unit of value": "unit_of_value",
    "Every shipped config runs": "every_shipped_config",
    "The compile cache follows edits, and stays out of the package": "the_cache_notices",
    "A damaged, foreign or pickled network is refused by name": "a_damaged_file",
    "A self-play file with an impossible row is refused": "an_impossible_row",
    "A bad board or position is refused": "bad_positions",
    "Bad input to `train`, `selfplay` and `evaluate` gets its cause": "bad_input",
}


def kills(count: int, scratch: Path) -> Iterator[Row]:
    """The run saves after every round, so that many kills land inside a write."""
    config = tiny_config(save_seconds=0, network__width=128)

    def final_weights(name: str) -> str:
        train(config, scratch / name, workers=2)
        weights = load_network(scratch / name / NETWORK_FILE).sha256
        shutil.rmtree(scratch / name)
        return weights

    expected, start = final_weights("first"), time.perf_counter()
    final_weights("timed")
    duration, results = time.perf_counter() - start, []
    while len(results) < count:
        # The threads above have ended, so forking is safe, and it saves importing torch each time.
        process = multiprocessing.get_context("fork").Process(target=train, args=(config, scratch / "killed"))
        process.start()
        process.join(random.uniform(0, duration))
        process.kill()
        process.join()
        mid_write = any((scratch / "killed").rglob(f".*{PARTIAL_SUFFIX}"))
        same = final_weights("killed") == expected
        if process.exitcode == -signal.SIGKILL:
            results.append((same, mid_write))
    yield (
        "SIGKILL at a random moment, then the same weights bit for bit",
        count,
        sum(same for same, _ in results),
    )
    mid_writes = [same for same, mid_write in results if mid_write]
    yield "Those of them that landed in the middle of a write", len(mid_writes), sum(mid_writes)


def promises(scratch: Path) -> Iterator[Row]:
    report = scratch / "tests.xml"
    command = [sys.executable, "-m", "pytest", "-k", " or ".join(PROMISES.values()), f"--junit-xml={report}"]
    subprocess.run(command, cwd=Path(__file__).parents[1], stdout=sys.stderr, check=False)
    cases = list(ElementTree.parse(report).iter("testcase"))
    for promise, name in PROMISES.items():
        passed = [len(case) == 0 for case in cases if name in case.attrib["name"]]
        yield promise, len(passed), sum(passed)


@click.command(cls=Command)
@click.option("--kills", "count", type=click.IntRange(1), default=100, help="How many runs to kill.")
def main(count: int) -> None:
    """Print a table of what was tried and what held. Exit with status 1 unless all of it did."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = [*kills(count, Path(scratch)), *promises(Path(scratch))]
    click.echo(tabulate(rows, ["What must hold", "Tried", "Held"], tablefmt="pipe"))
    sys.exit(not all(0 < tried == held for _, tried, held in rows))


if __name__ == "__main__":
    main()
