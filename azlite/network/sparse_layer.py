"""The model's input layer: embeddings summed, centred over the batch and put through a squared ReLU."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from azlite.contract.features import FeatureSet
from azlite.network.evaluator import EMBEDDING_CAP


class SparseLayer(nn.Module):
    factors_of: Tensor
    firsts: Tensor
    places: Tensor
    rows: Tensor

    def __init__(self, features: FeatureSet) -> None:
        super().__init__()
        count, row_count = len(features.features), len(features.factors_of)
        # Each feature that can occur has a place. Places of zeros serve the others, and round off the count.
        places = np.full(features.numbers, count)
        places[features.features] = np.arange(count)
        rows = np.concatenate([features.rows, np.full((8 - count % 8, 2), row_count)])
        buffers = {
            "factors_of": features.factors_of,
            "firsts": features.firsts,
            "places": places,
            "rows": rows,
        }
        for name, array in buffers.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

    def forward(self, embeddings: Tensor, bias: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs for each row of `codes`, and the mean that centring took away.

        Rows are summed as a product with a matrix of zeros and ones: tensor cores do that both ways.
        """
        folded = pad(embedding_bag(self.factors_of, embeddings, mode="sum"), (0, 0, 0, 1))
        table = folded.index_select(0, self.rows.flatten()).view(len(self.rows), -1)
        present = table.new_zeros(len(codes), len(table)).scatter_(1, self.places[self.firsts + codes], 1)
        halves = (present @ table).view(-1, len(bias))
        mean = halves.mean(0)
        return (halves - mean + bias).clamp(0, EMBEDDING_CAP).square().view(len(codes), -1), mean.detach()
