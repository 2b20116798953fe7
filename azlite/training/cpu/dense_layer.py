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
                first, second = sources[row, column, 0], sources[row, column, 1]
                matrix[row, column] = parameters[first] + parameters[second]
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
            if _is_hidden(layer):
                summed = minimum(maximum(summed, 0), HIDDEN_CAP)
            store(outputs[index], start, summed)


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
def adjust_layer(layer: DenseLayer, positions: int, momentum: float) -> None:
    """Take the step. `momentum` is the share of its lag behind the batch that a running mean makes up."""
    layer.gradient[:] = 0
    for which in range(len(layer.matrices)):
        gradient, mean_inputs = _add_up_slabs(layer, which, positions)
        _centre(gradient, mean_inputs, layer.running_means.shape[1])
        _untie(layer, which, gradient)
    # Without the mean products, the running means are their lags. Those do not change with the weights.
    _add_mean_products(layer, -1)
    for place in range(layer.running_means.size):
        layer.running_means.flat[place] *= 1 - momentum
    for start in range(0, len(layer.gradient) - LANES, LANES):
        adjust(layer.weights, start, load(layer.gradient, start, LANES))
    if _is_hidden(layer):
        tie(layer)
    _add_mean_products(layer, 1)


@inline
def _first_slab(layer: DenseLayer, which: int) -> int:
    return which * len(layer.by_slab) // len(layer.matrices)


@inline
def _add_up_slabs(layer: DenseLayer, which: int, positions: int) -> tuple[np.ndarray, np.ndarray]:
    """A matrix's gradient and mean inputs, in its first slab's place. A fixed order gives fixed bits."""
    first = _first_slab(layer, which)
    gradient, mean_inputs = layer.by_slab[first], layer.input_sums[first]
    for slab in range(first + 1, _first_slab(layer, which + 1)):
        _add(layer.by_slab[slab], gradient)
        _add(layer.input_sums[slab], mean_inputs)
    for row in range(len(mean_inputs)):
        mean_inputs[row] *= len(layer.matrices) / positions
    return gradient, mean_inputs


@inline
def _add(numbers: np.ndarray, sums: np.ndarray) -> None:
    for start in range(0, sums.size, LANES):
        store(sums, start, load(sums, start, LANES) + load(numbers, start, LANES))


@inline
def _centre(gradient: np.ndarray, mean_inputs: np.ndarray, half: int) -> None:
    """Take out of the weights' gradient what only moves a unit's mean. That is its bias's job."""
    for unit in range(half):
        for_bias = (gradient[-1, unit] + gradient[-1, half + unit]) / np.float32(2)
        for row in range(len(mean_inputs)):
            gradient[row, unit] -= for_bias * mean_inputs[row]
            gradient[row, half + unit] -= for_bias * mean_inputs[row]


@inline
def _untie(layer: DenseLayer, which: int, gradient: np.ndarray) -> None:
    """Hand a matrix's gradient to the parameters that it is made of."""
    sources = layer.sources[which]
    for row in range(len(gradient)):
        for column in range(gradient.shape[1]):
            layer.gradient[sources[row, column, 0]] += gradient[row, column]
            layer.gradient[sources[row, column, 1]] += gradient[row, column]
    layer.gradient[-1] = 0


@inline
def _add_mean_products(layer: DenseLayer, sign: int) -> None:
    """To each running mean, what the weights make of the mean inputs, averaged over both halves."""
    half = layer.running_means.shape[1]
    for which, matrix in enumerate(layer.matrices):
        mean_inputs = layer.input_sums[_first_slab(layer, which)]
        for unit in range(half):
            product = np.float32(0)
            for row in range(len(mean_inputs)):
                product += mean_inputs[row] * (matrix[row, unit] + matrix[row, half + unit])
            layer.running_means[which, unit] += sign * product / 2
