"""Targets, replay and the loss, and that together they learn."""

import math

import numpy as np
import pytest
import torch

from azlite.arena.batches import play_games
from azlite.arena.players import make_player
from azlite.contract.registry import find_game
from azlite.drop7.board import POSITION
from azlite.network.shape import Shape
from azlite.network.torch_network import Prediction, TorchNetwork
from azlite.runtime.errors import AzliteError
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchSettings
from azlite.selfplay.game_file import save_games
from azlite.selfplay.player import SelfPlayer, join_moves
from azlite.selfplay.settings import SelfPlaySettings
from azlite.training.config import load_config
from azlite.training.loss import compute_losses
from azlite.training.replay import Replay, count_groups
from azlite.training.targets import samples_from_outcomes
from azlite.training.validation import baseline_level, calibration
from tests.runs import tiny_config, train
from tests.samples import HARDCORE, PROBE, champion, samples_of, self_play, targets_at


def slow_target(moves, index, trace_decay):
    move = moves[index]
    target = float(move["values"][move["action"]])
    if move["game_over"] or move["played"] != move["action"] or index + 1 == len(moves):
        return target
    return target + trace_decay * 0.999 * (
        slow_target(moves, index + 1, trace_decay) - moves[index + 1]["estimate"]
    )


@pytest.mark.parametrize("trace_decay", [0.0, 0.45, 1.0])
def test_value_targets_are_lambda_returns(trace_decay):
    moves = self_play(champion(), 3, temperature=0.3)[:-7]
    samples = samples_of(moves, trace_decay)
    expected = [slow_target(moves, index, trace_decay) for index in range(len(moves))]
    np.testing.assert_allclose(samples["value"], expected, atol=1e-6)
    np.testing.assert_allclose(samples["policy"] / 255, moves["policy"], atol=0.002)


def test_probe_games_teach_how_long_they_really_lasted():
    finished, stopped = self_play(PROBE, 1), self_play(PROBE, 1, max_moves=10)
    moves = np.concatenate([stopped, finished], dtype=finished.dtype)
    samples = samples_from_outcomes(HARDCORE, moves, targets_at(0.5), HARDCORE.meaning)
    np.testing.assert_allclose(samples["value"], 1 - 0.999 ** np.arange(len(finished), 0, -1), rtol=1e-5)


def test_a_nan_in_the_data_is_an_error():
    moves = self_play(champion(), 1)
    moves["estimate"][9] = np.nan
    with pytest.raises(AzliteError, match="finite"):
        samples_of(moves, 0.5)


def test_batches_come_from_the_newest_positions():
    samples, replay = np.tile(samples_of(self_play(champion(), 20), 0.5), 500), Replay(HARDCORE, 400_000)
    samples["value"] = np.linspace(0, 1, len(samples))
    replay.add(samples)
    ages = 1 - replay.draw(7000).value
    assert ages.size == 7000 == 200 * count_groups(HARDCORE)
    assert ages.max() == pytest.approx(1 / 8, abs=0.005)
    assert ages.mean() == pytest.approx(1 / 16, abs=0.003)


@pytest.mark.parametrize("reuse", [0.6, 1, 1.4, 4, 50])
def test_each_sample_is_used_as_often_as_asked_and_among_others_of_all_ages(reuse):
    game, size = find_game("2048"), 20
    replay, owed, batches = Replay(game, 10**6), 0.0, []
    # As in a run, but with a window that does not grow.
    replay.rings["value"], replay.added[:] = np.arange(10**6), 30_000
    for _ in range(130):
        replay.added += 200
        owed += 200 * reuse / size
        while owed >= 1:
            batches.append(replay.pick(size, reuse, owed)["value"][0].astype(int))
            owed -= 1
    uses = np.bincount(np.concatenate(batches))[30_000:31_000]
    assert uses.mean() == pytest.approx(reuse, rel=0.02)
    assert np.isin(uses, [math.floor(reuse), math.ceil(reuse)]).mean() > 0.97
    assert np.median(np.ptp(batches, axis=1)) > 20_000
    assert not set(batches[-1]) & set(batches[-2])


def test_lost_games_are_given_up_but_for_one_in_six():
    searcher = Searcher(champion(), SearchSettings(evaluations=1))
    whole = SelfPlaySettings.at(1, root_noise=0, temperature=0)
    played, cut = (
        join_moves(list(SelfPlayer(searcher, settings).play_games(3, 24, 1)))
        for settings in (whole, whole.model_copy(update={"resign_moves": 30}))
    )
    games = [np.split(moves, np.flatnonzero(moves["number"] == 0)[1:]) for moves in (played, cut)]
    for number, (full, short) in enumerate(zip(*games, strict=True)):
        is_lost = np.nanmax(full["values"], 1) < 1 - 0.999**30
        assert len(short) == (len(full) if number % 6 == 0 else is_lost.argmax() + 1)
        assert short["played"].tolist() == full["played"][: len(short)].tolist()


def test_illegal_columns_get_no_gradient():
    replay = Replay(HARDCORE, 10_000)
    replay.add(samples_of(self_play(champion(), 30, temperature=5.0), 0.5))
    batch, model = replay.draw(3500), TorchNetwork(HARDCORE, Shape(128))
    logits = torch.randn(batch.policy.shape, requires_grad=True)
    model.register_forward_hook(lambda _, __, prediction: Prediction(prediction.values, logits))
    compute_losses(model, batch).total(1.0).backward()
    assert not batch.legal.all()
    assert (logits.grad[~batch.legal] == 0).all()
    assert (logits.grad[batch.legal] != 0).float().mean() > 0.99


def unseen_score(folder):
    return play_games(make_player(f"puct:checkpoint={folder},evaluations=1"), range(5000, 5400))[
        "score"
    ].mean()


def test_a_smoke_run_scores_over_150000_on_games_it_has_not_seen(tmp_path):
    train(load_config("smoke"), tmp_path)
    assert unseen_score(tmp_path) > 150_000


@pytest.mark.parametrize(("guide", "games", "floor"), [("network", 1000, 150_000), ("probe", 1500, 100_000)])
def test_learning_from_a_file(guide, games, floor, tmp_path):
    """Random play scores 75,000."""
    moves = self_play(champion() if guide == "network" else PROBE, games, temperature=0.5)
    save_games(HARDCORE, [moves], {"guide": guide}, tmp_path / "games")
    run = train(load_config("smoke", [("data.files", [str(tmp_path / "games")])]), tmp_path / "run")
    assert run.trainer.clock.moves == min(4 * len(moves), run.config.budget.moves)
    assert unseen_score(tmp_path / "run") > floor


def test_a_short_run_from_the_champion_keeps_its_moves_unless_told_to_take_full_steps(tmp_path):
    def columns(network):
        return Searcher(network, SearchSettings(evaluations=1)).analyse(positions)["action"]

    def agreement(name, **changes):
        run = train(tiny_config(network__init="champion", **changes), tmp_path / name)
        return np.mean(columns(run.network()) == columns(champion()))

    positions = self_play(champion(), 10)[list(POSITION.names)].astype(POSITION)
    assert agreement("default") > 0.99 and agreement("full", fit__restart_share=1) < 0.9


def test_values_in_points_are_close_to_the_points_that_come():
    moves = self_play(champion(), 150, evaluations=1000)
    ratio = calibration(champion(), moves)["calibration/expected_over_actual"]
    assert 0.7 < ratio < 1.3


def test_the_shipped_baseline_games_are_the_baselines():
    games = play_games(make_player("phase-d3"), range(0x7A000000, 0x7A000004))
    assert list(baseline_level(HARDCORE, 4).values()) == [games["score"].mean(), games["moves"].mean()]
