"""A whole game under the search's eye, with its mistakes told apart from its luck.

A move's *mistake* is how much less its column was worth than the search's own. Its *luck* is the worth of
the position that followed, less the mean worth of those that could have.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azlite.arena.searches import Search
from azlite.drop7.board import SIZE, Position
from azlite.drop7.game import Move
from azlite.drop7.luck import STRATA, KeyedLuck
from azlite.drop7.notation import format_board, pack_positions
from azlite.drop7.rules import Outcome, play_move
from azlite.explorer.analysis import rounded_points
from azlite.explorer.frames import Json, move_steps, position_json


class Replay(NamedTuple):
    title: str
    moves: Sequence[Move]
    switches: Sequence[int] = ()
    """The moves on which a gate overruled the baseline."""


def review(replay: Replay, search: Search, one_ply: Search) -> Json:
    moves, last = replay.moves, replay.moves[-1].outcome
    found = search.analyse(pack_positions(move.position for move in moves))
    rows, points = np.arange(len(moves)), found["points"].round()
    played = points[rows, [move.column for move in moves]]
    values = np.maximum(points[rows, found["column"]], played)
    discs = [*(move.position.next_disc for move in moves[1:]), None]
    scores = np.cumsum([0, *(move.outcome.gain for move in moves)]).tolist()
    return {
        "title": replay.title,
        "search": search.description,
        "switches": list(replay.switches),
        "moves": [
            {
                **position_json(move.position),
                "score": scores[number],
                "column": move.column,
                "steps": move_steps(move),
                "best": int(found["column"][number]),
                "points": rounded_points(points[number]),
                "value": int(values[number]),
                "mistake": int(values[number] - played[number]),
                "luck": round(_luck(move, discs[number], number, one_ply)),
            }
            for number, move in enumerate(moves)
        ],
        "end": {"board": format_board(last.board), "score": scores[-1], "over": bool(last.game_over)},
    }


@np.errstate(over="ignore")
def _luck(move: Move, next_disc: int | None, key: int, judge: Search) -> float:
    """One judge values both what happened and what could have, so the mean is zero whoever plays.

    The rise and fall of the searched value would not do: it calls a second, deeper look luck.
    """
    outcomes = [play_move(move.position, move.column, KeyedLuck(key, stratum)) for stratum in range(STRATA)]
    worth = {outcome: _worth_by_disc(outcome, judge) for outcome in {move.outcome, *outcomes}}
    actual = worth[move.outcome][next_disc - 1] if next_disc else worth[move.outcome].mean()
    return float(actual - np.mean([worth[outcome] for outcome in outcomes]))


def _worth_by_disc(outcome: Outcome, judge: Search) -> np.ndarray:
    if outcome.game_over:
        return np.zeros(SIZE)
    positions = pack_positions(Position(outcome.board, disc, outcome.rise) for disc in range(1, SIZE + 1))
    return np.nanmax(judge.analyse(positions)["points"], axis=1)
