"""Recorded games: drop7-bench's files that hold one whole game, its luck and its choices."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from azlite.drop7.board import DROPS_PER_RISE, SIZE
from azlite.drop7.documents import Discs, Document, Rows, read_json
from azlite.drop7.game import Game, ScriptedGame
from azlite.drop7.rounds import STANDARD_ROUNDS, Round, load_round
from azlite.drop7.rules import RULES_VERSION
from azlite.runtime.errors import AzliteError

RECORD_FORMAT = "drop7-recorded-game-v2"
MAX_RECORDED_MOVES = 20_000


class Record(Document):
    """A game that is legal and has ended. Making one replays it to be sure."""

    format: Literal["drop7-recorded-game-v2"]
    ruleset: str
    columns: list[Annotated[int, Field(ge=0, lt=SIZE)]] = Field(
        min_length=1, max_length=MAX_RECORDED_MOVES, fail_fast=True
    )
    discs: Discs
    drop_latent_values: list[None] = Field(fail_fast=True)
    """What each dropped disc hides. Hardcore drops no covered discs."""
    covered_rows: Rows
    """The hidden values of the opening row, and then of each row that rose."""

    @classmethod
    def of(cls, game: Game) -> Self:
        keys = {
            "format": RECORD_FORMAT,
            "ruleset": RULES_VERSION,
            "columns": [move.column for move in game.moves],
            "discs": [move.position.next_disc for move in game.moves],
            "dropLatentValues": [None] * len(game.moves),
            "coveredRows": game.covered_rows(),
        }
        return cls.checked(keys, "This game cannot be recorded")

    def replay(self) -> ScriptedGame:
        """The finished game, with its moves and score."""
        # With a spare row, a record that lacks its last one still plays out, and is told so.
        return ScriptedGame(self.discs, [*self.covered_rows, [1] * SIZE]).replay(self.columns)

    @field_validator("ruleset")
    @classmethod
    def _is_hardcore(cls, ruleset: str) -> str:
        if ruleset != RULES_VERSION:
            kind = "Classic rules" if "classic" in ruleset.lower() else "unknown rules"
            raise ValueError(
                f"it was played by {kind}, {ruleset[:60]!r}. azlite plays only Hardcore, {RULES_VERSION!r}."
            )
        return ruleset

    @model_validator(mode="after")
    def _is_one_whole_game(self) -> Self:
        moves, rows = len(self.columns), len(self.covered_rows)
        for key, entries in ("discs", self.discs), ("dropLatentValues", self.drop_latent_values):
            if len(entries) != moves:
                raise ValueError(f"{key} has {len(entries)} entries for {moves} moves.")
        if rows < 1 + (moves - 1) // DROPS_PER_RISE:
            raise ValueError(f"coveredRows has {rows} rows, too few for {moves} moves.")
        try:
            game = self.replay()
        except AzliteError as error:
            raise ValueError(str(error)) from None
        if rows != game.rows:
            raise ValueError(f"coveredRows has {rows} rows, and the game has {game.rows}.")
        if not game.is_over:
            raise ValueError(f"the game has not ended after its {moves} moves.")
        return self


def is_record_format(name: object) -> bool:
    """Of any version, so that one which is not ours is refused as a record."""
    return str(name).startswith("drop7-recorded-game")


def load_round_or_record(name: str) -> Round | Record:
    """A standard round by its name, or a file of either kind."""
    if name in STANDARD_ROUNDS or not Path(name).exists():
        return load_round(name)
    values = read_json(Path(name))
    return (Record if is_record_format(values.get("format")) else Round).checked(values, name)
