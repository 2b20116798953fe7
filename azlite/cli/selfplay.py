"""`azlite selfplay`."""

import secrets
import sys
from contextlib import closing, suppress
from pathlib import Path

import click

from azlite.cli.common import (
    INTERRUPTED,
    Command,
    Seed,
    announced_cluster,
    cluster_option,
    compile_notice,
    evaluations_option,
    game_option,
    guide_option,
    workers_option,
)

MAX_GAMES = 500_000


@click.command(cls=Command)
@game_option
@guide_option
@click.option(
    "--checkpoint",
    metavar="NET",
    show_default="latest, or champion until you have trained one",
    help="The network: a file, a run's folder, champion or latest.",
)
@evaluations_option
@click.option("--games", type=click.IntRange(1, MAX_GAMES), required=True, help="How many games to play.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The new file.")
@click.option("--seed", type=Seed(), show_default="a new one", help="Fixes the games. The file notes it.")
@click.option(
    "--max-moves",
    type=click.IntRange(1, 1_000_000),
    show_default="the game's own: 2000 for Drop7",
    help="Stop a game after this many.",
)
@click.option("--root-noise", type=float, default=0.25, help="The share of the root's prior given to noise.")
@click.option(
    "--temperature", type=float, default=0.0, help="Above 0, moves are sampled from the policy target."
)
@workers_option
@cluster_option
def selfplay(
    game: str | None,
    guide: str,
    checkpoint: str | None,
    evaluations: int,
    games: int,
    out: Path,
    seed: int | None,
    max_moves: int | None,
    root_noise: float,
    temperature: float,
    workers: int,
    cluster: str | None,
) -> None:
    """Play games to a file, with each move's position, search result and outcome.

    Finished games are kept however it is stopped, and the same command goes on from them.
    """
    from tqdm import tqdm

    from azlite.contract.model import CompiledModel
    from azlite.evaluation.statistics import mean_interval
    from azlite.network.finding import choose_game, default_network_to_judge
    from azlite.network.models import load_model
    from azlite.search.searcher import Searcher
    from azlite.search.settings import SearchSettings
    from azlite.selfplay.game_file import FORMAT, ends_game, stored_type
    from azlite.selfplay.player import SelfPlayer
    from azlite.selfplay.recording import open_recording
    from azlite.selfplay.settings import SelfPlaySettings

    settings = SelfPlaySettings.at(evaluations, root_noise, temperature)
    played_game = choose_game(game, [checkpoint])
    model = load_model(played_game, guide, checkpoint, default_network_to_judge(played_game))
    max_moves, record = max_moves or played_game.max_moves, stored_type(played_game)
    searcher = Searcher(model, SearchSettings(evaluations=evaluations))
    if cluster in (None, "local"):
        searcher.require_memory(workers)
    can_go_on = isinstance(model, CompiledModel) and played_game.is_built_in

    with open_recording(out, FORMAT.under(played_game.rules), record) as recording:
        if seed is None:
            seed = recording.notes.get("seed", secrets.randbits(32))
        notes: dict[str, object] = {"network": None, **model.identity, **played_game.identity}
        notes |= {"seed": seed, "max_moves": max_moves}
        notes |= {"evaluations": evaluations, "root_noise": root_noise, "temperature": temperature}
        notes |= {"discount": model.units.discount}
        done = recording.begin(notes, can_go_on)
        click.echo(f"{searcher.describe()}. Seed {seed}.")
        if done:
            click.echo(f"Going on from the {done:,} games that an interrupted command finished.")
        with (
            announced_cluster(cluster, workers) as pool,
            compile_notice(),
            suppress(KeyboardInterrupt),
            tqdm(total=games, initial=done, unit=" games", disable=None) as bar,
        ):
            player = SelfPlayer(searcher, settings, max_moves=max_moves)
            with closing(player.play_games(seed, games, pool or workers, done)) as played:
                for piece in played:
                    recording.add(piece.view(record))
                    done += (finished := int(ends_game(piece).sum()))
                    bar.update(finished)
        scores, moves = recording.save(is_finished=done >= games)

    if not moves:
        raise KeyboardInterrupt
    click.echo(f"Wrote {len(scores):,} games, {moves:,} moves, to {out}.")
    level = ", with its 95% interval" if len(scores) > 1 else ""
    click.echo(f"Mean score {mean_interval(scores).describe()}{level}.")
    if done < games:
        advice = " Run the same command again to play the rest." if can_go_on else ""
        click.echo(f"Interrupted, so the file has only the games finished so far.{advice}", err=True)
        sys.exit(INTERRUPTED)
