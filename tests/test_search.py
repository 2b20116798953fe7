from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit

from azlite.drop7.board import Position, canonical, is_legal, load_board, reflect
from azlite.drop7.luck import KeyedLuck, derive_key
from azlite.drop7.notation import pack_positions, parse_position
from azlite.drop7.rules import play_move
from azlite.network.weights import Network
from azlite.runtime.errors import AzliteError
from azlite.runtime.kernels import methods
from azlite.search.driver import begin_search, search
from azlite.search.guide import Units
from azlite.search.puct import Plan
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchSettings
from azlite.search.tree import new_tree
from tests.samples import champion, played_positions, same_records, unpack

next_key = njit(lambda key, label: derive_key(key, label))
imagined_move = njit(
    lambda position, column, key, stratum: play_move(position, column, KeyedLuck(key, stratum))
)
compiled_begin = njit(lambda *arguments: begin_search(*arguments))
compiled_search = njit(lambda *arguments: search(*arguments))

# The first column is out of reach of any cascade, so the next rise ends each of these games.
DOOMED = [
    ("8880000" "8880000" "8880000" "8880000" "8880058" "8888398" "8888898", 4, 2),
    ("8888800" "8888800" "8888800" "8888800" "8888800" "8888806" "8888899", 4, 3),
    ("8888000" "8888000" "8888000" "8888000" "8888000" "8888804" "8888889", 3, 3),
]  # fmt: skip


@methods
class NoisyGuide(NamedTuple):
    """Values that mean nothing, in a unit of its own. Only the search can correct them."""

    unit: float

    def evaluate(self, boards, nodes):
        for node in nodes:
            for index in range(8):
                boards[node]["values"][index] = (
                    self.unit * (derive_key(boards[node]["board"].sum(), index) % 100) / 1000
                )

    def fill_prior(self, boards, node, disc, prior):
        for column in range(7):
            prior[column] = is_legal(load_board(boards[node]["board"]), column)
        prior /= prior.sum()
        return 0


def noisy_search(position, evaluations, unit=1.0, exploration=2.0):
    units = Units(
        per_move=0.01 * unit,
        per_point=0.001 * unit,
        discount=0.9,
        game_over=-0.5 * unit,
        evaluations_per_board=1,
        points=1 / unit,
    )
    tree = new_tree(evaluations)
    plan = Plan(units, exploration * unit, 0.01 * unit, 10 * unit, 2)
    compiled_begin(tree, position, evaluations, 0, 0.0)
    compiled_search(tree, NoisyGuide(unit), plan)
    return tree


@cache
def expectimax(position, column, key):
    """The exact value of a column in `noisy_search`'s units, over the outcomes that the search samples."""
    outcomes = [imagined_move(position, column, key, stratum) for stratum in range(7)]
    total = 0
    for outcome in outcomes:
        value = -0.5
        if not outcome.game_over:
            assert outcome.rise < position.rise
            columns = [each for each in range(7) if is_legal(outcome.board, each)]
            value = np.mean(
                [
                    max(
                        expectimax(Position(outcome.board, disc, outcome.rise), c, next_key(key, disc))
                        for c in columns
                    )
                    for disc in range(1, 8)
                ]
            )
        total += 0.01 + 0.001 * outcome.gain + 0.9 * value
    return total / 7


@pytest.mark.parametrize("case", DOOMED)
def test_root_values_converge_to_expectimax(case):
    board, disc, rise = parse_position(*case)
    position = Position(canonical(board)[0], disc, rise)
    columns = [column for column in range(7) if is_legal(position.board, column)]
    errors = []
    for evaluations in 30, 1_000_000:
        tree = noisy_search(position, evaluations, exploration=200.0)
        exact = [expectimax(position, column, tree.progress[0]["key"]) for column in columns]
        errors.append(np.abs(tree.decisions[0]["values"][columns] - exact).max())
    assert np.ptp(exact) > 0.001
    assert errors[0] > 0.01 and errors[1] < 1e-5


def test_exploration_does_not_depend_on_the_unit_of_value():
    position = unpack(played_positions()[30])
    small, large = (noisy_search(position, 3000, unit, 0.1).decisions[0] for unit in (1.0, 1024.0))
    assert np.array_equal(small["visits"], large["visits"]) and np.ptp(small["visits"][:7]) > 10
    assert np.array_equal(1024 * small["values"], large["values"])


def searchers(evaluations):
    yield Searcher(None, SearchSettings(evaluations=evaluations))
    for prior in "learned", "probe", "uniform":
        yield Searcher(champion(), SearchSettings(evaluations=evaluations, prior=prior))


@pytest.mark.parametrize("evaluations", [1, 500])
def test_the_root_opens_every_legal_column_and_plays_one(evaluations):
    positions = played_positions()[::10]
    legal = np.array([[is_legal(unpack(each).board, column) for column in range(7)] for each in positions])
    assert not legal.all()
    for searcher in searchers(evaluations):
        found = searcher.analyse(positions)
        assert np.array_equal(found["visits"] > 0, legal)
        assert np.array_equal(np.isfinite(found["points"]), legal)
        assert np.array_equal(found["prior"] > 0, legal)
        assert legal[np.arange(len(positions)), found["column"]].all()
        assert np.median(found["evaluations"]) >= evaluations
        assert found["evaluations"].max() <= evaluations + 7 * 50


def test_the_three_priors_make_three_searches():
    visits = {searcher.analyse(played_positions()[:50])["visits"].tobytes() for searcher in searchers(500)}
    assert len(visits) == 4


def test_a_reflected_position_gets_the_reflected_search():
    positions = [each for each in map(unpack, played_positions()[::20]) if reflect(each.board) != each.board]
    reflected = [each._replace(board=reflect(each.board)) for each in positions]
    for searcher in searchers(300):
        one, other = searcher.analyse(pack_positions(positions)), searcher.analyse(pack_positions(reflected))
        assert np.array_equal(one["column"], 6 - other["column"])
        assert np.array_equal(one["values"], other["values"][:, ::-1], equal_nan=True)


def test_a_search_depends_on_the_position_and_the_players_seed_alone():
    positions = played_positions()[:200]
    searcher = Searcher(champion(), SearchSettings(evaluations=300))
    found = searcher.analyse(positions)
    assert same_records(found, searcher.analyse(positions[::-1])[::-1])
    assert not same_records(
        found, Searcher(champion(), SearchSettings(evaluations=300, seed=1)).analyse(positions)
    )


def test_the_prior_is_renormalised_when_the_network_wants_full_columns():
    bias = champion().parameters["policy.bias"].copy()
    bias[..., 0] = 1000
    searcher = Searcher(Network({**champion().parameters, "policy.bias": bias}, {}), SearchSettings())
    searcher.analyse(pack_positions([parse_position("8000008" * 6 + "8888888", 7, 5)]))
    tree, _ = searcher.workspace()
    priors = tree.decisions["prior"][1 : tree.progress[0]["decisions"]]
    assert len(priors) > 50
    assert (priors[:, [0, 6]] == 0).all()
    np.testing.assert_allclose(priors.sum(1), 1, rtol=1e-5)


def test_positions_are_checked_before_a_kernel_sees_them():
    positions = played_positions()[:3].copy()
    positions["rise"][1] = 9
    with pytest.raises(AzliteError):
        Searcher(champion(), SearchSettings()).analyse(positions)


def test_a_budget_that_cannot_fit_is_refused():
    with pytest.raises(AzliteError, match="GB of memory"):
        Searcher(champion(), SearchSettings(evaluations=10_000_000)).require_memory(1024)
