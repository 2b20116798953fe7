"""`azlite explore`: play, analyse and replay in a browser."""

from pathlib import Path

import click

from azlite.cli.common import Command, compile_notice
from azlite.runtime.paths import RUNS


@click.command(cls=Command)
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=7707, help="0 takes any free port.")
@click.option("--browser/--no-browser", default=True, help="Open the page in your browser.")
def explore(folders: tuple[Path, ...], port: int, browser: bool) -> None:
    """Play, analyse and replay games on a local web page.

    It offers the networks, games and reports under checkpoints/ and under any other FOLDERS.
    """
    from azlite.explorer.server import LOOPBACK, open_server

    with compile_notice(), open_server([RUNS, *folders], port) as server:
        address = f"http://{LOOPBACK}:{server.port}/"
        click.echo(f"The explorer is at {address}\nCtrl-C stops it.")
        if browser:
            click.launch(address)
        server.serve_forever()
