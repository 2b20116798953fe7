"""The rounds of `Trainer`, with self-play on the device that fits the network.

The host queues ticks of self-play and steps of the optimiser in turn, and waits only at the end of
a round. Then it reads the round's totals and the new weights, and sends those back as integers.
"""

import math
from collections.abc import Mapping
from threading import Event
from typing import Any, cast

import numpy as np
import torch

from azlite.network.weights import Network
from azlite.training.architectures import BuiltIn
from azlite.training.config import Config
from azlite.training.gpu.device import Device, download, on_tensor_cores
from azlite.training.gpu.player import DevicePlayer
from azlite.training.gpu.replay import DeviceReplay
from azlite.training.learner import Learner
from azlite.training.replay import Replay
from azlite.training.schedule import Clock
from azlite.training.sources import new_streams
from azlite.training.tally import Tally
from azlite.training.targets import Targets
from azlite.training.torch_learner import TorchLearner
from azlite.training.trainer import Trainer


class DeviceTrainer(Trainer):
    """Its saved state has an empty replay: a GPU refills one in less time than it takes to write."""

    def __init__(self, config: Config, architecture: BuiltIn, device: Device) -> None:
        super().__init__(config, architecture, device.where)
        self.device, self.sizes = device, config.gpu
        self.streams = new_streams(self.game, config.seed, self.sizes.streams)
        # A round lasts a set number of ticks, so a stream that draws small budgets plays more than its share.
        self._most_each = 2 * self.sizes.moves
        self.player = DevicePlayer(
            device,
            self.game,
            architecture.shape,
            config.selfplay_search,
            config.selfplay,
            len(self.streams),
            self._most_each,
        )
        self.samples = DeviceReplay(device, self.game, self.sizes.window)

    def _new_learner(self, device: torch.device) -> Learner:
        return TorchLearner(self.architecture, self.config.fit, self.config.seed, device)

    def train_round(self, pool: Any, stop: Event, cluster: Any = None) -> Tally:
        """It needs no workers. Setting `stop` ends it early, and what it has done by then counts."""
        progress, streams, tally = self.clock.progress, self.streams[: self.sizes.streams], Tally()
        actors_steps = self.clock.steps
        quotas = self._moves_for_each_stream(len(streams), self._most_each)
        ticks = math.ceil(self.sizes.moves * self.player.ticks_per_move(progress)) if len(quotas) else 0
        if ticks:
            with self.device.stage("Hand over the network"):
                self.player.begin_round(cast(Network, self.actor), progress, streams, quotas)
        with on_tensor_cores():
            self._play_and_fit(ticks, stop)
        if self.clock.steps > actors_steps:
            tally.add(self._tally_last_step())
        with self.device.stage("Hand over the network"):
            self.actor, self.clock.owed_progress = self._export(), progress
        if ticks:
            games, budgets = self.player.games, np.array(self.config.selfplay.budgets)
            streams[:] = download(games.streams)
            targets = Targets(
                self.game.mechanics,
                self.config.fit.trace_decay,
                self.actor.meaning.discount,
                self.architecture.needs_mirror_images,
            )
            tally.add(self.samples.add(games, targets, budgets))
            played = int(tally["moves"])
            self._count_positions(played, played, self.sizes.batch, tally)
            self.ages.add(played, actors_steps, self.sizes.window)
        return tally

    def _replay_sizes(self) -> tuple[np.ndarray, int]:
        return self.samples.added, self.samples.capacity

    def _play_and_fit(self, ticks: int, stop: Event) -> None:
        """A tick is slow to run and a step slow to queue. Mixed evenly, each hides the other's cost."""
        steps = int(self.clock.steps_owed) if self._can_step() else 0
        ticked = stepped = 0
        while (ticked < ticks or stepped < steps) and not stop.is_set():
            if ticked < ticks and ticked * steps <= stepped * ticks:
                self.player.tick()
                ticked += 1
            else:
                batch = self.samples.unpack(self.samples.choose_places(self.sizes.batch, self._step_seed))
                with self.device.stage("Fit"):
                    self._step(batch)
                stepped += 1

    def _can_step(self) -> bool:
        return self.clock.steps_owed >= 1 and self.samples.is_ready()

    def restore(self, arrays: Mapping[str, np.ndarray], clock: Clock) -> None:
        super().restore(arrays, clock)
        self.replay = Replay(self.game, self.config.fit.window)
