"""What the page may ask. Every field is bounded, and a player or a file can only be picked by name."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from azlite.arena.limits import DEFAULT_MAX_MOVES
from azlite.arena.players import PLAYERS
from azlite.drop7.board import Position
from azlite.drop7.luck import MAX_SEED
from azlite.drop7.notation import parse_position
from azlite.evaluation.seeds import RESERVED_SEEDS, describe_seeds
from azlite.runtime.errors import unknown_name
from azlite.runtime.settings import Settings

DEFAULT_EVALUATIONS = 2000
MAX_EVALUATIONS = 200_000
MAX_GAME_EVALUATIONS = 20_000
"""For each move, when a whole game is searched."""
# The page sets the evaluations, and without its own `strong` is just `puct`.
OFFERED_PLAYERS = [name for name in PLAYERS if name != "strong"]


def _built_in(name: str) -> str:
    """A name with settings, a path or a module could reach outside, so none is taken."""
    if name not in OFFERED_PLAYERS:
        raise unknown_name("player", name, OFFERED_PLAYERS)
    return name


Name = Annotated[str, Field(max_length=1000)]
PlayerName = Annotated[Name, AfterValidator(_built_in)]


class SearchQuestion(Settings):
    network: Name = "champion"
    evaluations: int = Field(default=DEFAULT_EVALUATIONS, ge=1, le=MAX_EVALUATIONS)


class PositionQuestion(SearchQuestion):
    board: Name
    next: int
    rise: int

    @property
    def position(self) -> Position:
        return parse_position(self.board, self.next, self.rise)


class GameQuestion(SearchQuestion):
    """A game so far. The server keeps none, so the page can undo, reload and share them."""

    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    round: Name | None = None
    """A standard round or a file, in place of the seed."""
    columns: str = Field(default="", pattern="^[0-6]*$", max_length=DEFAULT_MAX_MOVES)
    player: PlayerName | None = None
    """Who makes the next move, or in a review all the rest."""

    @field_validator("seed")
    @classmethod
    def _is_not_reserved(cls, seed: int) -> int:
        if seed in RESERVED_SEEDS:
            raise ValueError(
                f"{describe_seeds(RESERVED_SEEDS)} are kept for protocols, and the explorer keeps no ledger. "
                "Replay such a game from its report."
            )
        return seed


class ReviewQuestion(GameQuestion):
    evaluations: int = Field(default=DEFAULT_EVALUATIONS, ge=1, le=MAX_GAME_EVALUATIONS)
    file: Name | None = None
    game: int = Field(default=0, ge=0)
    """Which of the file's games."""


class FileQuestion(Settings):
    file: Name
