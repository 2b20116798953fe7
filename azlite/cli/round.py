"""`azlite round`: play a scripted round, or replay a recorded game."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from azlite.cli.common import Command, compile_notice, typed_options
from azlite.cli.player_options import SEARCH_OPTIONS, chosen_player, player_options
from azlite.runtime.files import atomic_write, refuse_to_overwrite, require_writable

if TYPE_CHECKING:
    from azlite.arena.rounds import RoundResult

_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("round", cls=Command)
@player_options
@click.argument("name", metavar="FILE|STANDARD_NAME")
@click.option("--json", "json_file", type=_NEW_FILE, help="Also write the result to this new file.")
@click.option("--record", "record_file", type=_NEW_FILE, help="Write the game as a record, to this new file.")
def round_command(name: str, json_file: Path | None, record_file: Path | None, **_: Any) -> None:
    """Play a scripted round, or replay a recorded game.

    The standard rounds are gauntlet-01 to gauntlet-08.
    """
    from azlite.drop7.records import Record

    if json_file and record_file and json_file.resolve() == record_file.resolve():
        raise click.UsageError("--json and --record cannot be the same file.")
    for path in filter(None, [json_file, record_file]):
        refuse_to_overwrite(path)
        require_writable(path)
    result = _play(name)
    report = result.report()
    click.echo(_text(report))
    if json_file:
        with atomic_write(json_file) as file:
            file.write(f"{json.dumps(report)}\n".encode())
    if record_file:
        Record.of(result.game).write(record_file)


def _play(name: str) -> "RoundResult":
    from azlite.arena.rounds import RoundResult, play_round
    from azlite.drop7.records import Record, load_round_or_record

    script = load_round_or_record(name)
    if isinstance(script, Record):
        if typed := typed_options("player", *SEARCH_OPTIONS):
            raise click.UsageError(f"{name} is a recorded game, so it takes no --{next(iter(typed))}.")
        click.echo("recorded: the moves in the file (no search, no network)")
        return RoundResult("recorded", Path(name).stem, script.replay())
    player = chosen_player()
    click.echo(player)
    with compile_notice():
        return play_round(player, script)


def _text(report: dict[str, Any]) -> str:
    ending = ", stopped while still going (censored)" if report["censored"] else ""
    lines = [
        f"{report['roundId']}: {report['score']:,} points in {report['moves']:,} moves{ending}",
        f"Longest chain {report['maxChain']}, discs cleared {report['discsCleared']:,}, "
        f"covers revealed {report['coveredRevealed']:,}",
        f"Checksum {report['checksum']}",
    ]
    if report["illegalMoves"]:
        lines.append(f"Illegal answers: {report['illegalMoves']:,}. Each became the lowest legal column.")
    return "\n".join(lines)
