"""Fitting with torch's own gradients and optimiser: any model on a GPU, and a user's module anywhere."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from azlite.training.architectures import Architecture
from azlite.training.config import FitSettings
from azlite.training.diagnosis import Readings, read_losses, reading_dead_units
from azlite.training.learner import BETAS, Learner, Moments
from azlite.training.loss import Losses, compute_losses
from azlite.training.replay import Batch


class TorchLearner(Learner):
    def __init__(
        self, architecture: Architecture, settings: FitSettings, seed: int, device: torch.device
    ) -> None:
        super().__init__(architecture, settings, seed)
        # Freeing one large block tells glibc to keep freed tensors, not map them anew on every step.
        torch.empty(30 << 20, dtype=torch.uint8)
        groups = architecture.parameter_groups(self.model.to(device), settings)
        self.optimiser = torch.optim.AdamW(
            groups, betas=BETAS, weight_decay=settings.weight_decay, fused=True
        )

    def step(self, batch: Batch, learning_share: float, pace: float = 1.0) -> None:
        """It does not wait for a GPU."""
        with _flushing_denormals(), self._slowing_running_means(pace):
            losses = compute_losses(self.model, batch, self.settings.stakes_power)
            self.optimiser.zero_grad()
            losses.total(self.settings.policy_weight).backward()
            for group in self.optimiser.param_groups:
                group["lr"] = learning_share * group["peak"]
            self.optimiser.step()
        self._losses = losses

    def step_and_read(self, batch: Batch, learning_share: float, pace: float = 1.0) -> Readings:
        readings: Readings = {}
        with reading_dead_units(self.model, readings):
            self.step(batch, learning_share, pace)
        gradients = [each.grad for each in self.model.parameters() if each.grad is not None]
        readings["fit/gradient_norm"] = torch.nn.utils.get_total_norm(gradients)
        return readings | read_losses(self.model, self._losses)

    def last_losses(self) -> Losses:
        return self._losses

    @contextmanager
    def _slowing_running_means(self, pace: float) -> Iterator[None]:
        means = [each for each in self.model.buffers() if each.is_floating_point()] if pace < 1 else []
        before = [mean.clone() for mean in means]
        yield
        for mean, old in zip(means, before, strict=True):
            # A module's constants, such as a mask of −∞, stay exactly as they are.
            mean.copy_(torch.where(mean == old, old, mean.lerp(old, 1 - pace)))

    def _moments(self) -> Moments:
        return {
            index: {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
            for index, tensors in self.optimiser.state_dict()["state"].items()
        }

    def _restore_moments(self, moments: Moments) -> None:
        state = {
            index: {name: torch.tensor(array) for name, array in arrays.items()}
            for index, arrays in moments.items()
        }
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": state})


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """The moments of rare features decay into denormal floats, which some CPUs are very slow at."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
