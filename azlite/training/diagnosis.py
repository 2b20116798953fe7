"""Readings that tell whether fitting is healthy. They only look, and only at a step now and then."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.special import entr

from azlite.network.sparse_layer import SparseLayer
from azlite.network.torch_network import Learnable, MirroredLayer
from azlite.training.loss import Losses
from azlite.training.replay import windows

STEPS_BETWEEN_READINGS = 40
_RECTIFIERS = nn.ReLU, nn.Hardtanh

Readings = dict[str, Tensor]
"""By their curves' tags. They stay tensors until they are logged, so that no step waits for a GPU."""


@contextmanager
def reading_dead_units(model: Learnable, readings: Readings) -> Iterator[None]:
    """A unit is dead if it gives the whole batch one answer. Each layer counts the same."""
    shares: list[Tensor] = []

    def look(layer: nn.Module, _: Any, output: Any) -> None:
        outputs = (output[0] if isinstance(layer, SparseLayer) else output).detach()
        over_positions = [2] if isinstance(layer, MirroredLayer) else [0, *range(2, outputs.ndim)]
        is_dead = outputs.amax(over_positions) == outputs.amin(over_positions)
        shares.append(is_dead.count_nonzero() / is_dead.numel())

    with ExitStack() as hooks:
        for layer in model.modules():
            if isinstance(layer, (SparseLayer, MirroredLayer, *_RECTIFIERS)):
                hooks.enter_context(layer.register_forward_hook(look))
        yield
    if shares:
        readings["fit/dead_units"] = torch.stack(shares).mean()


@torch.no_grad()
def read_losses(model: Learnable, losses: Losses) -> Readings:
    targets, errors = losses.value_targets, losses.value_targets - model.to_values(losses.value_logits)
    readings = {
        "loss/value_excess": losses.value.detach(),
        "fit/explained_variance": 1 - errors.var() / targets.var(),
    }
    if model.meaning_of_values.is_survival:
        # Taking the luck out can push a target just past 0 or 1.
        chances = targets.clamp(0, 1)
        loss = nn.functional.binary_cross_entropy_with_logits(losses.value_logits, chances)
        readings["loss/value_excess"] = loss - (entr(chances) + entr(1 - chances)).mean()
    if model.game.has_policy:
        readings["loss/policy_excess"] = losses.policy - entr(losses.policy_targets).sum() / targets.numel()
    return readings


def mean_readings(all_readings: list[Readings]) -> dict[str, float]:
    """Targets that are all alike have no variance to explain, so that reading is left out."""
    names = all_readings[0] if all_readings else ()
    means = {name: torch.stack([each[name] for each in all_readings]).mean().item() for name in names}
    return {name: mean for name, mean in means.items() if np.isfinite(mean)}


class ReplayAges:
    """For each round in the replay: its samples, and the optimiser's steps when its network was made."""

    def __init__(self) -> None:
        self.rounds: deque[tuple[int, int]] = deque()
        self._samples = 0

    def add(self, samples: int, steps: int, room: int) -> None:
        if samples:
            self.rounds.append((samples, steps))
            self._samples += samples
            while self._samples - self.rounds[0][0] >= room:
                self._samples -= self.rounds.popleft()[0]

    def mean_age(self, added: np.ndarray, capacity: int, steps: int) -> float:
        """Of the samples that batches are now drawn from, in steps."""
        samples, made_at = np.array(self.rounds)[::-1].T
        in_window = np.diff(samples.cumsum().clip(max=windows(added, capacity).sum()), prepend=0)
        return float(steps - np.average(made_at, weights=in_window))

    def state(self) -> dict[str, np.ndarray]:
        return {"replay/rounds": np.array(self.rounds, np.int64).reshape(-1, 2)}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """A run from before this curve has none, and its age is that of the rounds since."""
        self.rounds = deque(map(tuple, arrays.get("replay/rounds", np.zeros((0, 2))).tolist()))
        self._samples = sum(samples for samples, _ in self.rounds)
