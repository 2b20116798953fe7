"""The one loss, for any device."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from azlite.drop7.board import SIZE
from azlite.network.model import Model
from azlite.training.replay import Batch

# Far enough below any real logit to get no probability, and not so far that exp() slows down.
_ILLEGAL_LOGIT = -60.0


class Losses(NamedTuple):
    value: Tensor
    value_given_disc: Tensor
    policy: Tensor
    log_policy: Tensor
    """Not a loss: the policy head's answer, for the curves."""

    def total(self, policy_weight: float) -> Tensor:
        return self.value + self.value_given_disc + policy_weight * self.policy


def compute_losses(model: Model, batch: Batch) -> Losses:
    codes, next_disc, value, policy, legal = (
        torch.from_numpy(array).to(model.embeddings.device) for array in batch
    )
    prediction = model(codes)
    before_disc, by_disc = prediction.values.split([1, SIZE], 1)
    disc = next_disc - 1

    # The target knows which disc came. Take that luck out for the head that cannot know it.
    expected = by_disc.detach().sigmoid()
    value_before_disc = value - expected.gather(1, disc) + expected.mean(1, keepdim=True)

    logits = prediction.policies.gather(1, disc[:, None].expand(-1, -1, SIZE, -1)).squeeze(1)
    log_policy = logits.where(legal, _ILLEGAL_LOGIT).log_softmax(1)
    return Losses(
        binary_cross_entropy_with_logits(before_disc, value_before_disc),
        binary_cross_entropy_with_logits(by_disc.gather(1, disc), value),
        -(policy * log_policy).sum() / value.numel(),
        log_policy.detach(),
    )
