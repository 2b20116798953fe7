"""Comparing a network with the champion, or with `uct` if there is none, as `azlite evaluate` does."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event, Lock

from azlite.arena.player import Player
from azlite.arena.players import make_player, search_player
from azlite.contract.model import Model
from azlite.evaluation.compare import compare_players
from azlite.evaluation.ledger import Ledger
from azlite.evaluation.referee import Progress, Referee
from azlite.evaluation.scorecard import Report
from azlite.explorer.networks import FIRST_SEED, Networks
from azlite.explorer.portrayal import Json
from azlite.explorer.questions import MAX_GAME_EVALUATIONS, SearchQuestion
from azlite.runtime.errors import AzliteError
from azlite.runtime.executor import usable_cores
from azlite.runtime.paths import RUNS
from azlite.search.settings import SearchSettings

MAX_GAMES = 2048

WritePage = Callable[[Report, Sequence[Player], int], Path]
"""Saves a comparison's page, given its players and their evaluations."""


class _Job(Progress):
    def __init__(self, game: str, network: str, evaluations: int) -> None:
        self.game, self.network, self.evaluations, self.games = game, network, evaluations, 0
        self.stop = Event()
        self.page: Future[Path] = Future()

    def advance(self, games: int, resumed: bool) -> None:
        self.games += games
        if self.stop.is_set():
            raise CancelledError


class Comparisons:
    """One at a time, and it leaves a core for the page. One that was stopped resumes when asked for again."""

    def __init__(self, write_page: WritePage, workers: int | None = None) -> None:
        self._write_page, self._workers = write_page, max(1, (workers or usable_cores()) - 1)
        self._thread, self._starting = ThreadPoolExecutor(1), Lock()
        self._job: _Job | None = None

    def start(self, networks: Networks, question: SearchQuestion) -> Json:
        network, evaluations = question.network, min(question.evaluations, MAX_GAME_EVALUATIONS)
        settings = SearchSettings(evaluations=evaluations)
        names = ["champion", network] if networks.has_champion else [network]
        players = [] if networks.has_champion else [make_player("uct", game=networks.game)]
        players += [
            search_player(networks.search(name, settings), networks.as_player(name)) for name in names
        ]
        with self._starting:
            if (old := self._job) and not old.page.done():
                raise AzliteError(
                    f"{old.network} is still being compared at {old.game}. Wait for that, or stop it."
                )
            job = _Job(networks.game.name, network, evaluations)
            job.page = self._thread.submit(self._run, job, players, networks.judge(network))
            self._job = job
        return self.status()

    def stop(self) -> Json:
        if job := self._job:
            job.stop.set()
        return self.status()

    def status(self) -> Json:
        if (job := self._job) is None:
            return {"state": "none"}
        status = {
            "game": job.game,
            "network": job.network,
            "evaluations": job.evaluations,
            "games": job.games,
            "most": MAX_GAMES,
        }
        if not job.page.done():
            return status | {"state": "running"}
        if job.page.exception() is None:
            return status | {"state": "finished", "report": str(job.page.result())}
        if job.stop.is_set():
            return status | {"state": "stopped"}
        return status | {"state": "failed", "error": str(job.page.exception())}

    def _run(self, job: _Job, players: Sequence[Player], judge: Model | None) -> Path:
        seeds, ledger = range(FIRST_SEED, FIRST_SEED + MAX_GAMES), Ledger(RUNS / "ledger.jsonl")
        game = players[0].game
        with Referee(game, self._workers, judge, job) as referee:
            report = compare_players(players, seeds, game.max_moves, referee, ledger)
        return self._write_page(report, players, job.evaluations)
