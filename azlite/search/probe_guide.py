"""The hand-written phase utility as a guide, for searching with no network at all."""

from typing import NamedTuple

import numpy as np

from azlite.drop7.board import SIZE, Position, canonical, legal_columns, load_board
from azlite.phase.probe import GAME_OVER_VALUE, POINTS_PER_UNIT, PROBE_SAMPLES, position_value, probe_prior
from azlite.runtime.bits import count_bits
from azlite.runtime.kernels import inline, methods
from azlite.search.guide import Units
from azlite.search.network_guide import NetworkGuide

PROBE_UNITS = Units(
    per_move=0.0,
    per_point=1 / POINTS_PER_UNIT,
    discount=1.0,
    game_over=float(GAME_OVER_VALUE),
    points=float(POINTS_PER_UNIT),
)


@inline
def _fill_probe_prior(node: np.ndarray, disc: int, probes: np.ndarray, prior: np.ndarray) -> int:
    """Returns the number of sampled moves that it valued."""
    board, mirrored = canonical(load_board(node["board"]))
    probe_prior(Position(board, disc, int(node["rise"])), probes, prior[:SIZE])
    if mirrored:
        for column in range(SIZE // 2):
            prior[column], prior[SIZE - 1 - column] = prior[SIZE - 1 - column], prior[column]
    return PROBE_SAMPLES * count_bits(legal_columns(board))


@methods
class ProbeGuide(NamedTuple):
    """Each utility counts as one evaluation."""

    probes: np.ndarray

    def evaluate(self, boards: np.ndarray, first: int, stop: int) -> int:
        evaluations = 0
        for node in boards[first:stop]:
            if node["rise"]:
                node["values"][0] = 0
                for disc in range(1, SIZE + 1):
                    node["values"][disc] = position_value(
                        Position(load_board(node["board"]), disc, int(node["rise"]))
                    )
                    node["values"][0] += node["values"][disc] / SIZE
                evaluations += SIZE
        return evaluations

    def fill_prior(self, boards: np.ndarray, node: int, disc: int, prior: np.ndarray) -> int:
        return _fill_probe_prior(boards[node], disc, self.probes, prior)


@methods
class ProbePriorGuide(NamedTuple):
    """The network's values with the probe's prior, which is not charged for: it isolates the prior."""

    network: NetworkGuide
    probes: np.ndarray

    def evaluate(self, boards: np.ndarray, first: int, stop: int) -> int:
        return self.network.evaluate(boards, first, stop)

    def fill_prior(self, boards: np.ndarray, node: int, disc: int, prior: np.ndarray) -> int:
        _fill_probe_prior(boards[node], disc, self.probes, prior)
        return 0
