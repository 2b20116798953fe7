"""The explorer's answer to each question, with nothing of HTTP in it."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from azlite.arena.gates import Ruling
from azlite.arena.limits import DEFAULT_MAX_MOVES
from azlite.arena.loop import play_on
from azlite.arena.player import Player
from azlite.arena.players import make_player
from azlite.arena.searches import Search, puct_search
from azlite.drop7.game import Game, SeededGame
from azlite.drop7.records import Record
from azlite.drop7.rounds import STANDARD_ROUNDS, Round, load_round
from azlite.explorer import analysis
from azlite.explorer.frames import Json, move_steps, position_json
from azlite.explorer.library import Library
from azlite.explorer.questions import (
    DEFAULT_EVALUATIONS,
    MAX_EVALUATIONS,
    MAX_GAME_EVALUATIONS,
    OFFERED_PLAYERS,
    FileQuestion,
    GameQuestion,
    PositionQuestion,
    ReviewQuestion,
    SearchQuestion,
)
from azlite.explorer.review import Replay, review
from azlite.explorer.stored_games import read_games
from azlite.network.weights import load_network
from azlite.runtime.errors import AzliteError
from azlite.search.settings import SearchSettings


class Explorer:
    def __init__(self, library: Library) -> None:
        self.library = library

    def catalogue(self) -> Json:
        choices = {"players": OFFERED_PLAYERS, "rounds": list(STANDARD_ROUNDS)}
        return self.library.catalogue() | choices | {"max_game_evaluations": MAX_GAME_EVALUATIONS}

    def hint(self, question: PositionQuestion) -> Json:
        return analysis.hint(question.position, self._search(question))

    def analyse(self, question: PositionQuestion) -> Json:
        for_lines = self._search(question, at_most=DEFAULT_EVALUATIONS)
        return analysis.analyse(question.position, self._search(question), for_lines)

    def game(self, question: GameQuestion) -> Json:
        game, title, max_moves = self._game(question)
        if question.player:
            play_on(self._player(question.player, question), game, min(max_moves, len(game.moves) + 1))
        return position_json(game.position.planes) | {
            "title": title,
            "columns": "".join(str(move.column) for move in game.moves),
            "legal": game.position.legal_columns,
            "score": game.score,
            "over": bool(game.is_over),
            "stopped": len(game.moves) >= max_moves,
            "steps": move_steps(game.moves[-1]) if game.moves else [],
        }

    def record(self, question: GameQuestion) -> Json:
        return Record.of(self._game(question)[0]).model_dump(by_alias=True)

    def contents(self, question: FileQuestion) -> Json:
        games = read_games(self.library.find(question.file), question.file)
        if isinstance(games, Round):
            return {"round": games.name, "games": []}
        return {"games": [f"{game.title}: {game.score:,}" for game in games]}

    def review(self, question: ReviewQuestion) -> Json:
        if question.file is None:
            game, title, max_moves = self._game(question)
            replay = Replay(title, game.moves)
            if name := question.player:
                rulings = play_on(self._player(name, question), game, max_moves).rulings
                switches = len(question.columns) + np.flatnonzero(rulings == Ruling.ACCEPTED)
                replay = Replay(f"{title}, played by {name}", game.moves, switches.tolist())
        else:
            games = read_games(self.library.find(question.file), question.file)
            if isinstance(games, Round) or question.game >= len(games):
                raise AzliteError(f"{question.file} has no game number {question.game + 1}.")
            replay = games[question.game].replay()
        if not replay.moves:
            raise AzliteError("This game has no moves to replay.")
        return review(replay, self._search(question), self._search(question, at_most=1))

    def _game(self, question: GameQuestion) -> tuple[Game, str, int]:
        """The game after its columns, with its title and the most moves that it may have."""
        columns, name = map(int, question.columns), question.round
        if name is None:
            return SeededGame(question.seed).replay(columns), f"Seed {question.seed:#x}", DEFAULT_MAX_MOVES
        script = load_round(name) if name in STANDARD_ROUNDS else read_games(self.library.find(name), name)
        if not isinstance(script, Round):
            raise AzliteError(f"{name} is not a round.")
        return script.start().replay(columns), script.name, min(script.maximum_moves, DEFAULT_MAX_MOVES)

    def _search(self, question: SearchQuestion, at_most: int = MAX_EVALUATIONS) -> Search:
        path = self.library.find_network(question.network)
        return _kept_search(
            question.network, path, path.stat().st_mtime_ns, min(question.evaluations, at_most)
        )

    def _player(self, name: str, question: SearchQuestion) -> Player:
        path = self.library.find_network(question.network)
        return _kept_player(name, path, path.stat().st_mtime_ns, question.evaluations)


# A run that is still training replaces its network, so the file's time is part of each key.
@lru_cache(8)
def _kept_search(name: str, path: Path, _modified: int, evaluations: int) -> Search:
    network = replace(load_network(path), path=Path(name))
    return puct_search(network, SearchSettings(evaluations=evaluations))


@lru_cache(8)
def _kept_player(name: str, path: Path, _modified: int, evaluations: int) -> Player:
    return make_player(name, {"checkpoint": str(path), "evaluations": evaluations})
