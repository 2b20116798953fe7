"""A model and its optimiser, as the trainer sees them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from threading import Event, Lock

import numpy as np
import torch

from azlite.runtime.errors import AzliteError
from azlite.training.architectures import Architecture
from azlite.training.config import FitSettings
from azlite.training.diagnosis import Readings
from azlite.training.discount import meaning_at
from azlite.training.loss import Losses
from azlite.training.replay import Batch

BETAS = 0.9, 0.99
"""AdamW's."""

Moments = dict[int, dict[str, np.ndarray]]
"""The optimiser's state as torch names it, by each parameter's place in the `parameter_groups`."""

# torch has one generator, and a cluster's worker may begin two runs at once.
_seeding = Lock()


class Learner(ABC):
    def __init__(self, architecture: Architecture, settings: FitSettings, seed: int) -> None:
        self.architecture, self.settings = architecture, settings
        meaning = meaning_at(architecture.game, settings.discount)
        with _seeding, torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.model = architecture.new_learnable(meaning)

    @abstractmethod
    def step(self, batch: Batch, learning_share: float, pace: float = 1.0) -> None:
        """Begin a step, at a share of the peak learning rates. `pace` is the same for the running means."""

    def finish(self) -> None:  # noqa: B027
        """Call it after the last `step` and before using the model."""

    @abstractmethod
    def step_and_read(self, batch: Batch, learning_share: float, pace: float = 1.0) -> Readings: ...

    @abstractmethod
    def last_losses(self) -> Losses: ...

    def help_until(self, finished: Event) -> None:  # noqa: B027
        """Take a share in the steps that another thread makes, if they can be shared."""

    @abstractmethod
    def _moments(self) -> Moments: ...

    @abstractmethod
    def _restore_moments(self, moments: Moments) -> None: ...

    def require_finite(self, losses: Losses) -> None:
        if not math.isfinite(losses.total(self.settings.policy_weight).item()):
            raise AzliteError("The loss is not a finite number. A lower fit.learning_rate may help.")

    def state(self) -> dict[str, np.ndarray]:
        arrays = {f"model/{name}": array for name, array in self.model.export().items()}
        for index, moments in self._moments().items():
            arrays |= {f"optimiser/{index}/{name}": array for name, array in moments.items()}
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.model.adopt(under("model/", arrays))
        moments: Moments = {}
        for key, array in under("optimiser/", arrays).items():
            index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = array
        self._restore_moments(moments)


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
