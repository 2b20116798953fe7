"""What the runs under a folder have come to, read without loading or disturbing them."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from azlite.contract.registry import BUILT_IN, DEFAULT_GAME, find_game
from azlite.network.finding import files_of_runs
from azlite.network.history import read_history
from azlite.network.weights import FORMAT as NETWORK_FORMAT
from azlite.network.weights import NETWORK_FILE
from azlite.runtime.errors import AzliteError
from azlite.training.config import Config, flatten
from azlite.training.folder import METRICS_FILE, STATE_FILE, RunFolder, saved_notes
from azlite.training.schedule import Clock


class ValidationScore(BaseModel):
    score: float
    standard_error: float
    games: int
    evaluations: int


class RunSummary(BaseModel):
    """A run as it was last saved. Of a damaged one, only the folder is known."""

    folder: Path
    state: Literal["training", "stopped", "finished", "damaged"]
    game: str | None = None
    progress: float | None = None
    """From 0 to 1 over its budget."""
    moves: int | None = None
    seconds: float | None = None
    validation: ValidationScore | None = None
    """The latest."""
    changes: dict[str, Any] = {}
    """The settings that differ from the default config's."""


def list_runs(root: Path) -> list[RunSummary]:
    folders = {path.parent for name in (STATE_FILE, NETWORK_FILE) for path in files_of_runs(name, root)}
    summaries = []
    for folder in sorted(folders):
        try:
            summaries.append(_summarise(folder))
        except (AzliteError, OSError, ValidationError, KeyError, TypeError):
            summaries.append(RunSummary(folder=folder, state="damaged"))
    return summaries


def _summarise(folder: Path) -> RunSummary:
    if notes := saved_notes(folder):
        clock = Clock.model_validate(notes["clock"])
        is_finished = clock.progress == 1 and clock.steps > 0 and clock.steps_owed < 1
    else:
        # Its state was deleted to save room.
        notes = NETWORK_FORMAT.read_notes(folder / NETWORK_FILE)["provenance"]
        clock = Clock(budget=notes["config"]["budget"], moves=notes["moves"], seconds=notes["seconds"])
        is_finished = bool((history := read_history(notes)) and history.finished)
    config, game = notes["config"], notes["config"].get("game", DEFAULT_GAME)
    # A user's game is not imported just to learn its defaults.
    defaults = Config().flat() | dict(find_game(game).settings if game in BUILT_IN else {})
    return RunSummary(
        folder=folder,
        state="training" if RunFolder(folder).is_in_use() else "finished" if is_finished else "stopped",
        game=game,
        progress=1.0 if is_finished else min(1.0, clock.spent / clock.limit),
        moves=clock.moves,
        seconds=clock.seconds,
        validation=_latest_validation(folder, config["validation"]),
        changes={
            name: value
            for name, value in flatten(config).items()
            if value not in (None, defaults.get(name)) and name != "game"
        },
    )


def _latest_validation(folder: Path, settings: dict[str, int]) -> ValidationScore | None:
    path = folder / METRICS_FILE
    for line in reversed(path.read_bytes().splitlines() if path.is_file() else []):
        # Most lines hold other curves, and one may be half written.
        with suppress(KeyError, TypeError, ValueError):
            point = json.loads(line)
            return ValidationScore(
                score=point["validation/score"],
                standard_error=point["validation/score_standard_error"],
                games=settings["games"],
                evaluations=settings["evaluations"],
            )
    return None
