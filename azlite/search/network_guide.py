"""The network as a guide."""

from typing import NamedTuple

import numpy as np

from azlite.drop7.board import legal_columns, load_board
from azlite.network.evaluator import Evaluator, embed, first_layer, policy_logits, read_values, second_layer
from azlite.network.shape import DISCOUNT, POINTS_PER_MOVE
from azlite.runtime.kernels import methods
from azlite.runtime.vectors import softmax, store
from azlite.search.guide import Units

NETWORK_UNITS = Units(
    per_move=1 - DISCOUNT,
    per_point=0.0,
    discount=DISCOUNT,
    game_over=0.0,
    evaluations_per_board=1,
    points=POINTS_PER_MOVE / (1 - DISCOUNT),
)


@methods
class NetworkGuide(NamedTuple):
    evaluator: Evaluator
    summaries: np.ndarray
    """Each board node's last hidden layer. Most never need a prior, so it is read out on demand."""
    sharpness: float
    """What the policy's logits are multiplied by. At 0 the prior is uniform."""

    def evaluate(self, boards: np.ndarray, nodes: np.ndarray) -> None:
        # Two passes, because the second has no surprising branch and the CPU overlaps its boards.
        for node in nodes:
            embed(self.evaluator, load_board(boards[node]["board"]), int(boards[node]["rise"]))
            first_layer(self.evaluator, int(boards[node]["rise"]), self.summaries[node])
        for node in nodes:
            rise = int(boards[node]["rise"])
            second_layer(self.evaluator, rise, self.summaries[node])
            store(boards[node]["values"], 0, read_values(self.evaluator, rise, self.summaries[node]))

    def fill_prior(self, boards: np.ndarray, node: int, disc: int, prior: np.ndarray) -> int:
        logits = policy_logits(self.evaluator, int(boards[node]["rise"]), disc, self.summaries[node])
        store(prior, 0, softmax(logits * self.sharpness, legal_columns(load_board(boards[node]["board"]))))
        return 0
