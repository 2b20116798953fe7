"""The model's input layer: embeddings summed, centred over the batch and put through a squared ReLU.

Plain torch defines it, and runs it on a GPU. On the CPU, kernels do the same many times faster.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from azlite.network.features import (
    BLOCK,
    CELLS,
    CODES,
    FEATURES,
    SLOTS,
    factors,
    feature,
    folded_embedding,
    mirror_slot,
    pop_slot,
)
from azlite.network.shape import EMBEDDING_CAP
from azlite.runtime.kernels import inline, kernel
from azlite.runtime.vectors import (
    Vector,
    aligned_zeros,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    to_bits,
    where,
    zeros,
)


class SparseLayer(nn.Module):
    factors_of: Tensor
    first_features: Tensor
    rows: Tensor
    mirror_rows: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        # Each feature that can occur has a row. Rows of zeros serve the others, and round off the count.
        features = factors().features
        slots, codes = np.divmod(features, CODES)
        rows = np.full(FEATURES, len(features))
        rows[features] = np.arange(len(features))
        mirrors = rows[feature(mirror_slot(slots), codes)]  # type: ignore[arg-type]
        buffers = {
            "factors_of": factors().factors_of,
            "first_features": CODES * np.arange(SLOTS),
            "rows": rows,
            "mirror_rows": np.append(mirrors, [len(features)] * (8 - len(features) % 8)),
        }
        for name, array in buffers.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)
        self.table = aligned_zeros((FEATURES, width // 2), np.float32)
        self.table_gradient = aligned_zeros((FEATURES, width // 2), np.float32)

    def forward(self, embeddings: Tensor, bias: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs for each row of `codes`, and the mean that centring took away."""
        return (self.in_kernels if embeddings.is_cpu else self.in_torch)(embeddings, bias, codes)

    def in_torch(self, embeddings: Tensor, bias: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Sums of rows, as a product with a matrix of zeros and ones: tensor cores do that both ways."""
        folded = embedding_bag(self.factors_of, embeddings, mode="sum")
        left = pad(folded, (0, 0, 0, len(self.mirror_rows) - len(folded)))
        present = left.new_zeros(len(codes), len(left)).scatter_(1, self.rows[self.first_features + codes], 1)
        halves = (present @ torch.cat([left, left.index_select(0, self.mirror_rows)], 1)).view(-1, len(bias))
        mean = halves.mean(0)
        return (halves - mean + bias).clamp(0, EMBEDDING_CAP).square().view(len(codes), -1), mean.detach()

    def in_kernels(self, embeddings: Tensor, bias: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        halves, mean = _Kernels.apply(embeddings, bias, codes.numpy(), self)
        return halves.view(len(codes), -1), mean


class _Kernels(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, embeddings: Tensor, bias: Tensor, codes: np.ndarray, layer: SparseLayer
    ) -> tuple[Tensor, Tensor]:
        halves, mean = bias.new_empty(2 * len(codes), len(bias)), torch.empty_like(bias)
        _fold(embeddings.detach().numpy(), factors().features, factors().factors_of, layer.table)
        _gather(layer.table, codes, bias.detach().numpy(), halves.numpy(), mean.numpy())
        context.save_for_backward(embeddings, halves)
        context.mark_non_differentiable(mean)
        context.codes, context.layer = codes, layer
        return halves, mean

    @staticmethod
    def backward(context: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None, None]:
        embeddings, halves = context.saved_tensors
        for_embeddings, for_bias = torch.zeros_like(embeddings), torch.empty_like(embeddings[0])
        table = context.layer.table_gradient
        _scatter(
            gradient.contiguous().numpy(), halves.detach().numpy(), context.codes, table, for_bias.numpy()
        )
        _unfold(table, factors().features, factors().factors_of, for_embeddings.numpy())
        return for_embeddings, for_bias, None, None


@inline
def _filled_slots(codes: np.ndarray, row: int) -> tuple[int, int]:
    return to_bits(load(codes, row * SLOTS, CELLS) != 0), to_bits(
        load(codes, row * SLOTS + CELLS, CELLS) != 0
    )


@inline
def _add_to(array: np.ndarray, start: int, vector: Vector) -> None:
    store(array, start, load(array, start, BLOCK) + vector)


@inline
def _through_squared_relu(gradient: np.ndarray, outputs: np.ndarray, start: int) -> Vector:
    squares = load(outputs, start, BLOCK)
    return where(squares == EMBEDDING_CAP**2, 0, 2 * sqrt(squares) * load(gradient, start, BLOCK))


@kernel
def _fold(embeddings: np.ndarray, features: np.ndarray, factors_of: np.ndarray, table: np.ndarray) -> None:
    half = table.shape[1]
    for index in range(len(features)):
        for start in range(0, half, BLOCK):
            store(
                table, features[index] * half + start, folded_embedding(embeddings, factors_of[index], start)
            )


@kernel
def _gather(
    table: np.ndarray, codes: np.ndarray, bias: np.ndarray, halves: np.ndarray, mean: np.ndarray
) -> None:
    half = table.shape[1]
    for start in range(0, half, BLOCK):
        total = zeros(BLOCK, np.float32)
        for row in range(len(codes)):
            left = right = zeros(BLOCK, np.float32)
            column_slots, row_slots = _filled_slots(codes, row)
            while column_slots | row_slots:
                slot, column_slots, row_slots = pop_slot(column_slots, row_slots)
                left += load(table, feature(slot, codes[row, slot]) * half + start, BLOCK)
                right += load(table, feature(mirror_slot(slot), codes[row, slot]) * half + start, BLOCK)
            store(halves[2 * row], start, left)
            store(halves[2 * row + 1], start, right)
            total += left + right
        store(mean, start, total / len(halves))
        shift = load(bias, start, BLOCK) - load(mean, start, BLOCK)
        for summed in halves:
            clamped = minimum(maximum(load(summed, start, BLOCK) + shift, 0), EMBEDDING_CAP)
            store(summed, start, clamped * clamped)


@kernel
def _scatter(
    gradient: np.ndarray, halves: np.ndarray, codes: np.ndarray, table: np.ndarray, for_bias: np.ndarray
) -> None:
    half = table.shape[1]
    for start in range(0, half, BLOCK):
        total = zeros(BLOCK, np.float32)
        for index in range(len(halves)):
            total += _through_squared_relu(gradient, halves, index * half + start)
        store(for_bias, start, total)
        mean = total / len(halves)
        for row in range(len(codes)):
            left = _through_squared_relu(gradient, halves, 2 * row * half + start) - mean
            right = _through_squared_relu(gradient, halves, (2 * row + 1) * half + start) - mean
            column_slots, row_slots = _filled_slots(codes, row)
            while column_slots | row_slots:
                slot, column_slots, row_slots = pop_slot(column_slots, row_slots)
                _add_to(table, feature(slot, codes[row, slot]) * half + start, left)
                _add_to(table, feature(mirror_slot(slot), codes[row, slot]) * half + start, right)


@kernel
def _unfold(table: np.ndarray, features: np.ndarray, factors_of: np.ndarray, gradient: np.ndarray) -> None:
    """Hand each feature's gradient to its factors, and clear `table` for the next batch."""
    half = table.shape[1]
    for index in range(len(features)):
        for start in range(0, half, BLOCK):
            share = load(table, features[index] * half + start, BLOCK)
            store(table, features[index] * half + start, zeros(BLOCK, np.float32))
            for which in range(4):
                _add_to(gradient, factors_of[index, which] * half + start, share)
