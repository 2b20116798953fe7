"""Searches that threads share, and searches against the clock."""

import json
import pickle
from concurrent.futures import CancelledError
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from click.testing import CliRunner

import azlite
from azlite.arena.batches import share_workers
from azlite.arena.outside import is_known_by_identity
from azlite.arena.players import make_player
from azlite.cli import main
from azlite.drop7.notation import pack_positions, parse_position
from azlite.evaluation.protocol import PROTOCOLS, load_protocol
from azlite.runtime.errors import AzliteError
from azlite.runtime.limits import MAX_MILLISECONDS
from azlite.search import crew
from azlite.search.crew import Crew, searching_with
from azlite.search.driver import analysis_type
from azlite.search.searcher import Searcher
from azlite.search.settings import MOST_UNSPLIT, SearchSettings
from azlite.search.shards import grove_bytes
from tests.samples import HARDCORE, champion, played_positions, same_records
from tests.search.test_search import DOOMED, columns_with_room, expectimax, noisy_plan

SPLIT = SearchSettings(evaluations=MOST_UNSPLIT + 1)
OPENING = "0" * 42 + "8" * 7


def crew_search(plan, evaluations, positions):
    analyses = np.zeros(len(positions), analysis_type(HARDCORE))
    searching = Crew(champion(), plan, evaluations, 1.0)
    searching.analyse(positions, 0, analyses, None, 0)
    return analyses, searching.team.grove


def run(command, text=None, status=0):
    result = CliRunner().invoke(main, command, text, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize("case", DOOMED)
def test_root_values_converge_to_expectimax(case):
    columns = columns_with_room(case[0])
    exact = [expectimax(*case, column) for column in columns]
    positions = pack_positions([parse_position(*case)])
    few, many = (
        np.abs(crew_search(noisy_plan(1.0, 200.0), budget, positions)[0]["values"][0, columns] - exact).max()
        for budget in (30, 3_000_000)
    )
    assert few > 0.01 and many < 1e-5


def test_neither_the_workers_nor_earlier_searches_change_an_answer():
    positions, searcher = played_positions()[10:130:20], Searcher(champion(), SPLIT)
    with searching_with(1):
        alone = searcher.analyse(positions)
    for workers in 2, 5:
        with searching_with(workers):
            assert same_records(alone, searcher.analyse(positions[::-1])[::-1])
    assert 0 <= np.median(alone["evaluations"]) - SPLIT.evaluations < 200


def test_it_agrees_with_the_unsplit_search():
    positions = played_positions()[10:410:20]
    whole, split, shallow = (
        np.nanmax(Searcher(champion(), SearchSettings(evaluations=budget)).analyse(positions)["values"], 1)
        for budget in (MOST_UNSPLIT, MOST_UNSPLIT + 1, 2000)
    )
    assert np.abs(split - whole).mean() < 0.5 * np.abs(shallow - whole).mean()


def test_a_shard_evaluates_a_board_once_however_many_lines_reach_it():
    (found,), grove = crew_search(Searcher(champion(), SPLIT).plan, 30_000, played_positions()[30:31])
    tables = [grove.pool.seen[shard["table_start"] : shard["table_end"]] for shard in grove.shards]
    states = [grove.pool.states[table[table > 0] % 2**31] for table in tables]
    boards = [{(*state["board"], state["rise"]) for state in each} for each in states]
    assert 1 + sum(map(len, boards)) == found["evaluations"] < 0.9 * grove.pool.decisions["outcomes"].sum()


def test_an_identity_tells_split_and_timed_searches_apart():
    strong, split, timed = map(make_player, ["strong", "puct:evaluations=25001", "strong:milliseconds=5"])
    assert "shards" not in strong.identity and split.identity["shards"] == SPLIT.identity["shards"]
    assert "evaluations" not in timed.identity and timed.identity["milliseconds"] == 5
    assert pickle.loads(pickle.dumps(timed.searcher)).identity == timed.searcher.identity
    assert is_known_by_identity(split) and not is_known_by_identity(timed)
    assert share_workers([split], 100, 8) == (8, 1) and share_workers([split], 2, 8) == (2, 4)
    assert share_workers([split, timed], 100, 8) == (1, 8)


def test_evaluations_that_are_set_end_a_timed_search():
    positions = played_positions()[30:32]
    timed = Searcher(champion(), SPLIT, MAX_MILLISECONDS)
    assert same_records(timed.analyse(positions), Searcher(champion(), SPLIT).analyse(positions))


def test_a_timed_search_ends_before_the_memory_does(monkeypatch):
    monkeypatch.setattr(crew, "free_memory", lambda: 100_000_000)
    analysis = azlite.analyse(azlite.position(OPENING, 4, 5), milliseconds=MAX_MILLISECONDS)
    assert 45_000_000 < grove_bytes(HARDCORE, analysis.evaluations, champion().bytes_per_state) < 51_000_000


def test_a_long_search_can_be_stopped():
    stop = Event()
    stop.set()
    with searching_with(2, stop), pytest.raises(CancelledError):
        Searcher(champion(), SearchSettings(), 60_000).analyse(played_positions()[30:31])


def test_an_assistants_error_ends_the_search(monkeypatch):
    def fail_unless_dismissed(team, guide, plan, dismissed):
        if not dismissed[0]:
            raise AzliteError("The game is broken.")

    monkeypatch.setattr(crew, "assist", fail_unless_dismissed)
    with pytest.raises(AzliteError, match="is broken"):
        azlite.analyse(azlite.position(OPENING, 4, 5), milliseconds=60_000, workers=2)


def test_timed_commands_say_how_many_evaluations_they_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "It made" in run(f"move --board {OPENING} --next 4 --rise 5 --milliseconds 1").stderr
    info, move = run("d7p --milliseconds 1", "position startpos next 4 rise 5\ngo\n").stdout.splitlines()
    assert int(info.removeprefix("info evaluations ")) > 7 and move.startswith("bestmove")
    assert "evaluations a move." in run("round gauntlet-01 --milliseconds 0.1").stdout
    played = run("evaluate play --milliseconds 1 --games 2 --max-moves 3 --json out.json").stdout
    assert "cannot be repeated" in played
    assert json.loads(Path("out.json").read_text())["evaluations_per_move"] > 7


def test_rounds_are_the_same_on_any_number_of_workers():
    assert len({run(f"round --evaluations 20 --workers {workers}").stdout for workers in (1, 3)}) == 1


def test_what_cannot_be_timed_refuses_a_time(tmp_path):
    with pytest.raises(AzliteError, match="cannot be timed"):
        azlite.load_player(guide="examples.low_board:LowBoard", milliseconds=5)
    with pytest.raises(AzliteError, match="milliseconds"):
        azlite.load_player(milliseconds=float("nan"))
    text = (PROTOCOLS / "strong.toml").read_text().replace("[search]", "[search]\nmilliseconds = 5")
    (tmp_path / "timed.toml").write_text(text)
    with pytest.raises(AzliteError, match="milliseconds"):
        load_protocol(str(tmp_path / "timed.toml"))
