"""Running a protocol: a screen picks one arm, and fresh seeds confirm it or not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azlite.arena.player import Player
from azlite.evaluation.acceptance import (
    chance_acceptance_rate,
    choose_winner,
    confidence_bounds,
    margin_over_record,
    passes_on_means,
)
from azlite.evaluation.ledger import Ledger, Opening
from azlite.evaluation.protocol import Arms, Protocol, PublishedRecord
from azlite.evaluation.referee import Referee
from azlite.evaluation.scorecard import Report, Scorecard, Sheet
from azlite.evaluation.statistics import detectable_difference


class _Lane(NamedTuple):
    arms: list[Report]
    table: np.ndarray
    cards: list[Scorecard]


def run_protocol(protocol: Protocol, arms: Arms, referee: Referee, ledger: Ledger) -> Report:
    referee.require_memory(arms.candidates)
    report: Report = referee.report("screen") | {
        "protocol": {"sha256": protocol.sha256, **protocol.model_dump(mode="json", exclude_unset=True)},
        "maximum_moves": protocol.max_moves,
        "screen_seeds": list(protocol.screen.reserved) if protocol.screen else [],
        "confirmation_seeds": list(protocol.confirmation.reserved[: protocol.confirmation.games]),
        "winner": None,
        "accepted": False,
        "screen": [],
        "confirmation": [],
        **dict.fromkeys(["screen_history", "confirmation_history", "test", "chance_acceptance_rate"]),
    }
    contenders = [arms.baseline, *arms.candidates]
    winner: int | None = 1
    tables = []

    if protocol.screen:
        players = contenders + arms.extras
        opening = ledger.open_screen(protocol, players, protocol.screen.reserved)
        lane = _play_lane(opening, players, protocol, referee)
        tables.append(lane.table[:, : len(contenders)])
        winner = choose_winner(tables[0])
        verdict = "no gate qualifies" if winner is None else f"{contenders[winner].name} wins"
        report |= {"screen": lane.arms, "screen_history": ledger.record(opening, lane.arms, verdict)}

    if winner is not None:
        players = [arms.baseline, contenders[winner]]
        opening = ledger.open_confirmation(protocol, players)
        lane = _play_lane(opening, players, protocol, referee)
        tables.append(lane.table)
        report |= _confirm(protocol, lane, opening.entry.attempt or 1)
        verdict = "accepted" if report["accepted"] else "not accepted"
        report |= {
            "winner": players[1].name,
            "confirmation_seeds": list(opening.entry.seeds),
            "confirmation": lane.arms,
            "confirmation_history": ledger.record(opening, lane.arms, verdict),
        }

    if protocol.acceptance.rule == "means":
        games = len(report["screen_seeds"]), protocol.confirmation.games
        report["chance_acceptance_rate"] = chance_acceptance_rate(tables[0], *games)
    return report


def _confirm(protocol: Protocol, lane: _Lane, attempt: int) -> Report:
    if protocol.acceptance.rule == "means":
        return {"accepted": passes_on_means(lane.table)}
    error_rate = protocol.acceptance.error_rate_of(attempt)
    if protocol.acceptance.record:
        return _confirm_record(protocol.acceptance.record, lane, error_rate)
    bounds, spread = confidence_bounds(lane.table, error_rate), lane.arms[1]["difference"]["spread"]
    test = {
        "error_rate": error_rate,
        "overall_error_rate": protocol.acceptance.error_rate,
        "lower_bound": bounds.low,
        "detectable_difference": detectable_difference(spread, protocol.confirmation.games, 2 * error_rate),
    }
    return {"accepted": bounds.sign > 0, "test": test}


def _confirm_record(record: PublishedRecord, lane: _Lane, error_rate: float) -> Report:
    """The luck-adjusted scores decide, if there are any, and the plain ones must not contradict them."""
    card = lane.cards[1]
    scores = card.scores if card.adjusted_scores is None else card.adjusted_scores
    mean, margin = float(scores.mean()), margin_over_record(scores, record, error_rate)
    plain_high = lane.arms[1]["score"]["high"]
    test = {"mean": mean, "plain_high": plain_high, "lower_bound": margin, "error_rate": error_rate}
    return {"accepted": min(mean, plain_high) >= record.floor and margin > 0, "record_test": test}


def _play_lane(opening: Opening, players: Sequence[Player], protocol: Protocol, referee: Referee) -> _Lane:
    seeds = opening.entry.seeds
    referee.progress.begin(opening.entry.use, len(seeds))
    batches = referee.play(players, seeds, protocol.max_moves)
    sheets = [Sheet.join(sheets) for sheets in zip(*batches, strict=True)]
    table = np.array([[sheet.games[name] for sheet in sheets] for name in ("score", "moves")])
    cards = [Scorecard(player) for player in players]
    arms = []
    for arm, (card, sheet) in enumerate(zip(cards, sheets, strict=True)):
        card.add(sheet)
        score_difference, move_difference = (table[:, arm] - table[:, 0]).mean(axis=1).tolist()
        arms.append(
            card.report()
            | card.difference_report(cards[0])
            | {
                "mean_score_difference": score_difference,
                "mean_move_difference": move_difference,
                "scores": table[0, arm].tolist(),
                "moves": table[1, arm].tolist(),
                "games": list(sheet.game_reports(with_switches=True)),
            }
        )
    return _Lane(arms, table, cards)
