"""The results of `play` and `compare` in words and tables, and the pieces that a screen's text shares."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from tabulate import tabulate

from azlite.contract.registry import DEFAULT_GAME, find_game, game_name_of
from azlite.evaluation.luck import MIN_GAMES
from azlite.evaluation.scorecard import Report
from azlite.evaluation.seeds import VALIDATION_SEEDS, describe_seeds, overlap
from azlite.evaluation.statistics import Estimate, games_needed

WIDTH = 100
MOST_MILESTONES = 12
_SWITCH_COUNTS = {
    "Proposed": "proposed_switches",
    "Accepted": "accepted_switches",
    "Too few visits": "stopped_by_visits",
    "Share too low": "stopped_by_share",
    "Advantage too small": "stopped_by_margin",
}


class Table(NamedTuple):
    """Cells in words, which a terminal and a page each lay out in their own way."""

    rows: Sequence[Sequence[str]]
    headers: Sequence[str]

    def __str__(self) -> str:
        align = ["left"] + ["right"] * (len(self.headers) - 1)
        return tabulate(self.rows, self.headers, colalign=align, disable_numparse=True)


def paragraphs(*parts: str | Table | None) -> str:
    """Each part after a blank line. Tables have line breaks of their own, and prose gets them here."""
    wrapper = textwrap.TextWrapper(WIDTH, break_on_hyphens=False, break_long_words=False)
    texts = [str(part) for part in parts if part]
    return "\n".join("\n" + (text if "\n" in text else wrapper.fill(text)) for text in texts)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def with_interval(estimate: Report | None, sign: str = "") -> str:
    if estimate is None:
        return ""
    return _estimate(estimate).describe(sign + _estimate(estimate).form)


def _estimate(estimate: Report) -> Estimate:
    return Estimate(estimate["mean"], estimate["low"], estimate["high"])


def score_of(player: Report, score: float) -> str:
    """One of a player's scores, to as many decimals as its mean has, unless it is whole."""
    return f"{score:{',.0f' if score == round(score) else _estimate(player['score']).form}}"


def game_title(report: Report) -> str:
    name = game_name_of(report["rules"])
    return find_game(name).title if name else report["rules"].removeprefix("custom:")


def guide_text(player: Report) -> str | None:
    """The network or other guide behind a player, with how much it was trained."""
    _, is_guided, guide = player["description"].partition(" guided by ")
    champion = find_game(game_name_of(player["identity"].get("game")) or DEFAULT_GAME).champion
    return guide.removeprefix("the network ").replace(str(champion), "champion") if is_guided else None


def score_text(player: Report) -> str:
    kind, score = (
        ("luck-adjusted mean", player["luck_adjusted"])
        if player["luck_adjusted"]
        else ("mean", player["score"])
    )
    return f"{kind} {with_interval(score)} over {counted(player['game_count'], 'game')}"


def lane_text(first_seed: int, games: int, max_moves: int, history: Report | None) -> str:
    seeds = range(first_seed, first_seed + games)
    text = f"{counted(games, 'game')} on seeds {describe_seeds(seeds)}, stopped at {max_moves:,} moves."
    if overlap(seeds, VALIDATION_SEEDS):
        text += " Training picks its best network on these seeds, so they may flatter it."
    if history is None:
        return text
    if history["status"] == "replay":
        outcome = "the same games" if history["replay_matches"] else "OTHER GAMES than the first time"
        text += f" This is a replay, not new evidence, and it gave {outcome}."
    elif history["status"] == "resumed":
        text += " This resumes an evaluation that was opened before."
    others = counted(history["other_experiments"], "other experiment")
    return f"{text} These seeds are reserved, and have served {others} in {history['ledger']}."


def censoring_text(players: Sequence[Report]) -> str | None:
    censored = [f"{each['censored_games']:,} of {each['name']}" for each in players if each["censored_games"]]
    if not censored:
        return None
    return (
        f"Censored games, still going at the cap: {', '.join(censored)}. Their scores would have been higher."
    )


def timing_text(players: Sequence[Report]) -> str | None:
    if not any("milliseconds" in player["identity"] for player in players):
        return None
    return "Timed moves depend on the machine and on --workers, so these games cannot be repeated exactly."


def judge_text(report: Report, players: Sequence[Report]) -> str:
    if report["judge"] is None:
        judge = "champion" if game_name_of(report["rules"]) else "and a network trained on this game"
        return f"Luck was not judged. Add --judge {judge} for luck-adjusted means."
    if players[0]["luck_adjusted"] is None:
        return f"Luck-adjusted means need at least {MIN_GAMES} games."
    return f"Luck is judged by {report['judge']['description']}."


def games_needed_text(spread: float | None, error_rate: float) -> str | None:
    if not spread:
        return None
    power = round(math.log10(spread / 2)) - 1
    needs = [
        f"{size:,.{max(0, -power)}f} points takes about {games_needed(spread, size, error_rate):,} games"
        for size in (5 * 10.0**power, 10.0**power)
    ]
    return f"At this spread, with 80% power, showing a difference of {', and one of '.join(needs)}."


def play_text(report: Report) -> str:
    lower, median, upper = (score_of(report, score) for score in report["quartiles"])
    rows = [
        ("Mean score (95% interval)", with_interval(report["score"])),
        ("Luck-adjusted mean", with_interval(report["luck_adjusted"])),
        ("Median (quartiles)", f"{median} ({lower} and {upper})"),
        ("Moves a game", f"{report['mean_moves']:,.1f}"),
        *(
            (f"Discs {name} a move", f"{report[f'{name}_per_move']:.3f}")
            for name in ("cleared", "revealed")
            if f"{name}_per_move" in report
        ),
        (
            "Evaluations a move",
            f"{report['evaluations_per_move']:,.1f}" if report["evaluations_per_move"] else "",
        ),
    ]
    if "gate" in report["identity"]:
        rows.append(
            ("Switches accepted", f"{report['accepted_switches']:,} of {report['proposed_switches']:,}")
        )
    return paragraphs(
        lane_text(report["first_seed"], report["game_count"], report["maximum_moves"], report["history"]),
        tabulate([row for row in rows if row[1]], tablefmt="plain", disable_numparse=True),
        milestone_table([report]),
        censoring_text([report]),
        timing_text([report]),
        judge_text(report, [report]),
    )


def strength_table(players: Sequence[Report]) -> Table:
    headers = ["Player", "Games", "Mean score (95%)", "Luck-adjusted", "Median", "Moves"]
    rows = [
        [
            player["name"],
            f"{player['game_count']:,}",
            with_interval(player["score"]),
            with_interval(player["luck_adjusted"]),
            score_of(player, player["quartiles"][1]),
            f"{player['mean_moves']:,.1f}",
        ]
        for player in players
    ]
    return Table(rows, headers)


def milestone_table(players: Sequence[Report]) -> Table | None:
    """The share of games that reached each of the highest milestones."""
    ends = [{each["milestone"]: each["games"] for each in player.get("milestones", ())} for player in players]
    rows = []
    for milestone in sorted(set().union(*ends), reverse=True)[:MOST_MILESTONES]:
        reached = [sum(games for end, games in each.items() if end >= milestone) for each in ends]
        shares = [games / player["game_count"] for games, player in zip(reached, players, strict=True)]
        rows.append([f"{milestone:,}", *(f"{share:.1%}" for share in shares)])
    if not rows:
        return None
    return Table(rows, [f"{players[0]['milestone_name']} reached", *(player["name"] for player in players)])


def switch_table(players: Sequence[Report]) -> Table | None:
    gated = [player for player in players if "gate" in player["identity"]]
    rows = [[player["name"], *(f"{player[key]:,}" for key in _SWITCH_COUNTS.values())] for player in gated]
    return Table(rows, ["Switches", *_SWITCH_COUNTS]) if rows else None


def rival_table(report: Report) -> Table:
    reference, *rivals = report["players"]
    rows = [
        [
            rival["name"],
            *(with_interval(rival[key], "+") for key in ("difference", "luck_adjusted_difference", "test")),
        ]
        for rival in rivals
    ]
    return Table(rows, [f"Less {reference['name']}", "Points (95%)", "Luck-adjusted", "Deciding interval"])


def compare_verdicts(report: Report) -> list[str]:
    reference, *rivals = report["players"]
    verdicts = []
    for rival in rivals:
        games = counted(rival["game_count"], "game")
        if rival["verdict"] == "unclear":
            spread = (rival["luck_adjusted_difference"] or rival["difference"])["spread"]
            verdicts.append(
                f"Verdict: {games} do not tell {rival['name']} and {reference['name']} apart. "
                + (games_needed_text(spread, report["error_rate_per_look"]) or "")
            )
        else:
            verdicts.append(
                f"Verdict: {rival['name']} is {rival['verdict']} than {reference['name']} ({games})."
            )
    return verdicts


def stopping_text(report: Report) -> str:
    stopping = (
        "Only the deciding intervals allow for stopping early."
        if len(report["looks"]) > 1
        else "The number of games was fixed beforehand."
    )
    return f"{stopping} The chance of any wrong verdict is at most {100 * report['error_rate']:g}%."


def recipe_text(players: Sequence[Report]) -> str | None:
    if len({player["identity"].get("network") for player in players} - {None}) < 2:
        return None
    return (
        "This judges these networks, and not the recipes that trained them. Two runs of one config with "
        "different seeds can differ too, so a claim about a recipe takes several runs of each."
    )


def compare_text(report: Report) -> str:
    players = report["players"]
    return paragraphs(
        lane_text(report["first_seed"], players[0]["game_count"], report["maximum_moves"], report["history"]),
        strength_table(players),
        rival_table(report),
        milestone_table(players),
        censoring_text(players),
        timing_text(players),
        judge_text(report, players),
        stopping_text(report),
        *compare_verdicts(report),
        recipe_text(players),
    )
