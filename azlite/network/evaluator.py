"""The network as kernels run it: in 16-bit integers, updated from the last board seen.

Integer sums do not drift, so a board's value does not depend on which boards came before it.

A mirrored layer maps halves (l, r) to (lA + rB, lB + rA). Here it works on l + r and l − r, which
are multiplied by (A + B) / 2 and (A − B) / 2. That is the same layer for half the multiplications.
"""

from typing import NamedTuple

import numpy as np

from azlite.drop7.board import SIZE, Board
from azlite.network.features import BLOCK, CELLS, FEATURES, SLOTS, encode, feature, pop_slot
from azlite.network.shape import EMBEDDING_CAP, HIDDEN, HIDDEN_CAP, VALUES, WIDTH_STEP
from azlite.runtime.bits import count_bits
from azlite.runtime.kernels import inline
from azlite.runtime.vectors import (
    Vector,
    aligned_zeros,
    convert,
    exp,
    load,
    maximum,
    minimum,
    multiply_pairs,
    store,
    to_bits,
    view,
    zeros,
)

# What 1.0 is as an integer. Each puts its cap where two activations still add up within 16 bits.
EMBEDDING_UNIT = int(2**12 / EMBEDDING_CAP)
SQUARE_UNIT = int(2**14 / EMBEDDING_CAP**2)
HIDDEN_UNIT = int(2**14 / HIDDEN_CAP)

_PAIR_WEIGHTS = 2 * HIDDEN
_EMBEDDING_LIMIT = 2**12 - 1
_HIDDEN_LIMIT = 2**14 - 1

# One of these for each count of drops to the rise. A layer's integer weights lie in order of
# input pair, output, input, and come with a `scale` for each output. An axis of 2 is the sum and
# the difference, and a policy's 7 columns are padded to 8.
HEAD = np.dtype(
    [
        ("first_scale", "<f4", (2, HIDDEN)),
        ("first_bias", "<f4", HIDDEN),
        ("second", "<i2", (2, HIDDEN * HIDDEN)),
        ("second_scale", "<f4", (2, HIDDEN)),
        ("second_bias", "<f4", HIDDEN),
        ("values", "<i2", HIDDEN * VALUES),
        ("values_scale", "<f4", VALUES),
        ("values_bias", "<f4", VALUES),
        ("policy", "<i2", (SIZE, 2, HIDDEN * 8)),
        ("policy_scale", "<f4", (SIZE, 2, 8)),
        ("policy_bias", "<f4", (8, 8)),
    ]
)
SUMMARY = 2 * HIDDEN
"""The length of a board's last hidden layer, from which its values and policies are read."""


class CompiledWeights(NamedTuple):
    table: np.ndarray
    """Embeddings: block, feature, half, number."""
    bias: np.ndarray
    """The accumulator of no features."""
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
    accumulator, activations = aligned_zeros((2, weights.bias.size), np.int16)
    accumulator[:] = weights.bias.ravel()
    return Evaluator(weights, aligned_zeros(2 * SLOTS, np.uint8), accumulator, activations)


@inline
def _embedding(table: np.ndarray, block: int, slot: int, code: int) -> Vector:
    return load(table, (block * FEATURES + feature(slot, code)) * WIDTH_STEP, WIDTH_STEP)


@inline
def squared_relu(half: Vector) -> Vector:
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
        start = WIDTH_STEP * block
        if from_scratch:
            summed = load(evaluator.weights.bias, start, WIDTH_STEP)
            column_slots, row_slots = present
            while column_slots | row_slots:
                slot, column_slots, row_slots = pop_slot(column_slots, row_slots)
                summed += _embedding(table, block, slot, codes[SLOTS + slot])
        else:
            summed = load(accumulator, start, WIDTH_STEP)
            column_slots, row_slots = changed
            while column_slots | row_slots:
                slot, column_slots, row_slots = pop_slot(column_slots, row_slots)
                old, new = codes[slot], codes[SLOTS + slot]
                summed += _embedding(table, block, slot, new) - _embedding(table, block, slot, old)
        store(accumulator, start, summed)
        left, right = load(accumulator, start, BLOCK), load(accumulator, start + BLOCK, BLOCK)
        left, right = squared_relu(left), squared_relu(right)
        store(evaluator.activations, start, left + right)
        store(evaluator.activations, start + BLOCK, left - right)
    store(codes, 0, along_column)
    store(codes, CELLS, along_row)


@inline
def _hidden_products(inputs: np.ndarray, start: int, weights: np.ndarray, first_weight: int) -> Vector:
    """Inputs `start` and `start + 1` times their weights, for the units of half a hidden layer."""
    return multiply_pairs(load(inputs, start, 2), load(weights, first_weight + start * HIDDEN, _PAIR_WEIGHTS))


@inline
def _activate(
    sums: Vector, differences: Vector, scale: np.ndarray, bias: np.ndarray, summary: np.ndarray
) -> None:
    """Finish a mirrored layer, and store the sum and difference of its two halves."""
    even = convert(sums, np.float32) * load(scale, 0, HIDDEN) + load(bias, 0, HIDDEN)
    odd = convert(differences, np.float32) * load(scale, HIDDEN, HIDDEN)
    left = minimum(maximum(even + odd, 0), _HIDDEN_LIMIT)
    right = minimum(maximum(even - odd, 0), _HIDDEN_LIMIT)
    store(summary, 0, convert(convert(left + right, np.int32), np.int16))
    store(summary, HIDDEN, convert(convert(left - right, np.int32), np.int16))


@inline
def first_layer(evaluator: Evaluator, rise: int, summary: np.ndarray) -> None:
    """Run the board last embedded through the first layer, into `summary`."""
    inputs, weights, head = evaluator.activations, evaluator.weights.first, evaluator.weights.heads[rise - 1]
    first_weight = (rise - 1) * len(inputs) * HIDDEN
    # Two running totals each, so that one multiply need not wait for the last.
    sums = more_sums = differences = more_differences = zeros(HIDDEN, np.int32)
    for block in range(len(evaluator.weights.table)):
        for group in range(BLOCK // 4):
            start = 2 * BLOCK * block + 4 * group
            sums += _hidden_products(inputs, start, weights, first_weight)
            more_sums += _hidden_products(inputs, start + 2, weights, first_weight)
            differences += _hidden_products(inputs, start + BLOCK, weights, first_weight)
            more_differences += _hidden_products(inputs, start + BLOCK + 2, weights, first_weight)
    _activate(
        sums + more_sums, differences + more_differences, head["first_scale"], head["first_bias"], summary
    )


@inline
def _read_out(summary: np.ndarray, start: int, weights: np.ndarray, scale: np.ndarray) -> Vector:
    """Half a summary times a matrix of 8 outputs."""
    products = zeros(8, np.int32)
    for pair in range(HIDDEN // 2):
        products += multiply_pairs(load(summary, start + 2 * pair, 2), load(weights, 16 * pair, 16))
    return convert(products, np.float32) * load(scale, 0, 8)


@inline
def second_layer(evaluator: Evaluator, rise: int, summary: np.ndarray) -> None:
    """Replace the first layer's outputs in `summary` with the second's."""
    head = evaluator.weights.heads[rise - 1]
    sums = differences = zeros(HIDDEN, np.int32)
    for pair in range(HIDDEN // 2):
        sums += _hidden_products(summary, 2 * pair, head["second"], 0)
        differences += _hidden_products(summary, 2 * pair + HIDDEN, head["second"], 0)
    _activate(sums, differences, head["second_scale"], head["second_bias"], summary)


@inline
def read_values(evaluator: Evaluator, rise: int, summary: np.ndarray) -> Vector:
    head = evaluator.weights.heads[rise - 1]
    logits = _read_out(summary, 0, head["values"], head["values_scale"]) + load(
        head["values_bias"], 0, VALUES
    )
    return 1 / (1 + exp(0 - logits))


@inline
def board_values(evaluator: Evaluator, board: Board, rise: int, summary: np.ndarray) -> Vector:
    """The value of a board whose game goes on, then its value given each next disc.

    `summary`, an array of `SUMMARY` 16-bit integers, is filled for `policy_logits`.
    """
    embed(evaluator, board, rise)
    first_layer(evaluator, rise, summary)
    second_layer(evaluator, rise, summary)
    return read_values(evaluator, rise, summary)


@inline
def policy_logits(evaluator: Evaluator, rise: int, next_disc: int, summary: np.ndarray) -> Vector:
    """A logit for each column, legal or not, and one lane of padding."""
    head = evaluator.weights.heads[rise - 1]
    weights, scale = head["policy"][next_disc - 1], head["policy_scale"][next_disc - 1]
    symmetric, antisymmetric = (
        _read_out(summary, 0, weights[0], scale[0]),
        _read_out(summary, HIDDEN, weights[1], scale[1]),
    )
    return symmetric + antisymmetric + load(head["policy_bias"], 8 * (next_disc - 1), 8)
