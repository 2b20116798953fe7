"""Playing an evaluation's games and judging their luck, so that an interrupted one can go on."""

import shutil
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np

from azlite import __version__
from azlite.arena.batches import play_batches
from azlite.arena.loop import RESULT, Played
from azlite.arena.player import Player
from azlite.drop7.rules import RULES_VERSION
from azlite.evaluation.luck import measure_luck
from azlite.evaluation.scorecard import Report, Sheet, fingerprint
from azlite.network.weights import Network
from azlite.runtime.cache import cache_folder
from azlite.runtime.errors import AzliteError
from azlite.runtime.executor import Workers, local_count_of
from azlite.runtime.tensor_files import TensorFormat

PART = TensorFormat("azlite-unfinished-evaluation", version=1, rules=RULES_VERSION, max_bytes=1 << 30)
SAVE_AFTER_SECONDS = 5
SAVE_AFTER_MOVES = 1 << 23

Batch = list[Sheet]
"""Each player's games on the same seeds."""


class Progress:
    """Hears how an evaluation is going. This one says nothing."""

    def begin(self, label: str, games: int) -> None:
        """Each player is about to play up to so many games."""

    def advance(self, games: int, resumed: bool) -> None:
        """Each has so many more, which were just played, or else saved by an interrupted run."""


class Referee:
    """A context for one evaluation. Games are saved as it goes, and deleted when it ends well.

    They are kept beside the compiled kernels, so that games played by other code are never taken up.
    """

    def __init__(
        self,
        workers: Workers,
        judge: Network | None,
        progress: Progress | None = None,
        folder: Path | None = None,
    ) -> None:
        self.workers, self.judge, self.progress = workers, judge, progress or Progress()
        self._root = folder or cache_folder() / "unfinished"
        self._folders: list[Path] = []
        self._unsaved: dict[Path, tuple[int, list[Batch]]] = {}
        self._unsaved_moves, self._saved_at = 0, time.monotonic()
        self._running = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, _: object, __: TracebackType | None) -> None:
        with self._running:
            if failure:
                self._save()
            else:
                for folder in self._folders:
                    shutil.rmtree(folder, ignore_errors=True)

    def require_memory(self, players: Sequence[Player]) -> None:
        for player in players:
            player.require_memory(local_count_of(self.workers))

    def report(self, kind: str) -> Report:
        """How each report begins."""
        judge = self.judge and {"description": self.judge.describe(), "sha256": self.judge.sha256}
        return {"format": f"azlite-{kind}-v1", "azlite": __version__, "rules": RULES_VERSION, "judge": judge}

    def play(self, players: Sequence[Player], seeds: range, max_moves: int) -> Generator[Batch, None, None]:
        """All players' games on all seeds, in order."""
        identities, judge = [player.identity for player in players], self.judge and self.judge.sha256
        folder = self._root / fingerprint([__version__, identities, judge, str(seeds), max_moves])
        self._folders.append(folder)
        done = 0
        while batch := _load(folder / str(done)):
            done += len(batch[0].games)
            self.progress.advance(len(batch[0].games), resumed=True)
            yield batch
        # A fresh copy of the judge has no compiled weights to carry to a cluster.
        finish = partial(_judged, self.judge and replace(self.judge))
        batches = play_batches(players, seeds[done:], max_moves, self.workers, finish)
        for batch in self._running.enter_context(closing(batches)):
            self._unsaved.setdefault(folder, (done, []))[1].append(batch)
            self._unsaved_moves += sum(len(sheet.columns) for sheet in batch)
            is_due = time.monotonic() > self._saved_at + SAVE_AFTER_SECONDS
            if is_due or self._unsaved_moves > SAVE_AFTER_MOVES:
                # The result does not need this copy, and the same evaluation may be deleting it elsewhere.
                with suppress(AzliteError):
                    self._save()
            done += len(batch[0].games)
            self.progress.advance(len(batch[0].games), resumed=False)
            yield batch

    def _save(self) -> None:
        unsaved, self._unsaved = self._unsaved, {}
        self._unsaved_moves, self._saved_at = 0, time.monotonic()
        for folder, (first_game, batches) in unsaved.items():
            sheets = [Sheet.join(sheets) for sheets in zip(*batches, strict=True)]
            arrays = {
                f"{index}.{name}": array.view(np.uint8) if name == "games" else array
                for index, sheet in enumerate(sheets)
                for name, array in sheet._asdict().items()
            }
            PART.write(folder / str(first_game), arrays, {"players": len(sheets)})


def _judged(judge: Network | None, played: Played) -> Sheet:
    return Sheet(*played, measure_luck(judge, played) if judge else np.zeros(0))


def _load(path: Path) -> Batch:
    """The games saved under this name. If it is missing or damaged, they are just played again."""
    with suppress(AzliteError, FileNotFoundError):
        arrays, notes = PART.read(path)
        sheets = [
            Sheet(*(arrays[f"{index}.{name}"] for name in Sheet._fields)) for index in range(notes["players"])
        ]
        return [sheet._replace(games=sheet.games.view(RESULT)) for sheet in sheets]
    return []
