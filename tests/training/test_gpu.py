"""The GPU's loop, with its jobs and its torch on the CPU."""

from threading import Event

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from scipy import stats
from torch.utils._python_dispatch import TorchDispatchMode

from azlite.cli import main
from azlite.contract.registry import find_game
from azlite.network.shape import Shape
from azlite.network.torch_network import TorchNetwork
from azlite.runtime import extras
from azlite.runtime.errors import AzliteError
from azlite.training.architectures import BuiltIn
from azlite.training.gpu import checks, placement
from azlite.training.gpu.checks import compare_with_cpu
from azlite.training.gpu.device import Device, download
from azlite.training.gpu.placement import choose_placement
from azlite.training.gpu.trainer import DeviceTrainer
from azlite.training.run import open_run
from tests.runs import TINY_OPTIONS, logged, tiny_config, train
from tests.samples import HARDCORE

NARROW = BuiltIn(HARDCORE, Shape(128))
SIZES = {"gpu__streams": 64, "gpu__batch": 700, "gpu__window": 20_000, "network__width": 128}
OPTIONS = [*TINY_OPTIONS, *(f"--set={name.replace('__', '.')}={value}" for name, value in SIZES.items())]


def gpu_config(**changes):
    return tiny_config(**SIZES | changes)


@pytest.fixture
def gpu(monkeypatch):
    """torch seems to find a GPU, which is really the CPU. `start_up` also has it checked."""
    monkeypatch.setattr(placement, "has_gpu", lambda: True)
    monkeypatch.setattr(extras, "find_spec", lambda name: True)
    monkeypatch.setattr(placement, "open_gpu", Device)
    start_up = placement.require_agreement
    monkeypatch.setattr(placement, "require_agreement", lambda device, game: None)
    monkeypatch.setattr(placement, "require_same_gradient", lambda where: None)
    return start_up


def train_on_gpu(config, folder, rounds=None):
    stop = Event()
    with open_run(config, folder, 1, "cuda") as run:
        for number, _ in enumerate(run.train(stop), 1):
            if number == rounds:
                stop.set()
    return run


def faulty(job_name, fault):
    class Faulty(Device):
        def _launch(self, job, count):
            super()._launch(job, count)
            if type(job).__name__ == job_name:
                fault(job)

    return Faulty()


class TensorCores(TorchDispatchMode):
    """TF32 at its worst: the factors of a matrix product are cut, not rounded, to 10 bits of mantissa."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if operation.__name__.split(".")[0] in ("mm", "bmm", "baddbmm"):
            cut = [(factor.view(torch.int32) & -1 << 13).view(torch.float32) for factor in arguments[-2:]]
            arguments = *arguments[:-2], *cut
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("name", ["drop7", "drop7-classic"])
def test_the_start_up_check_has_room_for_a_gpu_s_arithmetic(name, monkeypatch):
    def as_on_a_gpu(function, *arguments):
        with TensorCores():
            return function(*arguments)

    def losses_gradient(network, batch, where, exact=checks._gradient):
        is_the_devices = torch.is_tensor(batch.value)
        return as_on_a_gpu(exact, network, batch, where) if is_the_devices else exact(network, batch, where)

    monkeypatch.setattr(checks, "_gradient", losses_gradient)
    monkeypatch.setattr(
        TorchNetwork, "answer", lambda *arguments, exact=TorchNetwork.answer: as_on_a_gpu(exact, *arguments)
    )
    findings = list(compare_with_cpu(Device(), find_game(name), streams=64, ticks=150))
    assert len(findings) == 7 and all(finding.measured <= finding.allowed / 2 for finding in findings), (
        "; ".join(map(str, findings))
    )
    assert findings[-1].measured > 1e-4


@pytest.mark.parametrize(
    ("job", "fault", "caught_by"),
    [
        ("Deliver", lambda job: job.games.logits[5].zero_(), "games' ends"),
        ("Embed", lambda job: job.inputs[0, 0].zero_(), "values"),
        ("Embed", lambda job: job.inputs[0, 0].fill_(np.nan), "values"),
        ("Append", lambda job: job.rings.raw[3, 0, :8].bitwise_not_(), "samples"),
        ("Draw", lambda job: job.batch.value.mul_(1.5), "gradient"),
    ],
)
def test_the_comparison_notices_a_fault(job, fault, caught_by):
    findings = compare_with_cpu(faulty(job, fault), HARDCORE, streams=16, ticks=120)
    assert any(caught_by in finding.what and not finding.holds for finding in findings)


def test_a_run_learns_and_plays_exactly_its_budget(gpu, tmp_path):
    run = train_on_gpu(gpu_config(budget__moves=60_001, fit__reuse=3, validation__games=64), tmp_path)
    (_, first), *_, (moves, last) = logged(tmp_path, "validation/score")
    assert run.is_finished and moves == 60_001 and last > 1.2 * first
    assert run.trainer.clock.steps == int(60_001 * 3 / 700)
    assert logged(tmp_path, "budgets/share_of_moves_at_200")[-2][1] > 0


def test_a_run_of_drop7_classic_plays_and_fits_on_the_device(gpu, tmp_path):
    run = train_on_gpu(
        gpu_config(
            game="drop7-classic", gpu__streams=32, budget__moves=32 * find_game("drop7-classic").typical_moves
        ),
        tmp_path,
    )
    assert run.is_finished and run.placement.device and run.trainer.clock.steps > 0
    assert logged(tmp_path, "selfplay/score")


def test_the_batch_grows_until_few_streams_wait_and_no_further():
    filled = []
    device = faulty("Submit", lambda job: filled.append(download(job.leaves)["is_taken"].mean(1)))
    trainer = DeviceTrainer(gpu_config(gpu__streams=128, gpu__moves=32, budget__moves=10**9), NARROW, device)
    moves = [trainer.train_round(None, Event())["moves"] for _ in range(4)]
    assert np.mean(filled[-8:], 0).max() > 0.75 and moves[-1] > 0.8 * 128 * 32


def test_batches_are_drawn_evenly_from_the_whole_of_a_small_window():
    trainer = DeviceTrainer(gpu_config(budget__moves=10**9, fit__reuse=1e-9), NARROW, Device())
    replay = trainer.samples
    while replay.added.min() < 700:
        trainer.train_round(None, Event())
    assert replay.added.min() > replay.capacity
    counts = replay.choose_places(200_000, 0).flatten().bincount(minlength=replay.capacity).numpy()
    assert len(counts) == replay.capacity and stats.chisquare(counts).pvalue > 0.001


def test_neither_a_tick_nor_a_step_reads_from_the_device_or_sends_it_data():
    trainer, operations = DeviceTrainer(gpu_config(gpu__batch=500), NARROW, Device()), set()
    trainer.train_round(None, Event())

    class Recording(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            operations.add(operation.__name__.split(".")[0])
            return operation(*arguments, **options or {})

    with Recording():
        trainer._play_and_fit(2, Event())
    assert {"cumsum", "_fused_adamw_"} <= operations
    assert not {"_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "_to_copy"} & operations


def test_a_run_moves_between_gpu_and_cpu_and_never_replays_a_game(gpu, tmp_path):
    config = gpu_config(budget__moves=30_000)
    first = train_on_gpu(config, tmp_path, rounds=4)
    with open_run(config, tmp_path, 1, "cpu") as second:
        assert second.trainer.actor.sha256 == first.trainer.actor.sha256
        stop = Event()
        for _ in second.train(stop):
            stop.set()
    third = train_on_gpu(gpu_config(budget__moves=30_000, gpu__streams=80), tmp_path)
    one, two, three = (run.trainer.streams[["game", "move"]].tolist() for run in (first, second, third))
    assert one[:4] < two[:4] and one[4:] == two[4:] and len(set(three)) == 80
    assert all(before < after for before, after in zip(two, three, strict=False))
    assert third.is_finished and third.trainer.clock.moves == 30_000
    onwards = train(tiny_config(network__init=str(tmp_path), budget__moves=2000), tmp_path / "onwards")
    assert onwards.origin["init"]["sha256"] == third.trainer.actor.sha256


def test_a_loss_that_is_not_finite_stops_the_run(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(
        placement, "open_gpu", lambda: faulty("Draw", lambda job: job.batch.value.fill_(np.nan))
    )
    with pytest.raises(AzliteError, match="loss is not a finite number"):
        train_on_gpu(gpu_config(), tmp_path)


@pytest.mark.parametrize("method", ["zeros", "_launch"])
def test_running_out_of_memory_says_what_to_lower(method, gpu, tmp_path, monkeypatch):
    def refuse(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Device, method, refuse)
    with pytest.raises(AzliteError, match=r"out of memory\. Lower gpu\.streams"):
        train_on_gpu(gpu_config(), tmp_path)


def test_a_gpu_that_fails_its_start_up_check_is_not_used(gpu, monkeypatch):
    monkeypatch.setattr(placement, "require_agreement", gpu)
    monkeypatch.setattr(placement, "open_gpu", lambda: faulty("Embed", lambda job: job.inputs.mul_(2)))
    chosen = choose_placement("auto", gpu_config())
    assert chosen.device is None and chosen.fitting.type == "cpu" and "start-up check" in chosen.note
    with pytest.raises(AzliteError, match="error in the values"):
        choose_placement("cuda", gpu_config())


def test_when_a_gpu_only_fits(gpu, monkeypatch):
    assert choose_placement("auto", gpu_config()).device
    only_fitting = [
        choose_placement("auto", gpu_config(), with_cluster=True),
        choose_placement("auto", gpu_config(data__files=["games"])),
        choose_placement("auto", tiny_config(network__module="mine:factory")),
        choose_placement("auto", gpu_config(gpu__streams=16_384, gpu__window=10**7)),
    ]
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    only_fitting.append(choose_placement("cuda", gpu_config()))
    assert all(each.device is None and each.fitting.type == "cuda" for each in only_fitting)
    assert "24,000 moves are too few" in only_fitting[-2].note
    assert 'pip install ".[cuda]"' in only_fitting[-1].note


def test_a_module_answers_where_it_is_fitted_unless_it_is_sent_to_a_cluster(gpu):
    config = tiny_config(network__module="mine:factory")
    assert choose_placement("auto", config).answering.type == "cuda"
    assert choose_placement("auto", config, with_cluster=True).answering.type == "cpu"
    assert choose_placement("cpu", config).answering.type == "cpu"


def test_a_gpu_that_only_fits_is_checked_too(gpu, monkeypatch):
    def gradient(network, batch, where, exact=checks._gradient):
        return exact(network, batch, torch.device("cpu")) * (error if where.type == "cuda" else 1)

    monkeypatch.setattr(placement, "require_same_gradient", checks.require_same_gradient)
    monkeypatch.setattr(checks, "_gradient", gradient)
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    error = 1.01
    assert choose_placement("auto", gpu_config()).fitting.type == "cuda"
    error = 1.5
    chosen = choose_placement("auto", gpu_config())
    assert chosen.fitting.type == "cpu" and "start-up check" in chosen.note
    with pytest.raises(AzliteError, match="gradient"):
        choose_placement("cuda", gpu_config(), with_cluster=True)


def test_the_check_command_goes_through_every_part(gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = [option for option in OPTIONS if "budget" not in option]
    arguments = ["check-gpu", *options, "--seconds=0.1", "--minutes=0.005", "--games=2"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0 and result.output.count("  ok  ") == 7
    for part in "moves a second", "Embed", "played and fitted on the CPU", "gpu-check", "agrees with the CPU":
        assert part in result.output


def test_the_check_command_fails_on_a_faulty_gpu(gpu, monkeypatch):
    monkeypatch.setattr(placement, "open_gpu", lambda: faulty("Embed", lambda job: job.inputs.mul_(2)))
    result = CliRunner().invoke(main, ["check-gpu", "--set=gpu.streams=32"], catch_exceptions=False)
    assert result.exit_code == 1 and "FAILED" in result.output and "moves a second" not in result.output
