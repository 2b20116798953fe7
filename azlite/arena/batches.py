"""Spreading games over threads.

A player is a function of the position, so neither the batches nor the threads can change a game.
That leaves the size of a batch free to follow the clock: thousands of games for a cheap player, to
hide the cost of Python, and one for a slow player, to keep all threads busy and Ctrl-C quick.
"""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from threading import Event
from typing import TypeVar

import numpy as np

from azlite.arena.limits import DEFAULT_MAX_MOVES
from azlite.arena.loop import RESULT, Played, play_out
from azlite.arena.player import Player
from azlite.drop7.games import SeededGames, Seeds
from azlite.runtime.executor import thread_pool

Result = TypeVar("Result")

MAX_BATCH = 8192
# How long one move of a whole batch should take, in seconds.
SHORTEST_STEP, LONGEST_STEP = 0.0005, 0.01
BATCHES_AHEAD = 16
"""For each worker, how far play may run ahead of a long game that is holding up the results."""


def play_games(
    player: Player, seeds: Seeds, max_moves: int = DEFAULT_MAX_MOVES, workers: int = 1
) -> np.ndarray:
    """One `RESULT` record for each seed, with `score`, `moves`, `censored` and more."""
    with closing(play_batches([player], seeds, max_moves, workers, lambda played: played.games)) as batches:
        return np.concatenate([np.zeros(0, RESULT), *(games for (games,) in batches)])


def play_batches(
    players: Sequence[Player], seeds: Seeds, max_moves: int, workers: int, finish: Callable[[Played], Result]
) -> Generator[list[Result], None, None]:
    """Have all players play all seeds. Yields, batch by batch in order, `finish` of each one's games.

    `finish` runs on the workers. Close the generator to stop them within a move.
    """
    for player in players:
        player.require_memory(workers)
    stop = Event()
    seconds_per_move = LONGEST_STEP

    def work(batch: Seeds) -> list[Result]:
        nonlocal seconds_per_move
        start = time.perf_counter()
        played = [play_out(player, SeededGames(batch), max_moves, stop) for player in players]
        results = [finish(each) for each in played]
        seconds_per_move = (time.perf_counter() - start) / (1 + sum(len(each.columns) for each in played))
        return results

    pending: deque[Future[list[Result]]] = deque()
    with thread_pool(workers, stop) as pool:
        while pending or len(seeds):
            unfinished = [future for future in pending if not future.done()]
            if len(seeds) and len(unfinished) <= workers and len(pending) < BATCHES_AHEAD * workers:
                size = _batch_size(len(seeds), workers, seconds_per_move)
                pending.append(pool.submit(work, seeds[:size]))
                seeds = seeds[size:]
            elif pending[0].done():
                yield pending.popleft().result()
            else:
                wait(unfinished, return_when=FIRST_COMPLETED)


def _batch_size(games_left: int, workers: int, seconds_per_move: float) -> int:
    """Batches shrink towards the end, so that the workers finish together."""
    step = np.clip(seconds_per_move * games_left / (2 * workers - 1), SHORTEST_STEP, LONGEST_STEP)
    return int(np.clip(step / max(seconds_per_move, 1e-9), 1, MAX_BATCH))
