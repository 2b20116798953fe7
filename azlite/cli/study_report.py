"""A study's results as a table, as CSV files and as a web page."""

import base64
import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from azlite.cli.result_text import Table, counted
from azlite.cli.study_plot import draw_strength
from azlite.evaluation.statistics import Estimate
from azlite.runtime.files import atomic_write
from azlite.study.design import Variant, as_text
from azlite.study.folder import Cell, StudyFolder
from azlite.study.jobs import Point
from azlite.study.verdicts import MOST_SEEDS_COUNTED, Finding, findings
from azlite.training.config import load_config

_FORMULA_STARTS = ("=", "+", "-", "@")


class StudyReport:
    def __init__(self, folder: StudyFolder) -> None:
        self.folder, self.study, self.rows = folder, folder.study, folder.cells()
        self.cells = [cell for row in self.rows for cell in row]
        finals = [{cell.seed: final for cell in row if (final := _final(cell))} for row in self.rows]
        self.finals = [final for by_seed in finals for final in by_seed.values()]
        strengths = [{seed: final.strength for seed, final in by_seed.items()} for by_seed in finals]
        self.findings = findings(strengths, self.study.difference)
        is_adjusted = any(final.luck_adjusted is not None for final in self.finals)
        self.measure = "Luck-adjusted score" if is_adjusted else "Mean score"

    def table(self) -> Table:
        rows = [
            [variant.name, str(finding.seeds), _described(finding.strength), *_comparison_cells(finding)]
            for variant, finding in zip(self.study.variants, self.findings, strict=True)
        ]
        return Table(rows, ["Variant", "Seeds", self.measure, "Less the first", "Verdict", "Seeds needed"])

    def notes(self) -> list[str]:
        study, comparisons = self.study, len(self.study.variants) - 1
        budgets = " or ".join(f"{n:,}" for n in sorted({each.search.evaluations for each in study.variants}))
        notes = [
            f"Each run's network played {study.judge.games:,} games. Evaluations a move: {budgets}.",
            "Intervals are over training seeds, and all those of a column hold together at 95%.",
        ]
        if comparisons:
            sought = (
                f"a true difference of {study.difference:,g}" if study.difference else "the difference seen"
            )
            notes += [
                f"So the chance of any false verdict in {counted(comparisons, 'comparison')} is at most 5%.",
                f"Seeds needed: how many would show {sought} four times in five. From few seeds it is rough.",
            ]
        if censored := sum(final.censored_games for final in self.finals):
            notes.append(
                f"{counted(censored, 'game')} stopped at the cap of {self.folder.game.max_moves:,} moves."
            )
        if any(cell.failure for cell in self.cells):
            notes.append("Failed runs are left out, which flatters a variant whose bad seeds fail.")
        if any(_state(cell) == "unfinished" for cell in self.cells):
            notes.append("THE STUDY IS UNFINISHED, so these figures will change.")
        return notes

    def settings_of(self, variant: Variant) -> str:
        differences = variant.config.differences(load_config("default", [("game", variant.config.game)]))
        changes = {name: own for name, (own, _) in differences.items() if name != "seed"}
        search = variant.search.model_dump(exclude_defaults=True) | {
            "evaluations": variant.search.evaluations
        }
        changes |= {f"judge.{name}": value for name, value in search.items()}
        return ", ".join(f"{name}={as_text(value)}" for name, value in changes.items() if value is not None)

    def write(self) -> list[Path]:
        plot = draw_strength(self.rows, self.measure)
        contents = {
            "results.csv": _csv(self._results()),
            "verdicts.csv": _csv(self._verdicts()),
            "strength.png": plot,
            "report.html": self._page(plot).encode(),
        }
        for name, content in contents.items():
            with atomic_write(self.folder.path / name) as file:
                file.write(content)
        return [self.folder.path / name for name in contents]

    def _results(self) -> Iterable[Sequence[Any]]:
        varied = list(dict.fromkeys(key for variant in self.study.variants for key in variant.changes))
        yield ["variant", *varied, "seed", "state", "games", *Point.model_fields, "run", "error"]
        for cell in self.cells:
            final, changes = _final(cell), cell.variant.changes
            figures = (
                [self.study.judge.games, *dict(final).values()]
                if final
                else [None] * (1 + len(Point.model_fields))
            )
            values = [_plain(changes.get(key)) for key in varied]
            yield [
                cell.variant.name,
                *values,
                cell.seed,
                _state(cell),
                *figures,
                self._place(cell),
                cell.failure,
            ]

    def _verdicts(self) -> Iterable[Sequence[Any]]:
        ends = [f"{name}{end}" for name in ("strength", "difference") for end in ("", "_low", "_high")]
        yield ["variant", "seeds", *ends, "verdict", "seeds_needed"]
        for variant, (seeds, strength, versus) in zip(self.study.variants, self.findings, strict=True):
            comparison = [*versus.difference, versus.verdict, versus.seeds_needed] if versus else [None] * 5
            yield [variant.name, seeds, *(strength or [None] * 3), *comparison]

    def _place(self, cell: Cell) -> str:
        return cell.run.relative_to(self.folder.path).as_posix()

    def _run_table(self) -> Table:
        rows = []
        for cell in self.cells:
            figures = ["", "", _state(cell)]
            if final := _final(cell):
                figures = [f"{final.moves:,}", f"{final.seconds:,.0f}", Estimate(final.strength).describe()]
            rows.append([cell.variant.name, str(cell.seed), *figures, self._place(cell)])
        return Table(rows, ["Variant", "Seed", "Moves", "Seconds", self.measure, "Folder"])

    def _page(self, plot: bytes) -> str:
        templates = Environment(
            loader=PackageLoader("azlite.cli"), autoescape=True, undefined=StrictUndefined
        )
        return templates.get_template("study.html").render(
            report=self, runs=self._run_table(), plot=base64.b64encode(plot).decode()
        )


def _final(cell: Cell) -> Point | None:
    return cell.scores.points[-1] if cell.scores else None


def _state(cell: Cell) -> str:
    return "finished" if cell.scores else "failed" if cell.failure else "unfinished"


def _described(estimate: Estimate | None) -> str:
    return estimate.describe() if estimate else ""


def _comparison_cells(finding: Finding) -> list[str]:
    if not (comparison := finding.comparison):
        return ["", "", ""]
    needed = comparison.seeds_needed
    count = "" if needed is None else f"{needed:,}{' or more' if needed == MOST_SEEDS_COUNTED else ''}"
    return [comparison.difference.describe(), comparison.verdict, count]


def _plain(value: Any) -> Any:
    return value if value is None or type(value) in (int, float) else as_text(value)


def _csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_never_a_formula, row) for row in rows)
    return text.getvalue().encode()


def _never_a_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
