import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import azlite
from azlite.runtime.errors import AzliteError

NAME = "azlite.interop.gym:Drop7-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("render_mode", [None, "ansi", "rgb_array"])
def test_gymnasiums_checker_has_no_complaint(render_mode):
    check_env(gymnasium.make(NAME, render_mode=render_mode).unwrapped)


def test_episodes_are_seeded_games():
    env = gymnasium.make(NAME, render_mode="ansi")
    env.action_space.seed(0)
    seeds = []
    for seed in 7, None, None, 2**40, 7, None:
        observation, info = env.reset(seed=seed)
        seeds.append(env.unwrapped.game_seed)
        game = azlite.Game(seeds[-1])
        while not game.is_over:
            assert azlite.position(**observation) == game.position
            assert np.flatnonzero(info["action_mask"]).tolist() == game.position.legal_columns
            assert np.array_equal(env.unwrapped.action_masks(), info["action_mask"])
            move = game.play(env.action_space.sample(info["action_mask"]))
            observation, reward, terminated, _, info = env.step(move.column)
            assert (reward, terminated, info["score"]) == (move.outcome.gain, game.is_over, game.score)
            assert observation in env.observation_space
            assert env.render() == str(game.position)
    assert seeds[4:] == seeds[:2]
    assert seeds[0] == 7
    assert len({seed for seed in seeds if seed >= 2**31}) == 3


def test_a_full_column_ends_the_episode_and_says_so():
    env = gymnasium.make(NAME)
    observation, info = env.reset(seed=1)
    while info["action_mask"][0]:
        observation, _, terminated, _, info = env.step(0)
        assert not (terminated or info["illegal_move"])
    last, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["illegal_move"]) == (0, True, True)
    assert data_equivalence(last, observation)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(1)


def test_the_vector_environment_matches_gymnasiums_vector_of_single_ones():
    ours, theirs = (
        gymnasium.make_vec(NAME, 5, mode, max_episode_steps=22, render_mode="ansi") for mode in (None, "sync")
    )
    assert type(ours).__name__ == "Drop7VectorEnv"
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    ours.action_space.seed(0)
    steps = []
    for seed in 11, None, [3, None, 3, 2**50, 0]:
        steps.append((ours.reset(seed=seed), theirs.reset(seed=seed)))
        for _ in range(80):
            actions = ours.action_space.sample()
            steps.append((ours.step(actions), theirs.step(actions)))
        assert ours.render() == theirs.render()
    # Compared only now, to show that no later step wrote over an earlier one.
    assert all(data_equivalence(*pair) for pair in steps)
    ends = [(*step[2:4], step[4]["illegal_move"]) for step, _ in steps if len(step) == 5]
    terminated, truncated, illegal = np.sum(ends, axis=(0, 2))
    assert terminated > illegal > 0
    assert truncated > 0


@pytest.mark.parametrize(
    "actions", [[0, 7], [-1, 0], [0.0, 1.0], [0], [[0, 1]], np.array([0, 2**63], np.uint64)]
)
def test_bad_actions_are_refused_and_change_nothing(actions):
    envs, untouched = (gymnasium.make_vec(NAME, 2) for _ in range(2))
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset(seed=0), untouched.reset(seed=0)
    with pytest.raises(AzliteError, match="from 0 to 6"):
        envs.step(actions)
    assert data_equivalence(envs.step([1, 2]), untouched.step([1, 2]))
