"""From a command's options to its players."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from azlite.cli.common import (
    checkpoint_option,
    evaluations_option,
    guide_option,
    milliseconds_option,
    typed_options,
    workers_option,
)

if TYPE_CHECKING:
    from azlite.arena.player import Player
    from azlite.contract.game import Game
    from azlite.contract.model import Model

SEARCH_OPTIONS = ("guide", "checkpoint", "evaluations", "milliseconds")

_player_option = click.option(
    "--player",
    default="puct",
    metavar="PLAYER",
    help="A name with its settings, a network, module:factory, d7p:COMMAND or one-shot:COMMAND.",
)


def player_options(command: Any) -> Any:
    """For a command that runs one player. It gets that player from `chosen_player`, and takes `workers`."""
    budget_options = evaluations_option(milliseconds_option(workers_option(command)))
    return _player_option(guide_option(checkpoint_option(budget_options)))


def chosen_player(game: "Game") -> "Player":
    from azlite.network.finding import default_checkpoint

    (player,) = named_players(game, [click.get_current_context().params["player"]], default_checkpoint(game))
    player.require_memory(1)
    return player


def chosen_game(players: Sequence[str] = ()) -> "Game":
    """The one that `--game` names, or else that of the first network that the user named, or else Drop7."""
    from azlite.arena.players import game_of_players

    return game_of_players(click.get_current_context().params["game"], players, typed_options("checkpoint"))


def named_players(game: "Game", names: Sequence[str], default_checkpoint: str) -> list["Player"]:
    """The players that the user typed, with the search's options that they typed too."""
    from azlite.arena.players import make_player

    search_options = typed_options(*SEARCH_OPTIONS)
    players = [
        make_player(name, search_options, default_checkpoint, game=game, allow_outside=True) for name in names
    ]
    if not any("guide" in player.identity for player in players):
        note_unused(game, search_options)
    return players


def note_unused(game: "Game", search_options: dict[str, Any]) -> None:
    """A checkpoint that is no network is an error even so."""
    from azlite.network.models import load_model

    if "checkpoint" in search_options:
        load_model(game, "network", search_options["checkpoint"])
    for name in search_options:
        click.echo(f"Note: --{name} has no effect on any player here.", err=True)


def chosen_judge(game: "Game", name: str | None, players: Sequence["Player"]) -> "Model | None":
    """Unless one is named: the champion, or else a player's own network, or else the latest, if any."""
    from azlite.network.finding import default_checkpoint, find_network, has_trained_network
    from azlite.network.models import load_model
    from azlite.network.weights import module_of

    if name == "none":
        return None
    if name is None and game.champion is None:
        for player in players:
            if player.searcher and "network" in player.identity:
                return player.searcher.model
        if not has_trained_network(game) or module_of(find_network("latest", game)):
            return None
    path = find_network(name or default_checkpoint(game), game)
    return load_model(
        game, click.get_current_context().params["guide"] if module_of(path) else "network", str(path)
    )
