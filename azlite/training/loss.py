"""The one loss, for any game and any device."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from azlite.network.torch_network import Learnable, Prediction
from azlite.training.replay import Batch

# Not −∞, which times a target of 0 would be NaN.
_ILLEGAL_LOGIT = -1e4
LEAST_STAKES = 0.07
"""As a share of the usual ones. Even a lost position has some weight."""


class Losses(NamedTuple):
    value: Tensor
    value_given_event: Tensor
    policy: Tensor
    log_policy: Tensor
    """This and the rest are not losses, but what the curves are made from."""
    policy_targets: Tensor
    value_logits: Tensor
    value_targets: Tensor

    def total(self, policy_weight: float) -> Tensor:
        return self.value + self.value_given_event + policy_weight * self.policy


def compute_losses(model: Learnable, batch: Batch, stakes_power: float = 0.0) -> Losses:
    return losses_of(model, model(batch.inputs), batch, stakes_power)


def losses_of(model: Learnable, prediction: Prediction, batch: Batch, stakes_power: float = 0.0) -> Losses:
    device = prediction.values.device
    value, policy, legal = (torch.as_tensor(array, device=device) for array in batch[1:])
    before_event, by_event = prediction.values[:, :, 0], prediction.values[:, :, 1:]
    given_event = by_event.diagonal(dim1=1, dim2=2).mT

    # The target knows which event came. Take that luck out for the head that cannot know it.
    luck = model.to_values(given_event.detach()) - model.to_values(by_event.detach()).mean(2)
    log_policy = prediction.policy.where(legal, _ILLEGAL_LOGIT).log_softmax(2)
    without_luck = value - luck
    weights = _weights(model, before_event.detach(), stakes_power)
    return Losses(
        _value_loss(model, before_event, without_luck, weights),
        _value_loss(model, given_event, value, weights),
        -(policy * log_policy).sum() / value.numel() * model.game.has_policy,
        log_policy.detach(),
        policy,
        before_event.detach(),
        without_luck,
    )


def _weights(model: Learnable, logits: Tensor, stakes_power: float) -> Tensor | None:
    """They depend on the network's value alone, not on the target, so the best value is still the mean."""
    meaning = model.meaning_of_values
    if not (meaning.is_survival and stakes_power):
        return None
    values, usual = logits.sigmoid(), 1 / (1 + math.exp(-meaning.usual))
    return (values * (1 - values) / (usual * (1 - usual))).clamp(min=LEAST_STAKES) ** stakes_power


def _value_loss(model: Learnable, logits: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    """Either way, the slope at a logit is its value less its target. So the best value is their mean."""
    if model.meaning_of_values.is_survival:
        return binary_cross_entropy_with_logits(logits, targets, weights)
    excess = targets - model.meaning_of_values.usual
    exact = excess.asinh()
    return (logits.cosh() - exact.cosh() - excess * (logits - exact)).mean()
