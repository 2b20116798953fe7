"""The search as Python sees it: positions in, analyses out."""

import threading
import time
from typing import Any

import numpy as np

from azlite.contract.model import BatchModel, CompiledModel, Guide, Model
from azlite.runtime.errors import AzliteError
from azlite.runtime.limits import require_memory
from azlite.search.crew import Crew, room_for_time
from azlite.search.driver import analyse_all, analysis_type
from azlite.search.forest import Forest, analyse_together, logit_bytes, new_forest, trees_for
from azlite.search.puct import REVISION, Plan
from azlite.search.settings import MOST_UNSPLIT, SHARDS, SearchSettings
from azlite.search.shards import grove_bytes
from azlite.search.tree import Tree, decision_node_type, new_tree, state_limit, state_node_type


class Searcher:
    """PUCT, guided by a model. Threads may share one.

    With `milliseconds`, a search ends after that time, or sooner at `settings.evaluations` if they were set.
    """

    def __init__(self, model: Model, settings: SearchSettings, milliseconds: float | None = None) -> None:
        if milliseconds and isinstance(model, BatchModel):
            raise AzliteError(
                "A guide written in Python cannot be timed. Give it evaluations, not milliseconds."
            )
        self.game, self.model, self.settings, self.milliseconds = model.game, model, settings, milliseconds
        is_counted = not milliseconds or "evaluations" in settings.model_fields_set
        self.evaluations = settings.evaluations if is_counted else None
        """The budget, unless it has only a time."""
        is_large = bool(milliseconds) or settings.evaluations > MOST_UNSPLIT
        self.is_split = is_large and isinstance(model, CompiledModel)
        """Whether threads share each search that `analyse` makes."""
        self.steering = model.with_prior(settings.prior)
        """The model, with the prior that the settings ask for."""
        self.games_at_once = trees_for(settings.evaluations) if isinstance(model, BatchModel) else 1
        """How many searches each thread steps together."""
        units = model.units
        self.plan = Plan(
            self.game.mechanics,
            units,
            settings.exploration / units.points,
            settings.unopened_penalty / units.points,
            settings.root_temperature / units.points,
            settings.first_columns if self.game.has_policy else 0,
            settings.visits_per_outcome,
            settings.shared_surprise,
        )
        self._threads = threading.local()
        self._idle_crews: list[Crew] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """On its way to a cluster it leaves its trees behind."""
        return Searcher, (self.model, self.settings, self.milliseconds)

    @property
    def identity(self) -> dict[str, Any]:
        """As JSON, all that decides its moves. With a time, the machine does too."""
        identity = {"search": "puct", "revision": REVISION, **self.model.identity, **self.settings.identity}
        identity |= {
            "evaluations": self.evaluations,
            "shards": SHARDS if self.is_split else None,
            "milliseconds": self.milliseconds,
        }
        optional = ("evaluations", "shards", "milliseconds")
        return {name: value for name, value in identity.items() if value or name not in optional}

    def describe(self) -> str:
        changed = self.settings.model_dump(exclude_defaults=True, exclude={"evaluations"})
        details = "".join(f", {name}={value}" for name, value in changed.items())
        budgets = [f"{self.milliseconds:,.10g} ms"] if self.milliseconds else []
        budgets += [f"{self.evaluations:,} evaluations"] if self.evaluations else []
        return f"PUCT at {' or '.join(budgets)} a move{details}, guided by {self.model.role}"

    def require_memory(self, workers: int) -> None:
        """Refuse a budget whose trees, one for each worker, cannot fit."""
        game, model = self.game, self.model
        if self.evaluations is None:
            return
        per_state = model.bytes_per_state if isinstance(model, CompiledModel) else logit_bytes(game)
        if self.is_split:
            size = grove_bytes(game, self.evaluations, per_state)
        else:
            per_state += state_node_type(game).itemsize + decision_node_type(game).itemsize
            size = self.games_at_once * state_limit(game, self.evaluations) * per_state
        require_memory(
            workers * size,
            "The search, with a tree for each worker,",
            "Lower the evaluations or the workers.",
        )

    def analyse(self, positions: np.ndarray) -> np.ndarray:
        """Search each of an array of the game's position records. Returns `analysis_type` records."""
        asked = time.perf_counter_ns()
        analyses = np.zeros(len(positions), analysis_type(self.game))
        positions = self.game.checked_positions(positions)
        job = self.plan, positions, self.settings.evaluations, self.settings.seed, analyses
        if isinstance(self.model, BatchModel):
            analyse_together(self.forest(), self.model, *job)
        elif self.is_split:
            self._analyse_split(positions, analyses, asked)
        else:
            tree, guide = self.workspace()
            analyse_all(tree, guide, *job)
        analyses["points"] = self.model.to_points(analyses["values"])
        return analyses

    def _analyse_split(self, positions: np.ndarray, analyses: np.ndarray, asked: int) -> None:
        """A crew outlives the thread that called it, since fresh memory is slow the first time."""
        try:
            crew = self._idle_crews.pop()
        except IndexError:
            assert isinstance(self.model, CompiledModel) and isinstance(self.steering, CompiledModel)
            evaluations = self.evaluations or room_for_time(self.model, self.milliseconds or 0)
            crew = Crew(self.steering, self.plan, evaluations, self._sharpness)
        crew.analyse(positions, self.settings.seed, analyses, self.milliseconds, asked)
        self._idle_crews.append(crew)

    def workspace(self) -> tuple[Tree, Guide]:
        """The calling thread's own tree and guide, for a compiled model."""
        if not hasattr(self._threads, "workspace"):
            assert isinstance(self.steering, CompiledModel)
            tree = new_tree(self.game, self.settings.evaluations)
            self._threads.workspace = tree, self.steering.new_guide(len(tree.states), self._sharpness)
        return self._threads.workspace

    def forest(self) -> Forest:
        """The calling thread's own trees, for a model that takes batches."""
        if not hasattr(self._threads, "forest"):
            self._threads.forest = new_forest(self.game, self.settings.evaluations, self._sharpness)
        return self._threads.forest

    @property
    def _sharpness(self) -> float:
        return 0.0 if self.settings.prior == "uniform" else self.settings.sharpness
