"""The network as kernels run it: in 16-bit integers, updated from the last board seen.

Integer sums do not drift, so a board's value does not depend on which boards came before it.

A mirrored layer maps halves (l, r) to (lA + rB, lB + rA). Here it works on l + r and l − r, which
are multiplied by (A + B) / 2 and (A − B) / 2. That is the same layer for half the multiplications.
"""

from typing import NamedTuple

import numpy as np

from azlite.drop7.board import SIZE, Board
from azlite.network.features import BLOCK, CELLS, FEATURES, SLOTS, encode, feature, mirror_slot, pop_slot
from azlite.network.shape import EMBEDDING_CAP, HIDDEN, HIDDEN_CAP, VALUES
from azlite.runtime.bits import count_bits
from azlite.runtime.kernels import inline
from azlite.runtime.vectors import (
    Vector,
    add_pairs,
    aligned_zeros,
    convert,
    exp,
    load,
    maximum,
    minimum,
    store,
    tile,
    to_bits,
    view,
    zeros,
)

EMBEDDING_UNIT = 1024
ACTIVATION_UNIT = 1024
GROUP = 8
"""Inputs that a layer multiplies at a time. Its weights lie in order of group, output, input."""

_GROUP_WEIGHTS = GROUP * HIDDEN
_PAIR_SUMS = _GROUP_WEIGHTS // 2
_EMBEDDING_LIMIT = int(EMBEDDING_CAP * EMBEDDING_UNIT) - 1
_ACTIVATION_LIMIT = int(HIDDEN_CAP * ACTIVATION_UNIT) - 1

# What depends on the drops to the rise, apart from the first layer's weights. An axis of 2 is the
# sum and the difference, and a policy's 7 columns are padded to 8.
HEAD = np.dtype(
    [
        ("second", "<i2", (2, HIDDEN * HIDDEN)),
        ("scale", "<f4", (2, 2, HIDDEN)),
        ("bias", "<f4", (2, HIDDEN)),
        ("policy", "<f4", (SIZE, 2, HIDDEN, 8)),
        ("values", "<f4", (HIDDEN, VALUES)),
        ("policy_bias", "<f4", (SIZE, 8)),
        ("values_bias", "<f4", VALUES),
    ],
    align=True,
)
SUMMARY = 2 * HIDDEN
"""The length of a board's last hidden layer, from which its values and policies are read."""


class CompiledWeights(NamedTuple):
    table: np.ndarray
    """Embeddings: block, feature, number."""
    first: np.ndarray
    """The first layer: rise, block, sum or difference, weight."""
    heads: np.ndarray


class Evaluator(NamedTuple):
    """Weights, which threads may share, and one thread's memory of the last board."""

    weights: CompiledWeights
    codes: np.ndarray
    """The last board's codes, then the current one's."""
    accumulator: np.ndarray
    activations: np.ndarray


def new_evaluator(weights: CompiledWeights) -> Evaluator:
    width = 2 * BLOCK * len(weights.table)
    return Evaluator(
        weights,
        aligned_zeros(2 * SLOTS, np.uint8),
        aligned_zeros(width, np.int16),
        aligned_zeros(width, np.int16),
    )


@inline
def _embedding(table: np.ndarray, block: int, slot: int, code: int) -> Vector:
    return load(table, (block * FEATURES + feature(slot, code)) * BLOCK, BLOCK)


@inline
def _squared_relu(half: Vector) -> Vector:
    scaled = convert(view(minimum(maximum(half, 0), _EMBEDDING_LIMIT), np.uint16) << 3, np.uint32)
    return view(convert(scaled * scaled >> 16, np.uint16), np.int16)


@inline
def embed(evaluator: Evaluator, board: Board, rise: int) -> None:
    """Bring the accumulator to this board, and leave the first layer's inputs in `activations`."""
    table, codes, accumulator = evaluator.weights.table, evaluator.codes, evaluator.accumulator
    along_column, along_row = encode(board, rise)
    store(codes, SLOTS, along_column)
    store(codes, SLOTS + CELLS, along_row)
    changed = to_bits(along_column != load(codes, 0, CELLS)), to_bits(along_row != load(codes, CELLS, CELLS))
    present = to_bits(along_column != 0), to_bits(along_row != 0)
    from_scratch = count_bits(changed[0]) + count_bits(changed[1]) > count_bits(present[0])

    for block in range(len(table)):
        start = 2 * BLOCK * block
        if from_scratch:
            left = right = zeros(BLOCK, np.int16)
            column_slots, row_slots = present
            while column_slots | row_slots:
                slot, column_slots, row_slots = pop_slot(column_slots, row_slots)
                left += _embedding(table, block, slot, codes[SLOTS + slot])
                right += _embedding(table, block, mirror_slot(slot), codes[SLOTS + slot])
        else:
            left, right = load(accumulator, start, BLOCK), load(accumulator, start + BLOCK, BLOCK)
            column_slots, row_slots = changed
            while column_slots | row_slots:
                slot, column_slots, row_slots = pop_slot(column_slots, row_slots)
                old, new, opposite = codes[slot], codes[SLOTS + slot], mirror_slot(slot)
                left += _embedding(table, block, slot, new) - _embedding(table, block, slot, old)
                right += _embedding(table, block, opposite, new) - _embedding(table, block, opposite, old)
        store(accumulator, start, left)
        store(accumulator, start + BLOCK, right)
        left, right = _squared_relu(left), _squared_relu(right)
        store(evaluator.activations, start, left + right)
        store(evaluator.activations, start + BLOCK, left - right)
    store(codes, 0, along_column)
    store(codes, CELLS, along_row)


@inline
def _products(inputs: np.ndarray, start: int, weights: np.ndarray, first_weight: int) -> Vector:
    """One group of inputs times their weights, as four partial sums for each output."""
    repeated = convert(tile(load(inputs, start, GROUP), HIDDEN), np.int32)
    return add_pairs(
        repeated * convert(load(weights, first_weight + start * HIDDEN, _GROUP_WEIGHTS), np.int32)
    )


@inline
def _activate(head: np.ndarray, layer: int, sums: Vector, differences: Vector, summary: np.ndarray) -> None:
    """From a mirrored layer's partial sums to the sum and difference of its two output halves."""
    even = convert(add_pairs(add_pairs(sums)), np.float32) * load(head["scale"], 2 * layer * HIDDEN, HIDDEN)
    odd = convert(add_pairs(add_pairs(differences)), np.float32) * load(
        head["scale"], (2 * layer + 1) * HIDDEN, HIDDEN
    )
    even += load(head["bias"], layer * HIDDEN, HIDDEN)
    left = minimum(maximum(even + odd, 0), _ACTIVATION_LIMIT)
    right = minimum(maximum(even - odd, 0), _ACTIVATION_LIMIT)
    store(summary, 0, convert(convert(left + right, np.int32), np.int16))
    store(summary, HIDDEN, convert(convert(left - right, np.int32), np.int16))


@inline
def first_layer(evaluator: Evaluator, rise: int, summary: np.ndarray) -> None:
    """Run the board last embedded through the first layer, into the start of `summary`."""
    inputs, weights = evaluator.activations, evaluator.weights.first
    first_weight = (rise - 1) * len(inputs) * HIDDEN
    sums = differences = zeros(_PAIR_SUMS, np.int32)
    for block in range(len(evaluator.weights.table)):
        for group in range(BLOCK // GROUP):
            start = 2 * BLOCK * block + GROUP * group
            sums += _products(inputs, start, weights, first_weight)
            differences += _products(inputs, start + BLOCK, weights, first_weight)
    _activate(evaluator.weights.heads[rise - 1], 0, sums, differences, summary)


@inline
def _read_out(summary: np.ndarray, start: int, weights: np.ndarray, first_weight: int) -> Vector:
    """Half a summary times a matrix of 8 outputs."""
    even = odd = zeros(8, np.float32)
    for unit in range(0, HIDDEN, 2):
        even += summary[start + unit] * load(weights, first_weight + 8 * unit, 8)
        odd += summary[start + unit + 1] * load(weights, first_weight + 8 * unit + 8, 8)
    return even + odd


@inline
def later_layers(evaluator: Evaluator, rise: int, summary: np.ndarray) -> Vector:
    """Finish the `summary` that `first_layer` began. Returns the board's 8 values."""
    head = evaluator.weights.heads[rise - 1]
    sums = differences = zeros(_PAIR_SUMS, np.int32)
    for group in range(HIDDEN // GROUP):
        sums += _products(summary, GROUP * group, head["second"], 0)
        differences += _products(summary, GROUP * group + HIDDEN, head["second"], 0)
    _activate(head, 1, sums, differences, summary)
    logits = _read_out(summary, 0, head["values"], 0) + load(head["values_bias"], 0, VALUES)
    return 1 / (1 + exp(0 - logits))


@inline
def board_values(evaluator: Evaluator, board: Board, rise: int, summary: np.ndarray) -> Vector:
    """The value of a board whose game goes on, then its value given each next disc.

    `summary`, an array of `SUMMARY` 16-bit integers, is filled for `policy_logits`.
    """
    embed(evaluator, board, rise)
    first_layer(evaluator, rise, summary)
    return later_layers(evaluator, rise, summary)


@inline
def policy_logits(evaluator: Evaluator, rise: int, next_disc: int, summary: np.ndarray) -> Vector:
    """A logit for each column, legal or not, and one lane of padding."""
    head = evaluator.weights.heads[rise - 1]
    first_weight = (next_disc - 1) * SUMMARY * 8
    symmetric = _read_out(summary, 0, head["policy"], first_weight)
    antisymmetric = _read_out(summary, HIDDEN, head["policy"], first_weight + HIDDEN * 8)
    return symmetric + antisymmetric + load(head["policy_bias"], (next_disc - 1) * 8, 8)
