"""Runs that survive anything."""

import errno
import gc
import itertools
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path
from threading import Event

import pytest
import torch
from click.testing import CliRunner
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from azlite.cli import main
from azlite.network.finding import find_network
from azlite.network.weights import load_network
from azlite.runtime.errors import AzliteError
from azlite.runtime.paths import CONFIGS
from azlite.selfplay.game_file import save_games
from azlite.selfplay.player import SelfPlayer
from azlite.training.config import Budget
from azlite.training.cpu.learner import KernelLearner
from azlite.training.folder import RunFolder
from azlite.training.run import Run, open_run
from tests.runs import TINY, TINY_OPTIONS, logged, tiny_config, train
from tests.samples import HARDCORE, champion, self_play

ROOT = Path(__file__).parents[2]


def weights_hash(folder):
    return load_network(find_network(str(folder))).sha256


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("un café")
    train(tiny_config(), folder)
    return folder


def command(*arguments):
    return CliRunner().invoke(main, ["train", *TINY_OPTIONS, *map(str, arguments)], catch_exceptions=False)


class StopAfter(Event):
    """Sets itself once it has been asked so many times, which lands anywhere inside a round."""

    def __init__(self, questions):
        super().__init__()
        self.questions = itertools.count(questions, -1)

    def is_set(self):
        if next(self.questions) <= 0:
            self.set()
        return super().is_set()


def train_some_rounds(folder, rounds, **changes):
    stop = Event()
    with open_run(tiny_config(**changes), folder, 2, "cpu") as run:
        for number, _ in enumerate(run.train(stop), 1):
            if number == rounds:
                stop.set()


def stop_commands_after(monkeypatch, rounds):
    """As Ctrl-C would."""
    after_calls(monkeypatch, Run, "_end_round", rounds - 1, lambda *_: signal.raise_signal(signal.SIGINT))


def after_calls(monkeypatch, owner, name, calls, fault):
    """Let a function work so many times, and from then on call `fault` first."""
    original, count = getattr(owner, name), itertools.count()

    def faulty(*arguments):
        if next(count) >= calls:
            fault(*arguments)
        return original(*arguments)

    monkeypatch.setattr(owner, name, faulty)


def test_weights_depend_on_the_seed_and_not_on_the_workers(unbroken, tmp_path):
    train(tiny_config(), tmp_path / "alone", workers=1)
    train(tiny_config(seed=1), tmp_path / "other")
    assert weights_hash(tmp_path / "alone") == weights_hash(unbroken) != weights_hash(tmp_path / "other")


def test_a_run_stopped_again_and_again_ends_as_if_never_stopped(unbroken, tmp_path):
    patience = itertools.chain([3, 300], itertools.cycle([9, 17, 28, 41, 250]))
    stops = 0
    while not train(tiny_config(), tmp_path, stop=StopAfter(next(patience))).is_finished:
        stops += 1
    assert stops >= 4
    assert weights_hash(tmp_path) == weights_hash(unbroken)
    assert logged(tmp_path, "validation/score") == logged(unbroken, "validation/score")


def no_space(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def poison(learner, *_):
    learner.finish()
    with torch.no_grad():
        learner.model.values.bias[0, 0] = torch.nan


def die(*_):
    raise RuntimeError("a worker died")


@pytest.mark.parametrize(
    ("owner", "name", "calls", "fault", "message"),
    [
        (os, "fsync", 10, no_space, "Cannot write .*No space left"),
        (KernelLearner, "step", 25, poison, "not a finite number"),
        (SelfPlayer, "play", 60, die, "A worker failed.*a worker died"),
    ],
)
def test_a_fault_ends_the_run_and_leaves_the_last_good_state(
    owner, name, calls, fault, message, unbroken, tmp_path, monkeypatch
):
    after_calls(monkeypatch, owner, name, calls, fault)
    with pytest.raises(AzliteError, match=message):
        train(tiny_config(save_seconds=0), tmp_path)
    monkeypatch.undo()
    assert 0 < RunFolder(tmp_path).load().clock.moves < 24_000
    assert weights_hash(tmp_path) != weights_hash(unbroken)
    train(tiny_config(save_seconds=0), tmp_path)
    assert weights_hash(tmp_path) == weights_hash(unbroken)


def test_curves_do_not_double_back_after_a_resume(unbroken, tmp_path, monkeypatch):
    after_calls(monkeypatch, KernelLearner, "step", 25, die)
    with pytest.raises(AzliteError):
        train(tiny_config(), tmp_path)
    monkeypatch.undo()
    assert logged(tmp_path, "loss/value")
    train(tiny_config(), tmp_path)
    events = EventAccumulator(str(tmp_path / "tensorboard" / "network"), purge_orphaned_data=False).Reload()
    assert logged(tmp_path, "loss/value") == logged(unbroken, "loss/value")
    assert [event.step for event in events.Scalars("loss/value")] == [
        at for at, _ in logged(unbroken, "loss/value")
    ]


@pytest.mark.parametrize("stops_first", [False, True])
def test_a_tensorboard_that_is_watching_forgets_the_points_that_a_resume_drops(
    stops_first, unbroken, tmp_path, monkeypatch
):
    if stops_first:
        train_some_rounds(tmp_path, 4)
    after_calls(monkeypatch, KernelLearner, "step", 25, die)
    with pytest.raises(AzliteError):
        train(tiny_config(), tmp_path)
    monkeypatch.undo()
    watching = plugin_event_accumulator.EventAccumulator(
        str(tmp_path / "tensorboard" / "network"), tensor_size_guidance={"scalars": 0}
    ).Reload()
    assert watching.Tensors("loss/value")[-1].step > RunFolder(tmp_path).load().clock.moves
    train(tiny_config(), tmp_path)
    for tag in "loss/value", "validation/score":
        assert [event.step for event in watching.Reload().Tensors(tag)] == [
            moves for moves, _ in logged(unbroken, tag)
        ]


def test_tensorboard_has_every_documented_curve_and_the_same_numbers(unbroken):
    events = EventAccumulator(str(unbroken / "tensorboard" / "network")).Reload()
    tags, manual = events.Tags(), (ROOT / "docs" / "curves.md").read_text()
    for tag in tags["scalars"]:
        assert f"`{tag.rstrip('0123456789')}" in manual
        assert [event.value for event in events.Scalars(tag)] == pytest.approx(
            [y for _, y in logged(unbroken, tag)]
        )
    assert {tag.split("/")[0] for tag in tags["scalars"]} == {
        *("validation", "calibration", "loss", "policy", "selfplay", "budgets", "throughput", "fit"),
        "replay",
    }
    assert (tags["histograms"], tags["images"]) == (["validation/scores"], ["search/example"])
    assert b"fit.batch" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    baseline = EventAccumulator(str(unbroken / "tensorboard" / "baseline")).Reload()
    assert [event.step for event in baseline.Scalars("validation/score")] == [0, 12_000, 24_000]


def test_the_best_network_and_snapshots_are_kept_with_their_history(unbroken):
    best = load_network(unbroken / "best.safetensors").provenance
    assert best["validation_score"] == max(score for _, score in logged(unbroken, "validation/score"))
    assert best["config"]["fit"]["batch"] == 700 and "torch" in best["versions"]
    assert sorted(load_network(path).provenance["moves"] for path in unbroken.glob("snapshots/*")) == [
        12_000,
        24_000,
    ]


@pytest.mark.parametrize("name", sorted(path.stem for path in CONFIGS.glob("*.toml")))
def test_every_shipped_config_runs(name, tmp_path):
    assert train(tiny_config(name, budget__moves=4000), tmp_path).trainer.clock.steps > 0


def test_a_run_of_one_round_shows_no_negative_time_left(tmp_path):
    output = command("--run-dir", tmp_path, "--moves", 1000).output
    assert "100%" in output and ", -00:" not in output


def test_a_time_budget_ends_the_run(tmp_path):
    clock = train(tiny_config(budget__minutes=0.01), tmp_path).trainer.clock
    assert clock.seconds >= 0.6 and clock.steps > 0


def test_a_finished_run_says_so_and_a_larger_budget_extends_it(tmp_path):
    command("--run-dir", tmp_path)
    first = weights_hash(tmp_path)
    again = command("--run-dir", tmp_path)
    assert again.exit_code == 0 and "is finished" in again.output and weights_hash(tmp_path) == first
    assert "Resuming at move 24,000" in command("--run-dir", tmp_path, "--moves", 100_000).output
    rates = [rate for moves, rate in logged(tmp_path, "fit/learning_rate") if moves > 24_000]
    assert rates[0] < max(rates) / 4 > rates[-1]
    assert load_network(tmp_path / "net.safetensors").provenance["moves"] == 100_000


def test_a_resume_keeps_its_budget_until_one_is_typed_or_edited(tmp_path, monkeypatch):
    def limits_after(*options):
        arguments = ["train", "--config", config, "--run-dir", tmp_path / "run", *options]
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 130, result.output
        state = RunFolder(tmp_path / "run").load()
        return state.clock.budget.moves, state.clock.cycle_first_move, state.config.gpu.batch

    config = tmp_path / "mine.toml"
    config.write_text(tiny_config(budget__moves=3000).as_toml(), encoding="utf-8")
    stop_commands_after(monkeypatch, 1)
    assert limits_after("--moves", 50_000, "--set", "gpu.batch=70") == (50_000, 0, 70)
    assert limits_after() == (50_000, 0, 70)
    config.write_text(tiny_config(budget__moves=40_000).as_toml(), encoding="utf-8")
    assert limits_after() == (40_000, 4000, 70)
    assert limits_after("--moves", 60_000) == (60_000, 6000, 70)
    assert limits_after() == (60_000, 6000, 70)


def test_a_budget_that_would_end_a_run_before_its_rate_has_fallen_is_refused(unbroken, tmp_path):
    train_some_rounds(tmp_path, 3)
    result = command("--run-dir", tmp_path, "--moves", 6000)
    assert result.exit_code == 1 and "a budget of 6,000 moves leaves no room" in result.output
    assert "had NOT finished" in load_network(tmp_path / "net.safetensors").describe()
    assert "trained on 24,000 moves, its run finished" in command("--run-dir", tmp_path).output
    assert weights_hash(tmp_path) == weights_hash(unbroken)


def test_a_run_that_makes_no_step_has_no_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = command("--moves", 100)
    assert result.exit_code == 1 and "takes 700 moves" in result.output and not Path("checkpoints").exists()
    for _ in range(2):
        result = command("--run-dir", "short", "--minutes", 1e-9, "--set=round.moves=1")
        assert result.exit_code == 1 and "has no network" in result.output
    train_some_rounds(Path("stopped"), 1)
    assert {path.name for path in Path().rglob("*.safetensors")} == {"state.safetensors"}


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-9] + b"\xff" * 9]
)
def test_only_the_state_is_needed_to_go_on(damage, unbroken, tmp_path):
    train_some_rounds(tmp_path, 8)
    side_files = [path for path in tmp_path.rglob("*") if path.is_file() and path.stem != "state"]
    assert {"best.safetensors", "net.safetensors", "metrics.jsonl"} < {path.name for path in side_files}
    for path in side_files:
        path.write_bytes(damage(path.read_bytes()))
    assert command("--run-dir", tmp_path).exit_code == 0
    assert weights_hash(tmp_path) == weights_hash(unbroken)
    assert load_network(tmp_path / "best.safetensors").provenance["moves"] == 24_000
    assert logged(tmp_path, "validation/score")[-1] == logged(unbroken, "validation/score")[-1]


def test_an_extension_starts_as_gently_as_it_is_short(unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path / "run")
    clock = train(tiny_config(budget__moves=30_000), tmp_path / "run").trainer.clock
    assert clock.restart_share == pytest.approx((2 * 6 / 30) ** 2)
    onwards = tiny_config(network__init=str(tmp_path / "run"), budget__moves=2000)
    assert train(onwards, tmp_path / "onwards").trainer.clock.restart_share == pytest.approx(
        (2 * 2 / 32) ** 2
    )
    clock = train(
        onwards.model_copy(update={"budget": Budget(moves=4000)}), tmp_path / "onwards"
    ).trainer.clock
    assert clock.restart_share == pytest.approx((2 * 2 / 34) ** 2)


def test_runs_are_listed_with_their_state_and_their_changes(unbroken, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "no runs under checkpoints" in CliRunner().invoke(main, ["runs"]).output
    for name in "a/b/whole", "tidied", "damaged":
        shutil.copytree(unbroken, Path("checkpoints", name))
    Path("checkpoints/tidied/state.safetensors").unlink()
    Path("checkpoints/tidied/metrics.jsonl").write_bytes(b"\xff\n[]\n")
    Path("checkpoints/damaged/state.safetensors").write_text("cut")
    train_some_rounds(Path("checkpoints/stopped"), 3, seed=7)
    with open_run(tiny_config(), Path("checkpoints/busy"), 1, "cpu") as busy:
        next(rounds := busy.train(Event()))
        result = CliRunner().invoke(main, ["runs", "--json", "runs.json"], catch_exceptions=False)
        rounds.close()
    runs = {Path(run["folder"]).name: run for run in json.loads(Path("runs.json").read_text())["runs"]}
    assert {name: (run["state"], run["moves"]) for name, run in runs.items()} == {
        "whole": ("finished", 24_000),
        "tidied": ("finished", 24_000),
        "damaged": ("damaged", None),
        "stopped": ("stopped", 6000),
        "busy": ("training", 0),
    }
    assert runs["stopped"]["changes"] == {**TINY, "seed": 7} and runs["whole"]["game"] == "drop7"
    score = logged(unbroken, "validation/score")[-1][1]
    assert runs["whole"]["validation"]["score"] == score and runs["tidied"]["validation"] is None
    assert (
        f"{score:,.0f} ±" in result.output and "seed=7" in result.output and "stopped at 25%" in result.output
    )


def test_more_passes_extend_a_run_that_has_used_its_files(tmp_path):
    moves = self_play(champion(), 20)
    save_games(HARDCORE, [moves], {"guide": "network"}, tmp_path / "games")
    options = ["--run-dir", tmp_path / "run", "--data", tmp_path / "games", "--moves", 10**6]
    command(*options, "--set=data.passes=1")
    assert "A larger --set data.passes extends it" in command(*options).output
    assert f"Resuming at move {len(moves):,}" in command(*options, "--set=data.passes=40").output
    assert load_network(tmp_path / "run/net.safetensors").provenance["moves"] == 40 * len(moves)
    rates = [rate for at, rate in logged(tmp_path / "run", "fit/learning_rate") if at > len(moves)]
    assert rates[0] < max(rates) / 4 > rates[-1]


def test_two_bare_runs_keep_both_and_latest_is_the_second(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("--moves", 4000)
    output = command("--moves", 4000, "--init", "latest").output
    first, second = sorted(Path("checkpoints").iterdir())
    assert find_network("latest").parent == second and str(second) in output
    assert load_network(find_network("latest")).provenance["init"]["sha256"] == weights_hash(first)


def test_a_changed_config_is_refused_with_the_fields_that_differ(unbroken):
    result = command("--run-dir", unbroken, "--seed", 3, "--set", "fit.reuse=9")
    assert result.exit_code == 1
    assert "seed is 0, not 3" in result.output and "fit.reuse is" in result.output


def test_changed_files_are_refused(tmp_path):
    config = tiny_config(data__files=[str(tmp_path / "games")])
    save_games(HARDCORE, [self_play(champion(), 20)], {"guide": "network"}, tmp_path / "games")
    train(config, tmp_path / "run", stop=StopAfter(1))
    save_games(HARDCORE, [self_play(champion(), 20, seed=1)], {"guide": "network"}, tmp_path / "games")
    with pytest.raises(AzliteError, match="files have changed"):
        train(config, tmp_path / "run")


def test_a_folder_in_use_or_with_other_files_is_refused(tmp_path):
    with open_run(tiny_config(), tmp_path, 1), pytest.raises(AzliteError, match="Another process"):
        train(tiny_config(), tmp_path)
    (tmp_path / "net.safetensors").write_text("mine")
    with pytest.raises(AzliteError, match="Name a new folder"):
        train(tiny_config(), tmp_path)
    assert (tmp_path / "net.safetensors").read_text() == "mine"


def start_training(folder, *options):
    """Returns once the real script has saved some progress."""
    script = [
        sys.executable,
        "train.py",
        *TINY_OPTIONS,
        "--set=save_seconds=0",
        "--run-dir",
        folder,
        *options,
    ]
    process = subprocess.Popen(script, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    while process.poll() is None:
        with suppress(AzliteError):
            if load_network(folder / "net.safetensors").provenance["moves"]:
                break
        time.sleep(0.01)
    return process


def test_a_killed_run_ends_with_the_same_weights(unbroken, tmp_path):
    process = start_training(tmp_path)
    process.kill()
    process.communicate()
    assert "Resuming at move" in command("--run-dir", tmp_path).output
    assert weights_hash(tmp_path) == weights_hash(unbroken)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_prints_a_command_that_goes_on(number, tmp_path):
    folder = tmp_path / "mon essai d'été"
    process = start_training(folder, "--moves", "100000000")
    process.send_signal(number)
    output, _ = process.communicate(timeout=60)
    moves = RunFolder(folder).load().clock.moves
    assert process.returncode == 130 and f"Saved at move {moves:,}" in output and "Traceback" not in output
    _, script, *options = shlex.split(output.splitlines()[-1])
    result = CliRunner().invoke(main, ["train", *options, "--moves", str(moves + 2000)])
    assert script == "train.py" and f"Resuming at move {moves:,}" in result.output and result.exit_code == 0


def test_memory_is_flat_nothing_forks_and_no_thread_outlives_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("Training forked."))
    threads, sizes = set(threading.enumerate()), []
    tracemalloc.start()
    with open_run(tiny_config(budget__moves=240_000, network__width=128), tmp_path, 2, "cpu") as run:
        for round_number, _ in enumerate(run.train(Event())):
            if round_number in (20, 115):
                gc.collect()
                sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # Keeping each round's samples would add 9 MB, and each round's network 700.
    assert sizes[1] - sizes[0] < 2e6
    assert set(threading.enumerate()) <= threads
