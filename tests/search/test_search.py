from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit

from azlite.compiler.bits import has_bit
from azlite.compiler.kernels import methods
from azlite.contract.keys import derive_key
from azlite.contract.values import Units
from azlite.drop7.board import canonical, is_legal, oriented, reflect
from azlite.drop7.notation import pack_positions, parse_position
from azlite.network.weights import Network
from azlite.runtime.errors import AzliteError
from azlite.search.driver import begin_search, search
from azlite.search.puct import Plan
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchSettings
from azlite.search.tree import GAME_OVER, new_tree
from tests import slow_drop7
from tests.samples import HARDCORE, PROBE, champion, played_positions, same_records, unpack

compiled_begin = njit(lambda *arguments: begin_search(*arguments))
compiled_search = njit(lambda *arguments: search(*arguments))

# The first column is out of reach of any cascade, so the next rise ends each of these games.
# With no more than two covers, the search's samples can take in everything that a move may reveal.
DOOMED = [
    ("5000000" "6000000" "5000000" "6000000" "5000000" "6000004" "5000959", 2, 2),
    ("5000000" "6000000" "5000000" "6000000" "5000000" "6000094" "5000059", 3, 2),
    ("5000000" "6000000" "5000000" "6000000" "5000000" "6000000" "5000009", 2, 3),
]  # fmt: skip


@methods
class NoisyGuide(NamedTuple):
    """Values that mean nothing, in a unit of its own. Only the search can correct them."""

    unit: float

    def evaluate(self, states, nodes):
        for node in nodes:
            for index in range(8):
                states[node]["values"][index] = (
                    self.unit * (derive_key(states[node]["board"].sum(), index) % 100) / 1000
                )

    def fill_prior(self, states, node, event, legal, prior):
        for column in range(7):
            prior[column] = has_bit(legal, column)
        prior /= prior.sum()
        return 0


def noisy_plan(unit, exploration):
    units = Units(
        per_move=0.01 * unit,
        per_point=0.001 * unit,
        discount=0.9,
        game_over=-0.5 * unit,
        evaluations_per_state=1,
        points=1 / unit,
    )
    return Plan(HARDCORE.mechanics, units, exploration * unit, 0.01 * unit, 10 * unit, 2, 0.4, 0.5)


def noisy_search(position, evaluations, unit=1.0, exploration=2.0):
    tree, plan = new_tree(HARDCORE, evaluations), noisy_plan(unit, exploration)
    compiled_begin(
        plan.game, tree, (*position.board, position.rise), position.next_disc - 1, evaluations, 0, 0.0
    )
    compiled_search(tree, NoisyGuide(unit), plan)
    return tree


def every_outcome(text, disc, rise, column, reveals=()):
    """Each result of a move, with its chance."""
    try:
        return [(7.0 ** -len(reveals), slow_drop7.play(text, disc, rise, column, iter(reveals)))]
    except StopIteration:
        longer = [every_outcome(text, disc, rise, column, (*reveals, value)) for value in range(1, 8)]
        return [each for outcomes in longer for each in outcomes]


def columns_with_room(text):
    return [column for column in range(7) if text[column] == "0"]


@cache
def expectimax(text, disc, rise, column):
    """The exact value of a column in `noisy_search`'s units, by the slow model of the rules."""
    total = 0
    for chance, outcome in every_outcome(text, disc, rise, column):
        value, after = -0.5, outcome["board"]
        if not outcome["game_over"]:
            assert outcome["rise"] < rise
            value = np.mean(
                [
                    max(expectimax(after, each, outcome["rise"], c) for c in columns_with_room(after))
                    for each in range(1, 8)
                ]
            )
        total += chance * (0.01 + 0.001 * outcome["score_delta"] + 0.9 * value)
    return total


@pytest.mark.parametrize("case", DOOMED)
def test_root_values_converge_to_expectimax(case):
    position = parse_position(*case)
    columns = columns_with_room(case[0])
    exact = [expectimax(*case, column) for column in columns]
    at_root = [oriented(column, canonical(position.board)[1]) for column in columns]
    few, many = (
        np.abs(
            noisy_search(position, budget, exploration=200.0).decisions[0]["values"][at_root] - exact
        ).max()
        for budget in (30, 1_000_000)
    )
    assert np.ptp(exact) > 0.001
    assert few > 0.01 and many < 1e-5


def test_a_board_is_evaluated_once_however_many_lines_reach_it():
    tree = noisy_search(unpack(played_positions()[30]), 3000)
    progress = tree.progress[0]
    boards = tree.states[GAME_OVER + 1 : progress["states"]]
    assert len({(*board["board"], board["rise"]) for board in boards}) == len(boards)
    assert progress["evaluations"] == 1 + len(boards) < tree.decisions["outcomes"].sum()


def test_exploration_does_not_depend_on_the_unit_of_value():
    position = unpack(played_positions()[30])
    small, large = (noisy_search(position, 3000, unit, 0.1).decisions[0] for unit in (1.0, 1024.0))
    assert np.array_equal(small["visits"], large["visits"]) and np.ptp(small["visits"][:7]) > 10
    assert np.array_equal(1024 * small["values"], large["values"])


def searchers(evaluations):
    yield Searcher(PROBE, SearchSettings(evaluations=evaluations))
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
        assert legal[np.arange(len(positions)), found["action"]].all()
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
        assert np.array_equal(one["action"], 6 - other["action"])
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
    searcher = Searcher(
        Network(HARDCORE, {**champion().parameters, "policy.bias": bias}, {}), SearchSettings()
    )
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
