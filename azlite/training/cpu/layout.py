"""The arrays of a `FitStep`. It works on the torch network's own parameters, in place."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import nn

from azlite.compiler.vectors import aligned_zeros, lanes_for
from azlite.contract.features import SLOTS
from azlite.contract.game import Game
from azlite.network.torch_network import MirroredLayer, TorchNetwork
from azlite.training.cpu.adam import LANES, RATES, Adjustable
from azlite.training.cpu.dense_layer import TILE_COLUMNS, DenseLayer
from azlite.training.cpu.input_layer import InputLayer
from azlite.training.cpu.step import SETTINGS, FitStep, Scratch
from azlite.training.replay import count_groups, new_batch

MOST_IN_A_SHARD = 128

MomentsOf = dict[nn.Parameter, tuple[np.ndarray, np.ndarray]]
"""Each parameter's part of the optimiser's arrays."""


def _floats(*shape: int) -> np.ndarray:
    return aligned_zeros(shape, np.float32)


def _answer_type(game: Game) -> np.dtype:
    fields = [("values", "<f4", lanes_for(1 + game.heads)), ("policy", "<f4", game.action_lanes)]
    spare = -np.dtype(fields).itemsize // 4 % TILE_COLUMNS
    return np.dtype([*fields, ("padding", "<f4", spare)], align=True)


def new_step(model: TorchNetwork, rings: np.ndarray, batch: int, moments: MomentsOf) -> FitStep:
    """It adds each parameter to `moments`."""
    game, groups = model.game, count_groups(model.game)
    count = round(batch / groups)
    parts = math.ceil(count / MOST_IN_A_SHARD)
    layers = (
        _mirrored_layer(model.first, groups * parts, moments),
        _mirrored_layer(model.second, groups * parts, moments),
        _output_layer(model, groups * parts, moments),
    )
    return FitStep(
        game.mechanics,
        game.heads,
        np.zeros(1, SETTINGS),
        rings,
        np.zeros((groups, count), np.int64),
        np.zeros((groups, count), rings.dtype),
        new_batch(game, count, np.zeros),
        np.zeros((groups, count), _answer_type(game)),
        np.arange(parts + 1) * count // parts,
        _input_layer(model, groups * count, moments),
        layers,
    )


def new_scratch(step: FitStep) -> Scratch:
    width, body = step.layers[0].transposed.shape[:0:-1]
    outputs = _floats(MOST_IN_A_SHARD, step.logits.itemsize // 4)
    return Scratch(
        _floats(len(step.input_layer.factors_of), LANES),
        _floats(int(step.input_layer.factors_of.max()) + 1, LANES),
        # Rows that were a power of two apart would compete for the same few places in the cache.
        _floats(MOST_IN_A_SHARD, width + LANES),
        _floats(2, MOST_IN_A_SHARD, body),
        outputs,
        outputs.view(step.logits.dtype).ravel(),
        _floats(2, MOST_IN_A_SHARD, body),
        _floats(MOST_IN_A_SHARD, width + LANES),
    )


def _gather(parameters: Sequence[nn.Parameter], moments: MomentsOf) -> tuple[Adjustable, list[np.ndarray]]:
    """Move parameters into one row, which ends in zeros. Also returns the places of each one's numbers."""
    stops = list(accumulate(parameter.numel() for parameter in parameters))
    size = (math.ceil(stops[-1] / LANES) + 1) * LANES
    adjustable, places = Adjustable(_floats(size), _floats(size), _floats(size), np.zeros(1, RATES)), []
    for parameter, stop in zip(parameters, stops, strict=True):
        start, shape = stop - parameter.numel(), parameter.shape
        own, first, second = (array[start:stop].reshape(shape) for array in adjustable[:3])
        own[:] = parameter.detach().numpy()
        parameter.data, moments[parameter] = torch.from_numpy(own), (first, second)
        places.append(np.arange(start, stop).reshape(shape))
    return adjustable, places


def _input_layer(model: TorchNetwork, positions: int, moments: MomentsOf) -> InputLayer:
    features, half = model.game.features, len(model.embeddings_bias)
    rows_of = np.zeros((features.numbers, 2), np.uint16 if len(features.factors_of) < 2**16 else np.uint32)
    rows_of[features.features] = features.rows
    return InputLayer(
        features.firsts,
        features.factors_of.astype(np.uint32),
        rows_of,
        _gather([model.embeddings], moments)[0],
        _gather([model.embeddings_bias], moments)[0],
        model.embeddings_mean.numpy(),
        np.zeros((positions * SLOTS, 2), rows_of.dtype),
        np.zeros((positions, 2), np.uint32),
        _floats(half // LANES, positions, 2, LANES),
        _floats(half),
        _floats(half // LANES),
    )


def _pairs(first: np.ndarray, second: np.ndarray | int) -> np.ndarray:
    return np.stack(np.broadcast_arrays(first, second), -1)


def _mirrored_layer(layer: MirroredLayer, shards: int, moments: MomentsOf) -> DenseLayer:
    weights, (shared, by_rise, bias) = _gather([layer.shared, layer.by_rise, layer.bias], moments)
    halves = _pairs(shared, by_rise)
    matrices = np.concatenate([halves, halves[:, ::-1]], 3).reshape(len(bias), -1, 2 * bias.shape[1], 2)
    biases = _pairs(np.tile(bias, 2), -1)
    return _dense_layer(weights, matrices, biases, layer.mean.numpy(), shards)


def _output_layer(model: TorchNetwork, shards: int, moments: MomentsOf) -> DenseLayer:
    """Each group's matrix gives all the values, and the policy of its own head."""
    game, answer = model.game, _answer_type(model.game)
    weights, places = _gather([*model.values.parameters(), *model.policy.parameters()], moments)
    values, values_bias = _pairs(*places[:2]), _pairs(places[2], -1)
    policy, mirror = _pairs(*places[3:5]).swapaxes(1, 2), game.features.mirror_actions
    first_action = answer["values"].shape[0]
    for_values, for_policy = slice(1 + game.heads), slice(first_action, first_action + game.actions)

    sources = np.full((game.stages, game.heads, 2 * values.shape[1] + 1, answer.itemsize // 4, 2), -1)
    sources[:, :, :-1, for_values] = np.concatenate([values, values], 1)[:, None]
    sources[:, :, -1, for_values] = values_bias[:, None]
    sources[:, :, :-1, for_policy] = np.concatenate([policy, policy[:, :, :, mirror]], 2)
    sources[:, :, -1, for_policy] = _pairs(places[5], places[5][..., mirror])
    sources = sources.reshape(-1, *sources.shape[2:])
    return _dense_layer(weights, sources[:, :-1], sources[:, -1], _floats(len(sources), 0), shards)


def _dense_layer(
    weights: Adjustable, matrices: np.ndarray, biases: np.ndarray, running_means: np.ndarray, shards: int
) -> DenseLayer:
    """A source of −1 is the zero that ends the row of parameters."""
    size, (count, inputs, outputs, _) = len(weights.parameters), matrices.shape
    sources = np.concatenate([matrices, biases[:, None]], 1) % size
    return DenseLayer(
        weights,
        np.ascontiguousarray(sources, np.uint32),
        _floats(count, inputs + 1, outputs),
        _floats(count, outputs, inputs),
        running_means,
        _floats(shards, inputs + 1, outputs),
        _floats(shards, inputs),
        _floats(size),
    )
