"""Draw runs' validation scores. Run `python -m benchmarks.learning_curves PICTURE RUN...`."""

import json
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from azlite.cli.common import Command


def curve(run: Path, tag: str) -> np.ndarray:
    """Millions of moves, and the tag's values."""
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return np.array([(line["moves"] / 1e6, line[tag]) for line in lines if tag in line]).T


@click.command(cls=Command, help=__doc__)
@click.argument("picture", type=click.Path(path_type=Path))
@click.argument("runs", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(picture: Path, runs: tuple[Path, ...]) -> None:
    figure = Figure(figsize=(7, 3.4), dpi=130, layout="constrained")
    axes = figure.subplots()
    for run, marker in zip(runs, "osD^v" * len(runs), strict=False):
        moves, scores = curve(run, "validation/score")
        margin = 1.96 * curve(run, "validation/score_standard_error")[1]
        axes.plot(moves, scores, marker=marker, markersize=4, label=run.name)
        axes.fill_between(moves, scores - margin, scores + margin, alpha=0.12)
    baseline = curve(runs[0], "baseline/validation/score")[1, 0]
    axes.axhline(baseline, color="grey", linestyle="--", label="the baseline")
    axes.set(xlabel="Millions of self-play moves", ylabel="Validation score (95% band)", ylim=0)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(picture)


if __name__ == "__main__":
    main()
