"""The learning rate of a run that goes on from a trained network."""

import numpy as np
import pytest

from azlite.runtime.paths import CONFIGS
from azlite.training.config import Budget, load_config
from azlite.training.schedule import Clock

MOVES_A_MINUTE = 6_000_000


def shares(clock, restart_share=None, until=1.0):
    """Run the clock as a trainer would, in rounds of 30,000 moves and 10 steps."""
    found = []
    while clock.progress < until:
        clock.owed_progress = clock.progress
        clock.moves += 30_000
        clock.seconds += 60 * 30_000 / MOVES_A_MINUTE
        clock.steps += 10
        found.append(clock.learning_share(restart_share))
    return np.array(found)


def finished_run(minutes):
    clock = Clock(budget=Budget(minutes=minutes))
    assert shares(clock).max() > 0.97
    return clock


@pytest.mark.parametrize("budget", [Budget(minutes=6), Budget(moves=6 * MOVES_A_MINUTE)])
def test_one_more_minute_after_five_falls_from_a_ninth_of_the_peak(budget):
    found = shares(finished_run(5).under(budget, None, 0))
    assert found.max() == pytest.approx(1 / 9, rel=0.05) and found[-1] < 0.005


def test_a_share_that_the_user_sets_is_the_one_used():
    assert shares(finished_run(5).under(Budget(minutes=6), None, 0), restart_share=1).max() > 0.95


def test_a_run_that_is_cut_shorter_falls_on_from_where_it_stood():
    clock = Clock(budget=Budget(minutes=50))
    stood = shares(clock, until=0.1)[-1]
    found = shares(clock.under(Budget(minutes=6), None, 0))
    assert found.max() == pytest.approx(stood, rel=0.05) and found[-1] < 0.01


def test_each_of_the_champion_s_early_stages_gets_the_whole_peak():
    moves_before = 0
    for path in sorted((CONFIGS / "stages").glob("*.toml")):
        budget = load_config(str(path)).budget
        assert Clock(budget=budget, moves=48_000, moves_before_cycle=moves_before).restart_share == 1, path
        moves_before += budget.moves
