"""A screen or a comparison as one self-contained web page, in the words that the terminal uses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tomlkit
from jinja2 import Environment, PackageLoader, StrictUndefined

from azlite.cli import report_charts, result_text, screen_text
from azlite.cli.result_text import Table
from azlite.evaluation.scorecard import Report

MAX_SEEDS_SHOWN = 1000
_RELATIONS = {"stronger": "stronger than", "weaker": "weaker than", "unclear": "not told apart from"}


class _Lane(NamedTuple):
    title: str
    notes: list[str | None]
    first_seed: int
    players: list[Report]
    differences: Table


class _Subject(NamedTuple):
    """Who a report is about."""

    name: str
    facts: list[str]


def screen_page(report: Report, command: str) -> str:
    lanes = [
        _Lane(
            title,
            [screen_text.screen_lane_text(report, lane), screen_text.lane_note(report, lane)],
            report[f"{lane}_seeds"][0],
            report[lane],
            screen_text.difference_table(report[lane]),
        )
        for lane, title in screen_text.lane_titles(report).items()
    ]
    # The lane that gives the verdict comes first.
    lanes.sort(key=lambda lane: "test" not in lane.players[1])
    challenger, headline = screen_text.challenger_text(report), screen_text.screen_headline(report)
    outcome = ": ".join(filter(None, [headline, screen_text.evidence_text(report)]))
    return _render(
        report,
        lanes,
        title=f"Screen: {challenger}. {outcome}",
        kind=f"Screen ({report['protocol']['name']})",
        headline=headline,
        subjects=[_Subject(challenger, screen_text.scores_text(report))],
        verdicts=[screen_text.screen_verdict(report)],
        cautions=[screen_text.caution_text(report)],
        command=command,
        protocol=_protocol_file(report["protocol"]),
    )


def compare_page(report: Report, command: str) -> str:
    players, first_seed = report["players"], report["first_seed"]
    seeds = result_text.lane_text(
        first_seed, players[0]["game_count"], report["maximum_moves"], report["history"]
    )
    (reference, *rivals), game = players, result_text.game_title(report)
    outcomes = [f"{_full_name(rival)} is {_RELATIONS[rival['verdict']]}" for rival in rivals]
    return _render(
        report,
        [_Lane("Results", [seeds], first_seed, players, result_text.rival_table(report))],
        title=f"Comparison at {game}. {', and '.join(outcomes)} {_full_name(reference)}",
        kind="Comparison",
        headline=f"{', '.join(rival['name'] for rival in rivals)} against {reference['name']}",
        subjects=[
            _Subject(_full_name(player), [f"{result_text.score_text(player).capitalize()}."])
            for player in players
        ],
        verdicts=result_text.compare_verdicts(report),
        cautions=[
            result_text.recipe_text(players),
            result_text.timing_text(players),
            result_text.stopping_text(report),
        ],
        command=command,
        protocol=None,
    )


def _full_name(player: Report) -> str:
    """A name such as `latest` does not say which network it stood for."""
    name, guide = player["name"], result_text.guide_text(player)
    if guide is None:
        return name
    return guide if guide.startswith((f"{name} (", f"{name}/")) else f"{name} with {guide}"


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
        counts = result_text.counted(player["moves"][game], "move")
        if "gate" in player["identity"]:
            switches = (
                player["games"][game]["accepted_switches"] if "games" in player else player["switches"][game]
            )
            counts += f", {switches:,} switched"
        return f"{result_text.score_of(player, player['scores'][game])} ({counts})"

    games = range(min(lane.players[0]["game_count"], MAX_SEEDS_SHOWN))
    rows = [
        [f"0x{lane.first_seed + game:08X}", *(cell(player, game) for player in lane.players)]
        for game in games
    ]
    return Table(rows, ["Seed", *(player["name"] for player in lane.players)])


def _protocol_file(protocol: Report) -> str:
    """TOML that says what the protocol's own file said, and so has the same hash."""
    return tomlkit.dumps({key: value for key, value in protocol.items() if key != "sha256"})
