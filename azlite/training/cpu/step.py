"""One step of the optimiser, as a `SharedJob`. It is compiled once for all games.

The input layer is shared out by strips of units, and the rest by slabs of positions. A slab's positions
are all of one group, so they use the same matrices.
"""

from typing import NamedTuple

import numpy as np

from azlite.compiler.kernels import inline, methods
from azlite.compiler.vectors import exp, load, store
from azlite.training.cpu.adam import LANES
from azlite.training.cpu.dense_layer import DenseLayer, adjust_layer, backward, forward, tie
from azlite.training.cpu.input_layer import (
    InputLayer,
    StripScratch,
    activate,
    adjust_embeddings,
    list_features,
    list_positions,
    sum_embeddings,
    take_gradients,
)
from azlite.training.loss import LEAST_STAKES
from azlite.training.replay import Batch

_LOOK_UP, _EMBED, _ANSWER, _ADJUST = range(4)

SETTINGS = np.dtype(
    [
        ("is_survival", "?"),
        ("usual", "<f4"),
        ("stakes_power", "<f4"),
        ("policy_weight", "<f4"),
        ("input_momentum", "<f4"),
        ("dense_momentum", "<f4"),
    ],
    align=True,
)


class Scratch(NamedTuple):
    """One thread's working room."""

    strip: StripScratch
    activations: tuple[np.ndarray, ...]
    """What goes into each dense layer and comes out of the last, with a row for each position of a slab."""
    gradients: tuple[np.ndarray, ...]


@methods
class FitStep(NamedTuple):
    heads: int
    settings: np.ndarray
    batch: Batch
    """Its first axis is the group."""
    logits: np.ndarray
    """Group, position, output: the values and then the policy. Only the curves need them."""
    slab_starts: np.ndarray
    """Within a group."""
    input_layer: InputLayer
    layers: tuple[DenseLayer, ...]

    @property
    def tasks_by_phase(self) -> list[int]:
        slabs, strips = len(self.layers[0].by_slab), len(self.input_layer.sums)
        return [slabs, strips + len(self.layers) + 1, slabs, strips + len(self.layers)]

    def run_task(self, phase: int, index: int, scratch: Scratch) -> None:
        """The strips come last, since threads can share those evenly."""
        settings, layers = self.settings[0], len(self.layers)
        if phase == _LOOK_UP:
            group, start, stop = _locate(self, index)
            first_position = group * self.logits.shape[1] + start
            list_features(self.input_layer, self.batch.inputs[group][start:stop], first_position)
        elif phase == _EMBED:
            if index < layers:
                tie(self.layers[index])
            elif index == layers:
                list_positions(self.input_layer)
            else:
                sum_embeddings(
                    self.input_layer, index - layers - 1, scratch.strip, settings["input_momentum"]
                )
        elif phase == _ANSWER:
            _answer(self, index, scratch)
        elif index < layers:
            adjust_layer(self.layers[index], self.batch.value.size, settings["dense_momentum"])
        else:
            adjust_embeddings(self.input_layer, index - layers, scratch.strip)


@inline
def _locate(step: FitStep, slab: int) -> tuple[int, int, int]:
    """A slab's group, and where its positions start and stop in that group."""
    group, part = divmod(slab, len(step.slab_starts) - 1)
    return group, step.slab_starts[part], step.slab_starts[part + 1]


@inline
def _answer(step: FitStep, slab: int, scratch: Scratch) -> None:
    """From the input layer's sums to the loss, and back to their gradients."""
    group, start, stop = _locate(step, slab)
    first_position, count = group * step.logits.shape[1] + start, stop - start
    activations, gradients = scratch.activations, scratch.gradients
    activate(step.input_layer, first_position, activations[0][:count])
    for depth in range(len(step.layers)):
        forward(step.layers[depth], slab, activations[depth], activations[depth + 1], count)
    logits, slopes = activations[-1][:count], gradients[-1]
    for place in range(0, logits.size, LANES):
        store(step.logits[group][start:stop], place, load(logits, place, LANES))
        store(slopes, place, exp(load(logits, place, LANES)))
    for index in range(count):
        _value_slopes(step, group, start + index, slopes[index][: 1 + step.heads])
        _policy_slopes(step, group, start + index, slopes[index][1 + step.heads :])
    for depth in range(len(step.layers) - 1, -1, -1):
        outputs, later = activations[depth + 1], gradients[depth + 1]
        backward(step.layers[depth], slab, activations[depth], outputs, later, gradients[depth], count)
    take_gradients(step.input_layer, first_position, gradients[0][:count])


@inline
def _value_slopes(step: FitStep, group: int, index: int, outputs: np.ndarray) -> None:
    """From e to the power of each logit, the slope of `compute_losses` there: the value less its target."""
    settings, one, half = step.settings[0], np.float32(1), np.float32(0.5)
    usual_odds, usual = np.exp(settings["usual"]), settings["usual"]
    for which, power in enumerate(outputs):
        odds = power * usual_odds
        outputs[which] = (
            odds / (one + odds) if settings["is_survival"] else usual + half * (power - one / power)
        )
    weight = one / np.float32(step.batch.value.size)
    if settings["is_survival"]:
        stakes = outputs[0] * (one - outputs[0]) * (one + usual_odds) ** 2 / usual_odds
        weight *= max(stakes, np.float32(LEAST_STAKES)) ** settings["stakes_power"]
    own = 1 + group % step.heads
    error = outputs[own] - step.batch.value[group, index]
    error_without_luck = error + outputs[0] - outputs[1:].sum() / np.float32(step.heads)
    outputs[:] = 0
    outputs[0], outputs[own] = weight * error_without_luck, weight * error


@inline
def _policy_slopes(step: FitStep, group: int, index: int, outputs: np.ndarray) -> None:
    """The same for the policy: each action's probability less its target."""
    batch, total = step.batch, np.float32(0)
    weight, actions = step.settings[0]["policy_weight"] / np.float32(batch.value.size), batch.legal.shape[1]
    for action in range(actions):
        outputs[action] *= batch.legal[group, action, index]
        total += outputs[action]
    for action in range(actions):
        outputs[action] = weight * (outputs[action] / total - batch.policy[group, action, index])
    outputs[actions:] = 0
