"""`azlite plan`."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from azlite.cli.common import Group, Seed, compile_notice, workers_option
from azlite.runtime.errors import AzliteError
from azlite.runtime.files import refuse_to_overwrite, writing

# An interval from fewer cases would mean little.
CASES = click.IntRange(10, 10_000)

seed_option = click.option("--seed", type=Seed(), default=0, help="Fixes the cases and the searches.")
out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    show_default="plan-NAME, numbered if that exists",
    help="A new folder for the data and plots.",
)


@click.group(cls=Group)
def plan() -> None:
    """Repeat the experiments of the UCT paper (Kocsis and Szepesvári, 2006)."""


@plan.command()
@click.option("--trees", type=CASES, default=200, help="Random trees of each shape.")
@click.option("--runs", type=click.IntRange(1, 10_000), default=1, help="Searches of each tree.")
@click.option("--paper", is_flag=True, help="The paper's size, 200 trees and 200 runs: about 5 CPU-hours.")
@seed_option
@out_option
@workers_option
def pgame(trees: int, runs: int, paper: bool, seed: int, out: Path | None, workers: int) -> None:
    """UCT against alpha-beta, MC and MMMC on random game trees."""
    from azlite.planning.paper.curves import mean_of
    from azlite.planning.paper.pgame import LARGEST, TARGET_RATES, experiment
    from azlite.planning.paper.reports import pgame_exponents, write_pgame

    if paper:
        _refuse_beside_paper("trees", "runs")
        trees, runs = 200, 200
    click.echo(f"P-games: {trees:,} trees of each shape × {runs:,} runs. Intervals are 95%.")
    with _new_folder(out, "plan-pgame") as folder, compile_notice():
        results = experiment(trees, runs, seed, workers, _progress)
        write_pgame(results, {"trees": trees, "runs": runs, "seed": seed}, folder)
    for game in LARGEST:
        failures, leaves = results[game]
        click.echo(f"B = {game.actions}, D = {game.depth}")
        for rate in TARGET_RATES:
            click.echo(
                f"  Leaves until UCT fails under {rate:.1%}: {_text(failures['UCT'].cost_to_reach(rate))}"
            )
        click.echo(f"  Leaves until alpha-beta finishes: {_text(mean_of(leaves))}")
        for method, curve in failures.items():
            last = curve.means()[-1]
            share = _text(last, ".4f") if last.value else f"no failure on {trees:,} trees"
            click.echo(f"  Failure rate of {method} at {curve.costs[-1]:,} leaves: {share}")
    for name, exponent in pgame_exponents(results, TARGET_RATES[-1]).items():
        click.echo(
            f"With {name}, the {TARGET_RATES[-1]:.1%} cost grows as B^(p·D), p = {_text(exponent, '.2f')}"
        )
    click.echo(f"Wrote the data and plots to {folder}.")


@plan.command()
@click.option("--states", type=CASES, default=100, help="Random starting states on each lake.")
@click.option("--paper", is_flag=True, help="The paper's size, 1,000 states: about 20 CPU-minutes.")
@seed_option
@out_option
@workers_option
def sailing(states: int, paper: bool, seed: int, out: Path | None, workers: int) -> None:
    """UCT against ARTDP and PG-ID on a stochastic shortest path."""
    from azlite.planning.paper.reports import write_sailing
    from azlite.planning.paper.sailing import TARGET_ERROR, experiment

    if paper:
        _refuse_beside_paper("states")
        states = 1000
    click.echo(f"Sailing: {states:,} states on each lake. Intervals are 95%.")
    with _new_folder(out, "plan-sailing") as folder, compile_notice():
        results = experiment(states, seed, workers, _progress)
        write_sailing(results, {"states": states, "seed": seed}, folder)
    click.echo(f"Simulator calls until the mean error stays under {TARGET_ERROR}:")
    for size, curves in results.items():
        for method, curve in curves.items():
            click.echo(f"  {size:2} × {size:<2} {method:5} {_text(curve.cost_to_reach(TARGET_ERROR))}")
    click.echo(f"Wrote the data and plots to {folder}.")


def _refuse_beside_paper(*names: str) -> None:
    for name in names:
        if click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT:
            raise AzliteError(f"--paper sets the size, so it cannot go with --{name}.")


@contextmanager
def _new_folder(folder: Path | None, stem: str) -> Iterator[Path]:
    """Make the folder now, so that a long run cannot end with nowhere to write. Leave no empty one behind."""
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    folder = folder or next(path for path in map(Path, names) if not path.exists())
    refuse_to_overwrite(folder)
    with writing(folder):
        folder.mkdir()
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


def _progress(results: Iterator[Any], stage: str, count: int) -> Iterable[Any]:
    from tqdm import tqdm

    bar = tqdm(results, stage, count, unit=" cases", disable=None)
    if bar.disable:
        click.echo(stage, err=True)
    return bar


def _text(estimate: Iterable[float], style: str = ",.0f") -> str:
    value, low, high = (
        format(number, style) if math.isfinite(number) else "not reached" for number in estimate
    )
    return f"{value} ({low} to {high})"
