"""`azlite round`: play scripted rounds, or replay recorded games."""

import json
import os
import statistics
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from azlite.cli.common import Command, compile_notice, typed_options
from azlite.cli.player_options import SEARCH_OPTIONS, chosen_player, player_options
from azlite.contract.registry import find_game
from azlite.runtime.errors import AzliteError
from azlite.runtime.files import atomic_write, refuse_to_overwrite, require_writable

if TYPE_CHECKING:
    import numpy as np

    from azlite.arena.player import Choices, Player
    from azlite.drop7.replays import RoundResult
    from azlite.drop7.rounds import Round

Report = dict[str, Any]

_TABLE_KEYS = {
    "Score": "score",
    "Moves": "moves",
    "Longest chain": "maxChain",
    "Cleared": "discsCleared",
    "Revealed": "coveredRevealed",
    "Illegal": "illegalMoves",
}


class _Entry(NamedTuple):
    """One game of the command, and where it is to be saved."""

    source: "Round | RoundResult"
    """A round to play, or a game that was read from a file."""
    policy_id: str
    json_file: Path | None
    record_file: Path | None


@click.command("round", cls=Command)
@player_options
@click.argument("names", metavar="[FILE|STANDARD_NAME]...", nargs=-1)
@click.option(
    "--json",
    "json_path",
    type=click.Path(),
    help="Write the result as a leaderboard replay, to this new file. Several games need a folder.",
)
@click.option(
    "--record",
    "record_path",
    type=click.Path(),
    help="Write the game as a record, to this new file. Several games need a folder.",
)
@click.option(
    "--policy-id", metavar="ID", show_default="from --player", help="The player's name on the leaderboard."
)
def round_command(
    names: tuple[str, ...],
    json_path: str | None,
    record_path: str | None,
    policy_id: str | None,
    workers: int,
    **_: Any,
) -> None:
    """Play scripted rounds, or replay recorded games and leaderboard replays.

    The standard rounds are gauntlet-01 to gauntlet-08. With no name, it plays all eight.
    Rounds are of Drop7 Hardcore. A recorded game may also be of Drop7 Classic.
    """
    from azlite.drop7.records import load_round_or_game
    from azlite.drop7.replays import to_identifier
    from azlite.drop7.rounds import STANDARD_ROUNDS, Round

    if policy_id is not None and policy_id != to_identifier(policy_id):
        raise click.UsageError(
            f"--policy-id takes lower-case letters, digits and hyphens, as in {to_identifier(policy_id)}."
        )
    sources = [load_round_or_game(name) for name in names or STANDARD_ROUNDS]
    if any(isinstance(source, Round) for source in sources):
        player = chosen_player(find_game())
    elif typed := typed_options("player", *SEARCH_OPTIONS):
        raise click.UsageError(f"{names[0]} is a recorded game, so it takes no --{next(iter(typed))}.")
    else:
        player = None

    entries = []
    for source in sources:
        if isinstance(source, Round):
            assert player
            name, round_id = policy_id or to_identifier(player.name), source.id
        else:
            name, round_id = policy_id or source.player_name, source.round_id
            if json_path is not None:
                source.required_script()
        json_file = _file_for("--json", json_path, f"{name}--{round_id}.json", len(sources))
        record_file = _file_for("--record", record_path, f"{name}--{round_id}.record.json", len(sources))
        entries.append(_Entry(source, name, json_file, record_file))
    _require_new_files(entries)
    click.echo(player or "recorded: the moves in the file (no search, no network)")
    _play_and_save(entries, player, workers)


def _file_for(option: str, typed: str | None, name_in_folder: str, games: int) -> Path | None:
    """The option names a folder if it is written as one, if it is one, or if there are several games."""
    if typed is None:
        return None
    path = Path(typed)
    if typed.endswith(("/", os.sep)) or path.is_dir():
        return path / name_in_folder
    if games == 1:
        return path
    if path.suffix == ".json" or path.exists():
        raise click.UsageError(
            f"{option} needs a folder for {games} games, a file each, and {path} is a file's name."
        )
    return path / name_in_folder


def _require_new_files(entries: list[_Entry]) -> None:
    taken = set()
    for path in [path for entry in entries for path in (entry.json_file, entry.record_file) if path]:
        if path.resolve() in taken:
            raise click.UsageError(f"Two results cannot go to the same file, {path}.")
        taken.add(path.resolve())
        refuse_to_overwrite(path)
        require_writable(path)


def _results(
    entries: list[_Entry], player: "Player | None", workers: int, evaluations: list[int]
) -> Generator["RoundResult", None, None]:
    """Each entry's game, in order. `evaluations` gets the count of each move that is played."""
    from azlite.arena.outside import is_known_by_identity
    from azlite.drop7.rounds import Round
    from azlite.games.drop7.rounds import play_round
    from azlite.runtime.executor import map_in_order
    from azlite.search.crew import searching_with

    stop = Event()

    def choose(positions: "np.ndarray") -> "Choices":
        assert player
        if stop.is_set():
            raise CancelledError
        choices = player.choose(positions)
        evaluations.extend(choices.counts.get("evaluations", ()))
        return choices

    def result_of(entry: _Entry) -> "RoundResult":
        if not isinstance(entry.source, Round):
            return entry.source
        assert player
        with searching_with(workers):
            return play_round(replace(player, choose=choose), entry.source)

    # A split search uses the workers itself, a fast player would only wait for Python,
    # and one from outside may carry something over from move to move.
    if player and is_known_by_identity(player) and not (player.is_fast or "shards" in player.identity):
        yield from map_in_order(result_of, entries, workers, stop)
    else:
        yield from map(result_of, entries)


def _play_and_save(entries: list[_Entry], player: "Player | None", workers: int) -> None:
    """Each game is saved as it ends, and those that ended are shown even if a later one fails."""
    from tqdm import tqdm

    from azlite.drop7.records import Record

    reports, unrecorded, evaluations = [], [], list[int]()
    try:
        with compile_notice(), closing(_results(entries, player, workers, evaluations)) as results:
            for entry in tqdm(entries, unit="game", leave=False, disable=None if len(entries) > 1 else True):
                result = replace(next(results), player_name=entry.policy_id)
                reports.append(result.summary())
                if entry.json_file:
                    with atomic_write(entry.json_file) as file:
                        file.write(f"{json.dumps(result.report())}\n".encode())
                if entry.record_file and result.game.is_over:
                    Record.of(result.game).write(entry.record_file)
                elif entry.record_file:
                    unrecorded.append(result.round_id)
    finally:
        if reports:
            click.echo(_game_text(reports[0]) if len(entries) == 1 else _table_text(reports))
    if player and player.is_timed and evaluations:
        click.echo(f"It made {statistics.fmean(evaluations):,.0f} evaluations a move.")
    if unrecorded:
        raise AzliteError(
            f"A game that has not ended has no record: {', '.join(unrecorded)}. --json can save it."
        )


def _game_text(report: Report) -> str:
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


def _table_text(reports: list[Report]) -> str:
    from tabulate import tabulate

    rows = [
        {
            "Player": report["policyId"],
            "Round": report["roundId"] + (" (censored)" if report["censored"] else ""),
            **{heading: f"{report[key]:,}" for heading, key in _TABLE_KEYS.items()},
            "Checksum": report["checksum"],
        }
        for report in reports
    ]
    align = ["left", "left", *["right"] * len(_TABLE_KEYS), "left"]
    lines = ["", tabulate(rows, "keys", colalign=align, disable_numparse=True), ""]
    for policy_id in dict.fromkeys(report["policyId"] for report in reports):
        scores = [report["score"] for report in reports if report["policyId"] == policy_id]
        if len(scores) > 1:
            lines.append(
                f"{policy_id}: mean {statistics.mean(scores):,.0f} over these {len(scores)} games, "
                f"which range from {min(scores):,} to {max(scores):,}."
            )
    return "\n".join(
        [*lines, "Rounds show how a player plays. `azlite evaluate play` measures its strength."]
    )
