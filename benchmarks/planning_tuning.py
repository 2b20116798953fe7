"""Choose the parameters of ARTDP and PG-ID on a small lake, from states that the experiment does not use.

Run as `python -m benchmarks.planning_tuning`. The lowest mean error over the last decade of calls wins.
"""

from functools import partial

from azlite.planning.paper.curves import CHECKPOINTS_A_DECADE, mean_of
from azlite.planning.paper.sailing import error_curve
from azlite.planning.paper.sailing_rivals import artdp, pg_id
from azlite.planning.problems.sailing import lake

SIZE, STATES, CALLS, SEED = 10, 200, 100_000, -1
CANDIDATES = [
    *(partial(artdp, temperature=temperature) for temperature in (0.3, 1, 3, 10)),
    *(
        partial(pg_id, temperature=temperature, tolerance=tolerance)
        for temperature in (3, 10)
        for tolerance in (0.03, 0.1, 0.2, 0.3)
    ),
]


def main() -> None:
    solved = lake(SIZE)
    for method in CANDIDATES:
        losses = error_curve(method, solved, STATES, CALLS, SEED).losses
        mean, low, high = mean_of(losses[:, -CHECKPOINTS_A_DECADE - 1 :].mean(axis=1))
        print(f"{method.func.__name__} {method.keywords}: {mean:.3f} ({low:.3f} to {high:.3f})")


if __name__ == "__main__":
    main()
