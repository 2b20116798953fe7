"""The three features of the phase utility that depend on the next disc, for all seven discs at once.

They come from *trial drops*: the disc is pictured resting on each column, with no wave run. A drop
that ripens nothing is *quiet*, and its *build* is how much growth it adds to the board.
"""

from typing import NamedTuple

import numpy as np

from azlite.drop7.board import ALL_CELLS, BOTTOM_ROW, SIZE, Board, Numbers, digit_at, discs_equal_to, occupied
from azlite.phase.cells import column_through, each_bit, run_through
from azlite.phase.ripening import closeness, either
from azlite.runtime.bits import count_bits
from azlite.runtime.kernels import inline

# By row run, column height and disc: the dropped disc's own growth, or −∞ if it would be ripe.
_OWN_BUILD = np.array(
    [
        -np.inf if disc in (run, height) else either(closeness(disc - run), closeness(disc - height))
        for run, height, disc in np.ndindex(8, 8, 8)
    ]
).reshape(8, 8, 8)


class DropFeatures(NamedTuple):
    """docs/baseline.md says what each one measures."""

    quiet_build_options: int
    quiet_direct_gain: float
    trigger_readiness: float


class TrialDrops(NamedTuple):
    """Totals over the legal columns. The counts hold disc n's in byte n − 1."""

    columns: int
    quiet_counts: int
    trigger_counts: int
    best_builds: np.ndarray


@inline
def _discs_of_value(board: Board, value: int) -> int:
    return discs_equal_to(board, Numbers(-(value & 1), -(value >> 1 & 1), -(value >> 2)))


@inline
def trial_drops(board: Board, column_growth: np.ndarray, best_builds: np.ndarray) -> TrialDrops:
    """Try every disc on every column. `best_builds` is room for a double at each disc's value."""
    discs = occupied(board)
    numbered = discs & ~board.covered
    landings = discs + BOTTOM_ROW & ALL_CELLS
    quiet_counts = trigger_counts = 0
    for disc in range(SIZE + 1):
        best_builds[disc] = 0.0

    for landing in each_bit(landings):
        run, stack = run_through(discs, landing), column_through(landing)
        length, height = count_bits(run), (landing & 7) + 1
        ripened = (run & _discs_of_value(board, length)) | (stack & _discs_of_value(board, height))
        ripe_on_landing = 1 << 8 * (length - 1) | 1 << 8 * (height - 1)
        trigger_counts += count_bits(ripened) * BOTTOM_ROW + ripe_on_landing
        if ripened:
            continue
        quiet_counts += BOTTOM_ROW - ripe_on_landing

        # Builds have few bits, so these shorter forms are exact. One disc more doubles a column growth.
        build = 0.0
        for cell in each_bit(stack & numbered):
            build += column_growth[cell]
        left_length = count_bits(run & (1 << landing) - 1)
        for cell in each_bit(run & numbered):
            value = digit_at(board, cell)
            old_length = left_length if cell < landing else length - 1 - left_length
            nearer = closeness(value - length) - closeness(value - old_length)
            build += max(0.0, nearer) * (1.0 - column_growth[cell])
        for disc in range(SIZE + 1):
            whole_build = build + _OWN_BUILD[length, height, disc]
            best_builds[disc] = whole_build if whole_build > best_builds[disc] else best_builds[disc]
    return TrialDrops(count_bits(landings), quiet_counts, trigger_counts, best_builds)


@inline
def drop_features(drops: TrialDrops, disc: int) -> DropFeatures:
    quiet = drops.quiet_counts >> 8 * (disc - 1) & 0xFF
    triggers = drops.trigger_counts >> 8 * (disc - 1) & 0xFF
    return DropFeatures(quiet, drops.best_builds[disc], triggers + 0.5 * (drops.columns - quiet))
