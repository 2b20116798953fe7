"""A dense layer and its gradient, for a *slab* of the batch at a time.

The torch network centres a unit by its mean over the batch, which would have every slab wait for the
others. Here the forward pass takes away the running mean, as play does. The weights' gradient is still that
of centred inputs, and the running mean then takes up whatever the step adds to the unit's mean input.
"""

from typing import NamedTuple

import numpy as np

from azlite.compiler.kernels import inline
from azlite.compiler.vectors import load, maximum, minimum, store, where, zeros
from azlite.network.evaluator import HIDDEN_CAP
from azlite.training.cpu.adam import LANES, Adjustable, adjust

# A product is made a tile at a time, which stays in registers. Matrices are padded to whole tiles.
TILE_ROWS, TILE_COLUMNS = 4, 32


class DenseLayer(NamedTuple):
    """It has a matrix for each stage, or for each group. The last row of one is its bias."""

    weights: Adjustable
    """All its parameters in one row, and then zeros."""
    sources: np.ndarray
    """Matrix, input, output, and the two parameters whose sum is there."""
    matrices: np.ndarray
    transposed: np.ndarray
    running_means: np.ndarray
    """Matrix, unit of either half. A layer that is not centred has no units here."""
    by_slab: np.ndarray
    """The gradient of its matrix, from each slab."""
    input_sums: np.ndarray
    """Slab, input."""
    gradient: np.ndarray
    """Of `weights`."""


@inline
def multiply(left: np.ndarray, right: np.ndarray, rows: int, product: np.ndarray) -> None:
    """So many rows of a matrix product. `left` may lie any way in memory."""
    for row in range(0, rows, TILE_ROWS):
        for column in range(0, right.shape[1], TILE_COLUMNS):
            a = b = c = d = zeros(TILE_COLUMNS, np.float32)
            four = left[row:]
            for inner in range(len(right)):
                numbers = load(right[inner], column, TILE_COLUMNS)
                a, b = a + four[0, inner] * numbers, b + four[1, inner] * numbers
                c, d = c + four[2, inner] * numbers, d + four[3, inner] * numbers
            store(product[row], column, a)
            store(product[row + 1], column, b)
            store(product[row + 2], column, c)
            store(product[row + 3], column, d)


@inline
def _add_up_rows(rows: np.ndarray, sums: np.ndarray) -> None:
    for start in range(0, len(sums), TILE_COLUMNS):
        summed = zeros(TILE_COLUMNS, np.float32)
        for index in range(len(rows)):
            summed += load(rows[index], start, TILE_COLUMNS)
        store(sums, start, summed)


@inline
def tie(layer: DenseLayer) -> None:
    """Make the matrices from the parameters."""
    parameters, half = layer.weights.parameters, layer.running_means.shape[1]
    for which in range(len(layer.matrices)):
        matrix, sources, transposed = layer.matrices[which], layer.sources[which], layer.transposed[which]
        for row in range(len(matrix)):
            for column in range(matrix.shape[1]):
                matrix[row, column] = (
                    parameters[sources[row, column, 0]] + parameters[sources[row, column, 1]]
                )
        for unit in range(2 * half):
            matrix[-1, unit] -= layer.running_means[which, unit % half]
        for row in range(len(matrix) - 1):
            for column in range(matrix.shape[1]):
                transposed[column, row] = matrix[row, column]


@inline
def _is_hidden(layer: DenseLayer) -> bool:
    return layer.running_means.size > 0


@inline
def _matrix_of(layer: DenseLayer, slab: int) -> int:
    return slab * len(layer.matrices) // len(layer.by_slab)


@inline
def forward(layer: DenseLayer, slab: int, inputs: np.ndarray, outputs: np.ndarray, count: int) -> None:
    matrix = layer.matrices[_matrix_of(layer, slab)]
    multiply(inputs, matrix[:-1], count, outputs)
    for index in range(count):
        for start in range(0, matrix.shape[1], LANES):
            summed = load(outputs[index], start, LANES) + load(matrix[-1], start, LANES)
            store(
                outputs[index],
                start,
                minimum(maximum(summed, 0), HIDDEN_CAP) if _is_hidden(layer) else summed,
            )


@inline
def backward(
    layer: DenseLayer,
    slab: int,
    inputs: np.ndarray,
    outputs: np.ndarray,
    later: np.ndarray,
    earlier: np.ndarray,
    count: int,
) -> None:
    """From the gradients of its outputs, `later`, the slab's gradient and those of the inputs, `earlier`."""
    for start in range(0, outputs[:count].size if _is_hidden(layer) else 0, LANES):
        output = load(outputs, start, LANES)
        store(later, start, where(output > 0, where(output == HIDDEN_CAP, 0, load(later, start, LANES)), 0))
    own = layer.by_slab[slab]
    multiply(inputs.T, later[:count], len(own) - 1, own)
    _add_up_rows(later[:count], own[-1])
    _add_up_rows(inputs[:count], layer.input_sums[slab])
    multiply(later, layer.transposed[_matrix_of(layer, slab)], count, earlier)


@inline
def _mean_product(layer: DenseLayer, which: int, mean_inputs: np.ndarray, unit: int) -> np.floating:
    """Over the batch and both halves."""
    matrix, half, summed = layer.matrices[which], layer.running_means.shape[1], np.float32(0)
    for row in range(len(mean_inputs)):
        summed += mean_inputs[row] * (matrix[row, unit] + matrix[row, half + unit])
    return summed / 2


@inline
def adjust_layer(layer: DenseLayer, positions: int, momentum: float) -> None:
    """Add up the slabs' gradients, always in the same order, and take the step."""
    matrices, half = len(layer.matrices), layer.running_means.shape[1]
    slabs = len(layer.by_slab) // matrices
    layer.gradient[:] = 0
    for which in range(matrices):
        gradient, mean_inputs = layer.by_slab[which * slabs], layer.input_sums[which * slabs]
        for slab in range(which * slabs + 1, (which + 1) * slabs):
            _add(layer.by_slab[slab], gradient)
            _add(layer.input_sums[slab], mean_inputs)
        for row in range(len(mean_inputs)):
            mean_inputs[row] *= matrices / positions
        for unit in range(half):
            shared = (gradient[-1, unit] + gradient[-1, half + unit]) / np.float32(2)
            for row in range(len(mean_inputs)):
                gradient[row, unit] -= shared * mean_inputs[row]
                gradient[row, half + unit] -= shared * mean_inputs[row]
            lag = layer.running_means[which, unit] - _mean_product(layer, which, mean_inputs, unit)
            layer.running_means[which, unit] = (1 - momentum) * lag
        sources = layer.sources[which]
        for row in range(len(gradient)):
            for column in range(gradient.shape[1]):
                layer.gradient[sources[row, column, 0]] += gradient[row, column]
                layer.gradient[sources[row, column, 1]] += gradient[row, column]
    layer.gradient[-1] = 0
    for start in range(0, len(layer.gradient) - LANES, LANES):
        adjust(layer.weights, start, load(layer.gradient, start, LANES))
    if _is_hidden(layer):
        tie(layer)
    for which in range(matrices):
        for unit in range(half):
            layer.running_means[which, unit] += _mean_product(
                layer, which, layer.input_sums[which * slabs], unit
            )


@inline
def _add(numbers: np.ndarray, sums: np.ndarray) -> None:
    for start in range(0, sums.size, LANES):
        store(sums, start, load(sums, start, LANES) + load(numbers, start, LANES))
