"""The `Learner` whose steps are `FitStep`s."""

from functools import partial
from threading import Event
from typing import cast

import numpy as np
import torch

from azlite.network.torch_network import MEAN_MOMENTUM, Prediction, TorchNetwork
from azlite.training.architectures import BuiltIn
from azlite.training.config import FitSettings
from azlite.training.cpu.adam import set_rates
from azlite.training.cpu.layout import MomentsOf, new_scratch, new_step
from azlite.training.cpu.sharing import SharedJob
from azlite.training.diagnosis import Readings, read_losses
from azlite.training.learner import Learner, Moments
from azlite.training.loss import Losses, losses_of
from azlite.training.replay import Batch, by_stage_and_head

# The share of its lag that a dense layer's running mean makes up in a step, at the peak learning rate.
# At 0 units die, and at torch's momentum the batches' noise gets into the values.
_DENSE_MOMENTUM = 0.02


class KernelLearner(Learner):
    def __init__(self, architecture: BuiltIn, settings: FitSettings, seed: int) -> None:
        super().__init__(architecture, settings, seed)
        self._moments_of: MomentsOf = {}
        self._steps = 0
        self.job = new_step(cast(TorchNetwork, self.model), settings.batch, self._moments_of)
        self._shared = SharedJob(self.job, self.job.tasks_by_phase, partial(new_scratch, self.job))

    def step(self, batch: Batch, learning_share: float, pace: float = 1.0) -> None:
        """Helpers begin on it at once, while the caller draws the next batch."""
        self.finish()
        job, settings, meaning = self.job, self.settings, self.model.meaning_of_values
        self._steps += 1
        for own, given in zip(job.batch, batch, strict=True):
            own[:] = given.reshape(own.shape)
        policy_weight = settings.policy_weight * self.model.game.has_policy
        momenta = MEAN_MOMENTUM * pace, _DENSE_MOMENTUM * learning_share * pace
        job.settings[0] = meaning.is_survival, meaning.usual, settings.stakes_power, policy_weight, *momenta
        for adjustable in job.input_layer.bias, *(layer.weights for layer in job.layers):
            set_rates(adjustable, self._steps, learning_share * settings.learning_rate, settings.weight_decay)
        rate = learning_share * settings.embedding_learning_rate
        set_rates(job.input_layer.embeddings, self._steps, rate, settings.weight_decay)
        self._shared.begin()

    def finish(self) -> None:
        self._shared.finish()

    def help_until(self, finished: Event) -> None:
        self._shared.help_until(finished)

    def step_and_read(self, batch: Batch, learning_share: float, pace: float = 1.0) -> Readings:
        self.step(batch, learning_share, pace)
        self.finish()
        job, stages = self.job, self.model.game.stages
        squares = job.input_layer.squared_gradients.sum() + sum(
            np.square(each.gradient).sum() for each in job.layers
        )
        # A layer's inputs are the units of the one before. Only the dense layers' differ by stage.
        sums = [
            layer.input_sums.reshape(kinds, -1, layer.input_sums.shape[1]).sum(1)
            for layer, kinds in zip(job.layers, (1, stages, stages), strict=True)
        ]
        return read_losses(self.model, self.last_losses()) | {
            "fit/gradient_norm": torch.tensor(squares).sqrt(),
            "fit/dead_units": torch.tensor(np.mean([np.mean(each == 0) for each in sums])),
        }

    def last_losses(self) -> Losses:
        game, meaning = self.model.game, self.model.meaning_of_values
        logits = self.job.logits.reshape(game.stages, game.heads, *self.job.logits.shape[1:]).swapaxes(2, 3)
        values, policy, _ = np.split(logits, np.cumsum([1 + game.heads, game.actions]), axis=2)
        values = values + (meaning.usual if meaning.is_survival else 0)
        prediction = Prediction(*(torch.from_numpy(each.copy()) for each in (values, policy)))
        return losses_of(
            self.model, prediction, by_stage_and_head(game, self.job.batch), self.settings.stakes_power
        )

    def _in_torch_order(self) -> list[tuple[np.ndarray, np.ndarray]]:
        groups = self.architecture.parameter_groups(self.model, self.settings)
        return [self._moments_of[parameter] for group in groups for parameter in group["params"]]

    def _moments(self) -> Moments:
        return {
            index: {"step": np.array(self._steps, np.float32), "exp_avg": first, "exp_avg_sq": second}
            for index, (first, second) in enumerate(self._in_torch_order())
        }

    def _restore_moments(self, moments: Moments) -> None:
        """A run that has made no step may have saved none."""
        for (first, second), (_, saved) in zip(self._in_torch_order(), sorted(moments.items()), strict=False):
            first[:], second[:] = saved["exp_avg"], saved["exp_avg_sq"]
            self._steps = int(saved["step"].item())
