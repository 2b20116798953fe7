import html
import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest

from azlite.cli.report_charts import Axis, survival_curves
from azlite.evaluation.protocol import Protocol
from azlite.runtime.paths import CHAMPION, REPORTS
from tests.protocols import TEXT
from tests.test_evaluate import _in_an_empty_folder, run  # noqa: F401


def part(page, name):
    return re.search(rf'id="{name}"[^>]*>(.*?)</', page, re.DOTALL)[1]


def test_a_screens_page_holds_its_verdict_its_games_and_what_repeats_it():
    Path("small.toml").write_text(TEXT.replace("open =", '"é.open" ='), encoding="utf-8")
    output = run("--protocol small.toml --json out.json --workers 1")
    (path,) = REPORTS.iterdir()
    page, report = path.read_text(encoding="utf-8"), json.loads(Path("out.json").read_text())
    assert output.endswith(f"Report: {path}")
    assert re.search("Verdict: .*? zero", output)[0] in page
    assert json.loads(part(page, "report")) == report
    for arm in report["screen"] + report["confirmation"]:
        assert arm["columns_sha256"] in page
        assert all(f"{game['score']:,} ({game['moves']})" in page for game in arm["games"])
    copy = Protocol.checked(tomllib.loads(html.unescape(part(page, "protocol"))), "the page")
    assert copy.sha256 == report["protocol"]["sha256"]
    assert not re.search(r"\b(src|href)=|url\(|@import", page)


def test_a_comparisons_page_shows_names_as_text_and_its_command_repeats_it():
    Path("<script>.safetensors").write_bytes(CHAMPION.read_bytes())
    run("compare random '<script>.safetensors' --evaluations 1 --games 9 --first-seed 0 --report first.html")
    page = Path("first.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;.safetensors is stronger than random" in page
    assert page.count("<script") == 1
    run(shlex.split(html.unescape(part(page, "command")))[2:])
    (again,) = REPORTS.iterdir()
    assert part(again.read_text(encoding="utf-8"), "report") == part(page, "report")


def test_pages_never_overwrite_and_can_be_left_out(monkeypatch):
    monkeypatch.setattr("azlite.runtime.files.time.strftime", lambda *_: "noon")
    command = "compare random random --games 2 --judge none"
    run(f"{command} --no-report")
    assert not list(Path().iterdir())
    run(command)
    run(command)
    assert {path.name for path in REPORTS.iterdir()} == {"noon-compare.html", "noon-compare-2.html"}
    assert "already exists" in run(f"{command} --report {REPORTS}/noon-compare.html", status=1)
    assert "same file" in run(f"{command} --report out --json out", status=2)
    assert "not both" in run(f"{command} --report out --no-report", status=2)


def test_a_verdict_stands_where_no_page_can_be_written():
    REPORTS.parent.mkdir()
    REPORTS.write_text("Someone's notes")
    output = run("compare random centre-first --games 2 --judge none")
    assert "Verdict" in output
    assert "there is no report page. Cannot write" in output


def test_a_survival_curve_stays_up_for_games_that_the_cap_stopped():
    players = [{"moves": [10, 50, 10, 50], "censored_games": censored} for censored in (0, 1)]
    assert survival_curves(players)[1] == ["M0 0H20.0V50.00H100.0V100.00", "M0 0H20.0V50.00H100.0V75.00"]


@pytest.mark.parametrize("values", [[0], [-3.5, -1], [12, 987_654], [-200_001, 40]])
def test_an_axis_covers_its_values_with_a_few_ticks(values):
    axis = Axis.covering(values)
    assert 0 in axis.ticks
    assert len(axis.ticks) <= 7
    assert all(0 <= axis.place(value) <= 100 for value in values)
