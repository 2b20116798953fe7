"""Whether a device gives the CPU's answers: the same games, samples and batches, and nearly the same sums."""

from collections.abc import Iterator
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from azlite.compiler.kernels import kernel
from azlite.compiler.vectors import store
from azlite.contract.game import Game
from azlite.contract.registry import find_game
from azlite.network.evaluator import policy_logits
from azlite.network.finding import find_network
from azlite.network.guide import NetworkGuide
from azlite.network.torch_network import TorchNetwork
from azlite.network.weights import Network, load_network
from azlite.runtime.errors import AzliteError
from azlite.search.searcher import Searcher
from azlite.search.settings import SearchTuning
from azlite.search.tree import state_node_type
from azlite.selfplay.player import SelfPlayer, join_moves
from azlite.selfplay.settings import SelfPlaySettings
from azlite.training.gpu.device import Device, download, on_tensor_cores
from azlite.training.gpu.player import DevicePlayer
from azlite.training.gpu.replay import DeviceReplay
from azlite.training.loss import compute_losses
from azlite.training.replay import Batch, Replay, make_batch
from azlite.training.sources import new_streams
from azlite.training.tally import tally_moves
from azlite.training.targets import Targets, make_samples

# Every way to choose a move is in use, and play is poor enough for games to end soon.
SETTINGS = SelfPlaySettings(
    budgets=(1, 60, 200),
    first_mix=(16, 3, 1),
    last_mix=(16, 3, 1),
    temperature=0.5,
    second_best=0.6,
    resign_moves=5,
)
_TRACE_DECAY = 0.5
_LAST_MOVES = 5


class Finding(NamedTuple):
    what: str
    measured: float
    allowed: float

    @property
    def holds(self) -> bool:
        return self.measured <= self.allowed

    def require(self) -> None:
        if not self.holds:
            raise AzliteError(str(self))

    def __str__(self) -> str:
        return f"{self.what}: {self.measured:.2g} (at most {self.allowed:g})"


def require_agreement(device: Device, game: Game) -> None:
    """A small batch of each comparison."""
    for finding in compare_with_cpu(device, game, streams=64, ticks=150):
        finding.require()


def require_same_gradient(where: torch.device) -> None:
    """The one comparison for a GPU that only fits. It takes torch alone, and games from the CPU."""
    network, replay = load_network(find_network("champion")), Replay(find_game(), 100_000)
    player = SelfPlayer(
        Searcher(network, SearchTuning().at(1)), SelfPlaySettings.at(1, root_noise=0, temperature=0)
    )
    for moves in player.play_streams(new_streams(network.game, 0, 16), [250] * 16, Event()):
        replay.add(make_samples(network.game, moves, _targets(network)))
    batch = replay.draw(3500)
    _compare_gradients(network, batch, batch, where).require()


def compare_with_cpu(device: Device, game: Game, streams: int, ticks: int) -> Iterator[Finding]:
    """Two rounds of self-play with the champion, and a step's worth of fitting to the second."""
    network = load_network(find_network("champion", game))
    search, firsts = SearchTuning().at(max(SETTINGS.budgets)), new_streams(network.game, 0, streams)
    on_cpu = SelfPlayer(Searcher(network, search), SETTINGS)
    _play_nearly_to_the_end(on_cpu, firsts[: streams // 2])
    player = _RefereedPlayer(device, game, network.shape, search, SETTINGS, streams, ticks)
    with on_tensor_cores():
        first_round = _play_round(player, network, firsts, ticks)
        second_round = _play_round(player, network, download(player.games.streams), ticks)
        played = [join_moves(list(pieces)) for pieces in zip(first_round, second_round, strict=True)]
        yield from _compare_games(played, on_cpu, firsts)
        # The same error in a logit moves survival by at most a quarter as much as it moves points.
        allowed = 0.005 if network.meaning.is_survival else 0.02
        yield Finding(f"Largest error in the values of {player.boards:,} boards", player.value_error, allowed)
        yield Finding("Largest error in their policy logits", player.logit_error, 0.3)
        yield from _compare_learning(player, second_round, network)


def _play_nearly_to_the_end(on_cpu: SelfPlayer, streams: np.ndarray) -> None:
    """So that a short check sees games end and new ones begin, however long they are."""
    trial = streams.copy()
    trial["stop_game"] = trial["game"] + 1
    games = on_cpu.play_streams(trial, [on_cpu.game.max_moves] * len(trial), Event())
    on_cpu.play_streams(streams, [max(len(moves) - _LAST_MOVES, 0) for moves in games], Event())


def _targets(network: Network) -> Targets:
    return Targets(network.game.mechanics, _TRACE_DECAY, network.meaning.discount, mirrors=True)


def _play_round(player: DevicePlayer, network: Network, streams: np.ndarray, ticks: int) -> list[np.ndarray]:
    """Each stream's moves."""
    player.begin_round(network, 0.0, streams, np.full(len(streams), ticks))
    for _ in range(ticks):
        player.tick()
    rows, counts = download(player.games.moves), download(player.games.played)
    return [row[:count].copy() for row, count in zip(rows, counts, strict=True)]


@kernel
def _evaluate_nodes(guide: NetworkGuide, nodes: np.ndarray, indices: np.ndarray, logits: np.ndarray) -> None:
    guide.evaluate(nodes, indices)
    game = guide.evaluator.game
    for node in indices:
        stage = game.find_stage(game.read_state(nodes[node]))
        for head in range(logits.shape[1]):
            store(logits[node, head], 0, policy_logits(guide.evaluator, stage, head, guide.summaries[node]))


class _RefereedPlayer(DevicePlayer):
    """Floats and integers round differently, and a search that saw either would soon part from the other.

    So this notes how far the device's answers are from the CPU evaluator's, and then plays on the CPU's.
    """

    boards, value_error, logit_error = 0, 0.0, 0.0

    def begin_round(self, network: Network, progress: float, streams: np.ndarray, quotas: np.ndarray) -> None:
        super().begin_round(network, progress, streams, quotas)
        self._network = network

    def answer(self) -> tuple[Tensor, Tensor]:
        values, logits = map(download, super().answer())
        batch = download(self.leaves)
        rows, places = np.nonzero(batch["is_taken"])
        leaves = batch[rows, places]
        game, nodes = self.game, np.zeros(len(leaves), state_node_type(self.game))
        for name in game.state_type.names or ():
            nodes[name] = leaves[name]
        exact_logits = np.zeros((len(leaves), game.heads, game.action_lanes), np.float32)
        guide: Any = self._network.new_guide(len(leaves), 1.0)
        _evaluate_nodes(guide, nodes, np.arange(len(leaves)), exact_logits)
        exact_values, exact_logits = nodes["values"], exact_logits[..., : game.actions]
        self.boards += len(leaves)
        # Unlike Python's, numpy's maximum keeps a NaN.
        self.value_error = (
            np.abs(values[rows, :, places] - exact_values) / np.maximum(np.abs(exact_values), 1)
        ).max(initial=self.value_error)
        self.logit_error = np.abs(logits[rows, :, :, places] - exact_logits).max(initial=self.logit_error)
        values[rows, :, places], logits[rows, :, :, places] = exact_values, exact_logits
        return self.device.upload(values), self.device.upload(logits)


def _differences(records: np.ndarray, expected: np.ndarray, but: str = "") -> int:
    """How many records differ in any field but one. Padding may hold anything."""
    different = np.zeros(records.size, bool)
    for name in set(records.dtype.names or ()) - {but}:
        ours, theirs = (each[name].reshape(records.size, -1) for each in (records, expected))
        different |= ((ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))).any(1)
    return int(different.sum())


def _compare_games(played: list[np.ndarray], on_cpu: SelfPlayer, streams: np.ndarray) -> Iterator[Finding]:
    moves = join_moves(played)
    if not moves["game_over"].any():
        raise AzliteError(f"No game came to its end, in {len(moves):,} moves.")
    expected = join_moves(on_cpu.play_streams(streams, list(map(len, played)), Event()))
    what = f"Of {len(moves):,} moves, with {moves['game_over'].sum():,} games' ends, those that differ"
    yield Finding(what, _differences(moves, expected, but="policy"), 0)
    # Each kind of hardware has its own exponential function.
    error = np.abs(moves["policy"] - expected["policy"]).max()
    yield Finding("Largest error in a policy target", error, 1e-5)


def _compare_learning(player: DevicePlayer, played: list[np.ndarray], network: Network) -> Iterator[Finding]:
    game, moves, budgets = network.game, join_moves(played), np.array(SETTINGS.budgets)
    replay, expected = DeviceReplay(player.device, game, 8 * len(moves)), Replay(game, 8 * len(moves))
    tally = replay.add(player.games, _targets(network), budgets)
    for row in played:
        expected.add(make_samples(game, row, _targets(network)))
    wrong = _differences(download(replay.rings), expected.rings) + (
        tally != tally_moves(game, moves, budgets)
    )
    yield Finding(f"Of {len(moves):,} samples and their totals, those that differ", wrong, 0)

    places = replay.choose_places(min(len(moves), 14_000), 0)
    batch = replay.unpack(places)
    expected_batch = make_batch(game, np.take_along_axis(expected.rings, download(places), 1))
    wrong = sum((download(ours) != theirs).sum() for ours, theirs in zip(batch, expected_batch, strict=True))
    yield Finding(f"Entries that differ in a batch of {places.numel():,}", wrong, 0)

    yield _compare_gradients(network, batch, expected_batch, player.device.where)


def _compare_gradients(network: Network, batch: Batch, expected_batch: Batch, where: torch.device) -> Finding:
    gradient = _gradient(network, batch, where)
    expected_gradient = _gradient(network, expected_batch, torch.device("cpu"))
    error = (gradient - expected_gradient).norm() / expected_gradient.norm()
    return Finding("Relative error in a batch's gradient", error.item(), 0.1)


def _gradient(network: Network, batch: Batch, where: torch.device) -> Tensor:
    model = TorchNetwork(network.game, network.shape).to(where)
    model.adopt(network.parameters)
    gradients = torch.autograd.grad(compute_losses(model, batch).total(0.001), list(model.parameters()))
    return torch.cat([gradient.flatten() for gradient in gradients]).cpu()
