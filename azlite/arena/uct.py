"""Textbook UCT as a Drop7 player: random playouts, and no knowledge of the game beyond its rules."""

from functools import reduce

import numpy as np
from pydantic import Field

from azlite.arena.player import Choices, Player
from azlite.drop7.notation import unpack_positions
from azlite.planning.chance import scramble
from azlite.planning.options import Options
from azlite.planning.planner import Planner
from azlite.planning.problems.drop7 import Drop7, state_of
from azlite.runtime.limits import require_memory
from azlite.runtime.settings import Settings

# A node with its edges, in arrays that may be twice too long and are copied as they grow.
BYTES_PER_ITERATION = 1600


class UctSettings(Settings):
    iterations: int = Field(default=1000, ge=1, le=1_000_000)
    """Playouts a move."""
    exploration: float = Field(default=2.0, ge=0)
    """The weight of UCB1's bonus, in rise bonuses."""
    horizon: int = Field(default=100, ge=1, le=2000)
    """The most moves that an episode looks ahead."""
    seed: int = Field(default=0, ge=0, lt=1 << 63)
    """The player's own seed. With the position, it fixes the column."""


def uct_player(name: str, settings: UctSettings) -> Player:
    options = Options(exploration=settings.exploration, horizon=settings.horizon)

    def choose(positions: np.ndarray) -> Choices:
        columns, steps = np.zeros((2, len(positions)), np.int64)
        for index, state in enumerate(map(state_of, unpack_positions(positions))):
            planner = Planner(Drop7(), state, options, seed=reduce(scramble, state, settings.seed))
            answer = planner.run(iterations=settings.iterations)
            columns[index], steps[index] = answer.action, answer.calls
        return Choices(columns, {"steps": steps})

    def require_trees(workers: int) -> None:
        size = workers * settings.iterations * BYTES_PER_ITERATION
        require_memory(size, f"UCT on {workers} workers", "Use fewer iterations or workers.")

    description = f"UCT ({settings.iterations:,} random playouts a move, no network)"
    return Player(name, description, choose, {"search": "uct", **settings.model_dump()}, require_trees)
