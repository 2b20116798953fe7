"""The tutorial's game, against an exact solution that shares no code with it."""

import json
import re
from functools import cache
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from azlite.arena.batches import play_games
from azlite.arena.loop import play_out
from azlite.arena.players import make_player
from azlite.cli import main
from azlite.contract.registry import find_game
from azlite.contract.seeded import SeededGames
from azlite.evaluation.luck import measure_luck, without_luck
from azlite.evaluation.statistics import t_interval
from azlite.network.weights import load_network
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchSettings
from examples import shut_the_box
from tests.runs import tiny_config, train

NAME = "examples.shut_the_box:rules"
ALL_TILES = frozenset(range(1, 10))
ROLLS = [first + second for first, second in product(range(1, 7), repeat=2)]


@cache
def ways(tiles, roll):
    return [frozenset(way) for size in range(1, 10) for way in combinations(tiles, size) if sum(way) == roll]


@cache
def best_value(tiles):
    return np.mean(
        [max((roll + best_value(tiles - way) for way in ways(tiles, roll)), default=0) for roll in ROLLS]
    )


@cache
def box():
    return find_game(NAME)


def positions_of(tiles, rolls):
    records = np.zeros(len(rolls), box().position_type)
    records["state"], records["event"] = [tile in tiles for tile in range(1, 11)], np.subtract(rolls, 2)
    return records


def exact_mean(player):
    """A player is a function of the position, so its mean can be worked out as the best one's is."""

    @cache
    def value(tiles):
        rolls = [roll for roll in range(2, 13) if ways(tiles, roll)]
        actions = player.choose(positions_of(tiles, rolls)).actions if rolls else []
        return sum(
            ROLLS.count(roll) / 36 * (roll + value(tiles - set(shut_the_box.CHOICES[action])))
            for roll, action in zip(rolls, actions, strict=True)
        )

    return value(ALL_TILES)


def player(name, **search):
    return make_player(name, search, game=box())


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    folder = tmp_path_factory.mktemp("box")
    train(tiny_config(game=NAME, budget__moves=150_000), folder)
    return str(folder / "net.safetensors")


def test_the_learned_player_comes_within_two_percent_of_the_optimum(network):
    optimum = best_value(ALL_TILES)
    assert exact_mean(player("random")) < 0.8 * optimum
    assert 0.98 * optimum < exact_mean(player("puct", checkpoint=network, evaluations=1)) < optimum + 1e-9


@pytest.mark.parametrize("name", ["random", "puct"])
def test_luck_adjustment_is_unbiased_though_a_roll_can_end_the_game(network, name):
    chosen = player(name, checkpoint=network, evaluations=1)
    played = play_out(chosen, SeededGames(chosen.game, range(20_000)), 100)
    scores = played.games["score"]
    adjusted = without_luck(scores, measure_luck(load_network(Path(network), chosen.game), played))
    _, low, high = t_interval(adjusted, 0.001)
    assert low < exact_mean(chosen) < high
    assert adjusted.std() < scores.std() * (0.2 if name == "puct" else 0.8)


def test_the_search_converges_to_expectimax_under_unequal_chances(network):
    game, tiles = box(), frozenset([1, 2, 3, 4, 6, 9])
    trained = load_network(Path(network), game)
    blind = type(trained)(game, trained.parameters | {"embeddings": 0 * trained.parameters["embeddings"]}, {})
    exact = {way: 9 + best_value(tiles - way) for way in ways(tiles, 9)}

    def largest_error(evaluations):
        settings = SearchSettings(evaluations=evaluations, exploration=1e7)
        (found,) = Searcher(blind, settings).analyse(positions_of(tiles, [9]))
        points = dict(zip(map(frozenset, shut_the_box.CHOICES), found["points"], strict=True))
        return max(abs(points[way] - value) for way, value in exact.items())

    assert largest_error(1) > 1
    assert largest_error(50_000) < 0.05


def test_uct_plays_it():
    scores = play_games(player("uct:iterations=300"), range(300))["score"]
    assert t_interval(scores, 0.001).low > (exact_mean(player("random")) + best_value(ALL_TILES)) / 2


def run(command):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_the_tutorials_commands_reach_a_verdict_and_a_move(network, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "kept every promise" in run(f"check-game {NAME}").output
    options = f"--game {NAME} --checkpoint '{network}' --evaluations 50"
    output = run(f"evaluate compare random puct {options} --json out.json --report page.html").output
    assert "puct is stronger than random" in output
    assert f"{json.loads(Path('out.json').read_text())['players'][1]['mean_score']:.1f} (" in output
    assert "Shut the Box" in Path("page.html").read_text(encoding="utf-8")
    action = int(run(f"move {options} --board '1 1 1 1 1 1 1 1 1 8'").stdout)
    assert set(shut_the_box.CHOICES[action]) == max(
        ways(ALL_TILES, 8), key=lambda way: best_value(ALL_TILES - way)
    )


def test_the_tutorial_shows_the_whole_game_as_it_is():
    tutorial = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
    shown = "".join(re.findall(r"```python\n(.*?)```", tutorial, re.DOTALL))
    source = Path(shut_the_box.__file__).read_text(encoding="utf-8")
    assert shown.split() == source[source.index("from itertools") :].split()
    assert f"{best_value(ALL_TILES):.2f}" in tutorial
