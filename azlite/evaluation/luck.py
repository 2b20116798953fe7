"""Taking the luck out of scores.

At each chance event a network, the judge, values what happened and what could have happened. The
difference has mean zero whoever plays and however poor the judge. Its sum over a game moves with
the score, so taking a multiple of it away keeps the mean and loses most of the variance.
"""

from typing import NamedTuple

import numpy as np

from azlite.arena.loop import Played
from azlite.drop7.board import SIZE, Position, is_legal
from azlite.drop7.games import opening_position
from azlite.drop7.luck import STRATA, KeyedLuck, SeededLuck, derive_key, seeded_disc
from azlite.drop7.rules import Outcome, play_move
from azlite.network.evaluator import SUMMARY, Evaluator, board_values, new_evaluator
from azlite.network.shape import VALUES
from azlite.network.weights import Network
from azlite.runtime.kernels import inline, kernel
from azlite.runtime.vectors import aligned_zeros, store

MIN_GAMES = 8
"""Fewer games cannot fit the multiple."""
ROUNDS = 7
"""Rounds of stratified samples that say what a move could have revealed."""


class _Judge(NamedTuple):
    evaluator: Evaluator
    summary: np.ndarray
    values: np.ndarray


def measure_luck(network: Network, played: Played) -> np.ndarray:
    """Each game's luck, in the network's unit of value."""
    judge = _Judge(
        new_evaluator(network.compiled), aligned_zeros(SUMMARY, np.int16), np.zeros(VALUES, np.float32)
    )
    luck = np.zeros(len(played.games))
    _replay(judge, played.games, played.columns, luck)
    return luck


def without_luck(scores: np.ndarray, luck: np.ndarray) -> np.ndarray | None:
    """Each score less its luck, or None if the luck was not measured or the games are too few.

    A game's multiple is the least-squares slope of all the other games, so it brings no bias.
    """
    if len(luck) < MIN_GAMES:
        return None
    luck_offsets, score_offsets = luck - luck.mean(), scores - scores.mean()
    own_weight = len(luck) / (len(luck) - 1)
    products, squares = luck_offsets * score_offsets, luck_offsets**2
    multiples = (products.sum() - own_weight * products) / (squares.sum() - own_weight * squares + 1e-12)
    return scores - multiples * luck


@kernel
def _worth(judge: _Judge, outcome: Outcome) -> float:
    if outcome.game_over:
        return 0.0
    store(judge.values, 0, board_values(judge.evaluator, outcome.board, outcome.rise, judge.summary))
    return judge.values[0]


@inline
def _expected_worth(judge: _Judge, position: Position, column: int, key: int, rounds: int) -> float:
    total, most_revealed = 0.0, 0
    for sample in range(STRATA * rounds):
        outcome = play_move(position, column, KeyedLuck(key + sample // STRATA, sample % STRATA))
        total += _worth(judge, outcome)
        most_revealed = max(most_revealed, outcome.revealed)
        # With no reveal one sample is exact, and with a single reveal one round is.
        if most_revealed == 0 or (most_revealed == 1 and sample == STRATA - 1):
            break
    return total / (sample + 1)


@inline
def _disc_luck(judge: _Judge, position: Position, key: int) -> float:
    """How much better the best column is with this disc than with the average disc."""
    luck = 0.0
    for disc in range(1, SIZE + 1):
        imagined, best = Position(position.board, disc, position.rise), 0.0
        for column in range(SIZE):
            if is_legal(position.board, column):
                best = max(best, _expected_worth(judge, imagined, column, key, 1))
        luck += best * ((disc == position.next_disc) - 1 / SIZE)
    return luck


@kernel
def _replay(judge: _Judge, games: np.ndarray, columns: np.ndarray, luck: np.ndarray) -> None:
    played = 0
    for game in range(len(games)):
        seed = games[game]["seed"]
        position = opening_position(seed)
        for move in range(games[game]["moves"]):
            # No player knows the seed, so none can have chosen its column by these samples.
            key, column = derive_key(~seed, move), int(columns[played + move])
            outcome = play_move(position, column, SeededLuck(seed, move))
            luck[game] += _disc_luck(judge, position, key) + _worth(judge, outcome)
            luck[game] -= _expected_worth(judge, position, column, key, ROUNDS)
            position = Position(outcome.board, seeded_disc(seed, move + 1), outcome.rise)
        played += games[game]["moves"]
