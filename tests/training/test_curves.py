import json
from threading import Event

import numpy as np
import pytest
import torch
from scipy import stats

from azlite.api_training import read_curves
from azlite.training import trainer
from azlite.training.diagnosis import ReplayAges, reading_dead_units
from azlite.training.run import open_run
from benchmarks.faults import kill_units
from tests.runs import tiny_config, train

CONFIG = tiny_config(validation__evaluations=1, validation__games=2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(CONFIG, tmp_path_factory.mktemp("curves"))


def test_reading_changes_no_weight(run, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "STEPS_BETWEEN_READINGS", 1)
    assert train(CONFIG, tmp_path).network().sha256 == run.network().sha256


def test_every_line_has_the_time_and_rounds_that_may_compile_have_no_throughput(run):
    lines = [json.loads(line) for line in (run.folder.path / "metrics.jsonl").read_text().splitlines()]
    seconds = [line["seconds"] for line in lines]
    assert seconds == sorted(seconds) and seconds[-1] == pytest.approx(run.trainer.clock.seconds, abs=1e-3)
    curves = read_curves(run.folder.path)
    assert curves["selfplay/score"]["moves"][0] == 2000
    assert {curves[f"throughput/{tag}"]["moves"][0] for tag in ("moves_per_second", "fitting_share")} == {
        6000
    }


def test_the_readings_match_their_definitions(tmp_path, run):
    batch = run.trainer.replay.draw(700)
    with open_run(CONFIG, tmp_path, 1, "cpu") as fresh:
        learner = fresh.trainer.learner
    readings, losses = learner.step_and_read(batch, 1), learner.last_losses()
    assert readings.pop("fit/dead_units") < 0.01
    targets, values = losses.value_targets.double().numpy(), losses.value_logits.double().sigmoid().numpy()
    chances = targets.clip(0, 1)
    # After one step, the optimiser's running mean is a tenth of the gradient.
    moments = [array.ravel() for key, array in learner.state().items() if key.endswith("exp_avg")]
    assert {name: reading.item() for name, reading in readings.items()} == pytest.approx(
        {
            "loss/value_excess": stats.entropy([chances, 1 - chances], [values, 1 - values]).mean(),
            "loss/policy_excess": stats.entropy(batch.policy, losses.log_policy.exp(), axis=2).mean(),
            "fit/explained_variance": 1 - (targets - values).var() / targets.var(),
            "fit/gradient_norm": 10 * np.linalg.norm(np.concatenate(moments)),
        },
        rel=1e-3,
    )
    kill_units(learner.model)
    assert learner.step_and_read(batch, 1)["fit/dead_units"] == pytest.approx(0.75, abs=0.02)


def test_a_module_s_dead_channels_are_found():
    module, readings = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 1), torch.nn.ReLU(inplace=True)), {}
    with torch.no_grad(), reading_dead_units(module, readings):
        module[0].bias[:] = torch.tensor([-99, 9, 9, 9])
        module(torch.rand(5, 1, 3, 3))
    assert readings == {"fit/dead_units": 0.25}


def test_the_age_is_that_of_the_samples_that_can_be_drawn():
    ages, made_at = ReplayAges(), []
    for number in range(40):
        ages.add(300 + number, 10 * number, room=1000)
        made_at += [10 * number] * (300 + number)
    assert ages.mean_age(np.array([len(made_at)]), 1000, 400) == pytest.approx(400 - np.mean(made_at[-1000:]))
    assert len(ages.rounds) == 3


def test_a_resumed_run_knows_its_replay_s_age(run, tmp_path):
    stop = Event()
    with open_run(CONFIG, tmp_path, 1, "cpu") as first_part:
        for status in first_part.train(stop):
            if status.moves >= 10_000:
                stop.set()
    train(CONFIG, tmp_path)
    ours, whole = (read_curves(path)["replay/age_in_steps"]["value"] for path in (tmp_path, run.folder.path))
    assert ours.tolist() == whole.tolist()
