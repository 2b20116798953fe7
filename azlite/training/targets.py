"""From the record of a game to what the network should have said."""

import numpy as np

from azlite.drop7.board import SIZE, load_position, store_position
from azlite.network.shape import DISCOUNT
from azlite.runtime.errors import AzliteError
from azlite.runtime.kernels import kernel
from azlite.selfplay.game_file import ends_game

POLICY_UNIT = 255
SAMPLE = np.dtype(
    [("board", "<i8", 4), ("next_disc", "u1"), ("rise", "u1"), ("policy", "u1", SIZE), ("value", "<f4")],
    align=True,
)


def make_samples(moves: np.ndarray, trace_decay: float) -> np.ndarray:
    """A `SAMPLE` for each of some consecutive `MOVE` records of a network-guided search."""
    samples = np.zeros(len(moves), SAMPLE)
    fill_samples(moves, trace_decay, samples)
    if not np.isfinite(samples["value"]).all():
        raise AzliteError("A value target is not a finite number.")
    return samples


def samples_from_outcomes(moves: np.ndarray) -> np.ndarray:
    """The same for a guide whose values are not survival: the target is how long the game really went on.

    That is unknown for a game stopped at the cap, so those are left out.
    """
    last_moves = np.flatnonzero(ends_game(moves))
    last = last_moves[np.searchsorted(last_moves, np.arange(len(moves)))]
    samples = make_samples(moves, 0.0)
    samples["value"] = 1 - DISCOUNT ** (last - np.arange(len(moves)) + 1)
    return samples[moves["game_over"][last]]


@kernel
def fill_samples(moves: np.ndarray, trace_decay: float, samples: np.ndarray) -> None:
    """The value target is a λ-return of the searches' values, with the luck taken out.

    Each move adds how far the next move's target is from the network's own estimate there. That
    estimate already knows the discs that came, so their luck cancels.
    """
    surprise = 0.0
    for index in range(len(moves) - 1, -1, -1):
        move, sample = moves[index], samples[index]
        goes_on = index + 1 < len(moves) and moves[index + 1]["number"] == move["number"] + 1
        target = move["values"][move["column"]]
        # What follows an exploring move says nothing about the best one.
        if goes_on and move["played"] == move["column"]:
            target += trace_decay * DISCOUNT * surprise
        surprise = target - move["estimate"]
        store_position(sample, load_position(move))
        sample["value"] = target
        for column in range(SIZE):
            sample["policy"][column] = move["policy"][column] * POLICY_UNIT + 0.5
