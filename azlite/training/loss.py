"""The one loss, for any device."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from azlite.training.replay import Batch

# Not −∞, which times a target of 0 would be NaN.
_ILLEGAL_LOGIT = -1e4


class Losses(NamedTuple):
    value: Tensor
    value_given_disc: Tensor
    policy: Tensor
    log_policy: Tensor
    """Not a loss: the policy head's answer, for the curves."""

    def total(self, policy_weight: float) -> Tensor:
        return self.value + self.value_given_disc + policy_weight * self.policy


def compute_losses(model: nn.Module, batch: Batch) -> Losses:
    device = next(model.parameters()).device
    codes, value, policy, legal = (torch.as_tensor(array, device=device) for array in batch)
    prediction = model(codes)
    before_disc, by_disc = prediction.values[:, :, 0], prediction.values[:, :, 1:]
    given_disc = by_disc.diagonal(dim1=1, dim2=2).mT

    # The target knows which disc came. Take that luck out for the head that cannot know it.
    luck = given_disc.detach().sigmoid() - by_disc.detach().sigmoid().mean(2)
    log_policy = prediction.policy.where(legal, _ILLEGAL_LOGIT).log_softmax(2)
    return Losses(
        binary_cross_entropy_with_logits(before_disc, value - luck),
        binary_cross_entropy_with_logits(given_disc, value),
        -(policy * log_policy).sum() / value.numel(),
        log_policy.detach(),
    )
