"""The planner beside OpenSpiel's C++ MCTSBot on Connect Four, with random playouts, on one core.

Install the `benchmark` extra and run as `python -m benchmarks.planning_openspiel`.
"""

import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np
import pyspiel

from azlite.planning import Options, Planner
from azlite.planning.paper.curves import mean_of
from azlite.planning.problem import State
from azlite.planning.problems.connect_four import START, ConnectFour
from benchmarks.planning_matches import Contestant, match, text

GAME = pyspiel.load_game("connect_four")
OPTIONS = Options()
MATCH_GAMES, MATCH_SIMULATIONS = 400, 1000
BUDGETS = (1000, 10_000, 100_000)
ROUNDS = 10


def mcts_bot(simulations: int, seed: int) -> pyspiel.MCTSBot:
    seed %= 1 << 31
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.MCTSBot(
        GAME,
        evaluator,
        OPTIONS.exploration,
        simulations,
        max_memory_mb=4096,
        solve=False,
        seed=seed,
        verbose=False,
    )


class OpenSpielContestant:
    def __init__(self, seed: int) -> None:
        self.bot, self.state = mcts_bot(MATCH_SIMULATIONS, seed), GAME.new_initial_state()

    def choose(self) -> int:
        return self.bot.step(self.state)

    def observe(self, action: int, state: State) -> None:
        self.state.apply_action(action)


def our_search(simulations: int, seed: int) -> Planner:
    planner = Planner(ConnectFour(), START, OPTIONS, seed)
    assert planner.run(iterations=simulations).visits.sum() == simulations
    return planner


def their_search(simulations: int, seed: int) -> None:
    assert mcts_bot(simulations, seed).mcts_search(GAME.new_initial_state()).explore_count == simulations


def seconds_each(search: Callable[[int, int], object], simulations: int, seed: int) -> float:
    """CPU time for a simulation, with making and freeing the tree. Short searches are repeated."""
    repeats = max(1, 20_000 // simulations)
    start = time.process_time()
    for repeat in range(repeats):
        search(simulations, seed * repeats + repeat)
    return (time.process_time() - start) / (repeats * simulations)


def main() -> None:
    print(f"OpenSpiel {version('open_spiel')}. From the empty board, medians of {ROUNDS} rounds.")
    print(
        "| Simulations | Ours a second | OpenSpiel's | Mean ratio | Our time, ms | Nodes | Our arrays, MB |"
    )
    our_search(1, 0)
    for budget in BUDGETS:
        rounds = [
            [seconds_each(search, budget, seed) for search in (our_search, their_search)]
            for seed in range(ROUNDS)
        ]
        ours, theirs = np.array(rounds).T
        planner = our_search(budget, 0)
        print(
            f"| {budget:,} | {1 / np.median(ours):,.0f} | {1 / np.median(theirs):,.0f} "
            f"| {text(mean_of(theirs / ours), '.1f')} "
            f"| {1000 * budget * np.median(ours):.1f} | {planner.answer().nodes:,} "
            f"| {sum(array.nbytes for array in planner.tree) / 1e6:.1f} |"
        )
    contestant = partial(Contestant, ConnectFour(), START, MATCH_SIMULATIONS, OPTIONS)
    score = match(ConnectFour(), START, contestant, OpenSpielContestant, MATCH_GAMES)
    print(
        f"Our score in {MATCH_GAMES} games at {MATCH_SIMULATIONS:,} simulations a move: {text(score, '.1%')}"
    )


if __name__ == "__main__":
    main()
