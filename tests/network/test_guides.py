"""Users' own guides and torch modules."""

import json
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from numba import njit

from azlite.arena.batches import play_games
from azlite.arena.loop import play_out
from azlite.arena.players import make_player, search_player
from azlite.arena.searches import puct_search
from azlite.cli import main
from azlite.compiler.kernels import inline, methods
from azlite.compiler.vectors import load, softmax, store
from azlite.contract.registry import find_game
from azlite.contract.seeded import SeededGames
from azlite.drop7.board import digit_at, load_board
from azlite.drop7.notation import to_digits
from azlite.evaluation.luck import measure_luck
from azlite.network.models import load_model
from azlite.network.module_model import export_weights
from azlite.network.python_model import PythonModel
from azlite.network.weights import Network, Weights, load_module_weights, save_network
from azlite.runtime.errors import AzliteError
from azlite.runtime.plugins import Plugin
from azlite.search.driver import analyse_all
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchSettings
from azlite.selfplay.game_file import load_games
from azlite.selfplay.play import play_moves
from azlite.selfplay.player import SelfPlayer, join_moves
from azlite.selfplay.settings import SelfPlaySettings
from azlite.training.architectures import LearnableModule, UserModule
from azlite.training.config import load_config
from azlite.training.replay import Replay
from tests.guides import Arithmetic, linear_module
from tests.runs import TINY_OPTIONS, logged, tiny_config, train
from tests.samples import HARDCORE, champion, played_positions, same_records, samples_of, self_play
from tests.training.test_runs import StopAfter

ROOT = Path(__file__).parents[2]
MODULE = "tests.guides:dropout_module"
LINEAR = "tests.guides:linear_module"
SMALL_ROUNDS = ["--set=round.streams=40", "--set=round.moves=25", "--set=validation.evaluations=1"]


@inline
def mixed_and_discs(node):
    board, mixed, discs = load_board(node["board"]), int(node["rise"]), 0
    for cell in range(56):
        mixed += digit_at(board, cell) * (cell + 1)
        discs += digit_at(board, cell) > 0
    return mixed, discs


@methods
class CompiledArithmetic(NamedTuple):
    """`Arithmetic`, for the compiled driver."""

    sharpness: float

    def evaluate(self, states: np.ndarray, nodes: np.ndarray) -> None:
        for node in nodes:
            mixed, discs = mixed_and_discs(states[node])
            for head in range(8):
                states[node]["values"][head] = (2000 - 16 * discs + (mixed + head) % 13) / 2**14

    def fill_prior(self, states: np.ndarray, node: int, event: int, legal: int, prior: np.ndarray) -> int:
        for column in range(7):
            prior[column] = (mixed_and_discs(states[node])[0] + (event + 1) * column) % 5 / 2
        store(prior, 0, softmax(load(prior, 0, 8) * self.sharpness, legal))
        return 0


@pytest.fixture(scope="module")
def uncached():
    """The compiled driver, kept out of the cache, whose index would otherwise name this file's guide."""
    with pytest.MonkeyPatch.context() as patch:
        for name, kernel in (
            ("search.searcher.analyse_all", analyse_all),
            ("selfplay.player.play_moves", play_moves),
        ):
            patch.setattr(f"azlite.{name}", compiled_for_arithmetic(kernel))
        yield


def compiled_for_arithmetic(kernel):
    ours = njit(kernel.py_func, error_model="numpy", _nrt=False)
    return lambda tree, guide, *rest: (ours if isinstance(guide, CompiledArithmetic) else kernel)(
        tree, guide, *rest
    )


class CompiledArithmeticModel(Network):
    def new_guide(self, states, sharpness):
        return CompiledArithmetic(sharpness)


def both_models():
    return CompiledArithmeticModel(HARDCORE, champion().parameters, {}), PythonModel(
        HARDCORE, "arithmetic", "", Arithmetic()
    )


def both_drivers(evaluations):
    return [
        Searcher(model, SearchSettings(evaluations=evaluations, sharpness=1.5)) for model in both_models()
    ]


def command(text, *more):
    return CliRunner().invoke(main, [*shlex.split(text), *map(str, more)], catch_exceptions=False)


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize("evaluations", [1, 300])
def test_the_batching_driver_finds_exactly_what_the_compiled_one_does(evaluations, uncached):
    compiled, batching = both_drivers(evaluations)
    positions = played_positions()[:400]
    assert same_records(batching.analyse(positions), compiled.analyse(positions))


def test_it_plays_exactly_the_same_games_with_mixed_budgets_and_noise(uncached):
    settings = SelfPlaySettings(budgets=(1, 60), first_mix=(2, 1), last_mix=(2, 1), temperature=0.3)
    compiled, batching = (
        join_moves(list(SelfPlayer(searcher, settings, max_moves=40).play_games(3, 150, workers)))
        for searcher, workers in zip(both_drivers(60), (2, 1), strict=True)
    )
    assert compiled["game_over"].any() and (compiled["number"] == 39).any()
    assert same_records(batching, compiled)


def test_it_judges_luck_exactly_as_the_compiled_one_does():
    played = play_out(make_player("random"), SeededGames(HARDCORE, range(12)), 2000)
    compiled, batching = (measure_luck(model, played) for model in both_models())
    assert compiled.all() and np.array_equal(batching, compiled)


def test_leaves_of_many_games_come_in_one_batch_also_through_a_shared_search():
    guide = Arithmetic()
    search = puct_search(
        PythonModel(HARDCORE, "arithmetic", "", guide), SearchSettings(evaluations=200)
    ).shared()
    play_games(search_player(search), range(100), max_moves=10)
    assert np.median(guide.batches) > 100


def test_a_prior_that_is_all_on_a_full_column_is_spread_over_the_legal_ones():
    positions = played_positions()[to_digits(played_positions()["board"])[:, 0, 0] > 0]
    searcher = Searcher(
        load_model(HARDCORE, "tests.guides:all_on_one_column", None), SearchSettings(evaluations=100)
    )
    found = searcher.analyse(positions)
    assert (
        len(found) > 20 and (found["action"] > 0).all() and np.isfinite(found["points"][:, 1:]).any(1).all()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--guide netwrk", "network, probe or module:factory"),
        ("--guide nowhere:make", "There is no module 'nowhere'"),
        ("--guide pathlib:Path", "cannot be called"),
        ("--guide tests.guides:one_array", "two arrays, priors and values"),
        ("--guide tests.guides:swapped", "gave priors of shape"),
        ("--guide tests.guides:in_points", "not a number from 0 to 1"),
        ("--guide tests.guides:not_a_number", "not a number from 0 to 1"),
        ("--guide tests.guides:logits", "prior that is negative"),
        ("--guide tests.guides:crashing", "guides.py, line"),
        ("--guide tests.guides:one_headed_module", "must return policy and value logits"),
        (f"--guide {MODULE} --checkpoint champion", "holds azlite's own network"),
    ],
)
def test_a_bad_guide_gets_its_cause(options, message, elsewhere):
    result = command(f"selfplay --games 1 --out games {options}")
    assert result.exit_code == 1 and message in result.output and not Path("games").exists()


def test_a_player_named_by_a_page_or_a_file_cannot_import_a_guide():
    with pytest.raises(AzliteError, match="not allowed here"):
        make_player("puct:guide=tests.guides:Arithmetic")


def test_every_command_takes_a_guide_and_names_it(elsewhere):
    name = "examples.low_board:LowBoard"
    protocol = (ROOT / "configs/protocols/neural.toml").read_text()
    protocol = protocol.replace("max_moves = 500", "max_moves = 3").replace('"phase-d3"', '"phase-d1"')
    Path("short.toml").write_text(protocol)
    for text in (
        "selfplay --games 3 --evaluations 30 --out games",
        "evaluate play --games 3 --evaluations 30 --judge none --json play.json",
        "evaluate compare random puct --evaluations 30 --judge none --json compare.json",
        "evaluate screen --protocol short.toml --judge none",
    ):
        result = command(text, "--guide", name)
        assert result.exit_code == 0 and f"the Python guide {name}" in result.output
    assert load_games("games").notes["guide"] == name
    assert json.loads(Path("play.json").read_text())["identity"]["guide"] == name
    assert json.loads(Path("compare.json").read_text())["players"][1]["verdict"] == "stronger"


def test_a_module_is_trained_on_each_boards_own_rise_disc_and_columns():
    class Echo(torch.nn.Module):
        def forward(self, boards, rises):
            is_full = (boards[:, :1] > 0).float()
            return is_full + 10 * torch.arange(1, 8)[:, None], rises[:, None] + 10 * torch.arange(8)

    moves, replay = self_play(champion(), 30, temperature=5.0), Replay(HARDCORE, 10_000)
    architecture = UserModule(HARDCORE, MODULE, {}, torch.device("cpu"))
    replay.add(samples_of(moves, mirrors=architecture.needs_mirror_images))
    batch = architecture.make_batch(replay.pick(3500, 1, 1), seed=0)
    learnable = LearnableModule(HARDCORE, Plugin("echo", Echo(), ""))
    learnable.offset.zero_()
    prediction = learnable(batch.inputs)
    rise, disc, output, _ = np.indices(prediction.values.shape)
    assert (prediction.values.numpy() == rise + 1 + 10 * output).all()
    assert (prediction.policy.numpy() == ~batch.legal + 10 * (disc[:, :, :7] + 1)).all()
    assert not batch.legal.all() and not batch.policy[~batch.legal].any()
    seen = {board.tobytes() for board in to_digits(moves["board"])}
    assert 0.4 < np.mean([board.tobytes() in seen for board in batch.inputs[0]]) < 0.6


@pytest.mark.parametrize("bias", [0.0, 5.0])
def test_a_new_module_starts_at_the_values_of_weak_play_whatever_its_bias(bias):
    architecture = UserModule(HARDCORE, LINEAR, {"bias": bias}, torch.device("cpu"))
    model = architecture.model(architecture.weights(architecture.new_learnable().export()))
    values = model.ask(played_positions()[:50]).values
    np.testing.assert_allclose(values, 1 / (1 + np.exp(-HARDCORE.meaning.usual)), rtol=1e-5)


def test_a_module_that_was_saved_with_no_offset_gives_its_own_values(tmp_path):
    """Release 0.1.0 saved them so."""
    save_network(Weights(HARDCORE, export_weights(linear_module(bias=-1.0)), {}), tmp_path / "net", LINEAR)
    values = load_model(HARDCORE, LINEAR, str(tmp_path / "net")).ask(played_positions()[:50]).values
    np.testing.assert_allclose(values, 1 / (1 + np.e), rtol=1e-5)


@pytest.mark.parametrize("name", ["drop7-classic", "2048"])
def test_a_module_with_arguments_trains_plays_and_judges_in_another_game(name, elsewhere):
    game = find_game(name)
    inputs = game.inputs(SeededGames(game, [0]).tallies)[0].size
    arguments = f"{{inputs={inputs},heads={game.heads},actions={game.actions}}}"
    options = [f"--set=network.module={LINEAR}", f"--set=network.arguments={arguments}", "--moves=2000"]
    result = command(f"train --game {name} --run-dir run", *TINY_OPTIONS, *options, *SMALL_ROUNDS)
    assert result.exit_code == 0, result.output
    assert 0.3 < logged(Path("run"), "calibration/expected_over_actual")[0][1] < 3
    result = command(
        f"evaluate play --guide {LINEAR} --checkpoint run --judge run --evaluations 1 --games 8 --json out"
    )
    assert result.exit_code == 0, result.output
    report = json.loads(Path("out").read_text())
    assert report["rules"] == game.rules and report["judge"]["sha256"] == report["identity"]["network"]
    assert report["luck_adjusted"]["mean"] != report["mean_score"]


def test_a_modules_run_ends_the_same_however_often_it_is_stopped(tmp_path):
    config = tiny_config(
        network__module=MODULE,
        budget__moves=3000,
        round__streams=40,
        round__moves=15,
        validation__evaluations=1,
    )
    whole, stops = train(config, tmp_path / "whole"), 0
    while not train(config, tmp_path / "broken", 1, StopAfter(300)).is_finished:
        stops += 1
    assert stops >= 2 and whole.trainer.clock.steps > 3
    assert load_module_weights(tmp_path / "broken/net.safetensors").sha256 == whole.network().sha256


def test_no_file_makes_azlite_import_the_module_that_it_names(elsewhere):
    Path("my_own.py").write_text("from tests.guides import dropout_module\nopen('imported', 'w').close()")
    name = "my_own:dropout_module"
    options = [*TINY_OPTIONS, "--moves=800", "--set=round.streams=40", "--set=validation.evaluations=1"]
    assert command(f"train --run-dir run --set network.module={name}", *options).exit_code == 0
    assert (
        command(f"selfplay --guide {name} --checkpoint run --evaluations 1 --games 40 --out games").exit_code
        == 0
    )
    Path("imported").unlink()
    del sys.modules["my_own"]

    for text in (
        "train --run-dir run",
        "train --init run",
        "evaluate --checkpoint run",
        "evaluate compare run random",
    ):
        result = command(text)
        assert result.exit_code == 1 and name in result.output and "only when you name it" in result.output
    assert name in command("train --run-dir run --list-settings").output
    assert command("train --data games", *options).exit_code == 0
    assert not Path("imported").exists()

    assert "Resuming" in command(f"train --run-dir run --moves 1200 --set network.module={name}").output
    assert Path("imported").exists()
    result = command(f"evaluate compare run champion --guide {name} --evaluations 1 --games 2 --judge none")
    assert result.exit_code == 0 and result.output.count(f"guided by the Python guide {name}") == 1
    result = command("evaluate play --guide examples.resnet:ResNet --checkpoint run")
    assert result.exit_code == 1 and "The weights do not fit" in result.output


def test_the_example_cnn_learns(tmp_path):
    """Random play scores 75,000."""
    changes = [("budget.moves", 10_000), ("validation.games", 2), ("validation.times", 1)]
    train(load_config(str(ROOT / "examples/resnet.toml"), changes), tmp_path)
    player = search_player(
        puct_search(
            load_model(HARDCORE, "examples.resnet:ResNet", str(tmp_path)), SearchSettings(evaluations=1)
        )
    )
    assert play_games(player, range(5000, 5100))["score"].mean() > 88_000
