import numpy as np
import pytest
from scipy import stats

from azlite.arena.loop import play_out
from azlite.arena.players import make_player
from azlite.drop7.games import SeededGames
from azlite.evaluation.compare import looks
from azlite.evaluation.luck import measure_luck, without_luck
from azlite.evaluation.statistics import bootstrap_interval, detectable_difference, games_needed, t_interval
from azlite.network.weights import load_network
from azlite.runtime.paths import CHAMPION


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(0).normal(3, 10, size=40)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert t_interval(values)[1:] == pytest.approx(expected)
    assert bootstrap_interval(values)[1:] == pytest.approx(expected, abs=0.2)
    assert t_interval(values[:1]).sign == bootstrap_interval(np.zeros(8)).sign == 0


def test_the_games_needed_give_the_stated_power():
    games = games_needed(spread=10, difference=2)
    samples = np.random.default_rng(0).normal(2, 10, size=(2000, games))
    assert np.mean([t_interval(sample).sign > 0 for sample in samples]) == pytest.approx(0.8, abs=0.03)
    assert detectable_difference(10, games) == pytest.approx(2, abs=0.01)


def test_looks_rise_to_the_last_game():
    assert looks(128) == [32, 45, 64, 91, 128]
    for games in range(2, 3000):
        assert looks(games) == sorted({*looks(games), games})


def test_each_games_multiple_is_fitted_without_it():
    scores, luck = np.random.default_rng(0).normal(5, size=(2, 9))
    slopes = [stats.linregress(np.delete(luck, game), np.delete(scores, game)).slope for game in range(9)]
    assert without_luck(scores, luck) == pytest.approx(scores - slopes * luck)
    assert without_luck(scores, np.zeros(9)) == pytest.approx(scores)
    assert without_luck(scores[:7], luck[:7]) is None


@pytest.mark.parametrize(("name", "games", "cap"), [("random", 1000, 2000), ("puct:evaluations=1", 2000, 12)])
def test_luck_has_mean_zero(name, games, cap):
    luck = measure_luck(load_network(CHAMPION), play_out(make_player(name), SeededGames(range(games)), cap))
    assert luck.std() > 0
    assert stats.ttest_1samp(luck, 0).pvalue > 0.001


def test_taking_luck_out_cuts_the_variance():
    played = play_out(make_player("puct:evaluations=1"), SeededGames(range(150)), 2000)
    scores = played.games["score"].astype(float)
    assert without_luck(scores, measure_luck(load_network(CHAMPION), played)).var() < scores.var() / 2.5
