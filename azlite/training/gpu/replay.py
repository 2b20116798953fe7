"""Targets, the replay and its batches, on a device."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from azlite.runtime.kernels import methods
from azlite.training.gpu.device import Array, Device, download
from azlite.training.gpu.search_jobs import Games
from azlite.training.replay import (
    CANDIDATES,
    GROUPS,
    Batch,
    append_samples,
    by_rise_and_disc,
    fill_position,
    group_of,
    new_batch,
    windows,
)
from azlite.training.tally import TOTALS, Tally, add_up, tally_of_totals
from azlite.training.targets import SAMPLE, fill_samples


@methods
class Targets(NamedTuple):
    """For each stream: turn its round's moves into samples, and count them."""

    moves: np.ndarray
    played: np.ndarray
    trace_decay: float
    budgets: np.ndarray
    samples: np.ndarray
    counts: np.ndarray
    """Group, stream."""
    totals: np.ndarray
    by_budget: np.ndarray

    def work(self, index: int) -> None:
        moves = self.moves[index][: self.played[index]]
        fill_samples(moves, self.trace_decay, self.samples[index])
        add_up(moves, self.budgets, self.totals[index], self.by_budget[index])
        for turn in range(len(moves)):
            self.counts[group_of(moves[turn]), index] += 1


@methods
class Append(NamedTuple):
    """For each stream: add its samples to the rings, after those of the streams before it."""

    samples: np.ndarray
    played: np.ndarray
    starts: np.ndarray
    rings: np.ndarray
    uses: np.ndarray

    def work(self, index: int) -> None:
        append_samples(
            self.rings, self.uses, self.starts[:, index], self.samples[index][: self.played[index]]
        )


@methods
class Draw(NamedTuple):
    """For each position of a batch: unpack the sample at its place in its group's ring."""

    rings: np.ndarray
    places: np.ndarray
    batch: Batch

    def work(self, index: int) -> None:
        group, position = index // self.places.shape[1], index % self.places.shape[1]
        fill_position(self.batch, group, position, self.rings[group, self.places[group, position]])


class DeviceReplay:
    """`Replay` on a device. One round's samples must not go all the way round a ring."""

    def __init__(self, device: Device, window: int) -> None:
        self.device, self.capacity = device, window // GROUPS
        self.rings = device.zeros((GROUPS, self.capacity), SAMPLE)
        self.uses = device.zeros((GROUPS, self.capacity), np.int32)
        self.added = np.zeros(GROUPS, np.int64)
        self._generator = torch.Generator(device.where)

    def add(self, games: Games, trace_decay: float, budgets: np.ndarray) -> Tally:
        """Take in a round's moves. The host learns only their totals."""
        device, streams = self.device, len(games.played)
        samples, counts = device.zeros(games.moves.shape, SAMPLE), device.zeros((GROUPS, streams), np.int64)
        totals = device.zeros((streams, len(TOTALS)), np.int64)
        by_budget = device.zeros((streams, len(budgets), 2), np.int64)
        settings = float(trace_decay), device.upload(budgets)
        device.run(Targets(games.moves, games.played, *settings, samples, counts, totals, by_budget), streams)
        starts = device.upload(self.added)[:, None] + counts.cumsum(1) - counts
        device.run(Append(samples, games.played, starts, self.rings, self.uses), streams)
        self.added += download(counts.sum(1))
        self._newest = device.upload(self.added[:, None] - 1)
        self._windows = device.upload(windows(self.added[:, None], self.capacity))
        return tally_of_totals(download(totals.sum(0)), download(by_budget.sum(0)), budgets)

    def is_ready(self) -> bool:
        return bool(self.added.all())

    def choose_places(self, size: int, seed: int) -> Tensor:
        """Where about `size` samples are: the same number in each group's ring.

        Each is the least used of its candidates. Unlike the CPU's, one batch's draws do not see each other.
        """
        shape, generator = (GROUPS, round(size / GROUPS) * CANDIDATES), self._generator.manual_seed(seed)
        ages = torch.randint(1 << 62, shape, generator=generator, device=self.device.where) % self._windows
        candidates = (self._newest - ages) % self.capacity
        least_used = self.uses.gather(1, candidates).view(GROUPS, -1, CANDIDATES).argmin(2, keepdim=True)
        places = candidates.view(GROUPS, -1, CANDIDATES).gather(2, least_used).squeeze(2)
        self.uses.scatter_add_(1, places, self.uses.new_ones(places.shape))
        return places

    def unpack(self, places: Array) -> Batch:
        batch = new_batch(places.shape[1], self.device.zeros)
        self.device.run(Draw(self.rings, places, batch), places.numel())
        return by_rise_and_disc(batch)
