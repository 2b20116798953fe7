"""The kernels' step, against torch's gradient of the one loss and torch's AdamW."""

from functools import cache
from threading import Event, Thread

import numpy as np
import pytest
import torch
from torch.nn.functional import hardtanh

from azlite.contract.registry import find_game
from azlite.network.evaluator import EMBEDDING_UNIT, HIDDEN_CAP
from azlite.network.shape import Shape
from azlite.network.torch_network import MirroredLayer
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchTuning
from azlite.selfplay.player import SelfPlayer
from azlite.selfplay.settings import SelfPlaySettings
from azlite.training.architectures import BuiltIn
from azlite.training.config import FitSettings
from azlite.training.cpu.learner import KernelLearner
from azlite.training.replay import Replay
from azlite.training.sources import new_streams
from azlite.training.targets import Targets, make_samples
from azlite.training.torch_learner import TorchLearner

SETTINGS = FitSettings(batch=455, policy_weight=0.1, stakes_power=0.8)
CPU = torch.device("cpu")


@cache
def replay_of(name):
    game = find_game(name)
    untrained = BuiltIn(game, Shape(128))
    network = untrained.weights(TorchLearner(untrained, SETTINGS, 0, CPU).model.export())
    player = SelfPlayer(Searcher(network, SearchTuning().at(1)), SelfPlaySettings.at(1, 0, 0))
    replay = Replay(game, 10_000)
    for moves in player.play_streams(new_streams(game, 0, 2), [1500] * 2, Event()):
        replay.add(make_samples(game, moves, Targets(game.mechanics, 0.5, game.meaning.discount, True)))
    return replay


def shaken(architecture, spread):
    """Every parameter is in use, and with a large spread some units are at their caps."""
    learner, generator = KernelLearner(architecture, SETTINGS, 0), np.random.default_rng(0)
    spreads = {"embeddings": spread, "first.shared": spread, "meaning": 0}
    learner.model.adopt(
        {
            name: array + spreads.get(name, 0.02) * generator.standard_normal(array.shape, np.float32)
            for name, array in learner.model.export().items()
        }
    )
    return learner


def round_embeddings(learner):
    """To numbers that the kernels hold exactly."""
    learner.model.embeddings.data.mul_(EMBEDDING_UNIT).round_().div_(EMBEDDING_UNIT)


def by_running_mean(self, halves):
    """`MirroredLayer.forward`, with the batch's mean in the weights' gradient alone."""
    weights = self.weights
    tied = torch.cat([weights, weights.flip(1)], 3).flatten(1, 2)
    products, mean = ((tied.mT @ each).unflatten(1, (2, -1)) for each in (halves, halves.detach()))
    mean = mean.mean((1, 3))
    shift = self.bias - self.mean - (mean - mean.detach())
    return hardtanh(products + shift[:, None, :, None], 0, HIDDEN_CAP).flatten(1, 2)


@pytest.mark.parametrize(
    ("name", "shape", "spread"),
    [
        ("drop7", Shape(128), 0.02),
        ("drop7", Shape(256, 64), 0.3),
        ("drop7-classic", Shape(128), 0.02),
        ("2048", Shape(128), 0.02),
    ],
)
def test_a_step_is_the_one_that_torch_would_take(name, shape, spread, monkeypatch):
    monkeypatch.setattr(MirroredLayer, "forward", by_running_mean)
    replay = replay_of(name)
    architecture = BuiltIn(replay.game, shape)
    ours, torchs = shaken(architecture, spread), TorchLearner(architecture, SETTINGS, 0, CPU)
    for step in range(3):
        round_embeddings(ours)
        torchs.restore(ours.state())
        batch = replay.draw(SETTINGS.batch, 1, step)
        readings, expected = ours.step_and_read(batch, 0.5), torchs.step_and_read(batch, 0.5)
        for tag, reading in expected.items():
            assert readings[tag].item() == pytest.approx(reading.item(), rel=0.002, abs=1e-6), tag
        state = ours.state()
        for key, array in torchs.state().items():
            if not key.endswith(".mean"):
                assert np.linalg.norm(state[key] - array) <= 0.005 * np.linalg.norm(array) + 1e-9, (step, key)


def test_a_step_leaves_each_hidden_unit_s_mean_to_its_bias():
    replay = replay_of("drop7")
    learner = shaken(BuiltIn(replay.game, Shape(128)), 0.05)
    round_embeddings(learner)
    before = learner.model.export()
    learner.step(replay.draw(SETTINGS.batch), 1, pace=0)
    learner.finish()
    after = learner.model.export()
    codes = torch.from_numpy(learner.job.batch.inputs).flatten(0, 1)
    inputs, _ = learner.model.sparse(
        *(torch.tensor(before[name]) for name in ("embeddings", "embeddings_bias")), codes
    )
    mean_inputs = inputs.numpy().reshape(5, -1, 64).mean(1)

    def mean_product(parameters):
        weights = parameters["first.shared"] + parameters["first.by_rise"]
        return np.einsum("si,shiu->su", mean_inputs, weights)

    added = mean_product(after) - mean_product(before)
    assert np.abs(added).mean() > 0.003
    assert after["first.mean"] - before["first.mean"] == pytest.approx(added, abs=1e-5)


@pytest.mark.parametrize("helpers", [1, 5])
def test_helpers_change_no_bit(helpers):
    def fitted(helpers):
        replay, finished = replay_of("drop7"), Event()
        learner = KernelLearner(BuiltIn(replay.game, Shape(128)), SETTINGS, 0)
        threads = [Thread(target=learner.help_until, args=[finished]) for _ in range(helpers)]
        for thread in threads:
            thread.start()
        for step in range(30):
            learner.step(replay.draw(SETTINGS.batch, 1, step), 1)
        learner.finish()
        finished.set()
        for thread in threads:
            thread.join()
        return {key: array.tobytes() for key, array in learner.state().items()}

    assert fitted(helpers) == fitted(0)
