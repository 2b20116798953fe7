"""Drop7 as Gymnasium environments. Importing this module registers `Drop7-v0`."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from azlite.arena.limits import DEFAULT_MAX_MOVES
from azlite.drop7.board import CRACKED, DROPS_PER_RISE, SIZE
from azlite.drop7.display import position_pixels, position_text
from azlite.drop7.luck import MAX_SEED
from azlite.interop import episodes
from azlite.interop.episodes import GAIN, ILLEGAL, NEXT_DISC, RISE, SCORE, TERMINATED, TRUNCATED, Step
from azlite.runtime.errors import AzliteError, unknown_name
from azlite.runtime.extras import require_extra

require_extra("gym", "The Gymnasium environment", "gymnasium")

import gymnasium  # noqa: E402
from gymnasium import spaces  # noqa: E402
from gymnasium.vector import AutoresetMode, VectorEnv, utils  # noqa: E402

MAX_ENVIRONMENTS = 1 << 22
_LAST_KEY = (1 << 63) - 1
_RENDERERS = {"ansi": position_text, "rgb_array": position_pixels}
_METADATA = {"render_modes": list(_RENDERERS), "render_fps": 4}

Fields = dict[str, Any]


class _Games:
    """All that the two environments share. The single one is a row of one game."""

    def __init__(self, count: int, max_moves: int | None, render_mode: str | None) -> None:
        if render_mode is not None and render_mode not in _RENDERERS:
            raise unknown_name("render mode", render_mode, _RENDERERS)
        self._count, self._max_moves, self._render_mode = count, max_moves or sys.maxsize, render_mode
        self.games = episodes.new_games(np.zeros(0, np.int64))
        self._last: Step | None = None

    def reset(self, seeds: Sequence[int | None], generator: np.random.Generator) -> Step:
        """A game with no seed goes on to the next of its row, or else gets a row at random."""
        if len(seeds) != self._count or any(seed is not None and seed < 0 for seed in seeds):
            raise AzliteError(f"Give one seed, or a list of {self._count}. A seed cannot be negative.")
        if self._last is None:
            self.games = episodes.new_games(generator.integers(MAX_SEED + 1, _LAST_KEY, self._count))
        given = {index: int(seed) & _LAST_KEY for index, seed in enumerate(seeds) if seed is not None}
        self.games[list(given)] = episodes.new_games(np.array(list(given.values())))
        self.games["is_running"] = False
        return self.step(np.zeros(self._count, np.int64))

    def step(self, actions: np.ndarray) -> Step:
        if not len(self.games):
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        step = None
        if actions.shape == (self._count,) and actions.dtype.kind in "iu":
            step = episodes.step(self.games, actions.astype(np.int64), self._max_moves)
        if step is None:
            raise AzliteError(f"Each game needs one action, a whole number from 0 to 6, not {actions}.")
        self._last = step
        return step

    @property
    def last(self) -> Step:
        if self._last is None:
            raise gymnasium.error.ResetNeeded("Call reset first.")
        return self._last

    def render(self) -> tuple[Any, ...] | None:
        if self._render_mode is None:
            return None
        boards, _, numbers = self.last
        return tuple(map(_RENDERERS[self._render_mode], boards, numbers[NEXT_DISC], numbers[RISE]))


def _observation_space() -> spaces.Dict:
    # Counting from 0 wastes a value, but several libraries cannot take any other start.
    return spaces.Dict(
        board=spaces.Box(0, CRACKED, (SIZE, SIZE), np.int8),
        next_disc=spaces.Discrete(SIZE + 1),
        rise=spaces.Discrete(DROPS_PER_RISE + 1),
    )


def _shown(board: np.ndarray, mask: np.ndarray, numbers: Any) -> tuple[Fields, Fields]:
    """The observation and the info, of one game or of all."""
    observation = {"board": board, "next_disc": numbers[NEXT_DISC], "rise": numbers[RISE]}
    return observation, {"action_mask": mask, "score": numbers[SCORE], "illegal_move": numbers[ILLEGAL] != 0}


class Drop7Env(gymnasium.Env):
    """One game. An action is a column, and the reward is the points that it gains."""

    metadata = _METADATA

    def __init__(self, render_mode: str | None = None) -> None:
        self.observation_space, self.action_space = _observation_space(), spaces.Discrete(SIZE)
        self.render_mode = render_mode
        self._games = _Games(1, None, render_mode)
        self._has_ended = False

    def reset(self, *, seed: int | None = None, options: Fields | None = None) -> tuple[Fields, Fields]:
        super().reset(seed=seed)
        self._has_ended = False
        return self._shown(self._games.reset([seed], self.np_random))

    def step(self, action: Any) -> tuple[Fields, float, bool, bool, Fields]:
        if self._has_ended:
            raise gymnasium.error.ResetNeeded("The game has ended. Call reset.")
        step = self._games.step(np.array([action]))
        observation, info = self._shown(step)
        self._has_ended = bool(step.numbers[TERMINATED, 0])
        return observation, float(step.numbers[GAIN, 0]), self._has_ended, False, info

    def action_masks(self) -> np.ndarray:
        """Under the name that sb3-contrib's MaskablePPO looks for."""
        return self._games.last.masks[0] != 0

    @property
    def game_seed(self) -> int:
        """The seed of the game in hand, with which `azlite.Game` replays it."""
        return int(self._games.games["seed"][0])

    def render(self) -> Any:
        frames = self._games.render()
        return frames and frames[0]

    def _shown(self, step: Step) -> tuple[Fields, Fields]:
        return _shown(step.boards[0], step.masks[0], step.numbers[:, 0].tolist())


class Drop7VectorEnv(VectorEnv):
    """Many games, stepped by one kernel call. It behaves as Gymnasium's own vector of `Drop7Env` does."""

    metadata = {**_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, render_mode: str | None = None
    ) -> None:
        if not 1 <= num_envs <= MAX_ENVIRONMENTS:
            raise AzliteError(f"num_envs must be from 1 to {MAX_ENVIRONMENTS:,}, not {num_envs}.")
        if max_episode_steps is not None and max_episode_steps < 1:
            raise AzliteError(f"max_episode_steps must be at least 1, or None, not {max_episode_steps}.")
        self.num_envs, self.render_mode = num_envs, render_mode
        self.single_observation_space, self.single_action_space = _observation_space(), spaces.Discrete(SIZE)
        self.observation_space = utils.batch_space(self.single_observation_space, num_envs)
        self.action_space = utils.batch_space(self.single_action_space, num_envs)
        self._games = _Games(num_envs, max_episode_steps, render_mode)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Fields | None = None
    ) -> tuple[Fields, Fields]:
        if options and "reset_mask" in options:
            raise AzliteError("Games that end begin again by themselves, so there is no reset_mask.")
        if seed is None:
            seed = [None] * self.num_envs
        elif isinstance(seed, int):
            super().reset(seed=seed)
            seed = range(seed, seed + self.num_envs)
        return self._shown(self._games.reset(seed, self.np_random))

    def step(self, actions: Any) -> tuple[Fields, np.ndarray, np.ndarray, np.ndarray, Fields]:
        step = self._games.step(np.asarray(actions))
        observations, infos = self._shown(step)
        numbers = step.numbers
        return (
            observations,
            numbers[GAIN].astype(float),
            numbers[TERMINATED] != 0,
            numbers[TRUNCATED] != 0,
            infos,
        )

    def action_masks(self) -> np.ndarray:
        return self._games.last.masks != 0

    def render(self) -> tuple[Any, ...] | None:
        return self._games.render()

    def _shown(self, step: Step) -> tuple[Fields, Fields]:
        observations, infos = _shown(*step)
        # Gymnasium pairs each key with a mask of the games that have it.
        return observations, infos | {f"_{key}": np.ones(self.num_envs, bool) for key in infos}


gymnasium.register(
    "Drop7-v0",
    entry_point=f"{__name__}:Drop7Env",
    vector_entry_point=f"{__name__}:Drop7VectorEnv",
    max_episode_steps=DEFAULT_MAX_MOVES,
)
