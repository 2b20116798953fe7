"""A player in plain Python. From the project's folder:

azlite evaluate play --player examples.greedy_player:make
"""


def make():
    """Called once. Load weights or tables here."""
    return choose


def choose(position):
    """The column that leaves the lowest board, over a few guesses at what the covers hide."""

    def danger(column):
        futures = [position.imagine(column, seed)[0] for seed in range(3)]
        return sum(
            10_000 * future.is_over + ((future.board > 0).sum(axis=0) ** 2).sum() for future in futures
        )

    return min(position.legal_columns, key=danger)
