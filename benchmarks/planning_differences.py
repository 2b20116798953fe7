"""Why some of our figures differ from the UCT paper's. Run as `python -m benchmarks.planning_differences`."""

from functools import partial

import numpy as np

from azlite.planning.paper.curves import mean_of
from azlite.planning.paper.sailing import TARGET_ERROR, UCT_OPTIONS, error_curve, uct
from azlite.planning.problems.sailing import lake
from benchmarks.planning_matches import text

TREES, STATES = 200, 1000


def fails_in_the_limit(branching: int, depth: int, random: np.random.Generator) -> bool:
    """Whether the move with the best mean over all leaves is wrong. No code of the planner's is used."""
    sums = np.zeros(1, np.int16)
    for level in range(depth):
        moves = random.integers(0, 128, len(sums) * branching, np.int16)
        sums = sums.repeat(branching) + (-moves if level % 2 else moves)
    values = outcomes = np.sign(sums).astype(np.int8)
    for level in range(depth - 1, 0, -1):
        children = np.ascontiguousarray(values.reshape(-1, branching).T)
        values = children.min(axis=0) if level % 2 else children.max(axis=0)
    return values[outcomes.reshape(branching, -1).mean(axis=1).argmax()] < values.max()


def main() -> None:
    for branching, depth, trees in (2, 20, 5 * TREES), (8, 8, TREES):
        random = np.random.default_rng(0)
        failures = np.array([fails_in_the_limit(branching, depth, random) for _ in range(trees)])
        print(f"MC's limit, B = {branching}, D = {depth}, {trees} trees: {text(mean_of(failures), '.3f')}")
    solved = lake(40)
    for exploration in 10, UCT_OPTIONS.exploration, 20, 40, 100:
        method = partial(uct, options=UCT_OPTIONS.model_copy(update={"exploration": float(exploration)}))
        cost = error_curve(method, solved, STATES, 31_623).cost_to_reach(TARGET_ERROR)
        print(f"UCT's calls on 40 × 40, {STATES} states, exploration {exploration:.1f}: {text(cost, ',.0f')}")


if __name__ == "__main__":
    main()
