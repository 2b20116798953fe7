"""`azlite evaluate`: screen a network, measure a player, or compare players."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from azlite.arena.limits import MAX_COMPARED_GAMES, MAX_GAMES, MAX_MOVES
from azlite.cli.common import (
    Group,
    Seed,
    cluster_option,
    evaluations_option,
    game_option,
    guide_option,
    milliseconds_option,
    resume_option,
    typed_options,
    workers_option,
)
from azlite.cli.player_options import SEARCH_OPTIONS, chosen_game, chosen_judge, named_players, note_unused
from azlite.contract.registry import DEFAULT_GAME
from azlite.runtime.paths import REPORTS, RUNS

if TYPE_CHECKING:
    from azlite.arena.player import Player
    from azlite.contract.game import Game

NOT_ACCEPTED = 3
DEFAULT_FIRST_SEED = 0x1000_0000
ALWAYS_JUDGED_GAMES = 256
COMPARED_GAMES, COMPARED_ERROR_RATE = 2048, 0.05


class _ScreenByDefault(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names):
            args = ["screen", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_ScreenByDefault)
def evaluate() -> None:
    """Judge networks and players. With no command, run `screen`."""


def _options(*decorators: Any) -> Any:
    def add_all(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return add_all


_checkpoint_option = click.option(
    "--checkpoint",
    metavar="NET",
    show_default="latest, or champion while there is no run",
    help="The network to judge: a file, a run's folder, champion or latest.",
)
_search_options = _options(
    game_option, guide_option, _checkpoint_option, evaluations_option, milliseconds_option
)
_seed_options = _options(
    click.option(
        "--first-seed", type=Seed(), default=hex(DEFAULT_FIRST_SEED), help="Seeds count up from this one."
    ),
    click.option(
        "--max-moves",
        type=click.IntRange(1, MAX_MOVES),
        show_default="the game's own: 2000 for Drop7",
        help="Stop a game after so many moves, and count it as censored.",
    ),
)
_session_options = _options(
    click.option(
        "--judge",
        metavar="NET|none",
        show_default="champion, or a player's own in a game that has none",
        help="The network that takes the luck out of scores.",
    ),
    workers_option,
    cluster_option,
    resume_option,
    click.option(
        "--ledger",
        "ledger_file",
        type=click.Path(dir_okay=False, path_type=Path),
        default=RUNS / "ledger.jsonl",
        help="Where each use of reserved seeds is recorded.",
    ),
    click.option(
        "--json",
        "json_file",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Also write the result to this new file.",
    ),
)
_page_options = _options(
    click.option(
        "--report",
        "page_file",
        type=click.Path(dir_okay=False, path_type=Path),
        show_default=f"a new file in {REPORTS}",
        help="Write the result as a web page to this new file.",
    ),
    click.option("--no-report", is_flag=True, help="Write no web page."),
)
_hashes_option = click.option(
    "--require-network",
    "hashes",
    multiple=True,
    metavar="HASH",
    help="Refuse to play unless some player's network has a sha256 that begins so.",
)


@evaluate.command()
@click.option(
    "--protocol",
    default="default",
    metavar="NAME|FILE",
    help="default, neural, frozen, full, champion, strong or your own.",
)
@click.option(
    "--guide",
    default="network",
    metavar="network|MODULE:FACTORY",
    help="What stands for the protocol's network: the built-in kind, or your own Python code.",
)
@game_option
@_checkpoint_option
@_session_options
@_page_options
@_hashes_option
@click.option("--require-accepted", is_flag=True, help=f"Exit with status {NOT_ACCEPTED} if not accepted.")
def screen(
    protocol: str,
    guide: str,
    checkpoint: str | None,
    require_accepted: bool,
    hashes: tuple[str, ...],
    **options: Any,
) -> None:
    """Find out whether a network improves on the baseline, by an experiment fixed beforehand."""
    from azlite.cli.repeat import command_to_repeat, require_networks
    from azlite.cli.report_page import screen_page
    from azlite.cli.screen_text import screen_heading, screen_text
    from azlite.cli.session import open_session, page_writer
    from azlite.evaluation.protocol import load_protocol
    from azlite.evaluation.screen import run_protocol
    from azlite.network.finding import default_network_to_judge
    from azlite.network.models import load_model

    game = chosen_game()
    if game.name != DEFAULT_GAME:
        if not _screen_against_uct(game, hashes, options) and require_accepted:
            raise SystemExit(NOT_ACCEPTED)
        return
    write_page = page_writer(options)
    plan = load_protocol(protocol)
    network = None
    if plan.challenger == "network":
        if guide == "probe":
            raise click.UsageError('To screen the probe guide, write a protocol with challenger = "probe".')
        network = load_model(game, guide, checkpoint, default_network_to_judge(game))
    else:
        note_unused(game, typed_options("guide", "checkpoint"))
    arms = plan.arms(network)
    click.echo(screen_heading(plan, arms))
    require_networks(hashes, arms.candidates)
    command = command_to_repeat(arms.candidates)
    options |= {"game": game, "judge": chosen_judge(game, options["judge"], arms.candidates)}
    with open_session(**options) as session:
        report = run_protocol(plan, arms, session.referee, session.ledger)
        session.write(report)
    click.echo(screen_text(report))
    write_page(f"screen-{plan.name}", lambda: screen_page(report, command))
    if require_accepted and not report["accepted"]:
        raise SystemExit(NOT_ACCEPTED)


@evaluate.command()
@click.option("--player", default="puct", metavar="NAME[:KEY=VALUE,...]", help="Who plays.")
@_search_options
@click.option("--games", type=click.IntRange(1, MAX_GAMES), default=256, help="How many games to play.")
@_seed_options
@_session_options
def play(player: str, games: int, first_seed: int, max_moves: int | None, **options: Any) -> None:
    """Measure one player.

    The players are random, centre-first, phase-d1, phase-d2, phase-d3, uct, puct, strong, and the gates
    gate65-margin10, gate65-margin25, gate80-margin10 and gate80-margin25, each also with frozen- before it.
    A player from outside is module:factory, d7p:COMMAND or one-shot:COMMAND.

    Judging luck takes longer than a very fast player's games. Beyond 256 of them, it is done only
    if --judge is given.
    """
    from azlite.cli.result_text import play_text
    from azlite.cli.session import open_session
    from azlite.evaluation.measure import measure_player
    from azlite.evaluation.seeds import seed_range

    seeds = seed_range(first_seed, games)
    (contestant,) = _announced_players([player], options)
    if contestant.is_fast and games > ALWAYS_JUDGED_GAMES and not typed_options("judge"):
        options["judge"] = None
    max_moves = max_moves or contestant.game.max_moves
    with open_session(**options) as session:
        take_games = session.start_games(contestant)
        report = measure_player(contestant, seeds, max_moves, session.referee, session.ledger, take_games)
        session.write(report)
    click.echo(play_text(report))


@evaluate.command()
@click.argument("players", nargs=-1, required=True, metavar="PLAYER PLAYER...")
@_search_options
@click.option(
    "--games",
    type=click.IntRange(2, MAX_COMPARED_GAMES),
    default=COMPARED_GAMES,
    help="The most games each. It stops as soon as the answer is clear.",
)
@click.option("--fixed-sample", is_flag=True, help="Play all the games, and test once at the end.")
@click.option(
    "--error-rate",
    type=click.FloatRange(1e-6, 0.5),
    default=COMPARED_ERROR_RATE,
    help="The most that the chance of any wrong verdict may be.",
)
@_seed_options
@_session_options
@_page_options
@_hashes_option
def compare(
    players: tuple[str, ...],
    games: int,
    fixed_sample: bool,
    error_rate: float,
    first_seed: int,
    max_moves: int | None,
    hashes: tuple[str, ...],
    **options: Any,
) -> None:
    """Compare each player with the first, on the same seeds.

    A PLAYER is a name with its settings, as for `play`, or a network, which plays as puct.
    The verdict is about these networks, and not about the recipes that trained them.
    """
    if len(players) < 2:
        raise click.UsageError("Name at least two players to compare.")
    if not error_rate > 0:
        raise click.BadParameter("nan is not a number.", param_hint="--error-rate")
    _compare(players, hashes, options, games, fixed_sample, error_rate, first_seed, max_moves)


def _compare(
    players: Sequence[str],
    hashes: Sequence[str],
    options: dict[str, Any],
    games: int = COMPARED_GAMES,
    fixed_sample: bool = False,
    error_rate: float = COMPARED_ERROR_RATE,
    first_seed: int = DEFAULT_FIRST_SEED,
    max_moves: int | None = None,
) -> dict[str, Any]:
    from azlite.cli.repeat import command_to_repeat, require_networks
    from azlite.cli.report_page import compare_page
    from azlite.cli.result_text import compare_text
    from azlite.cli.session import open_session, page_writer
    from azlite.evaluation.compare import compare_players
    from azlite.evaluation.seeds import seed_range

    seeds = seed_range(first_seed, games)
    write_page = page_writer(options)
    contestants = _announced_players(players, options)
    max_moves = max_moves or contestants[0].game.max_moves
    require_networks(hashes, contestants)
    command = command_to_repeat(contestants)
    with open_session(**options) as session:
        report = compare_players(
            contestants, seeds, max_moves, session.referee, session.ledger, error_rate, fixed_sample
        )
        session.write(report)
    click.echo(compare_text(report))
    write_page("compare", lambda: compare_page(report, command))
    return report


def _screen_against_uct(game: "Game", hashes: Sequence[str], options: dict[str, Any]) -> bool:
    """Only Drop7 Hardcore has protocols. In any other game, a network is accepted if it beats `uct`."""
    if typed_options("protocol"):
        raise click.UsageError(f"Protocols are for Drop7 Hardcore. For {game.title}, leave out --protocol.")
    return _compare(["uct", "puct"], hashes, options)["players"][1]["verdict"] == "stronger"


def _announced_players(names: Sequence[str], options: dict[str, Any]) -> list["Player"]:
    """Make the players and say who they are. This leaves in `options` what a session takes."""
    from azlite.network.finding import default_network_to_judge

    game = chosen_game(names)
    players = named_players(game, names, default_network_to_judge(game))
    for name in SEARCH_OPTIONS:
        options.pop(name, None)
    options |= {"game": game, "judge": chosen_judge(game, options["judge"], players)}
    if game.name != DEFAULT_GAME:
        click.echo(f"Game: {game.title}")
    for player in players:
        click.echo(player)
    return players
