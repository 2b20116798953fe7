"""From the trainer's float parameters to the evaluator's integers."""

from collections.abc import Mapping

import numpy as np

from azlite.compiler.kernels import inline, kernel
from azlite.compiler.vectors import (
    HUGE_PAGE,
    Vector,
    aligned_zeros,
    convert,
    lanes_for,
    load,
    maximum,
    store,
    where,
    zeros,
)
from azlite.contract.game import Game
from azlite.contract.values import Meaning
from azlite.network.evaluator import (
    BLOCK,
    EMBEDDING_UNIT,
    HIDDEN_UNIT,
    SQUARE_UNIT,
    CompiledWeights,
    dense_type,
    inputs_per_step,
)

Parameters = Mapping[str, np.ndarray]


def quantise(game: Game, parameters: Parameters, meaning: Meaning, bits: int) -> CompiledWeights:
    """`bits` is the size of the embeddings' numbers."""
    features, hidden = game.features, parameters["second.bias"].shape[1]
    table, steps = _table_and_steps(parameters["embeddings"], features.factors_of, bits)
    rows = aligned_zeros((features.numbers, 2), np.uint32)
    rows[features.features] = 1 + features.rows
    bias = _aligned(np.rint(_centred_bias(parameters, "embeddings_") * EMBEDDING_UNIT))

    dense = aligned_zeros(game.stages, dense_type(game, hidden))
    first, dense["first_scale"] = _integers(
        _mirrored(parameters, "first") * (HIDDEN_UNIT / SQUARE_UNIT), inputs_per_step(hidden)
    )
    dense["second"], dense["second_scale"] = _integers(_mirrored(parameters, "second"))
    for layer in "first", "second":
        dense[f"{layer}_bias"] = _centred_bias(parameters, f"{layer}.") * HIDDEN_UNIT

    lanes, usual_logit = lanes_for(1 + game.heads), meaning.usual if meaning.is_survival else 0
    dense["values"], dense["values_scale"] = _integers(
        _padded(_weights(parameters, "values") / HIDDEN_UNIT, lanes)
    )
    dense["values_bias"] = _padded(parameters["values.bias"] + usual_logit, lanes)

    policy, policy_bias = (
        _weights(parameters, "policy").swapaxes(1, 2) / HIDDEN_UNIT,
        parameters["policy.bias"],
    )
    mirrored = _sum_and_difference(policy, policy[..., features.mirror_actions])
    dense["policy"], dense["policy_scale"] = _integers(_padded(mirrored, game.action_lanes))
    dense["policy_bias"] = _padded(policy_bias + policy_bias[..., features.mirror_actions], game.action_lanes)
    return CompiledWeights(
        table, steps, rows, features.firsts, bias, _aligned(first), dense, meaning.is_survival, meaning.usual
    )


def _table_and_steps(embeddings: np.ndarray, factors_of: np.ndarray, bits: int) -> tuple[np.ndarray, ...]:
    """In 8 bits, each unit has the smallest whole step with which its largest number fits."""
    half = embeddings.shape[1]
    table, steps = (
        aligned_zeros((1 + len(factors_of), half), f"int{bits}", HUGE_PAGE),
        np.ones(half, np.float32),
    )
    if bits == 8:
        largest = np.zeros(half, np.float32)
        _find_largest(embeddings, factors_of, largest)
        steps = np.ceil(largest * EMBEDDING_UNIT / np.iinfo(np.int8).max).clip(1)
    _fill_table(embeddings, factors_of, EMBEDDING_UNIT / steps, table[1:])
    return table, _aligned(steps)


def _aligned(whole_numbers: np.ndarray) -> np.ndarray:
    aligned = aligned_zeros(whole_numbers.shape, np.int16)
    aligned[:] = whole_numbers
    return aligned


def _padded(array: np.ndarray, lanes: int) -> np.ndarray:
    padded = np.zeros((*array.shape[:-1], lanes))
    padded[..., : array.shape[-1]] = array
    return padded


def _weights(parameters: Parameters, layer: str) -> np.ndarray:
    return parameters[f"{layer}.shared"] + parameters[f"{layer}.by_rise"]


def _centred_bias(parameters: Parameters, prefix: str) -> np.ndarray:
    return parameters[f"{prefix}bias"] - parameters[f"{prefix}mean"]


def _mirrored(parameters: Parameters, layer: str) -> np.ndarray:
    return _sum_and_difference(*_weights(parameters, layer).swapaxes(0, 1))


def _sum_and_difference(for_left: np.ndarray, for_right: np.ndarray) -> np.ndarray:
    """From the matrices for a layer's two input halves, those for their sum and their difference."""
    return np.stack([for_left + for_right, for_left - for_right], -3) / 2


def _integers(matrices: np.ndarray, inputs_at_once: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Input-by-output matrices as integers in the evaluator's order, and each output's scale."""
    sizes = np.abs(matrices, dtype=np.float64)
    # An output's weights add up to under 2 ** 16, so no 16-bit inputs can overflow its 32-bit sum.
    scale = np.maximum(sizes.sum(-2) / 64_000, sizes.max(-2) / 32_000).clip(1e-20)
    *batch, _, outputs = matrices.shape
    integers = np.rint(matrices / scale[..., None, :]).reshape(*batch, -1, inputs_at_once, outputs)
    return integers.swapaxes(-1, -2).reshape(*batch, -1), scale


@inline
def rounded(floats: Vector) -> Vector:
    return convert(where(floats > 0, floats + 0.5, floats - 0.5), np.int32)


@inline
def _folded_row(embeddings: np.ndarray, its_factors: np.ndarray, start: int) -> Vector:
    """One block of a row, summed from its factors."""
    summed = zeros(BLOCK, np.float32)
    for factor in its_factors:
        summed += load(embeddings, factor * embeddings.shape[1] + start, BLOCK)
    return summed


@kernel
def _find_largest(embeddings: np.ndarray, factors_of: np.ndarray, largest: np.ndarray) -> None:
    """The size of each unit's largest number in any row."""
    for its_factors in factors_of:
        for start in range(0, len(largest), BLOCK):
            numbers = _folded_row(embeddings, its_factors, start)
            store(largest, start, maximum(load(largest, start, BLOCK), maximum(numbers, 0 - numbers)))


@kernel
def _fill_table(
    embeddings: np.ndarray, factors_of: np.ndarray, scales: np.ndarray, table: np.ndarray
) -> None:
    for row in range(len(table)):
        for start in range(0, len(scales), BLOCK):
            scaled = _folded_row(embeddings, factors_of[row], start) * load(scales, start, BLOCK)
            store(table[row], start, convert(rounded(scaled), table.dtype.type))
