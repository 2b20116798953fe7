"""The few names that `import azlite` offers: load a player, analyse a position, play games."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tabulate import tabulate

from azlite.arena.batches import play_games
from azlite.arena.limits import MAX_GAMES, MAX_MOVES
from azlite.arena.outside import Policy, function_player
from azlite.arena.player import Player
from azlite.arena.players import game_of_players, make_player
from azlite.contract import game as contract
from azlite.contract.game import View
from azlite.contract.keys import MAX_SEED
from azlite.contract.registry import DEFAULT_GAME, find_game
from azlite.drop7.board import SIZE
from azlite.drop7.game import SeededGame
from azlite.drop7.records import Record as Record
from azlite.drop7.rounds import Round, load_round
from azlite.drop7.view import is_drop7
from azlite.evaluation.statistics import Estimate, mean_interval
from azlite.games.drop7 import rounds
from azlite.network.finding import default_checkpoint
from azlite.runtime.errors import AzliteError
from azlite.runtime.executor import MAX_WORKERS, usable_cores
from azlite.search.crew import searching_with
from azlite.search.expected_points import PointsScale, points_scale

AnyPlayer = Player | str | Path | Policy


class Game(SeededGame):
    """A seeded game, to play a move at a time. `game` is as `--game` takes it."""

    def __new__(cls, seed: int = 0, game: str = DEFAULT_GAME) -> Any:
        if is_drop7(chosen := _named_game(game)):
            return super().__new__(cls)
        from azlite.games.custom.seeded_game import CustomSeededGame

        return CustomSeededGame(seed, chosen)


def load_player(player: AnyPlayer = "puct", game: str | None = None, **search: Any) -> Player:
    """A player from its name, as `--player` takes it, or from a function of one position.

    `search` holds settings for a player that uses `puct`, such as `checkpoint`, `evaluations` and
    `milliseconds`.
    `game` is as `--game` takes it. Without it the game is that of the network named, or else Drop7.
    """
    named = None if game is None else _named_game(game)
    if isinstance(player, str | Path):
        search = {key: str(value) if isinstance(value, Path) else value for key, value in search.items()}
        chosen = named or game_of_players(None, [str(player)], search)
        loaded = make_player(str(player), search, default_checkpoint(chosen), game=chosen, allow_outside=True)
        takes_settings = "guide" in loaded.identity
    elif isinstance(player, Player):
        if named and named.rules != player.game.rules:
            raise AzliteError(f"{player.name} was loaded for the game {player.game.name}, not {game}.")
        loaded, takes_settings = player, False
    elif callable(player):
        loaded, takes_settings = function_player(named or find_game(), player), False
    else:
        raise AzliteError(f"A player is a name or a function of one position, not {player!r}.")
    if search and not takes_settings:
        raise AzliteError(f"Only a player that uses puct, given by name, takes {', '.join(search)}.")
    return loaded


def position(
    board: str | ArrayLike,
    next_disc: int | None = None,
    rise: int | None = None,
    level: int | None = None,
    game: str | None = None,
) -> Any:
    """A checked position. In Drop7, `board` is 49 digits, or 7 × 7 of them, with the top row first.

    With a `level` and no `game`, it is of Drop7 Classic. Any other game's is just `board`, in its notation.
    """
    default = DEFAULT_GAME if level is None else "drop7-classic"
    chosen, parts = _named_game(default if game is None else game), list[str]()
    for part, name, value in (
        ("next", "next_disc", next_disc),
        ("rise", "rise", rise),
        ("level", "level", level),
    ):
        if part in chosen.position_parts:
            if not isinstance(value, Integral):
                raise AzliteError(f"{name} must be a whole number, not {value!r}.")
            parts.append(f"{part} {int(value)}")
        elif value is not None:
            raise AzliteError(f"A position of {chosen.title} has no {name}.")
    if not isinstance(board, str):
        cells = np.array(board, object).ravel()
        if is_drop7(chosen) and len(cells) != SIZE * SIZE:
            raise AzliteError(f"A board is 49 digits, not {len(cells)}.")
        board = " ".join(map(str, cells))
    return chosen.parse(" ".join(["board", board, *parts]) if parts else board)


@dataclass(frozen=True, repr=False)
class Analysis:
    """What a search found. Each array has an entry for each action: in Drop7, the columns from 0 to 6."""

    description: str
    game: contract.Game
    position: View
    action: int
    """The one that it would play."""
    values: np.ndarray
    """What the search itself makes of each column, in the points that gates use. NaN for a full one."""
    visits: np.ndarray
    prior: np.ndarray
    scale: PointsScale
    evaluations: int
    """How many it made."""

    @property
    def column(self) -> int:
        """Drop7's word for `action`."""
        return self.action

    @property
    def points(self) -> np.ndarray:
        """Each column's expected points if `scale.is_expected`, and otherwise just its value."""
        return self.scale.shown(self.values)

    def _table(self, style: str) -> str:
        highest = float(np.nanmax(self.points))
        form = Estimate(highest, float(np.nanmin(self.points)), highest).form
        rows = [
            [
                self.game.action_names[action],
                f"{self.points[action]:{form}}",
                f"{self.visits[action]:,}",
                f"{self.prior[action]:.0%}",
                "best" if action == self.action else "",
            ]
            for action in self.position.legal_actions
        ]
        headings = [self.game.action_noun.capitalize(), self.scale.label, "Visits", "Prior", ""]
        return tabulate(rows, headings, style, stralign="right", disable_numparse=True)

    def __repr__(self) -> str:
        return f"{self.description}\n{self.position}\n{self._table('simple')}\n{self.scale.meaning}"

    def _repr_html_(self) -> str:
        draw, table = getattr(self.position, "_repr_svg_", None), self._table("html")
        picture = draw() if draw else f"<pre>{html.escape(str(self.position))}</pre>"
        return f"<p>{html.escape(self.description)}</p>{picture}{table}<p>{self.scale.meaning}</p>"


def analyse(
    position: View, player: AnyPlayer = "puct", workers: int | None = None, **search: Any
) -> Analysis:
    """Search one position, by default on all cores. For many, load the player once and pass it in."""
    loaded = load_player(player, position.game_name, **search)
    if (searcher := loaded.searcher) is None:
        raise AzliteError(f"Only puct can analyse a position. {loaded.name} just has a move.")
    loaded.require_memory(1)
    with searching_with(_checked_workers(workers)):
        (found,) = searcher.analyse(position.packed())
    action, evaluations = int(found["action"]), int(found["evaluations"])
    scale, description = points_scale(searcher.model, searcher.settings), loaded.description
    if loaded.is_timed:
        scale = scale._replace(evaluations=max(evaluations, 1))
        description += f". It made {evaluations:,} evaluations."
    return Analysis(
        description,
        loaded.game,
        position,
        action,
        found["points"],
        found["visits"],
        found["prior"],
        scale,
        evaluations,
    )


@dataclass(frozen=True, repr=False)
class Results:
    player: Player
    games: np.ndarray
    """A record for each seed, with `seed`, `score`, `moves` and `censored` among its fields."""

    @property
    def score(self) -> Estimate:
        """The mean, with its 95% interval."""
        return mean_interval(self.games["score"])

    def __repr__(self) -> str:
        (mean, low, high), censored = self.score, self.games["censored"].sum()
        form = self.score.form
        interval = "" if low is None else f" (95%: {low:{form}} to {high:{form}})"
        counts = f"Games {len(self.games):,}, censored {censored:,}"
        return f"{self.player}\n{counts}, mean score {mean:{form}}{interval}"


def play(
    player: AnyPlayer,
    seeds: Iterable[int],
    max_moves: int | None = None,
    workers: int | None = None,
    game: str | None = None,
) -> Results:
    """Play the seeded games, on all cores unless told otherwise. No ledger is kept."""
    if not isinstance(seeds, Iterable):
        raise AzliteError(f"Give the games' seeds, such as range(100), not {seeds!r}.")
    chosen = np.array(list(islice(seeds, MAX_GAMES + 1)))
    if not (1 <= len(chosen) <= MAX_GAMES and chosen.ndim == 1 and chosen.dtype.kind in "iu"):
        raise AzliteError(f"Give from 1 to {MAX_GAMES:,} seeds, each a whole number up to {MAX_SEED:#x}.")
    max_moves = None if max_moves is None else whole_number("max_moves", max_moves, 1, MAX_MOVES)
    workers = _checked_workers(workers)
    loaded = load_player(player, game)
    games = play_games(loaded, chosen, max_moves, workers)
    loaded.dismiss()
    return Results(loaded, games)


def play_round(
    player: AnyPlayer, script: Round | str | Path, workers: int | None = None
) -> rounds.RoundResult:
    """Play a scripted round of Hardcore: a standard one by its name, a file, or one from `load_round`."""
    loaded = load_player(player, DEFAULT_GAME)
    with searching_with(_checked_workers(workers)):
        return rounds.play_round(loaded, script if isinstance(script, Round) else load_round(script))


def _checked_workers(workers: int | None) -> int:
    return usable_cores() if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)


def _named_game(name: str) -> contract.Game:
    if not isinstance(name, str):
        raise AzliteError(f"Give the game by its name, such as 'drop7-classic' or '2048', not {name!r}.")
    return find_game(name)


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    if not (isinstance(value, Integral) and lowest <= int(value) <= highest):
        raise AzliteError(f"{name} must be a whole number from {lowest} to {highest:,}, not {value!r}.")
    return int(value)
