"""`SparseLayer` and its gradient, in *strips* of 16 units.

A strip's part of the embeddings fits in a core's own cache, and no strip needs anything from another.
"""

from typing import NamedTuple

import numpy as np

from azlite.compiler.kernels import inline
from azlite.compiler.vectors import Vector, load, maximum, minimum, store, to_bits, total, where, zeros
from azlite.contract.features import HALF_SLOTS, SLOTS, pop_slot
from azlite.network.evaluator import EMBEDDING_CAP
from azlite.training.cpu.adam import LANES, Adjustable, adjust


class InputLayer(NamedTuple):
    firsts: np.ndarray
    factors_of: np.ndarray
    """These two are the `FeatureSet`'s."""
    rows_of: np.ndarray
    """By a feature's number, its row in each half."""
    embeddings: Adjustable
    bias: Adjustable
    running_mean: np.ndarray
    present: np.ndarray
    """The `rows_of` each feature in the batch."""
    spans: np.ndarray
    """Where each position's features begin and end in `present`."""
    sums: np.ndarray
    """Strip, position, half, unit. On the way back it holds their gradients."""
    shifts: np.ndarray
    """Each unit's bias, less its mean over the batch."""
    squared_gradients: np.ndarray
    """Summed over each strip."""


@inline
def list_features(layer: InputLayer, codes: np.ndarray, first_position: int) -> None:
    """Look up the features of consecutive positions, once for all strips and both passes."""
    count = first_position * SLOTS
    for index in range(len(codes)):
        layer.spans[first_position + index, 0] = count
        early_slots = to_bits(load(codes[index], 0, HALF_SLOTS) != 0)
        late_slots = to_bits(load(codes[index], HALF_SLOTS, HALF_SLOTS) != 0)
        while early_slots | late_slots:
            slot, early_slots, late_slots = pop_slot(early_slots, late_slots)
            store(
                layer.present,
                2 * count,
                load(layer.rows_of, 2 * (layer.firsts[slot] + codes[index, slot]), 2),
            )
            count += 1
        layer.spans[first_position + index, 1] = count


@inline
def _line(array: np.ndarray, index: int) -> Vector:
    return load(array, LANES * np.intp(index), LANES)


@inline
def _add_to_line(array: np.ndarray, index: int, vector: Vector) -> None:
    store(array, LANES * np.intp(index), _line(array, index) + vector)


@inline
def _mean_of_halves(sums: np.ndarray) -> Vector:
    left = right = zeros(LANES, np.float32)
    for position in range(len(sums)):
        left, right = left + _line(sums, 2 * position), right + _line(sums, 2 * position + 1)
    return (left + right) / (2 * len(sums))


@inline
def sum_embeddings(layer: InputLayer, strip: int, table: np.ndarray, momentum: float) -> None:
    """`table` is room for the strip's rows."""
    embeddings, sums, strips = layer.embeddings.parameters, layer.sums[strip], len(layer.sums)
    for row in range(len(table)):
        folded = zeros(LANES, np.float32)
        for factor in layer.factors_of[row]:
            folded += _line(embeddings, factor * strips + strip)
        store(table, row * LANES, folded)
    for position in range(len(sums)):
        left = right = zeros(LANES, np.float32)
        for feature in range(layer.spans[position, 0], layer.spans[position, 1]):
            left += _line(table, layer.present[feature, 0])
            right += _line(table, layer.present[feature, 1])
        store(sums[position], 0, left)
        store(sums[position], LANES, right)
    mean = _mean_of_halves(sums)
    store(layer.shifts, strip * LANES, _line(layer.bias.parameters, strip) - mean)
    _add_to_line(layer.running_mean, strip, momentum * (mean - _line(layer.running_mean, strip)))


@inline
def _clamped(layer: InputLayer, strip: int, position: int, half: int) -> Vector:
    centred = _line(layer.sums[strip], 2 * position + half) + _line(layer.shifts, strip)
    return minimum(maximum(centred, 0), EMBEDDING_CAP)


@inline
def activate(layer: InputLayer, first_position: int, outputs: np.ndarray) -> None:
    """Fill a row of `outputs` for each of some consecutive positions."""
    strips = len(layer.sums)
    for strip in range(strips):
        for index in range(len(outputs)):
            for half in range(2):
                clamped = _clamped(layer, strip, first_position + index, half)
                store(outputs[index], (half * strips + strip) * LANES, clamped * clamped)


@inline
def take_gradients(layer: InputLayer, first_position: int, gradients: np.ndarray) -> None:
    """The way back through `activate`."""
    strips = len(layer.sums)
    for strip in range(strips):
        for index in range(len(gradients)):
            for half in range(2):
                clamped = _clamped(layer, strip, first_position + index, half)
                slope = where(clamped == EMBEDDING_CAP, 0, 2 * clamped)
                gradient = slope * _line(gradients[index], half * strips + strip)
                store(layer.sums[strip, first_position + index], half * LANES, gradient)


@inline
def adjust_embeddings(layer: InputLayer, strip: int, table: np.ndarray, by_factor: np.ndarray) -> None:
    """`table` is room for the gradients of the strip's rows. `by_factor` comes, and is left, all zeros."""
    gradients, nothing = layer.sums[strip], zeros(LANES, np.float32)
    mean = _mean_of_halves(gradients)
    for row in range(len(table)):
        store(table, row * LANES, nothing)
    for position in range(len(gradients)):
        left, right = _line(gradients, 2 * position) - mean, _line(gradients, 2 * position + 1) - mean
        for feature in range(layer.spans[position, 0], layer.spans[position, 1]):
            left_row, right_row = layer.present[feature, 0], layer.present[feature, 1]
            _add_to_line(table, left_row, left)
            _add_to_line(table, right_row, right)
    for row in range(len(table)):
        gradient = _line(table, row)
        for factor in layer.factors_of[row]:
            _add_to_line(by_factor, factor, gradient)
    gradient = mean * (2 * len(gradients))
    adjust(layer.bias, strip * LANES, gradient)
    squares = gradient * gradient
    for factor in range(len(by_factor)):
        gradient = _line(by_factor, factor)
        adjust(layer.embeddings, (factor * len(layer.sums) + strip) * LANES, gradient)
        store(by_factor, factor * LANES, nothing)
        squares += gradient * gradient
    layer.squared_gradients[strip] = total(squares)
