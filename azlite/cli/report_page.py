"""A screen or a comparison as one self-contained web page, in the words that the terminal uses."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from azlite.cli import report_charts, result_text, screen_text
from azlite.cli.result_text import Table
from azlite.evaluation.scorecard import Report

MAX_SEEDS_SHOWN = 1000


class _Lane(NamedTuple):
    title: str
    notes: list[str | None]
    first_seed: int
    players: list[Report]
    differences: Table


def screen_page(report: Report, command: str) -> str:
    lanes = [
        _Lane(
            title,
            [screen_text.screen_lane_text(report, lane), screen_text.ungated_text(report, lane)],
            report[f"{lane}_seeds"][0],
            report[lane],
            screen_text.difference_table(report[lane]),
        )
        for lane, title in screen_text.lane_titles(report).items()
    ]
    return _render(
        report,
        lanes,
        title=f"Screen: {report['protocol']['name']}",
        headline="Accepted" if report["accepted"] else "Not accepted",
        verdicts=[screen_text.screen_verdict(report)],
        caution=screen_text.caution_text(report),
        command=command,
        protocol=_protocol_file(report["protocol"]),
    )


def compare_page(report: Report, command: str) -> str:
    players, first_seed = report["players"], report["first_seed"]
    seeds = result_text.lane_text(
        first_seed, players[0]["game_count"], report["maximum_moves"], report["history"]
    )
    return _render(
        report,
        [_Lane("Results", [seeds], first_seed, players, result_text.rival_table(players))],
        title="Comparison",
        headline=f"{', '.join(rival['name'] for rival in players[1:])} against {players[0]['name']}",
        verdicts=result_text.compare_verdicts(report),
        caution=result_text.stopping_text(report),
        command=command,
        protocol=None,
    )


def _render(report: Report, lanes: Sequence[_Lane], **values: Any) -> str:
    templates = Environment(
        loader=PackageLoader("azlite.cli"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        report=report, lanes=lanes, text=result_text, charts=report_charts, game_table=_game_table, **values
    )


def _game_table(lane: _Lane) -> Table:
    def cell(player: Report, game: int) -> str:
        if game >= player["game_count"]:
            return ""
        return f"{player['scores'][game]:,} ({player['moves'][game]:,})"

    games = range(min(lane.players[0]["game_count"], MAX_SEEDS_SHOWN))
    rows = [
        [f"0x{lane.first_seed + game:08X}", *(cell(player, game) for player in lane.players)]
        for game in games
    ]
    return Table(rows, ["Seed", *(player["name"] for player in lane.players)])


def _protocol_file(protocol: Report) -> str:
    """TOML that says what the protocol's own file said, and so has the same hash."""

    def written(value: Any) -> str:
        if not isinstance(value, dict):
            return json.dumps(value, ensure_ascii=False)
        return "{ " + ", ".join(pairs(value)) + " }"

    def pairs(table: Report) -> list[str]:
        return [
            f"{key if key.isascii() and key.isidentifier() else written(key)} = {written(value)}"
            for key, value in table.items()
            if key != "sha256"
        ]

    return "\n".join(pairs(protocol))
