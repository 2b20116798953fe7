"""Spreading games over threads, or over a cluster.

A player is a function of the position, so neither the batches nor the workers can change a game.
That leaves the size of a batch free to follow the clock: thousands of games for a cheap player, to
hide the cost of Python, and one for a slow player, to keep all workers busy and Ctrl-C quick.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from threading import Event
from typing import TypeVar

import numpy as np

from azlite.arena.loop import Played, play_out, result_type
from azlite.arena.player import Player
from azlite.contract.seeded import SeededGames, Seeds
from azlite.runtime.executor import Workers, count_of, local_count_of, running
from azlite.search.crew import searching_with

Result = TypeVar("Result")

MAX_BATCH = 8192
# How long one move of a whole batch should take, in seconds.
SHORTEST_STEP, LONGEST_STEP = 0.0005, 0.01
BATCHES_AHEAD = 16
"""For each worker, how far play may run ahead of a long game that is holding up the results."""


def play_games(
    player: Player, seeds: Seeds, max_moves: int | None = None, workers: Workers = 1
) -> np.ndarray:
    """One record for each seed, with `score`, `moves`, `censored` and more."""
    max_moves = max_moves or player.game.max_moves
    with closing(play_batches([player], seeds, max_moves, workers, lambda played: played.games)) as batches:
        return np.concatenate([np.zeros(0, result_type(player.game)), *(games for (games,) in batches)])


def play_batches(
    players: Sequence[Player],
    seeds: Seeds,
    max_moves: int,
    workers: Workers,
    finish: Callable[[Played], Result],
) -> Generator[list[Result], None, None]:
    """Have all players play all seeds. Yields, batch by batch in order, `finish` of each one's games.

    `finish` runs on the workers. Close the generator to stop them within a move.
    """
    workers, for_each_search = share_workers(players, len(seeds), workers)
    for player in players:
        player.require_memory(local_count_of(workers))
    stop = Event()

    def work(batch: Seeds) -> tuple[list[Result], float]:
        began = time.perf_counter()
        with searching_with(for_each_search, stop):
            played = [
                play_out(player, SeededGames(player.game, batch), max_moves, stop) for player in players
            ]
        results = [finish(each) for each in played]
        return results, (time.perf_counter() - began) / (1 + sum(len(each.actions) for each in played))

    pending: deque[Future[tuple[list[Result], float]]] = deque()
    unfinished: set[Future[tuple[list[Result], float]]] = set()
    seconds_per_move = LONGEST_STEP
    wanted = max(player.games_at_once for player in players)
    smallest = min(wanted, math.ceil(len(seeds) / count_of(workers)))
    with running(work, workers, stop) as start:
        while pending or len(seeds):
            count = count_of(workers)
            if len(seeds) and len(unfinished) <= count and len(pending) < BATCHES_AHEAD * count:
                size = max(_batch_size(len(seeds), count, seconds_per_move), smallest)
                pending.append(start(seeds[:size]))
                unfinished.add(pending[-1])
                seeds = seeds[size:]
            elif pending[0] not in unfinished:
                yield pending.popleft().result()[0]
            else:
                finished, unfinished = wait(unfinished, return_when=FIRST_COMPLETED)
                for future in finished:
                    if not future.exception():
                        seconds_per_move = future.result()[1]


def share_workers(players: Sequence[Player], games: int, workers: Workers) -> tuple[Workers, int]:
    """Those that play games, and the threads for each one's search. A timed player gets them all."""
    if not isinstance(workers, int):
        return workers, 1
    at_once = 1 if any(player.is_timed for player in players) else min(workers, max(games, 1))
    return at_once, workers // at_once


def _batch_size(games_left: int, workers: int, seconds_per_move: float) -> int:
    """Batches shrink towards the end, so that the workers finish together."""
    step = np.clip(seconds_per_move * games_left / (2 * workers - 1), SHORTEST_STEP, LONGEST_STEP)
    return int(np.clip(step / max(seconds_per_move, 1e-9), 1, MAX_BATCH))
