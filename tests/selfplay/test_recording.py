"""`selfplay` keeps its finished games, goes on from them, and never mixes two players'."""

import errno
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from click.testing import CliRunner

from azlite.cli import main
from azlite.network.weights import save_network
from azlite.runtime.errors import AzliteError
from azlite.runtime.tensor_files import TensorFormat
from azlite.selfplay import journal, recording
from azlite.selfplay.game_file import ends_game, load_games, save_games
from azlite.selfplay.journal import Journal
from azlite.selfplay.play import move_type
from azlite.selfplay.player import SelfPlayer
from azlite.selfplay.recording import open_recording
from azlite.training.config import load_config
from azlite.training.sources import FileSource
from tests.samples import HARDCORE, champion, same_records, self_play

ROOT = Path(__file__).parents[2]
OPTIONS = ["--games=24", "--evaluations=1", "--workers=1", "--out=games"]
"""These come in four pieces of six games."""
OTHER_GAME = np.dtype(
    [("cells", "i1", (2, 3)), ("score", "<f8"), ("number", "<u2"), ("game_over", "?")], align=True
)
OTHER_FORMAT = TensorFormat("azlite-games", version=1, rules="another", max_bytes=1 << 30)


class Killed(BaseException):
    """Nothing catches it, so nothing is saved on the way out."""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def selfplay(*options):
    return CliRunner().invoke(main, ["selfplay", *OPTIONS, *options])


def stopped(error, *options, pieces=2):
    play_games = SelfPlayer.play_games

    def play_some(*arguments):
        games = play_games(*arguments)
        yield from (next(games) for _ in range(pieces))
        games.close()
        raise error

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(SelfPlayer, "play_games", play_some)
        return selfplay(*options)


def files():
    return sorted(path.name for path in Path().iterdir())


def assert_as_if_never_stopped(*options):
    assert files() == ["games"]
    selfplay(*options, "--out=unbroken", f"--seed={load_games('games').notes['seed']}")
    assert Path("games").read_bytes() == Path("unbroken").read_bytes()


def other_games(count, length=5):
    moves = np.zeros(count * length, OTHER_GAME)
    moves["number"], moves["score"] = np.arange(len(moves)) % length, np.arange(len(moves))
    moves["cells"] = np.random.default_rng(count).integers(-9, 9, moves["cells"].shape)
    moves["game_over"] = ends_game(moves)
    return moves


@pytest.mark.parametrize(
    "stops", [[Killed], [KeyboardInterrupt], [KeyboardInterrupt, Killed], [Killed, KeyboardInterrupt]]
)
def test_the_same_command_goes_on_and_ends_with_the_same_file(stops):
    for stop in stops:
        stopped(stop, pieces=1)
    result = selfplay("--workers=2")
    assert result.exit_code == 0
    assert f"Going on from the {[6, 10][len(stops) - 1]} games" in result.output
    assert_as_if_never_stopped()


def test_ctrl_c_leaves_a_file_of_the_finished_games_or_nothing():
    assert stopped(KeyboardInterrupt, pieces=0).exit_code == 130 and files() == []
    assert stopped(KeyboardInterrupt).exit_code == 130 and files() == ["games"]
    assert len(load_games("games").last_moves) == 12


@pytest.mark.parametrize("name", ["SIGKILL", "SIGHUP"])
def test_a_real_process_holds_its_file_and_keeps_its_games_when_killed(name):
    command = [sys.executable, ROOT / "selfplay.py", *OPTIONS, "--games=500000"]
    kept = Path("games.unfinished")
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    ) as process:
        try:
            while not (kept.exists() and kept.stat().st_size > 5_000_000):
                assert process.poll() is None
                time.sleep(0.02)
            second = selfplay()
        finally:
            process.send_signal(getattr(signal, name))
    assert second.exit_code == 1 and "Another command is writing games" in second.output
    games = len(Journal(kept).scores)
    assert games >= 200 and f"Going on from the {games:,} games" in selfplay(f"--games={games + 3}").output
    assert_as_if_never_stopped(f"--games={games + 3}")


@pytest.mark.parametrize("while_playing", [True, False])
def test_a_full_disk_loses_no_saved_game(while_playing, monkeypatch):
    def fill_up(file, content=b""):
        if while_playing:
            file.write(content[:1000])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    stopped(Killed)
    with monkeypatch.context() as patch:
        patch.setattr(*((journal, "_write_frame") if while_playing else (os, "fsync")), fill_up)
        result = selfplay()
    assert result.exit_code == 1 and "No space left" in result.output and "are kept" in result.output
    assert f"Going on from the {12 if while_playing else 24} games" in selfplay().output
    assert_as_if_never_stopped()


def test_a_second_ctrl_c_while_the_file_is_written_loses_nothing(monkeypatch):
    stopped(Killed)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
        assert stopped(KeyboardInterrupt, pieces=1).exit_code == 130
    Path(".games.123.partial").write_text("what a kill at that moment would leave")
    assert "Going on from the 15 games" in selfplay().output
    assert_as_if_never_stopped()


@pytest.mark.parametrize("stop", [Killed, KeyboardInterrupt])
@pytest.mark.parametrize(
    "change", ["--seed=2", "--evaluations=2", "--temperature=1", "--root-noise=0", "--guide=probe"]
)
def test_another_player_adds_nothing_and_loses_nothing(stop, change):
    stopped(stop, "--seed=1")
    result = selfplay(change)
    assert result.exit_code == 1 and f"{change[2:].split('=')[0].replace('-', '_')} was" in result.output
    assert same_records(
        load_games("games").moves.view(move_type(HARDCORE)),
        self_play(champion(), 12, root_noise=0.25, seed=1),
    )
    assert "Going on from the 12 games" in selfplay().output


def test_other_code_does_not_go_on(monkeypatch):
    stopped(Killed)
    monkeypatch.setattr(recording, "exact_version", lambda: "edited")
    assert "the code was" in selfplay().output and len(load_games("games").last_moves) == 12


def test_a_python_guide_keeps_its_games_but_never_goes_on():
    options = ["--guide=examples.low_board:LowBoard", "--max-moves=3", "--games=2000"]
    stopped(Killed, *options, pieces=1)
    result = selfplay(*options)
    assert result.exit_code == 1 and "cannot tell whether your own guide" in result.output
    assert 0 < len(load_games("games").last_moves) < 2000


def test_the_default_network_is_the_latest_and_a_newer_one_does_not_go_on():
    stopped(Killed)
    parameters = champion().parameters | {"values.bias": champion().parameters["values.bias"] + 0.1}
    trained = replace(champion(), parameters=parameters)
    save_network(trained, Path("checkpoints/mine/net.safetensors"))
    assert "network was" in selfplay().output
    assert load_games("games").notes["network"] == champion().sha256
    selfplay("--out=new")
    assert load_games("new").notes["network"] == trained.sha256


@pytest.mark.parametrize("name", ["games", "games.unfinished"])
def test_a_file_of_the_users_is_never_touched(name):
    stopped(Killed)
    Path(name).write_text("mine")
    assert selfplay().exit_code == 1 and Path(name).read_text() == "mine"


def test_a_damaged_file_is_not_gone_on_from():
    stopped(KeyboardInterrupt)
    content = bytearray(Path("games").read_bytes())
    content[-5000] ^= 1
    Path("games").write_bytes(content)
    assert "games is damaged" in selfplay().output and files() == ["games"]


def test_two_default_runs_differ():
    selfplay(), selfplay("--out=again")
    assert load_games("games").moves["score"].tolist() != load_games("again").moves["score"].tolist()


def test_training_counts_each_game_once():
    for name, games, seed in ("a", 12, 0), ("longer", 20, 0), ("other", 12, 1):
        save_games(HARDCORE, [self_play(champion(), games, seed=seed)], {"guide": "network"}, Path(name))

    def samples(*names):
        return FileSource(
            HARDCORE, load_config("smoke", [("data.files", list(names))]), mirrors=False
        ).samples

    assert same_records(samples("a", "a"), samples("a"))
    assert same_records(samples("a", "longer"), samples("longer"))
    assert len(samples("a", "other")) == len(samples("a")) + len(samples("other"))


def test_values_at_another_discount_are_not_learned():
    moves = self_play(champion(), 12)
    for name, discount in ("same", 0.999), ("other", 0.9):
        save_games(HARDCORE, [moves], {"guide": "network", "discount": discount}, Path(name))

    def targets(name, *changes):
        config = load_config("smoke", [("data.files", [name]), *changes])
        return FileSource(HARDCORE, config, mirrors=False).samples["value"].tolist()

    assert targets("other") == targets("same", ("fit.value_target", "outcome")) != targets("same")


def test_a_journal_cut_anywhere_holds_whole_games():
    path, moves = Path("journal"), other_games(3)
    header = Journal.create(path, "another", OTHER_GAME, {}).path.stat().st_size
    Journal.create(path, "another", OTHER_GAME, {}, np.array_split(moves, 7))
    content, counts = path.read_bytes(), set()
    for size in range(header, len(content) + 1):
        path.write_bytes(content[:size])
        cut = Journal(path)
        cut.append(moves[cut.moves :])
        assert same_records(np.concatenate(list(cut.pieces())), moves)
        counts.add(cut.moves)
    assert counts == {0, 5, 10, 15}


def test_any_record_is_stored_in_flat_memory_as_the_library_would_read_it():
    path, piece = Path("games"), other_games(10, length=1000)
    tracemalloc.start()
    for is_finished in False, True:
        with open_recording(path, OTHER_FORMAT, OTHER_GAME) as games:
            assert games.begin({"seed": 1}, is_provable=True) == 1000 * is_finished
            for _ in range(100):
                games.add(piece)
            games.save(is_finished)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8_000_000 < path.stat().st_size / 4
    for arrays in safetensors.numpy.load_file(path), OTHER_FORMAT.read(path)[0]:
        assert same_records(np.tile(piece, 200), arrays)
    with pytest.raises(AzliteError, match="already exists"), open_recording(path, OTHER_FORMAT, OTHER_GAME):
        pass
