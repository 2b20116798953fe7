"""From the trainer's float parameters to the evaluator's integers."""

from collections.abc import Mapping

import numpy as np

from azlite.drop7.board import DROPS_PER_RISE, SIZE
from azlite.network.evaluator import ACTIVATION_UNIT, EMBEDDING_UNIT, GROUP, HEAD, CompiledWeights
from azlite.network.features import BLOCK, FEATURES, factors, folded_embedding
from azlite.network.shape import HIDDEN
from azlite.runtime.kernels import kernel
from azlite.runtime.vectors import aligned_zeros, convert, store, where

Parameters = Mapping[str, np.ndarray]


def quantise(parameters: Parameters) -> CompiledWeights:
    blocks = parameters["embeddings"].shape[1] // BLOCK
    table = aligned_zeros((blocks, FEATURES, BLOCK), np.int16)
    _fill_table(parameters["embeddings"], factors().features, factors().factors_of, table)

    heads = aligned_zeros(DROPS_PER_RISE, HEAD)
    first_weights, heads["scale"][:, 0] = _mirrored_layer(_weights(parameters, "first"))
    heads["second"], heads["scale"][:, 1] = _mirrored_layer(_weights(parameters, "second"))
    heads["bias"] = np.stack([parameters["first.bias"], parameters["second.bias"]], 1) * ACTIVATION_UNIT
    first = aligned_zeros((DROPS_PER_RISE, blocks, 2, BLOCK * HIDDEN), np.int16)
    first[:] = first_weights.reshape(DROPS_PER_RISE, 2, blocks, -1).swapaxes(1, 2)

    heads["values"] = _weights(parameters, "values") / ACTIVATION_UNIT
    heads["values_bias"] = parameters["values.bias"]
    policy = _weights(parameters, "policy").swapaxes(1, 2) / ACTIVATION_UNIT
    heads["policy"][..., :SIZE] = np.stack([policy + policy[..., ::-1], policy - policy[..., ::-1]], 2) / 2
    heads["policy_bias"][..., :SIZE] = parameters["policy.bias"] + parameters["policy.bias"][..., ::-1]
    return CompiledWeights(table, first, heads)


def _weights(parameters: Parameters, layer: str) -> np.ndarray:
    return parameters[f"{layer}.shared"] + parameters[f"{layer}.by_rise"]


def _mirrored_layer(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integer weights in the evaluator's order, and what each output's integers are worth."""
    same, across = weights[:, 0], weights[:, 1]
    weights = np.stack([same + across, same - across], 1).astype(np.float64) / 2
    # An output's weights add up to under 2 ** 16, so no 16-bit inputs can overflow its 32-bit sum.
    sizes = np.abs(weights)
    scale = np.maximum(sizes.sum(2) / 64_000, sizes.max(2) / 32_000).clip(1e-12)
    integers = np.rint(weights / scale[:, :, None]).reshape(DROPS_PER_RISE, 2, -1, GROUP, HIDDEN)
    return integers.swapaxes(3, 4).reshape(DROPS_PER_RISE, 2, -1), scale


@kernel
def _fill_table(
    embeddings: np.ndarray, features: np.ndarray, factors_of: np.ndarray, table: np.ndarray
) -> None:
    for block in range(len(table)):
        for index in range(len(features)):
            scaled = folded_embedding(embeddings, factors_of[index], block * BLOCK) * EMBEDDING_UNIT
            rounded = convert(where(scaled > 0, scaled + 0.5, scaled - 0.5), np.int32)
            store(table, (block * FEATURES + features[index]) * BLOCK, convert(rounded, np.int16))
