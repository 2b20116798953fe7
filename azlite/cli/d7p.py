"""`azlite d7p` and `azlite move`: the two ways in which drop7-bench's harness asks a program for moves.

Standard output is the harness's alone. Whatever a user's own player prints goes to standard error.
"""

import gc
import io
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from azlite.cli.common import Command, compile_notice
from azlite.cli.player_options import chosen_player, player_options


@click.command(cls=Command)
@player_options
def d7p(**_: Any) -> None:
    """Serve a player over the D7P protocol, on standard input and output."""
    from azlite.interop.d7p import serve

    commands = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace")
    replies = sys.stdout.buffer
    with redirect_stdout(sys.stderr), compile_notice():
        for line in serve(chosen_player(), commands):
            replies.write(f"{line}\n".encode(errors="replace"))
            replies.flush()


@click.command(cls=Command)
@player_options
@click.option("--board", required=True, metavar="DIGITS", help="49 digits, row by row from the top.")
@click.option("--next", "next_disc", required=True, type=click.IntRange(1, 7), help="The disc to drop.")
@click.option(
    "--rise", required=True, type=click.IntRange(1, 5), help="Drops to the rise, counting this one."
)
def move(board: str, next_disc: int, rise: int, **_: Any) -> None:
    """Print a player's column, from 0 to 6, for one position."""
    # A third of this command's time would go on searching numba's many objects for garbage.
    gc.disable()
    try:
        from azlite.drop7.view import PositionView

        position = PositionView.parse(board, next_disc, rise)
        with redirect_stdout(sys.stderr), compile_notice():
            player = chosen_player()
            click.echo(player, err=True)
            column = player.move(position)
    finally:
        gc.freeze()
        gc.enable()
    click.echo(column)
