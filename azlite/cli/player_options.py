"""From a command's options to its players."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from azlite.cli.common import checkpoint_option, evaluations_option, guide_option, typed_options

if TYPE_CHECKING:
    from azlite.arena.player import Player

SEARCH_OPTIONS = ("guide", "checkpoint", "evaluations")

_player_option = click.option(
    "--player",
    default="puct",
    metavar="PLAYER",
    help="A name with its settings, a network, module:factory, d7p:COMMAND or one-shot:COMMAND.",
)


def player_options(command: Any) -> Any:
    """For a command that runs one player on one thread. It gets that player from `chosen_player`."""
    return _player_option(guide_option(checkpoint_option(evaluations_option(command))))


def chosen_player() -> "Player":
    (player,) = named_players([click.get_current_context().params["player"]], "champion")
    player.require_memory(1)
    return player


def named_players(names: Sequence[str], default_checkpoint: str) -> list["Player"]:
    """The players that the user typed, with the search's options that they typed too."""
    from azlite.arena.players import make_player

    search_options = typed_options(*SEARCH_OPTIONS)
    players = [make_player(name, search_options, default_checkpoint, allow_outside=True) for name in names]
    if not any("guide" in player.identity for player in players):
        note_unused(search_options)
    return players


def note_unused(search_options: dict[str, Any]) -> None:
    """A checkpoint that is no network is an error even so."""
    from azlite.network.weights import find_network, load_network

    if "checkpoint" in search_options:
        load_network(find_network(search_options["checkpoint"]))
    for name in search_options:
        click.echo(f"Note: --{name} has no effect on any player here.", err=True)
