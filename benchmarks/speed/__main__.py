"""Time every feature through the interface that users call. Run `python -m benchmarks.speed`."""

import platform
import tempfile
from pathlib import Path

import click
from llvmlite import binding
from tabulate import tabulate

from azlite.cli.common import Command
from azlite.runtime.executor import usable_cores
from benchmarks.speed import (
    cluster,
    commands,
    explorer,
    fitting,
    games,
    guides,
    interop,
    kernels,
    mctx_peer,
    release,
    split,
)

SECTIONS = {
    "engine": kernels.engine,
    "search": kernels.search,
    "split": split.one_search,
    "players": kernels.players,
    "planner": kernels.planner,
    "baseline": commands.baseline,
    "training": commands.training,
    "fitting": fitting.cores,
    "files": commands.files,
    "growth": commands.growth,
    "workers": commands.workers,
    "start": commands.start,
    "explorer": explorer.answers,
    "d7p": interop.d7p,
    "rounds": interop.rounds,
    "gym": interop.gym,
    "guide": guides.guide,
    "cluster": cluster.overhead,
    "cluster-costs": cluster.costs,
    "mctx": mctx_peer.simulations,
    "games": games.commands,
    "release": release.side_by_side,
}


@click.command(cls=Command)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(sections: tuple[str, ...]) -> None:
    """Print a table for each section, or for all. A figure is a median, with its range in brackets."""
    vectors = "with" if binding.get_host_cpu_features().get("avx512f") else "without"
    click.echo(
        f"{binding.get_host_cpu_name()} ({platform.machine()}), {vectors} AVX-512, {usable_cores()} cores"
    )
    for name in sections or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(SECTIONS[name](Path(scratch)))
        click.echo(f"\n{tabulate(rows, [name.capitalize(), 'Measured'], tablefmt='pipe')}")


main()
