"""`azlite d7p` and `azlite move`: the two ways in which drop7-bench's harness asks a program for moves.

Standard output is the harness's alone. Whatever a user's own player prints goes to standard error.
"""

import gc
import io
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from azlite.cli.common import Command, compile_notice, game_option
from azlite.cli.player_options import chosen_game, chosen_player, player_options
from azlite.contract.registry import find_game

if TYPE_CHECKING:
    from azlite.contract.game import Game


@click.command(cls=Command)
@player_options
def d7p(workers: int, **_: Any) -> None:
    """Serve a player of Drop7 Hardcore over the D7P protocol, on standard input and output."""
    from azlite.interop.d7p import serve
    from azlite.search.crew import searching_with

    commands = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace")
    replies = sys.stdout.buffer
    with redirect_stdout(sys.stderr), compile_notice(), searching_with(workers):
        for line in serve(chosen_player(find_game()), commands):
            replies.write(f"{line}\n".encode(errors="replace"))
            replies.flush()


@click.command(cls=Command)
@game_option
@player_options
@click.option(
    "--board",
    required=True,
    metavar="TEXT",
    help="For Drop7, 49 digits, row by row from the top. For another game, the whole position.",
)
@click.option("--next", type=int, help="For Drop7: the disc to drop. In Classic, 8 is a solid one.")
@click.option("--rise", type=int, help="For Drop7: drops to the rise, counting this one.")
@click.option("--level", type=int, help="For Drop7 Classic: the level, from 1.")
def move(board: str, player: str, workers: int, **options: Any) -> None:
    """Print a player's move for one position: in Drop7 a column from 0 to 6, and otherwise an action."""
    # A third of this command's time would go on searching numba's many objects for garbage.
    gc.disable()
    try:
        from azlite.search.crew import searching_with

        with redirect_stdout(sys.stderr), compile_notice(), searching_with(workers):
            game = chosen_game([player])
            position = game.parse(_position_text(game, board, options))
            chosen = chosen_player(game)
            click.echo(chosen, err=True)
            action, evaluations = chosen.move_and_evaluations(position)
            if chosen.is_timed:
                click.echo(f"It made {evaluations:,} evaluations.", err=True)
            if game.action_noun != "column":
                click.echo(f"Action {action} is {game.action_names[action]}.", err=True)
    finally:
        gc.freeze()
        gc.enable()
    click.echo(action)


def _position_text(game: "Game", board: str, options: dict[str, Any]) -> str:
    for name in "next", "rise", "level":
        if name in game.position_parts and options[name] is None:
            raise click.UsageError(f"Missing option '--{name}'.")
        if name not in game.position_parts and options[name] is not None:
            raise click.UsageError(f"A position of {game.title} has no --{name}.")
    if not game.position_parts:
        return board
    return " ".join(
        ["board", "".join(board.split()), *(f"{name} {options[name]}" for name in game.position_parts)]
    )
