"""The network as a guide."""

from typing import NamedTuple

import numpy as np

from azlite.compiler.fields import store_all
from azlite.compiler.kernels import methods
from azlite.compiler.vectors import softmax
from azlite.network.evaluator import (
    Evaluator,
    embed,
    first_layer,
    policy_logits,
    read_values,
    second_layer,
    take_state,
)


@methods
class NetworkGuide(NamedTuple):
    evaluator: Evaluator
    summaries: np.ndarray
    """Each state node's last hidden layer. Most never need a prior, so it is read out on demand."""
    sharpness: float

    def evaluate(self, states: np.ndarray, nodes: np.ndarray) -> None:
        game = self.evaluator.game
        if len(nodes) == 0:
            return
        start = take_state(self.evaluator, game.read_state(states[nodes[0]]))
        # Two passes, because the second has no surprising branch and the CPU overlaps its states.
        for index, node in enumerate(nodes):
            embed(self.evaluator, start)
            # Taken this early, the next state is ready by the time that this one's layer is done.
            if index + 1 < len(nodes):
                start = take_state(self.evaluator, game.read_state(states[nodes[index + 1]]))
            first_layer(self.evaluator, game.find_stage(game.read_state(states[node])), self.summaries[node])
        for node in nodes:
            stage = game.find_stage(game.read_state(states[node]))
            second_layer(self.evaluator, stage, self.summaries[node])
            store_all(states[node]["values"], read_values(self.evaluator, stage, self.summaries[node]))

    def fill_prior(self, states: np.ndarray, node: int, event: int, legal: int, prior: np.ndarray) -> int:
        game = self.evaluator.game
        stage = game.find_stage(game.read_state(states[node]))
        logits = policy_logits(self.evaluator, stage, event, self.summaries[node])
        store_all(prior, softmax(logits * self.sharpness, legal))
        return 0
