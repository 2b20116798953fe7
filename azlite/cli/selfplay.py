"""`azlite selfplay`."""

import sys
from contextlib import closing, suppress
from pathlib import Path

import click

from azlite.cli.common import (
    INTERRUPTED,
    Command,
    Seed,
    announced_cluster,
    checkpoint_option,
    cluster_option,
    compile_notice,
    evaluations_option,
    guide_option,
    workers_option,
)
from azlite.runtime.files import refuse_to_overwrite, require_writable

MAX_GAMES = 500_000


@click.command(cls=Command)
@guide_option
@checkpoint_option
@evaluations_option
@click.option("--games", type=click.IntRange(1, MAX_GAMES), required=True, help="How many games to play.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The new file.")
@click.option("--seed", type=Seed(), default=0, help="Fixes the games. Give each file for one run its own.")
@click.option(
    "--max-moves", type=click.IntRange(1, 1_000_000), default=2000, help="Stop a game after this many."
)
@click.option("--root-noise", type=float, default=0.25, help="The share of the root's prior given to noise.")
@click.option(
    "--temperature", type=float, default=0.0, help="Above 0, columns are sampled from the policy target."
)
@workers_option
@cluster_option
def selfplay(
    guide: str,
    checkpoint: str | None,
    evaluations: int,
    games: int,
    out: Path,
    seed: int,
    max_moves: int,
    root_noise: float,
    temperature: float,
    workers: int,
    cluster: str | None,
) -> None:
    """Play games to a file, with each move's position, search result and outcome."""
    import numpy as np
    from tqdm import tqdm

    from azlite.evaluation.statistics import t_interval
    from azlite.runtime.limits import require_memory
    from azlite.search.python_guide import guide_identity, load_guide
    from azlite.search.searcher import Searcher
    from azlite.search.settings import SearchSettings
    from azlite.selfplay.game_file import ends_game, save_games
    from azlite.selfplay.play import MOVE
    from azlite.selfplay.player import TYPICAL_GAME_MOVES, SelfPlayer
    from azlite.selfplay.settings import SelfPlaySettings

    refuse_to_overwrite(out)
    settings = SelfPlaySettings.at(evaluations, root_noise, temperature)
    searcher = Searcher(load_guide(guide, checkpoint), SearchSettings(evaluations=evaluations))
    if cluster in (None, "local"):
        searcher.require_memory(workers)
    expected_moves = games * min(max_moves, TYPICAL_GAME_MOVES)
    require_memory(
        4 * expected_moves * MOVE.itemsize, f"A file of {games:,} games", "Play fewer to each file."
    )
    require_writable(out)
    click.echo(searcher.describe())

    pieces, scores = [], []
    with (
        announced_cluster(cluster, workers) as pool,
        compile_notice(),
        suppress(KeyboardInterrupt),
        tqdm(total=games, unit=" games", disable=None) as bar,
    ):
        player = SelfPlayer(searcher, settings, max_moves=max_moves)
        with closing(player.play_games(seed, games, pool or workers)) as played:
            for piece in played:
                pieces.append(piece)
                scores.append(piece["score"][ends_game(piece)])
                bar.update(len(scores[-1]))
    if not scores:
        raise KeyboardInterrupt

    notes: dict[str, object] = {"network": None, **guide_identity(searcher.network)}
    notes |= {"seed": seed, "max_moves": max_moves}
    notes |= {"evaluations": evaluations, "root_noise": root_noise, "temperature": temperature}
    save_games(pieces, notes, out)
    final = np.concatenate(scores)
    margin = f" ± {t_interval(final).high - final.mean():,.0f} (95%)" if len(final) > 1 else ""
    click.echo(f"Wrote {len(final):,} games, {sum(map(len, pieces)):,} moves, to {out}.")
    click.echo(f"Mean score {final.mean():,.0f}{margin}.")
    if len(final) < games:
        click.echo("Interrupted, so the file has only the games finished so far.", err=True)
        sys.exit(INTERRUPTED)
