"""Measuring one player."""

from collections.abc import Callable

from azlite.arena.player import Player
from azlite.evaluation.ledger import Ledger
from azlite.evaluation.referee import Referee
from azlite.evaluation.scorecard import Report, Scorecard, Sheet


def measure_player(
    player: Player,
    seeds: range,
    max_moves: int,
    referee: Referee,
    ledger: Ledger,
    take_games: Callable[[Sheet], None] | None = None,
) -> Report:
    """The report leaves out single games, of which there may be millions. `take_games` sees them pass."""
    referee.require_memory([player])
    opening = ledger.open_if_reserved("play", [player], seeds, max_moves)
    referee.progress.begin("play", len(seeds))
    card = Scorecard(player)
    for (sheet,) in referee.play([player], seeds, max_moves):
        card.add(sheet)
        if take_games:
            take_games(sheet)
    report = card.report()
    lane = {
        "first_seed": seeds.start,
        "maximum_moves": max_moves,
        "history": ledger.record(opening, [report]),
    }
    return referee.report("play") | report | lane
