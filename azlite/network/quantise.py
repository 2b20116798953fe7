"""From the trainer's float parameters to the evaluator's integers."""

from collections.abc import Mapping

import numpy as np

from azlite.drop7.board import DROPS_PER_RISE, SIZE
from azlite.network.evaluator import EMBEDDING_UNIT, HEAD, HIDDEN_UNIT, SQUARE_UNIT, CompiledWeights
from azlite.network.features import BLOCK, CODES, FEATURES, factors, feature, folded_embedding, mirror_slot
from azlite.network.shape import HIDDEN, USUAL_VALUE_LOGIT
from azlite.runtime.kernels import kernel
from azlite.runtime.vectors import aligned_zeros, convert, store, where

Parameters = Mapping[str, np.ndarray]


def quantise(parameters: Parameters) -> CompiledWeights:
    blocks = parameters["embeddings"].shape[1] // BLOCK
    table = aligned_zeros((blocks, FEATURES, 2, BLOCK), np.int16)
    _fill_table(parameters["embeddings"], factors().features, factors().factors_of, table)

    bias = aligned_zeros((blocks, 2, BLOCK), np.int16)
    bias[:] = np.rint(_centred_bias(parameters, "embeddings_") * EMBEDDING_UNIT).reshape(blocks, 1, BLOCK)

    heads = aligned_zeros(DROPS_PER_RISE, HEAD)
    first_weights, heads["first_scale"] = _integers(
        _mirrored(parameters, "first") * (HIDDEN_UNIT / SQUARE_UNIT)
    )
    first = aligned_zeros((DROPS_PER_RISE, blocks, 2, BLOCK * HIDDEN), np.int16)
    first[:] = first_weights.reshape(DROPS_PER_RISE, 2, blocks, -1).swapaxes(1, 2)
    heads["second"], heads["second_scale"] = _integers(_mirrored(parameters, "second"))
    for layer in "first", "second":
        heads[f"{layer}_bias"] = _centred_bias(parameters, f"{layer}.") * HIDDEN_UNIT

    heads["values"], heads["values_scale"] = _integers(_weights(parameters, "values") / HIDDEN_UNIT)
    heads["values_bias"] = parameters["values.bias"] + USUAL_VALUE_LOGIT

    policy = _weights(parameters, "policy").swapaxes(1, 2) / HIDDEN_UNIT
    padded = np.zeros((DROPS_PER_RISE, SIZE, 2, HIDDEN, 8))
    padded[..., :SIZE] = _sum_and_difference(policy, policy[..., ::-1])
    heads["policy"], heads["policy_scale"] = _integers(padded)
    heads["policy_bias"][:, :SIZE, :SIZE] = parameters["policy.bias"] + parameters["policy.bias"][..., ::-1]
    return CompiledWeights(table, bias, first, heads)


def _weights(parameters: Parameters, layer: str) -> np.ndarray:
    return parameters[f"{layer}.shared"] + parameters[f"{layer}.by_rise"]


def _centred_bias(parameters: Parameters, prefix: str) -> np.ndarray:
    return parameters[f"{prefix}bias"] - parameters[f"{prefix}mean"]


def _mirrored(parameters: Parameters, layer: str) -> np.ndarray:
    return _sum_and_difference(*_weights(parameters, layer).swapaxes(0, 1))


def _sum_and_difference(for_left: np.ndarray, for_right: np.ndarray) -> np.ndarray:
    """From the matrices for a layer's two input halves, those for their sum and their difference."""
    return np.stack([for_left + for_right, for_left - for_right], -3) / 2


def _integers(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Input-by-output matrices as integers in the evaluator's order, and each output's scale."""
    sizes = np.abs(matrices, dtype=np.float64)
    # An output's weights add up to under 2 ** 16, so no 16-bit inputs can overflow its 32-bit sum.
    scale = np.maximum(sizes.sum(-2) / 64_000, sizes.max(-2) / 32_000).clip(1e-20)
    *batch, _, outputs = matrices.shape
    integers = np.rint(matrices / scale[..., None, :]).reshape(*batch, -1, 2, outputs)
    return integers.swapaxes(-1, -2).reshape(*batch, -1), scale


@kernel
def _fill_table(
    embeddings: np.ndarray, features: np.ndarray, factors_of: np.ndarray, table: np.ndarray
) -> None:
    for block in range(len(table)):
        for index in range(len(features)):
            scaled = folded_embedding(embeddings, factors_of[index], block * BLOCK) * EMBEDDING_UNIT
            rounded = convert(where(scaled > 0, scaled + 0.5, scaled - 0.5), np.int32)
            slot, code = divmod(features[index], CODES)
            store(table[block, feature(slot, code), 0], 0, convert(rounded, np.int16))
            store(table[block, feature(mirror_slot(slot), code), 1], 0, convert(rounded, np.int16))
