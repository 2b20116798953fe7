"""The options of the commands that run one player: `d7p`, `move` and `round`."""

from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from azlite.cli.common import evaluations_option, guide_option

if TYPE_CHECKING:
    from azlite.arena.player import Player

_SEARCH_OPTIONS = ("guide", "checkpoint", "evaluations")

_player_option = click.option(
    "--player",
    default="puct",
    metavar="PLAYER",
    help="A name with its settings, a network, module:factory, d7p:COMMAND or one-shot:COMMAND.",
)
_checkpoint_option = click.option(
    "--checkpoint",
    metavar="NET",
    show_default="champion",
    help="The network: a file, a run's folder, champion or latest.",
)


def player_options(command: Any) -> Any:
    return _player_option(guide_option(_checkpoint_option(evaluations_option(command))))


def typed_player_options() -> dict[str, Any]:
    context = click.get_current_context()
    return {
        name: context.params[name]
        for name in ("player", *_SEARCH_OPTIONS)
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    }


def chosen_player() -> "Player":
    from azlite.arena.players import make_player

    search_options = typed_player_options()
    player = make_player(search_options.pop("player", "puct"), search_options, allow_outside=True)
    player.require_memory(1)
    if "guide" not in player.identity:
        for name in search_options:
            click.echo(f"Note: --{name} has no effect on this player.", err=True)
    return player
