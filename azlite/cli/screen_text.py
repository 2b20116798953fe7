"""A protocol's result in words and tables."""

from collections.abc import Sequence

from azlite.cli.result_text import (
    censoring_text,
    games_needed_text,
    judge_text,
    lane_text,
    paragraphs,
    strength_table,
    table,
    with_interval,
)
from azlite.evaluation.protocol import UNGATED, Arms, Protocol
from azlite.evaluation.scorecard import Report
from azlite.evaluation.statistics import ERROR_RATE

_SWITCH_COUNTS = {
    "Proposed": "proposed_switches",
    "Accepted": "accepted_switches",
    "Too few visits": "stopped_by_visits",
    "Share too low": "stopped_by_share",
    "Advantage too small": "stopped_by_margin",
}


def screen_heading(protocol: Protocol, arms: Arms) -> str:
    return (
        f"Challenger: {arms.search.description}\n"
        f"Baseline:   {arms.baseline.name}, {arms.baseline.description}\n"
        f"Protocol:   {protocol.name} (sha256 {protocol.sha256[:12]})"
    )


def screen_text(report: Report) -> str:
    parts: list[str | None] = []
    if report["screen"]:
        parts += _lane(report, "screen", "SCREEN")
        if any(arm["name"] == UNGATED for arm in report["screen"]):
            parts.append("The ungated search is there for comparison, and cannot win.")
    if report["confirmation"]:
        attempt = report["confirmation_history"]["attempt"]
        parts += _lane(report, "confirmation", f"CONFIRMATION, attempt {attempt}")
    return paragraphs(
        *parts,
        judge_text(report, report["screen"] or report["confirmation"]),
        _verdict(report),
        _caution(report),
    )


def _lane(report: Report, lane: str, title: str) -> list[str | None]:
    arms, seeds = report[lane], report[f"{lane}_seeds"]
    differences = [
        [
            arm["name"],
            with_interval(arm["difference"], "+"),
            with_interval(arm["luck_adjusted_difference"], "+"),
            f"{arm['mean_move_difference']:+,.1f}",
        ]
        for arm in arms[1:]
    ]
    return [
        f"{title}: {lane_text(seeds[0], len(seeds), report['maximum_moves'], report[f'{lane}_history'])}",
        strength_table(arms),
        table(differences, ["Less the baseline", "Points (95% bootstrap)", "Luck-adjusted", "Moves"]),
        _switch_table([arm for arm in arms if "gate" in arm["identity"]]),
        censoring_text(arms),
    ]


def _switch_table(arms: Sequence[Report]) -> str | None:
    rows = [[arm["name"], *(f"{arm[key]:,}" for key in _SWITCH_COUNTS.values())] for arm in arms]
    return table(rows, ["Switches", *_SWITCH_COUNTS]) if rows else None


def _verdict(report: Report) -> str:
    if report["winner"] is None:
        return (
            "Verdict: not accepted. No gate qualifies, since none averaged both more points and more moves "
            "than the baseline. The confirmation lane stays unopened."
        )
    winner, test = report["confirmation"][1], report["test"]
    how = "won the screen" if report["screen"] else "was named beforehand"
    rule = f"a lower bound above zero, and it is {test['lower_bound']:+,.0f}" if test else "both above zero"
    return (
        f"Verdict: {'accepted' if report['accepted'] else 'not accepted'}. {winner['name']} {how}, and on "
        f"fresh seeds it averaged {winner['mean_score_difference']:+,.0f} points and "
        f"{winner['mean_move_difference']:+,.1f} moves against the baseline. The rule needs {rule}."
    )


def _caution(report: Report) -> str | None:
    if test := report["test"]:
        return (
            "A challenger that is no better passes this attempt with a chance of "
            f"{100 * test['error_rate']:.2g}%, and any of all attempts with at most "
            f"{100 * test['overall_error_rate']:g}%. The attempt has 80% power for a true gain of "
            f"{test['detectable_difference']:,.0f} points."
        )
    if report["chance_acceptance_rate"] is None:
        return None
    arms = report["screen"] or report["confirmation"]
    games = arms[0]["game_count"]
    sentences = [
        f"{'Eight' if games == 8 else f'{games:,}'} games are a screen, not a measurement. With these games "
        "dealt to the arms at random, so that none is better, the rule still accepts "
        f"{report['chance_acceptance_rate']:.0%} of the time.",
        games_needed_text(max(arm["difference"]["spread"] for arm in arms), ERROR_RATE),
        "This result is about the frozen search's settings, not about PUCT."
        if report["protocol"]["challenger"] == "frozen"
        else "For a claim about strength, use --protocol full.",
    ]
    return " ".join(filter(None, sentences))
