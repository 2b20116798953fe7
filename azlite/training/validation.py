"""How good a network is while it trains: games on fixed seeds, and how honest its values are."""

import json
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np

from azlite.arena.batches import play_games
from azlite.arena.player import Choices
from azlite.arena.players import search_player
from azlite.arena.searches import puct_search
from azlite.evaluation.seeds import VALIDATION_SEEDS
from azlite.network.shape import to_points
from azlite.network.weights import Network
from azlite.search.searcher import Searcher
from azlite.selfplay.game_file import ends_game
from azlite.selfplay.player import SelfPlayer, join_moves
from azlite.selfplay.settings import SelfPlaySettings
from azlite.training.config import Config

CALIBRATION_GAMES = 256
CALIBRATION_BINS = 10
_CALIBRATION_SEED = 1 << 62


class Validation(NamedTuple):
    scores: np.ndarray
    scalars: dict[str, float]
    example: np.ndarray
    """The `MOVE` record of a search from the middle of a game."""


def baseline_level(games: int) -> dict[str, float]:
    """The baseline's means on the same seeds. Its games never change, so they are played once and shipped."""
    played = json.loads(Path(__file__).with_name("baseline_games.json").read_text())
    return _means(np.array(played["scores"][:games]), np.array(played["moves"][:games]))


def _means(scores: np.ndarray, lengths: np.ndarray) -> dict[str, float]:
    return {"validation/score": float(scores.mean()), "validation/game_length": float(lengths.mean())}


def validate(network: Network, config: Config, workers: int, stop: Event) -> Validation:
    """Setting `stop` cancels it."""
    player = search_player(puct_search(network, config.search.at(config.validation.evaluations)))

    def choose(positions: np.ndarray) -> Choices:
        if stop.is_set():
            raise CancelledError
        return player.choose(positions)

    games = play_games(
        replace(player, choose=choose), VALIDATION_SEEDS[: config.validation.games], workers=workers
    )
    scores = games["score"]
    scalars = _means(scores, games["moves"])
    scalars["validation/score_standard_error"] = float(scores.std(ddof=1) / np.sqrt(len(scores)))

    moves = greedy_games(network, config, 1, CALIBRATION_GAMES, workers)
    scalars |= calibration(moves)
    game = greedy_games(network, config, 2000, 1, 1)
    return Validation(scores, scalars, game[len(game) // 2])


def greedy_games(network: Network, config: Config, evaluations: int, games: int, workers: int) -> np.ndarray:
    settings = SelfPlaySettings.at(evaluations, root_noise=0, temperature=0)
    player = SelfPlayer(Searcher(network, config.search.at(evaluations)), settings)
    return join_moves(list(player.play_games(_CALIBRATION_SEED, games, workers)))


def calibration(moves: np.ndarray) -> dict[str, float]:
    """The points that the network expected in whole games, against those that then came."""
    final_scores = moves["score"][ends_game(moves)][np.cumsum(moves["number"] == 0) - 1]
    actual = final_scores - moves["score"] + moves["gain"]
    expected = to_points(moves["estimate"].astype(float))
    bins = np.array_split(expected.argsort(), CALIBRATION_BINS)
    return {
        "calibration/expected_over_actual": float(expected.mean() / actual.mean()),
        "calibration/error_in_points": float(
            np.mean([abs((expected - actual)[each].mean()) for each in bins])
        ),
    }
