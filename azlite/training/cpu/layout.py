"""The arrays of a `FitStep`. It works on the torch network's own parameters, in place."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import nn

from azlite.compiler.vectors import CACHE_LINE, HUGE_PAGE, aligned_zeros
from azlite.contract.features import SLOTS
from azlite.network.torch_network import MirroredLayer, TorchNetwork
from azlite.training.cpu.adam import LANES, RATES, Adjustable
from azlite.training.cpu.dense_layer import TILE_COLUMNS, DenseLayer
from azlite.training.cpu.input_layer import InputLayer, StripScratch
from azlite.training.cpu.step import SETTINGS, FitStep, Scratch
from azlite.training.replay import count_groups, new_batch

MOST_IN_A_SLAB = 128

MomentsOf = dict[nn.Parameter, tuple[np.ndarray, np.ndarray]]
"""Each parameter's part of the optimiser's arrays."""


def _floats(*shape: int) -> np.ndarray:
    return aligned_zeros(shape, np.float32, HUGE_PAGE if math.prod(shape) > HUGE_PAGE // 8 else CACHE_LINE)


def _pairs_of_halves(*shape: int) -> np.ndarray:
    return _floats(*shape, LANES).view(np.int32)


def _indices(count: int, limit: int) -> np.ndarray:
    return np.zeros(count, np.uint16 if limit <= 2**16 else np.uint32)


def new_step(model: TorchNetwork, batch: int, moments: MomentsOf) -> FitStep:
    """It adds each parameter to `moments`."""
    game, groups = model.game, count_groups(model.game)
    count = round(batch / groups)
    parts = math.ceil(count / MOST_IN_A_SLAB)
    layers = (
        _mirrored_layer(model.first, groups * parts, moments),
        _mirrored_layer(model.second, groups * parts, moments),
        _output_layer(model, groups * parts, moments),
    )
    return FitStep(
        heads=game.heads,
        settings=np.zeros(1, SETTINGS),
        # With one type of code, all games share one compiled step.
        batch=new_batch(game, count, np.zeros)._replace(inputs=np.zeros((groups, count, SLOTS), np.int16)),
        logits=_floats(groups, count, layers[-1].matrices.shape[2]),
        slab_starts=np.arange(parts + 1) * count // parts,
        input_layer=_input_layer(model, groups * count, moments),
        layers=layers,
    )


def new_scratch(step: FitStep) -> Scratch:
    inputs = step.input_layer
    strip = StripScratch(
        _floats(int(inputs.factors_of.max()) + 1, LANES),
        _pairs_of_halves(len(inputs.factors_of)),
        _pairs_of_halves(len(inputs.rows)),
    )
    # Long rows that were a power of two apart would compete for the same few places in the cache.
    sizes = [2 * len(inputs.shifts) + LANES, *(layer.matrices.shape[2] for layer in step.layers)]
    return Scratch(strip, *(tuple(_floats(MOST_IN_A_SLAB, size) for size in sizes) for _ in range(2)))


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
    count = len(features.features)
    feature_of = np.zeros(features.numbers, np.uint32)
    feature_of[features.features] = np.arange(count)
    return InputLayer(
        firsts=features.firsts,
        rows=features.rows.astype(np.uint32),
        factors_of=features.factors_of.astype(np.uint32),
        feature_of=feature_of,
        embeddings=_gather([model.embeddings], moments)[0],
        bias=_gather([model.embeddings_bias], moments)[0],
        running_mean=model.embeddings_mean.numpy(),
        features=_indices(positions * SLOTS, count),
        spans=np.zeros((positions, 2), np.uint32),
        positions=_indices(positions * SLOTS, positions),
        starts=np.zeros(count + 2, np.uint32),
        sums=_pairs_of_halves(half // LANES, positions),
        shifts=_floats(half),
        squared_gradients=_floats(half // LANES),
    )


def _pairs(first: np.ndarray, second: np.ndarray | int) -> np.ndarray:
    return np.stack(np.broadcast_arrays(first, second), -1)


def _mirrored_layer(layer: MirroredLayer, slabs: int, moments: MomentsOf) -> DenseLayer:
    weights, (shared, by_rise, bias) = _gather([layer.shared, layer.by_rise, layer.bias], moments)
    halves = _pairs(shared, by_rise)
    matrices = np.concatenate([halves, halves[:, ::-1]], 3).reshape(len(bias), -1, 2 * bias.shape[1], 2)
    biases = _pairs(np.tile(bias, 2), -1)
    return _dense_layer(weights, matrices, biases, layer.mean.numpy(), slabs)


def _output_layer(model: TorchNetwork, slabs: int, moments: MomentsOf) -> DenseLayer:
    """Each group's matrix gives all the values, and the policy of its own head."""
    game = model.game
    weights, places = _gather([*model.values.parameters(), *model.policy.parameters()], moments)
    values_shared, values_by_rise, values_bias, policy_shared, policy_by_rise, policy_bias = places
    values, policy = (
        _pairs(values_shared, values_by_rise),
        _pairs(policy_shared, policy_by_rise).swapaxes(1, 2),
    )
    mirror = game.features.mirror_actions
    outputs = 1 + game.heads + game.actions
    for_values, for_policy = slice(1 + game.heads), slice(1 + game.heads, outputs)

    sources = np.full(
        (game.stages, game.heads, 2 * values.shape[1] + 1, outputs + -outputs % TILE_COLUMNS, 2), -1
    )
    sources[:, :, :-1, for_values] = np.concatenate([values, values], 1)[:, None]
    sources[:, :, -1, for_values] = _pairs(values_bias, -1)[:, None]
    sources[:, :, :-1, for_policy] = np.concatenate([policy, policy[:, :, :, mirror]], 2)
    sources[:, :, -1, for_policy] = _pairs(policy_bias, policy_bias[..., mirror])
    sources = sources.reshape(-1, *sources.shape[2:])
    return _dense_layer(weights, sources[:, :-1], sources[:, -1], _floats(len(sources), 0), slabs)


def _dense_layer(
    weights: Adjustable, matrices: np.ndarray, biases: np.ndarray, running_means: np.ndarray, slabs: int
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
        _floats(slabs, inputs + 1, outputs),
        _floats(slabs, inputs),
        _floats(size),
    )
