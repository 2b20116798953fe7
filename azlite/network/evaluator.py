"""The network as kernels run it: in 16-bit integers, updated from a similar state seen lately.

Integer sums do not drift, so a state's value does not depend on which states came before it.

A mirrored layer maps halves (l, r) to (lA + rB, lB + rA). Here it works on l + r and l − r, which
are multiplied by (A + B) / 2 and (A − B) / 2. That is the same layer for half the multiplications.
"""

from typing import NamedTuple

import numpy as np

from azlite.compiler.bits import count_bits, each_bit
from azlite.compiler.fields import load_all
from azlite.compiler.kernels import inline
from azlite.compiler.vectors import (
    CACHE_LINE,
    Vector,
    aligned_zeros,
    convert,
    exp,
    lanes_for,
    load,
    maximum,
    minimum,
    multiply_pairs,
    size_of,
    store,
    sum_groups,
    to_bits,
    view,
    zeros,
)
from azlite.contract.features import HALF_SLOTS, SLOTS
from azlite.contract.game import Game
from azlite.contract.mechanics import Mechanics, State

# Embeddings are summed this many numbers at a time, which fit in registers on any CPU.
BLOCK = 64
WIDTH_STEP = 2 * BLOCK

# Activations are capped so that they fit in 16 bits.
EMBEDDING_CAP = 8.0
HIDDEN_CAP = 32.0

# What 1.0 is as an integer. Each puts its cap where two activations still add up within 16 bits.
EMBEDDING_UNIT = int(2**12 / EMBEDDING_CAP)
SQUARE_UNIT = int(2**14 / EMBEDDING_CAP**2)
HIDDEN_UNIT = int(2**14 / HIDDEN_CAP)

_EMBEDDING_LIMIT = 2**12 - 1
_HIDDEN_LIMIT = 2**14 - 1

# An evaluator remembers so many states. Looking through more would take longer than it saves.
_RECENT = 8
_CURRENT = _RECENT
_END = 2**32 - 1

# The first layer keeps this many running totals for the sums, and as many for the differences.
_TOTALS = 64


def inputs_per_step(hidden: int) -> int:
    """How many inputs the first layer takes at once. Each pair of them has its own total for each output."""
    return 2 * _TOTALS // hidden


def dense_type(game: Game, hidden: int) -> np.dtype:
    """The weights of one stage, beyond the first layer's. `hidden` is the units in half a layer.

    A layer's integer weights lie in order of input pair, output, input, and come with a `scale` for each
    output. An axis of 2 is the sum and the difference. Values and actions are padded to whole vectors.
    """
    values, actions = lanes_for(1 + game.heads), game.action_lanes
    fields = [
        ("first_scale", "<f4", (2, hidden)),
        ("first_bias", "<f4", hidden),
        ("second", "<i2", (2, hidden * hidden)),
        ("second_scale", "<f4", (2, hidden)),
        ("second_bias", "<f4", hidden),
        ("values", "<i2", hidden * values),
        ("values_scale", "<f4", values),
        ("values_bias", "<f4", values),
        ("policy", "<i2", (game.heads, 2, hidden * actions)),
        ("policy_scale", "<f4", (game.heads, 2, actions)),
        ("policy_bias", "<f4", (game.heads, actions)),
    ]
    # These two only tell kernels their lengths.
    fields += [("policy_lanes", "u1", actions), ("first_inputs", "u1", inputs_per_step(hidden))]
    # Each stage starts on a cache line.
    return np.dtype([*fields, ("padding", "u1", -np.dtype(fields).itemsize % CACHE_LINE or CACHE_LINE)])


class CompiledWeights(NamedTuple):
    table: np.ndarray
    """Embeddings, in 8 or 16 bits: row, unit of a half. Row 0 is zeros, for an empty slot."""
    steps: np.ndarray
    """What 1 in the table is worth, for each unit."""
    rows: np.ndarray
    """The table's row for a feature: feature, half."""
    firsts: np.ndarray
    """As in the game's `FeatureSet`."""
    bias: np.ndarray
    """For each unit of a half."""
    first: np.ndarray
    """The first layer: stage, sum or difference, step, output, input."""
    dense: np.ndarray
    """A `dense_type` record for each stage."""
    is_survival: bool
    usual: float


class Evaluator(NamedTuple):
    """Weights, which threads may share, and one thread's memory of recent states."""

    game: Mechanics
    weights: CompiledWeights
    codes: np.ndarray
    """Each recent state's codes, then the current one's."""
    accumulators: np.ndarray
    """The sum of each recent state's rows: state, half, unit."""
    oldest: np.ndarray
    """Its one number says which recent state is the next to be forgotten."""
    changes: np.ndarray
    """Where rows start in the table: change, added or removed, half. `_END` follows the last."""
    activations: np.ndarray


def new_evaluator(game: Game, weights: CompiledWeights) -> Evaluator:
    half = len(weights.bias)
    return Evaluator(
        game.mechanics,
        weights,
        codes=aligned_zeros((_RECENT + 1) * SLOTS, game.features.code_type),
        accumulators=aligned_zeros((_RECENT, 2, half), np.int16),
        oldest=aligned_zeros(1, np.int64),
        changes=aligned_zeros((SLOTS + 1, 2, 2), np.uint32),
        activations=aligned_zeros(2 * half, np.int16),
    )


@inline
def squared_relu(half: Vector) -> Vector:
    scaled = convert(view(minimum(maximum(half, 0), _EMBEDDING_LIMIT), np.uint16) << 3, np.uint32)
    return view(convert(scaled * scaled >> 16, np.uint16), np.int16)


@inline
def _differing(codes: np.ndarray, recent: int, early: Vector, late: Vector) -> tuple[int, int]:
    """Masks of the slots in which a recent state has other codes than these."""
    return (
        to_bits(early != load(codes, recent * SLOTS, HALF_SLOTS)),
        to_bits(late != load(codes, recent * SLOTS + HALF_SLOTS, HALF_SLOTS)),
    )


@inline
def _count_slots(slots: tuple[int, int]) -> int:
    return count_bits(slots[0]) + count_bits(slots[1])


class Start(NamedTuple):
    """The quickest way to the current state's accumulator."""

    recent: int
    """The recent state that is most like it."""
    from_scratch: bool
    """Whether even that one is of no help."""
    slots: tuple[int, int]
    """Masks of the slots that need work."""


@inline
def take_state(evaluator: Evaluator, state: State) -> Start:
    """Make this the current state. `embed` must follow before the next."""
    codes = evaluator.codes
    early, late = evaluator.game.encode_state(state)
    store(codes, _CURRENT * SLOTS, early)
    store(codes, _CURRENT * SLOTS + HALF_SLOTS, late)
    # The count and the state are one number, so that choosing takes no branch.
    best = (SLOTS + 1) * _RECENT
    for recent in range(_RECENT):
        best = min(best, _count_slots(_differing(codes, recent, early, late)) * _RECENT + recent)
    recent = best % _RECENT
    changed, present = _differing(codes, recent, early, late), (to_bits(early != 0), to_bits(late != 0))
    # Changing a slot takes about half as long again as filling one.
    from_scratch = 3 * _count_slots(changed) > 2 * _count_slots(present)
    return Start(recent, from_scratch, present if from_scratch else changed)


@inline
def _list_changes(evaluator: Evaluator, start: Start) -> None:
    """Note the rows that the slots have in the current state, and those that they have in the recent one."""
    weights, codes, half = evaluator.weights, evaluator.codes, len(evaluator.weights.bias)
    place = 0
    for part in range(len(start.slots)):
        for bit in each_bit(start.slots[part]):
            slot = HALF_SLOTS * part + bit
            first = evaluator.game.locate_slot(weights.firsts, slot)
            added, removed = _at(codes, _CURRENT * SLOTS + slot), _at(codes, start.recent * SLOTS + slot)
            store(evaluator.changes, place, load(weights.rows, 2 * (first + added), 2) * half)
            store(evaluator.changes, place + 2, load(weights.rows, 2 * (first + removed), 2) * half)
            place += 4
    evaluator.changes.flat[place] = _END


@inline
def _at(array: np.ndarray, index: int) -> int:
    """Counting as if it were flat. Unlike `array[index]`, it spends no time on negative indices."""
    return array.flat[index]


@inline
def _listed_row(evaluator: Evaluator, place: int, unit: int) -> Vector:
    return convert(load(evaluator.weights.table, _at(evaluator.changes, place) + unit, BLOCK), np.int16)


@inline
def _sum_block(evaluator: Evaluator, start: Start, unit: int) -> tuple[Vector, Vector]:
    """A block of each half of the current state's accumulator."""
    # Given a count, the compiler would unroll each loop into several, each with an end to mispredict.
    place, half = 0, len(evaluator.weights.bias)
    if start.from_scratch:
        left = right = zeros(BLOCK, np.int16)
        while _at(evaluator.changes, place) != _END:
            left += _listed_row(evaluator, place, unit)
            right += _listed_row(evaluator, place + 1, unit)
            place += 4
    else:
        left = load(evaluator.accumulators, 2 * half * start.recent + unit, BLOCK)
        right = load(evaluator.accumulators, 2 * half * start.recent + half + unit, BLOCK)
        while _at(evaluator.changes, place) != _END:
            left += _listed_row(evaluator, place, unit) - _listed_row(evaluator, place + 2, unit)
            right += _listed_row(evaluator, place + 1, unit) - _listed_row(evaluator, place + 3, unit)
            place += 4
    return left, right


@inline
def embed(evaluator: Evaluator, start: Start) -> None:
    """Sum the current state's embeddings, and leave the first layer's inputs in `activations`."""
    weights, half, oldest = evaluator.weights, len(evaluator.weights.bias), evaluator.oldest[0]
    _list_changes(evaluator, start)
    for unit in range(0, half, BLOCK):
        left, right = _sum_block(evaluator, start, unit)
        store(evaluator.accumulators, 2 * half * oldest + unit, left)
        store(evaluator.accumulators, 2 * half * oldest + half + unit, right)
        steps, bias = load(weights.steps, unit, BLOCK), load(weights.bias, unit, BLOCK)
        left, right = squared_relu(left * steps + bias), squared_relu(right * steps + bias)
        store(evaluator.activations, unit, left + right)
        store(evaluator.activations, half + unit, left - right)
    store(evaluator.codes, oldest * SLOTS, load(evaluator.codes, _CURRENT * SLOTS, SLOTS))
    evaluator.oldest[0] = (oldest + 1) % _RECENT


@inline
def _activate(
    sums: Vector, differences: Vector, scale: np.ndarray, bias: np.ndarray, summary: np.ndarray
) -> None:
    """Finish a mirrored layer, and store the sum and difference of its two halves."""
    even = convert(sums, np.float32) * load(scale, 0, size_of(bias)) + load_all(bias)
    odd = convert(differences, np.float32) * load(scale, size_of(bias), size_of(bias))
    left = minimum(maximum(even + odd, 0), _HIDDEN_LIMIT)
    right = minimum(maximum(even - odd, 0), _HIDDEN_LIMIT)
    store(summary, 0, convert(convert(left + right, np.int32), np.int16))
    store(summary, size_of(bias), convert(convert(left - right, np.int32), np.int16))


@inline
def first_layer(evaluator: Evaluator, stage: int, summary: np.ndarray) -> None:
    """Run the state last embedded through the first layer, into `summary`."""
    inputs, weights, dense = evaluator.activations, evaluator.weights.first, evaluator.weights.dense[stage]
    bias, half = dense["first_bias"], len(evaluator.weights.bias)
    hidden, step = size_of(bias), size_of(dense["first_inputs"])
    sums = differences = zeros(_TOTALS, np.int32)
    for start in range(0, half, step):
        first_weight = (2 * half * stage + start) * hidden
        sums += multiply_pairs(load(inputs, start, step), weights, first_weight, _TOTALS)
        differences += multiply_pairs(
            load(inputs, half + start, step), weights, first_weight + half * hidden, _TOTALS
        )
    _activate(sum_groups(sums, hidden), sum_groups(differences, hidden), dense["first_scale"], bias, summary)


@inline
def _read_out(
    summary: np.ndarray, start: int, hidden: int, weights: np.ndarray, first_weight: int, like: np.ndarray
) -> Vector:
    """Half a summary, from `start`, times a matrix."""
    products = zeros(size_of(like), np.int32)
    for pair in range(hidden // 2):
        first = start + 2 * pair
        products += multiply_pairs(
            load(summary, first, 2), weights, first_weight + first * size_of(like), size_of(like)
        )
    return products


@inline
def second_layer(evaluator: Evaluator, stage: int, summary: np.ndarray) -> None:
    """Replace the first layer's outputs in `summary` with the second's."""
    dense = evaluator.weights.dense[stage]
    bias, hidden = dense["second_bias"], size_of(dense["second_bias"])
    sums = _read_out(summary, 0, hidden, dense["second"], 0, bias)
    differences = _read_out(summary, hidden, hidden, dense["second"], 0, bias)
    _activate(sums, differences, dense["second_scale"], bias, summary)


@inline
def read_values(evaluator: Evaluator, stage: int, summary: np.ndarray) -> Vector:
    """The value of a state whose game goes on, then its value given each head's event."""
    weights, dense = evaluator.weights, evaluator.weights.dense[stage]
    products = _read_out(summary, 0, size_of(dense["second_bias"]), dense["values"], 0, dense["values_bias"])
    logits = convert(products, np.float32) * load_all(dense["values_scale"]) + load_all(dense["values_bias"])
    shrunk = exp(0 - logits)
    if weights.is_survival:
        return 1 / (1 + shrunk)
    return weights.usual + 0.5 * (1 / shrunk - shrunk)


@inline
def policy_logits(evaluator: Evaluator, stage: int, head: int, summary: np.ndarray) -> Vector:
    """A logit for each action, legal or not, and for each lane of padding."""
    dense = evaluator.weights.dense[stage]
    like, hidden = dense["policy_lanes"], size_of(dense["second_bias"])
    first_weight, first_scale = 2 * head * hidden * size_of(like), 2 * head * size_of(like)
    symmetric = convert(_read_out(summary, 0, hidden, dense["policy"], first_weight, like), np.float32)
    antisymmetric = convert(
        _read_out(summary, hidden, hidden, dense["policy"], first_weight, like), np.float32
    )
    symmetric *= load(dense["policy_scale"], first_scale, size_of(like))
    antisymmetric *= load(dense["policy_scale"], first_scale + size_of(like), size_of(like))
    return symmetric + antisymmetric + load(dense["policy_bias"], head * size_of(like), size_of(like))
