"""`azlite explore`: play, analyse and replay in a browser."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from azlite.cli.common import (
    Command,
    checkpoint_option,
    command_line,
    compile_notice,
    game_option,
    guide_option,
    workers_option,
)
from azlite.runtime.files import atomic_write, claim_dated_name
from azlite.runtime.paths import REPORTS, RUNS

if TYPE_CHECKING:
    from azlite.arena.player import Player


@click.command(cls=Command)
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@game_option
@guide_option
@checkpoint_option
@workers_option
@click.option("--port", type=click.IntRange(0, 65535), default=7707, help="0 takes any free port.")
@click.option("--browser/--no-browser", default=True, help="Open the page in your browser.")
def explore(
    folders: tuple[Path, ...],
    game: str | None,
    guide: str,
    checkpoint: str | None,
    workers: int,
    port: int,
    browser: bool,
) -> None:
    """Play, analyse and replay games on a local web page.

    It offers the networks, games and reports in the current folder, under checkpoints/ and under any FOLDERS.
    The options choose what the page opens with. Your own game or guide is there only if you name it here.
    """
    from azlite.explorer.games import Start
    from azlite.explorer.server import LOOPBACK, open_server
    from azlite.network.finding import choose_game

    with (
        compile_notice(),
        open_server(
            [RUNS, *folders],
            port,
            write_comparison,
            Start(choose_game(game, [checkpoint]), guide, checkpoint),
            workers,
        ) as server,
    ):
        address = f"http://{LOOPBACK}:{server.port}/"
        click.echo(f"The explorer is at {address}\nCtrl-C stops it.")
        if browser:
            click.launch(address)
        server.serve_forever()


def write_comparison(report: dict[str, Any], players: Sequence["Player"], evaluations: int) -> Path:
    from azlite.cli.repeat import HASH_DIGITS
    from azlite.cli.report_page import compare_page

    words = ["azlite", "evaluate", "compare", *(player.name for player in players)]
    words += ["--game", players[0].game.name, "--evaluations", str(evaluations)]
    words += [] if report["judge"] else ["--judge", "none"]
    for network in sorted({player.identity["network"] for player in players if "network" in player.identity}):
        words += ["--require-network", network[:HASH_DIGITS]]
    page = compare_page(report, command_line(words)).encode(errors="replace")
    path = claim_dated_name(REPORTS, "compare", ".html", partial(Path.touch, exist_ok=False))
    with atomic_write(path) as file:
        file.write(page)
    return path
