"""Playing a scripted round, and reporting it as drop7-bench does."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from azlite.arena.loop import play_on
from azlite.arena.player import Choices, IllegalChoiceError, Player
from azlite.drop7.game import Game
from azlite.drop7.rounds import Round


@dataclass(frozen=True, repr=False)
class RoundResult:
    player_name: str
    round_id: str
    game: Game
    illegal_moves: int = 0
    seconds: float = 0.0

    def report(self) -> dict[str, Any]:
        """With the keys of drop7-bench's results."""
        outcomes = [move.outcome for move in self.game.moves]
        return {
            "policyId": self.player_name,
            "roundId": self.round_id,
            "score": self.game.score,
            "moves": len(outcomes),
            "censored": not self.game.is_over,
            "maxChain": max(outcome.waves for outcome in outcomes),
            "discsCleared": sum(outcome.cleared for outcome in outcomes),
            "coveredRevealed": sum(outcome.revealed for outcome in outcomes),
            "illegalMoves": self.illegal_moves,
            "checksum": self.game.checksum,
            "elapsedMs": round(1000 * self.seconds, 1),
        }

    def __repr__(self) -> str:
        return f"{self.player_name} on {self.round_id}, checksum {self.game.checksum}\n{self.game}"


def play_round(player: Player, script: Round) -> RoundResult:
    """By the rules of a round, an illegal answer is counted and the lowest legal column is played."""
    game, illegal_moves = script.start(), 0

    def choose(positions: np.ndarray) -> Choices:
        nonlocal illegal_moves
        try:
            return player.choose(positions)
        except IllegalChoiceError:
            illegal_moves += 1
            return Choices(np.array(game.position.legal_columns[:1]))

    player.require_memory(1)
    start = time.perf_counter()
    play_on(replace(player, choose=choose), game, script.maximum_moves)
    return RoundResult(player.name, script.id, game, illegal_moves, time.perf_counter() - start)
