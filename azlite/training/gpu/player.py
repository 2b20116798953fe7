"""Many streams of self-play, stepped together on a device. Nothing in a tick waits for the host."""

import math

import numpy as np
import torch
from torch import Tensor

from azlite.contract.game import Game
from azlite.network.shape import Shape
from azlite.network.torch_network import TorchNetwork
from azlite.network.weights import Network
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchSettings
from azlite.search.tree import new_tree
from azlite.selfplay.play import move_type, stream_type
from azlite.selfplay.player import ONE_PLY_EVALUATIONS, SelfPlayer
from azlite.selfplay.settings import SelfPlaySettings
from azlite.training.gpu.device import Device, map_arrays
from azlite.training.gpu.search_jobs import (
    PIECE,
    STATUS,
    WORDS,
    Deliver,
    Embed,
    Encode,
    Streams,
    Submit,
    Visit,
    leaf_type,
)

# Rough means over self-play.
_EVALUATIONS_PER_VISIT = 4
_SECOND_LOOKS = 0.4
# The batch has at most so many places for each stream. One-ply play needs about twenty.
_MOST_PLACES_EACH = 25
_STREAMS_PER_STEP = 1024


class DevicePlayer:
    """A search may go on into the next round, and then takes its later values from a newer network."""

    def __init__(
        self,
        device: Device,
        game: Game,
        shape: Shape,
        search: SearchSettings,
        settings: SelfPlaySettings,
        count: int,
        moves: int,
    ) -> None:
        """Each of `count` streams has room for so many `moves` in a round."""
        self.device, self.game, self.width, self.count = device, game, shape.width, count
        self.search, self.settings = search, settings
        with torch.random.fork_rng(devices=[]):
            self.model = TorchNetwork(game, shape).to(device.where).eval().requires_grad_(False)
        tree = new_tree(game, self.search.evaluations)
        self.games = Streams(
            map_arrays(lambda array: device.zeros((count, *array.shape), array.dtype), tree),
            device.zeros((count, len(tree.states), game.heads, game.action_lanes), np.float32),
            device.zeros((count,), stream_type(game)),
            device.zeros((count,), STATUS),
            device.zeros((count, moves), move_type(game)),
            device.zeros((count,), np.int64),
            device.zeros((count,), np.int64),
        )
        self.wanted = device.zeros((self.game.stages, count), np.int64)
        self.descents = device.zeros((count,), np.int64)
        self.sent = device.zeros((self.game.stages, count), np.int64)
        self.firsts = device.upload(game.features.firsts)
        self.places = 0
        """In each row of the batch."""

    def begin_round(self, network: Network, progress: float, streams: np.ndarray, quotas: np.ndarray) -> None:
        """Each stream will play at most its quota. `streams` must be as any earlier round left them."""
        device, player = self.device, SelfPlayer(Searcher(network, self.search), self.settings, progress)
        self.model.adopt(network.parameters)
        compiled = network.compiled
        # A GPU has the memory to keep each feature's two rows side by side, which spares it a look-up.
        rows = device.upload((compiled.table * compiled.steps).view(np.int32))
        self.table = rows[device.upload(compiled.rows.astype(np.int64))]
        self.bias = device.upload(np.tile(compiled.bias, 2).view(np.int32))
        self.games = self.games._replace(streams=device.upload(streams), quotas=device.upload(quotas))
        self.games.played[:] = 0
        self.plan, self.habits = player.searcher.plan, map_arrays(device.upload, player.habits)
        self._size_batch()

    def ticks_per_move(self, progress: float) -> float:
        """Roughly: it only sets the length of a round."""
        budgets = np.array(self.settings.budgets)
        later_visits = (budgets - ONE_PLY_EVALUATIONS).clip(0) / _EVALUATIONS_PER_VISIT
        later_visits[budgets == 1] = _SECOND_LOOKS * self.settings.second_look
        return 1 + self.settings.mix(progress) @ later_visits

    def _size_batch(self) -> None:
        """Make each row as long as the busiest would have needed in the last round, had no stream waited."""
        descents, states = self.descents.sum().item(), self.sent.sum(1).max().item()
        self.descents[:] = self.sent[:] = 0
        most = _MOST_PLACES_EACH / self.game.stages
        each = min(states / descents, most) if descents else most
        # Tensor cores want round sizes, and a size that seldom changes spares the allocator.
        step = 32 * math.ceil(self.count / _STREAMS_PER_STEP)
        places = step * max(1, math.ceil(each * self.count / step))
        if places != self.places:
            self.places = places
            self.leaves = self.device.zeros((self.game.stages, places), leaf_type(self.game))
            self.codes = self.device.zeros((self.game.stages * places, WORDS), np.int64)
            self.inputs = self.device.zeros((self.game.stages, places, self.width), np.float32)

    def tick(self) -> None:
        device, games, sharpness = self.device, self.games, float(self.search.sharpness)
        device.run(Visit(games, self.plan, self.habits, sharpness, self.wanted, self.descents), self.count)
        with device.stage("Share out places"):
            ends = self.wanted.cumsum(1)
        device.run(Submit(self.game.mechanics, games, self.wanted, ends, self.leaves, self.sent), self.count)
        values, logits = self.answer()
        device.run(Deliver(games, self.leaves, values, logits), len(self.codes))  # type: ignore[arg-type]

    def answer(self) -> tuple[Tensor, Tensor]:
        """The values and policy logits of the batch, as `Deliver` takes them."""
        self.device.run(Encode(self.game.mechanics, self.leaves, self.codes), len(self.codes))
        self.device.run(
            Embed(self.table, self.firsts, self.bias, self.codes, self.inputs), self.inputs.numel() // PIECE
        )
        with self.device.stage("Dense layers"):
            prediction = self.model.answer(self.inputs)
            return self.model.to_values(prediction.values).contiguous(), prediction.policy.contiguous()
