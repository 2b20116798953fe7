"""`SparseLayer` and its gradient, in *strips* of 16 units.

A strip's part of the embeddings fits in a core's own cache, and no strip needs anything from another.
Time goes on reading memory, so both halves of a strip share one cache line, at 16 bits a number: whole
numbers on the way forward, as in play, and short floats (bfloat16) on the way back.
"""

from typing import NamedTuple

import numpy as np

from azlite.compiler.kernels import inline
from azlite.compiler.vectors import (
    Vector,
    convert,
    load,
    maximum,
    minimum,
    store,
    to_bits,
    total,
    view,
    where,
    zeros,
)
from azlite.contract.features import HALF_SLOTS, SLOTS, pop_slot
from azlite.network.evaluator import EMBEDDING_CAP, EMBEDDING_UNIT
from azlite.network.quantise import rounded
from azlite.training.cpu.adam import LANES, Adjustable, adjust

_LOW, _HIGH, _HALF_OF_LOW = 0xFFFF, -0x10000, 0x8000


class InputLayer(NamedTuple):
    firsts: np.ndarray
    rows: np.ndarray
    factors_of: np.ndarray
    """These three are the `FeatureSet`'s."""
    feature_of: np.ndarray
    """By a feature's number, its place in `rows`."""
    embeddings: Adjustable
    bias: Adjustable
    running_mean: np.ndarray
    features: np.ndarray
    spans: np.ndarray
    """Where each position's own begin and end in `features`."""
    positions: np.ndarray
    starts: np.ndarray
    """The same the other way round: where each feature's `positions` begin, and then two more."""
    sums: np.ndarray
    """Strip, position, unit. On the way back it holds their gradients."""
    shifts: np.ndarray
    """Each unit's bias, less its mean over the batch."""
    squared_gradients: np.ndarray
    """Summed over each strip."""


class StripScratch(NamedTuple):
    """Room for one strip of each."""

    factors: np.ndarray
    rows: np.ndarray
    features: np.ndarray


@inline
def list_features(layer: InputLayer, codes: np.ndarray, first_position: int) -> None:
    """Look up the features of consecutive positions, once for all strips."""
    count = first_position * SLOTS
    for index in range(len(codes)):
        layer.spans[first_position + index, 0] = count
        early_slots = to_bits(load(codes[index], 0, HALF_SLOTS) != 0)
        late_slots = to_bits(load(codes[index], HALF_SLOTS, HALF_SLOTS) != 0)
        while early_slots | late_slots:
            slot, early_slots, late_slots = pop_slot(early_slots, late_slots)
            layer.features.flat[count] = layer.feature_of.flat[
                layer.firsts.flat[slot] + codes[index].flat[slot]
            ]
            count += 1
        layer.spans[first_position + index, 1] = count


@inline
def list_positions(layer: InputLayer) -> None:
    """A counting sort. With it the way back only reads, which is twice as fast as adding to rows."""
    starts = layer.starts
    starts[:] = 0
    for span in layer.spans:
        for feature in layer.features[span[0] : span[1]]:
            starts[2 + feature] += 1
    for feature in range(2, len(starts)):
        starts[feature] += starts[feature - 1]
    for position, span in enumerate(layer.spans):
        for feature in layer.features[span[0] : span[1]]:
            layer.positions[starts[1 + feature]] = position
            starts[1 + feature] += 1


@inline
def _line(array: np.ndarray, index: int) -> Vector:
    return load(array, LANES * np.intp(index), LANES)


@inline
def _add_to_line(array: np.ndarray, index: int, vector: Vector) -> None:
    store(array, LANES * np.intp(index), _line(array, index) + vector)


@inline
def _unpack_sums(both: Vector) -> tuple[Vector, Vector]:
    left, right = convert(both >> 16, np.float32), convert(both << 16 >> 16, np.float32)
    return left * (1 / EMBEDDING_UNIT), right * (1 / EMBEDDING_UNIT)


@inline
def _pack_gradients(left: Vector, right: Vector) -> Vector:
    return (view(left, np.int32) + _HALF_OF_LOW) & _HIGH | (view(right, np.int32) + _HALF_OF_LOW) >> 16 & _LOW


@inline
def _unpack_gradients(both: Vector) -> tuple[Vector, Vector]:
    return view(both & _HIGH, np.float32), view(both << 16, np.float32)


@inline
def _fold(layer: InputLayer, strip: int, scratch: StripScratch) -> None:
    """Add factors up to rows, and pair each feature's two."""
    for factor in range(len(scratch.factors)):
        store(
            scratch.factors,
            factor * LANES,
            _line(layer.embeddings.parameters, factor * len(layer.sums) + strip),
        )
    for row in range(len(scratch.rows)):
        folded = zeros(LANES, np.float32)
        for factor in layer.factors_of[row]:
            folded += _line(scratch.factors, factor)
        store(scratch.rows, row * LANES, rounded(folded * EMBEDDING_UNIT))
    for feature in range(len(layer.rows)):
        left, right = _line(scratch.rows, layer.rows[feature, 0]), _line(scratch.rows, layer.rows[feature, 1])
        store(scratch.features, feature * LANES, left << 16 | right & _LOW)


@inline
def sum_embeddings(layer: InputLayer, strip: int, scratch: StripScratch, momentum: float) -> None:
    _fold(layer, strip, scratch)
    sums, summed = layer.sums[strip], zeros(LANES, np.float32)
    for position in range(len(sums)):
        both = view(zeros(LANES, np.int32), np.int16)
        for place in range(layer.spans[position, 0], layer.spans[position, 1]):
            both += view(_line(scratch.features, layer.features[place]), np.int16)
        store(sums, position * LANES, view(both, np.int32))
        left, right = _unpack_sums(view(both, np.int32))
        summed += left + right
    mean = summed / (2 * len(sums))
    store(layer.shifts, strip * LANES, _line(layer.bias.parameters, strip) - mean)
    _add_to_line(layer.running_mean, strip, momentum * (mean - _line(layer.running_mean, strip)))


@inline
def _clamped(layer: InputLayer, strip: int, position: int) -> tuple[Vector, Vector]:
    (left, right), shift = _unpack_sums(_line(layer.sums[strip], position)), _line(layer.shifts, strip)
    return minimum(maximum(left + shift, 0), EMBEDDING_CAP), minimum(maximum(right + shift, 0), EMBEDDING_CAP)


@inline
def activate(layer: InputLayer, first_position: int, outputs: np.ndarray) -> None:
    """Fill a row of `outputs` for each of some consecutive positions."""
    strips = len(layer.sums)
    for strip in range(strips):
        for index in range(len(outputs)):
            left, right = _clamped(layer, strip, first_position + index)
            store(outputs[index], strip * LANES, left * left)
            store(outputs[index], (strips + strip) * LANES, right * right)


@inline
def take_gradients(layer: InputLayer, first_position: int, gradients: np.ndarray) -> None:
    """The way back through `activate`."""
    strips = len(layer.sums)
    for strip in range(strips):
        for index in range(len(gradients)):
            left, right = _clamped(layer, strip, first_position + index)
            left = where(left == EMBEDDING_CAP, 0, 2 * left * _line(gradients[index], strip))
            right = where(right == EMBEDDING_CAP, 0, 2 * right * _line(gradients[index], strips + strip))
            store(layer.sums[strip], (first_position + index) * LANES, _pack_gradients(left, right))


@inline
def adjust_embeddings(layer: InputLayer, strip: int, scratch: StripScratch) -> None:
    gradients, by_factor, nothing = layer.sums[strip], scratch.factors, zeros(LANES, np.float32)
    for_bias = nothing
    for position in range(len(gradients)):
        left, right = _unpack_gradients(_line(gradients, position))
        for_bias += left + right
    mean = for_bias / (2 * len(gradients))
    for factor in range(len(by_factor)):
        store(by_factor, factor * LANES, nothing)
    for feature in range(len(layer.rows)):
        start, stop = layer.starts[feature], layer.starts[feature + 1]
        if start < stop:
            lefts = rights = mean * (np.intp(start) - np.intp(stop))
            for place in range(start, stop):
                left, right = _unpack_gradients(_line(gradients, layer.positions[place]))
                lefts, rights = lefts + left, rights + right
            for factor in layer.factors_of[layer.rows[feature, 0]]:
                _add_to_line(by_factor, factor, lefts)
            for factor in layer.factors_of[layer.rows[feature, 1]]:
                _add_to_line(by_factor, factor, rights)
    adjust(layer.bias, strip * LANES, for_bias)
    squares = for_bias * for_bias
    for factor in range(len(by_factor)):
        gradient = _line(by_factor, factor)
        adjust(layer.embeddings, (factor * len(layer.sums) + strip) * LANES, gradient)
        squares += gradient * gradient
    layer.squared_gradients[strip] = total(squares)
