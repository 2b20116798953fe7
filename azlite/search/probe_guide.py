"""The hand-written phase utility as a guide, for searching with no network at all."""

from typing import NamedTuple

import numpy as np

from azlite.drop7.board import SIZE, Position, canonical, legal_columns, load_board, oriented
from azlite.phase.probe import GAME_OVER_VALUE, POINTS_PER_UNIT, PROBE_SAMPLES, probe_prior, value_of_utility
from azlite.phase.utility import fill_utilities
from azlite.runtime.bits import count_bits
from azlite.runtime.kernels import inline, methods
from azlite.runtime.stack import stack_array
from azlite.search.guide import Units
from azlite.search.network_guide import NetworkGuide

PROBE_UNITS = Units(
    per_move=0.0,
    per_point=1 / POINTS_PER_UNIT,
    discount=1.0,
    game_over=float(GAME_OVER_VALUE),
    evaluations_per_board=SIZE,
    points=float(POINTS_PER_UNIT),
)


@inline
def _fill_probe_prior(node: np.ndarray, disc: int, prior: np.ndarray) -> int:
    """Returns the number of sampled moves that it valued."""
    board, mirrored = canonical(load_board(node["board"]))
    canonical_prior = stack_array(SIZE)
    probe_prior(Position(board, disc, int(node["rise"])), stack_array(SIZE), canonical_prior)
    for column in range(SIZE):
        prior[column] = canonical_prior[oriented(column, mirrored)]
    return PROBE_SAMPLES * count_bits(legal_columns(board))


@methods
class ProbeGuide(NamedTuple):
    """Each utility counts as one evaluation."""

    utilities: np.ndarray

    def evaluate(self, boards: np.ndarray, nodes: np.ndarray) -> None:
        for node in nodes:
            fill_utilities(load_board(boards[node]["board"]), int(boards[node]["rise"]), self.utilities)
            values = boards[node]["values"]
            values[0] = 0
            for disc in range(1, SIZE + 1):
                values[disc] = value_of_utility(self.utilities[disc])
                values[0] += values[disc] / SIZE

    def fill_prior(self, boards: np.ndarray, node: int, disc: int, prior: np.ndarray) -> int:
        return _fill_probe_prior(boards[node], disc, prior)


@methods
class ProbePriorGuide(NamedTuple):
    """The network's values with the probe's prior. That is free here, so that priors can be compared."""

    network: NetworkGuide

    def evaluate(self, boards: np.ndarray, nodes: np.ndarray) -> None:
        self.network.evaluate(boards, nodes)

    def fill_prior(self, boards: np.ndarray, node: int, disc: int, prior: np.ndarray) -> int:
        _fill_probe_prior(boards[node], disc, prior)
        return 0
