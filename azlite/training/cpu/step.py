"""One step of the optimiser, as a job for a `Crew`.

The input layer is shared out by strips of units, and the rest by shards of positions. A shard's positions
are all of one group, so they use the same matrices.
"""

from typing import Any, NamedTuple

import numpy as np

from azlite.compiler.kernels import inline, methods
from azlite.compiler.vectors import exp, fill, load_all, size_of, softmax, store_all
from azlite.contract.mechanics import Mechanics
from azlite.training.cpu.dense_layer import (
    DenseLayer,
    adjust_layer,
    backward,
    forward,
    through_activation,
    tie,
)
from azlite.training.cpu.input_layer import (
    InputLayer,
    activate,
    adjust_embeddings,
    list_features,
    sum_embeddings,
    take_gradients,
)
from azlite.training.replay import Batch, fill_position

DRAW, EMBED, ANSWER, ADJUST = range(4)
"""The phases."""

SETTINGS = np.dtype(
    [
        ("is_survival", "?"),
        ("usual", "<f4"),
        ("policy_weight", "<f4"),
        ("input_momentum", "<f4"),
        ("dense_momentum", "<f4"),
    ],
    align=True,
)


class Scratch(NamedTuple):
    """One thread's working room. Beyond the first two, each array has a row for each position of a shard."""

    table: np.ndarray
    by_factor: np.ndarray
    inputs: np.ndarray
    hidden: np.ndarray
    """This and `hidden_gradients` begin with an axis for the two layers."""
    outputs: np.ndarray
    answers: np.ndarray
    """`outputs`, as records of values and policy."""
    hidden_gradients: np.ndarray
    input_gradients: np.ndarray


@methods
class FitStep(NamedTuple):
    game: Mechanics
    heads: int
    settings: np.ndarray
    rings: np.ndarray
    places: np.ndarray
    """Where in each group's ring the batch's samples are."""
    samples: np.ndarray
    batch: Batch
    logits: np.ndarray
    """Group, position, output. Only the curves need them."""
    shard_starts: np.ndarray
    """Within a group."""
    input_layer: InputLayer
    layers: tuple[DenseLayer, DenseLayer, DenseLayer]

    @property
    def tasks_by_phase(self) -> list[int]:
        shards, strips_and_layers = (
            len(self.layers[0].by_shard),
            len(self.input_layer.sums) + len(self.layers),
        )
        return [shards, strips_and_layers, shards, strips_and_layers]

    def run_task(self, phase: int, index: int, scratch: Scratch) -> None:
        """Where a phase has a task for each dense layer, those come after the strips'."""
        settings, layer = self.settings[0], index - len(self.input_layer.sums)
        if phase == DRAW:
            _draw(self, index)
        elif phase == ANSWER:
            _answer(self, index, scratch)
        elif phase == EMBED and layer < 0:
            sum_embeddings(self.input_layer, index, scratch.table, settings["input_momentum"])
        elif phase == EMBED:
            tie(self.layers[layer])
        elif layer < 0:
            adjust_embeddings(self.input_layer, index, scratch.table, scratch.by_factor)
        else:
            adjust_layer(self.layers[layer], self.places.size, settings["dense_momentum"])


@inline
def _locate(step: FitStep, shard: int) -> tuple[int, int, int]:
    """A shard's group, and where its positions start and stop in that group."""
    group, part = divmod(shard, len(step.shard_starts) - 1)
    return group, step.shard_starts[part], step.shard_starts[part + 1]


@inline
def _draw(step: FitStep, shard: int) -> None:
    group, start, stop = _locate(step, shard)
    # A loop that only copies can wait for many samples' memory at once.
    for index in range(start, stop):
        step.samples[group, index] = step.rings[group, step.places[group, index]]
    for index in range(start, stop):
        fill_position(step.game, step.batch, group, index, step.samples[group, index])
    list_features(
        step.input_layer, step.batch.inputs[group][start:stop], group * step.places.shape[1] + start
    )


@inline
def _answer(step: FitStep, shard: int, scratch: Scratch) -> None:
    """From the input layer's sums to the loss, and back to their gradients."""
    group, start, stop = _locate(step, shard)
    first_position, count, stage = group * step.places.shape[1] + start, stop - start, group // step.heads
    hidden, gradients = scratch.hidden, scratch.hidden_gradients
    activate(step.input_layer, first_position, scratch.inputs[:count])
    forward(step.layers[0], stage, scratch.inputs, count, hidden[0])
    forward(step.layers[1], stage, hidden[0], count, hidden[1])
    forward(step.layers[2], group, hidden[1], count, scratch.outputs)
    for index in range(count):
        step.logits[group, start + index] = scratch.answers[index]
        _to_slopes(step, group, start + index, scratch.answers[index])
    backward(step.layers[2], group, shard, hidden[1], scratch.outputs, count, gradients[1])
    through_activation(hidden[1][:count], gradients[1])
    backward(step.layers[1], stage, shard, hidden[0], gradients[1], count, gradients[0])
    through_activation(hidden[0][:count], gradients[0])
    backward(step.layers[0], stage, shard, scratch.inputs, gradients[0], count, scratch.input_gradients)
    take_gradients(step.input_layer, first_position, scratch.input_gradients[:count])


@inline
def _to_slopes(step: FitStep, group: int, index: int, answer: Any) -> None:
    """Replace each logit with the slope of `compute_losses` there: what it stands for, less its target."""
    settings, batch, values, policy = step.settings[0], step.batch, answer["values"], answer["policy"]
    share, own = np.float32(1 / step.places.size), 1 + group % step.heads
    if settings["is_survival"]:
        store_all(values, 1 / (1 + exp(0 - settings["usual"] - load_all(values))))
    else:
        grown = exp(load_all(values))
        store_all(values, settings["usual"] + 0.5 * (grown - 1 / grown))
    mean_of_heads = np.float32(0)
    for head in range(step.heads):
        mean_of_heads += values[1 + head] / np.float32(step.heads)
    error = values[own] - batch.value[group, index]
    error_without_luck = values[0] - mean_of_heads + error
    fill(values, 0)
    values[0], values[own] = share * error_without_luck, share * error

    legal, weight = 0, share * settings["policy_weight"]
    for action in range(batch.legal.shape[1]):
        legal |= np.int64(batch.legal[group, action, index]) << action
    store_all(policy, weight * softmax(load_all(policy), legal))
    for action in range(min(batch.policy.shape[1], size_of(policy))):
        policy[action] -= weight * batch.policy[group, action, index]
