"""One *tick* of self-play, in which every stream of games visits its tree once.

The network takes a batch of fixed size, so the host never has to ask how many states there are.
It has a row for each of the game's stages, as the network has weights for each. A state that
does not fit waits for a later tick, with its stream, and that spreads the streams over the rows.
"""

from typing import NamedTuple

import numpy as np

from azlite.compiler.bits import lowest_bit, without_lowest_bit
from azlite.compiler.kernels import methods
from azlite.compiler.vectors import convert, load_aligned, size_of, store_aligned, view
from azlite.contract.features import SLOTS
from azlite.contract.game import Game
from azlite.contract.mechanics import Mechanics
from azlite.network.evaluator import SQUARE_UNIT, squared_relu
from azlite.search.driver import finish_visit
from azlite.search.forest import KeptPriors, tree_at
from azlite.search.puct import Plan, descend
from azlite.search.tree import Tree
from azlite.selfplay.play import Habits, begin_move, finish_move

STATUS = np.dtype([("is_searching", "?"), ("unsent", "<i8")], align=True)
"""`unsent` has a bit for each of the tree's waiting states that has not yet had a place in the batch."""


def leaf_type(game: Game) -> np.dtype:
    """A place in the batch."""
    return np.dtype([*game.state_fields, ("is_taken", "?"), ("stream", "<i4"), ("node", "<i4")], align=True)


PIECE = 8
"""The units of the accumulator that one thread sums: 16 bytes, the most that it can load at once."""
_PAIRS = PIECE // 2
WORDS = SLOTS // 8


class Streams(NamedTuple):
    """Every array's first axis is the stream."""

    trees: Tree
    logits: np.ndarray
    """The policy head's answers, until a descent asks for one: state node, head, action."""
    streams: np.ndarray
    statuses: np.ndarray
    moves: np.ndarray
    played: np.ndarray
    """How many of its `moves` are filled."""
    quotas: np.ndarray
    """It pauses when it has played this many."""


@methods
class Visit(NamedTuple):
    """For each stream: back up the last answers, play the move if its search is over, and descend."""

    games: Streams
    plan: Plan
    habits: Habits
    sharpness: float
    wanted: np.ndarray
    """The places that it now needs: row, stream."""
    descents: np.ndarray
    """A running count for each stream."""

    def work(self, index: int) -> None:
        games = self.games
        tree, stream, status = tree_at(games.trees, index), games.streams[index], games.statuses[index]
        may_go_on = status["unsent"] == 0 and games.played[index] < games.quotas[index]
        if may_go_on and status["is_searching"] and finish_visit(tree, self.plan):
            finish_move(tree, self.plan, self.habits, stream, games.moves[index, games.played[index]])
            games.played[index] += 1
            status["is_searching"], may_go_on = False, games.played[index] < games.quotas[index]
        if may_go_on:
            if not status["is_searching"]:
                begin_move(self.plan.game, tree, self.habits, stream)
            waiting = descend(tree, KeptPriors(games.logits[index], self.sharpness), self.plan)  # type: ignore[arg-type]
            status["is_searching"], status["unsent"] = True, (1 << waiting) - 1
            self.descents[index] += 1
        for row in range(len(self.wanted)):
            self.wanted[row, index] = 0
        unsent = status["unsent"]
        while unsent:
            state = self.plan.game.read_state(tree.states[tree.waiting[lowest_bit(unsent)]])
            self.wanted[self.plan.game.find_stage(state), index] += 1
            unsent = without_lowest_bit(unsent)


@methods
class Submit(NamedTuple):
    """For each stream: put as many of its states in the batch as fit."""

    game: Mechanics
    games: Streams
    wanted: np.ndarray
    ends: np.ndarray
    """Running sums of `wanted` along each row. So places are shared out with no race for them."""
    leaves: np.ndarray
    sent: np.ndarray
    """A running count of places taken: row, stream."""

    def work(self, index: int) -> None:
        tree, status = tree_at(self.games.trees, index), self.games.statuses[index]
        unsent = status["unsent"]
        while unsent:
            turn, unsent = lowest_bit(unsent), without_lowest_bit(unsent)
            node = tree.waiting[turn]
            state = self.game.read_state(tree.states[node])
            row = self.game.find_stage(state)
            place = self.ends[row, index] - self.wanted[row, index]
            if place < self.leaves.shape[1]:
                leaf = self.leaves[row, place]
                self.game.write_state(leaf, state)
                leaf["is_taken"], leaf["stream"], leaf["node"] = True, index, node
                self.wanted[row, index] -= 1
                self.sent[row, index] += 1
                status["unsent"] ^= 1 << turn


@methods
class Encode(NamedTuple):
    """For each place in the batch: the codes of its state."""

    game: Mechanics
    leaves: np.ndarray
    codes: np.ndarray
    """Place, word. A word has the codes of eight slots, a byte each.

    A vacant place has 0 in its first word, which no state has.
    """

    def work(self, index: int) -> None:
        leaf = self.leaves[index // self.leaves.shape[1], index % self.leaves.shape[1]]
        if not leaf["is_taken"]:
            self.codes[index, 0] = 0
            return
        early, late = self.game.encode_state(self.game.read_state(leaf))
        store_aligned(self.codes[index], 0, view(early, np.int64))
        store_aligned(self.codes[index], WORDS // 2, view(late, np.int64))


@methods
class Embed(NamedTuple):
    """For each piece of each place: the network's input layer, from the CPU evaluator's integers.

    Neighbouring threads read neighbouring pieces of the same embedding, and branch together.
    """

    table: np.ndarray
    """Feature, half, unit.

    Like `bias`, it has two 16-bit integers in each 32. Only so does a piece take a single load.
    """
    firsts: np.ndarray
    bias: np.ndarray
    codes: np.ndarray
    inputs: np.ndarray
    """Row, place, unit. The torch model has the left half's units first, and then the right's."""

    def work(self, index: int) -> None:
        width = self.inputs.shape[2]
        place, unit = PIECE * index // width, PIECE * index % width
        if self.codes[place, 0] == 0:
            return
        low = load_aligned(self.bias, unit // 2, _PAIRS)
        high = low >> 16
        for word in range(WORDS):
            slot, codes = 8 * word, np.uint64(self.codes[place, word])
            while codes:
                feature = self.firsts[slot] + np.intp(codes & np.uint64(255))
                pairs = load_aligned(self.table, feature * (width // 2) + unit // 2, _PAIRS)
                low, high = low + pairs, high + (pairs >> 16)
                slot, codes = slot + 1, codes >> np.uint64(8)
        summed = view(low & 0xFFFF | high << 16, np.int16)
        store_aligned(
            self.inputs, PIECE * index, convert(squared_relu(summed), np.float32) * (1 / SQUARE_UNIT)
        )


@methods
class Deliver(NamedTuple):
    """For each place in the batch: give the network's answer to the tree that asked, and vacate it."""

    games: Streams
    leaves: np.ndarray
    values: np.ndarray
    """Row, value, place."""
    logits: np.ndarray
    """Row, head, action, place."""

    def work(self, index: int) -> None:
        row, place = index // self.leaves.shape[1], index % self.leaves.shape[1]
        leaf = self.leaves[row, place]
        if not leaf["is_taken"]:
            return
        leaf["is_taken"] = False
        tree, node = tree_at(self.games.trees, leaf["stream"]), leaf["node"]
        for which in range(size_of(tree.states[node]["values"])):
            tree.states[node]["values"][which] = self.values[row, which, place]
        # A search that only opens the root never asks for a prior.
        if tree.progress[0]["budget"] > 1:
            kept = self.games.logits[leaf["stream"], node]
            for head in range(self.logits.shape[1]):
                for action in range(self.logits.shape[2]):
                    kept[head, action] = self.logits[row, head, action, place]
