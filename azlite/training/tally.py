"""Running totals of self-play and fitting, and the curves made from them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from azlite.compiler.kernels import kernel
from azlite.contract.game import Game
from azlite.contract.mechanics import Mechanics

# A cluster's workers keep tallies, and need no torch.
if TYPE_CHECKING:
    from azlite.training.loss import Losses

TOTALS = ("moves", "evaluations", "games", "score", "length")
"""The game's counters follow these."""


class Tally(defaultdict[str, float]):
    def __init__(self) -> None:
        super().__init__(float)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, (), None, None, iter(self.items())

    def add(self, other: "Tally") -> None:
        for name, amount in other.items():
            self[name] += amount

    def count_time(self, seconds: float) -> None:
        """Let a round count towards the throughput."""
        self["seconds"] = seconds
        for name in "positions", "evaluations", "fitting seconds", "busy seconds":
            self[f"timed {name}"] = self[name]


@kernel
def add_up(
    game: Mechanics, moves: np.ndarray, budgets: np.ndarray, totals: np.ndarray, by_budget: np.ndarray
) -> None:
    for move in moves:
        totals[0] += 1
        totals[1] += move["evaluations"]
        for which, count in enumerate(game.read_counts(move)):
            totals[len(TOTALS) + which] += count
        if move["game_over"]:
            totals[2] += 1
            totals[3] += move["score"]
            totals[4] += move["number"] + 1
        for index in range(len(budgets)):
            if move["budget"] == budgets[index]:
                by_budget[index, 0] += 1
                by_budget[index, 1] += move["evaluations"]


def count_totals(game: Game) -> int:
    return len(TOTALS) + max(len(game.counters), 1)


def tally_moves(game: Game, moves: np.ndarray, budgets: np.ndarray) -> Tally:
    totals, by_budget = np.zeros(count_totals(game)), np.zeros((len(budgets), 2), np.int64)
    add_up(game.mechanics, moves, budgets, totals, by_budget)
    return tally_of_totals(game, totals, by_budget, budgets)


def tally_of_totals(game: Game, totals: np.ndarray, by_budget: np.ndarray, budgets: np.ndarray) -> Tally:
    tally = Tally()
    tally.update(zip(TOTALS + game.counters, totals.tolist(), strict=False))
    for budget, (count, evaluations) in zip(budgets.tolist(), by_budget.tolist(), strict=True):
        tally[f"moves at {budget}"], tally[f"evaluations at {budget}"] = count, evaluations
    return tally


def tally_step(game: Game, losses: "Losses") -> Tally:
    log_policy, targets = losses.log_policy.numpy(force=True), losses.policy_targets.numpy(force=True)
    tally = Tally()
    tally["batches"] = 1
    tally["loss/value"] = losses.value.item()
    if game.heads > 1:
        tally[f"loss/value_given_{game.event_noun}"] = losses.value_given_event.item()
    if not game.has_policy:
        return tally
    tally["loss/policy"] = losses.policy.item()
    tally["policy/entropy"] = float(-(np.exp(log_policy) * log_policy).sum(2).mean())
    favourite = np.take_along_axis(targets, log_policy.argmax(2, keepdims=True), 2)
    tally["policy/agreement"] = float((favourite == targets.max(2, keepdims=True)).mean())
    return tally


def curves(game: Game, tally: Tally, budgets: Sequence[int]) -> dict[str, float]:
    """The mean of everything that has happened at least once."""
    ratios = {
        "selfplay/score": ("score", "games"),
        "selfplay/game_length": ("length", "games"),
        **{f"selfplay/{counter}_per_move": (counter, "moves") for counter in game.counters},
        "throughput/moves_per_second": ("timed positions", "seconds"),
        "throughput/evaluations_per_second": ("timed evaluations", "seconds"),
        "throughput/fitting_share": ("timed fitting seconds", "timed busy seconds"),
        **{f"budgets/share_of_moves_at_{budget}": (f"moves at {budget}", "moves") for budget in budgets},
        **{
            f"budgets/share_of_work_at_{budget}": (f"evaluations at {budget}", "evaluations")
            for budget in budgets
        },
        **{name: (name, "batches") for name in tally if "/" in name},
    }
    return {name: tally[top] / tally[bottom] for name, (top, bottom) in ratios.items() if tally[bottom]}
