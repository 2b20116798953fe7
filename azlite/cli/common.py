"""What all commands share: error handling, signals and common options."""

import codecs
import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from azlite.runtime.errors import AzliteError
from azlite.runtime.executor import MAX_WORKERS, Pool, usable_cores
from azlite.runtime.extras import require_extra
from azlite.runtime.limits import MAX_EVALUATIONS, MAX_MILLISECONDS, MIN_MILLISECONDS

INTERRUPTED = 130
_IN_ASCII = {
    "≥": ">=",
    "≤": "<=",
    "−": "-",
    "–": "-",
    "±": "+/-",
    "×": "x",
    "…": "...",
    "∞": "inf",
    "λ": "lambda",
}


def _print_in_any_encoding() -> None:
    """A character that the console lacks, as cp1252 lacks ≥, is spelled out or escaped."""

    def spell(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        lacking = error.object[error.start : error.end].translate(str.maketrans(_IN_ASCII))
        return lacking.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("azlite-spell", spell)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="azlite-spell")


class Command(click.Command):
    """A command whose foreseeable failures end in a message, not a traceback."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["context_settings"] = {"help_option_names": ["-h", "--help"], "show_default": True}
        super().__init__(*arguments, **options)

    def main(self, *arguments: Any, **options: Any) -> Any:
        _print_in_any_encoding()
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone.
        except (AzliteError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(f"Out of memory. {error}") from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


class Group(Command, click.Group):
    command_class = Command
    group_class = type


class Seed(click.IntRange):
    """A 32-bit seed, in decimal or as 0x…"""

    name = "seed"

    def __init__(self) -> None:
        super().__init__(0, 0xFFFF_FFFF)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and value.lower().startswith("0x"):
            try:
                value = int(value, 16)
            except ValueError:
                self.fail(f"{value!r} is not a hexadecimal number.", param, ctx)
        return super().convert(value, param, ctx)


workers_option = click.option(
    "--workers",
    type=click.IntRange(1, MAX_WORKERS),
    default=usable_cores,
    show_default="all cores",
    help="Threads to use.",
)
cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS|local",
    help="Play the games on a Dask cluster. local starts one here, with a process for each of --workers.",
)
resume_option = click.option(
    "--resume",
    is_flag=True,
    help="Go on from an interrupted run of your own player or guide, which you have not changed since. "
    "azlite's own players always go on.",
)
game_option = click.option(
    "--game",
    metavar="NAME|MODULE:FACTORY",
    show_default="drop7, or that of the network named",
    help="drop7, drop7-classic, 2048, or your own.",
)
guide_option = click.option(
    "--guide",
    metavar="network|probe|MODULE:FACTORY",
    default="network",
    help="What steers the search: a network, the hand-written probe prior, or your own Python code.",
)
checkpoint_option = click.option(
    "--checkpoint",
    metavar="NET",
    show_default="champion",
    help="The network: a file, a run's folder, champion or latest.",
)
evaluations_option = click.option(
    "--evaluations",
    type=click.IntRange(1, MAX_EVALUATIONS),
    default=2000,
    help="Guide evaluations allowed a move. The root is always evaluated in full.",
)
milliseconds_option = click.option(
    "--milliseconds",
    type=click.FloatRange(MIN_MILLISECONDS, MAX_MILLISECONDS),
    help="Time allowed a move, with all workers on it. Such moves cannot be repeated exactly. "
    "With --evaluations too, the search ends at whichever comes first.",
)


def typed_options(*names: str) -> dict[str, Any]:
    """Those of the running command's options that the user typed."""
    context = click.get_current_context()
    typed = [
        name for name in names if context.get_parameter_source(name) not in (None, ParameterSource.DEFAULT)
    ]
    return {name: context.params[name] for name in typed}


@contextmanager
def announced_cluster(address: str | None, workers: int) -> Iterator[Pool | None]:
    """The cluster that `--cluster` names, if it was given."""
    if address is None:
        yield None
        return
    require_extra("cluster", "--cluster", "distributed")
    from azlite.runtime.cluster import open_cluster

    with open_cluster(address, workers) as cluster:
        click.echo(cluster.describe(), err=True)
        yield cluster


@contextmanager
def compile_notice() -> Iterator[None]:
    """Say so, once, if anything in the block has to wait for the compiler."""
    from azlite.compiler.watching import on_first_compilation

    notice = "Compiling kernels. This happens once, and takes under a minute."
    with on_first_compilation(lambda: click.echo(notice, err=True)):
        yield


def python_command() -> str:
    """How to start this same Python from the user's shell, where its environment may not be active."""
    return "python" if shutil.which("python") == sys.executable else sys.executable


def command_line(words: list[str]) -> str:
    """Quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def pasteable(command: str, *arguments: str) -> str:
    """A command line that works in the current folder: a script if one started us, else the package."""
    script = Path(sys.argv[0]).with_name(f"{command}.py")
    started_as_script = Path(sys.argv[0]).stem in ("train", "selfplay", "evaluate") and script.is_file()
    start = [str(script)] if started_as_script else ["-m", "azlite", command]
    return command_line([python_command(), *start, *arguments])
