"""The search as Python sees it: positions in, analyses out."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from azlite.drop7.board import SIZE
from azlite.drop7.notation import checked_positions
from azlite.network.evaluator import SUMMARY, new_evaluator
from azlite.network.shape import to_points
from azlite.network.weights import Network
from azlite.runtime.errors import AzliteError
from azlite.runtime.limits import require_memory
from azlite.runtime.vectors import aligned_zeros
from azlite.search.driver import ANALYSIS, analyse_all
from azlite.search.forest import LOGIT_BYTES, Forest, analyse_together, new_forest, trees_for
from azlite.search.guide import Guide
from azlite.search.network_guide import NETWORK_UNITS, NetworkGuide
from azlite.search.probe_guide import PROBE_UNITS, ProbeGuide, ProbePriorGuide
from azlite.search.puct import Plan
from azlite.search.python_guide import AnyGuide, PythonGuide
from azlite.search.settings import SearchSettings
from azlite.search.tree import BOARD_NODE, DECISION_NODE, Tree, board_limit, new_tree

_BYTES_PER_NODE = BOARD_NODE.itemsize + DECISION_NODE.itemsize


class Searcher:
    """PUCT guided by a network, by a guide written in Python, or by the probe if there is neither.

    Threads may share one.
    """

    def __init__(self, network: AnyGuide, settings: SearchSettings) -> None:
        if network is None and settings.prior == "uniform":
            raise AzliteError(
                "The probe guide has its own prior. Only a network-guided search can be uniform."
            )
        is_python = isinstance(network, PythonGuide)
        if is_python and settings.prior == "probe":
            raise AzliteError("Only the built-in network's values can be paired with the probe's prior.")
        self.network, self.settings = network, settings
        self.games_at_once = trees_for(settings.evaluations) if is_python else 1
        """How many searches each thread steps together."""
        units = PROBE_UNITS if network is None else NETWORK_UNITS
        self.plan = Plan(
            units,
            settings.exploration / units.points,
            settings.unopened_penalty / units.points,
            settings.root_temperature / units.points,
            settings.first_columns,
        )
        self._threads = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        """On its way to a cluster it leaves its trees behind, and the network its compiled copy."""
        return Searcher, (self.network and replace(self.network), self.settings)

    def describe(self) -> str:
        kind = "the network" if isinstance(self.network, Network) else "the Python guide"
        guide = "the probe guide" if self.network is None else f"{kind} {self.network.describe()}"
        changed = self.settings.model_dump(exclude_defaults=True, exclude={"evaluations"})
        details = "".join(f", {name}={value}" for name, value in changed.items())
        return f"PUCT at {self.settings.evaluations:,} evaluations a move{details}, guided by {guide}"

    def require_memory(self, workers: int) -> None:
        """Refuse a budget whose trees, one for each worker, cannot fit."""
        per_node = _BYTES_PER_NODE + (LOGIT_BYTES if isinstance(self.network, PythonGuide) else 2 * SUMMARY)
        size = workers * self.games_at_once * board_limit(self.settings.evaluations) * per_node
        require_memory(size, f"Searching on {workers} workers", "Lower the evaluations or the workers.")

    def analyse(self, positions: np.ndarray) -> np.ndarray:
        """Search each of an array of `POSITION` records. Returns `ANALYSIS` records."""
        analyses = np.zeros(len(positions), ANALYSIS)
        job = self.plan, checked_positions(positions), self.settings.evaluations, self.settings.seed, analyses
        if isinstance(self.network, PythonGuide):
            analyse_together(self.forest(), self.network, *job)
        else:
            tree, guide = self.workspace()
            analyse_all(tree, guide, *job)
        values = analyses["values"]
        analyses["points"] = values * PROBE_UNITS.points if self.network is None else to_points(values)
        return analyses

    def workspace(self) -> tuple[Tree, Guide]:
        """The calling thread's own tree and compiled guide."""
        if not hasattr(self._threads, "workspace"):
            tree = new_tree(self.settings.evaluations)
            self._threads.workspace = tree, self._new_guide(len(tree.boards))
        return self._threads.workspace

    def forest(self) -> Forest:
        """The calling thread's own trees, for a guide written in Python."""
        if not hasattr(self._threads, "forest"):
            self._threads.forest = new_forest(self.settings.evaluations, self._sharpness)
        return self._threads.forest

    @property
    def _sharpness(self) -> float:
        return 0.0 if self.settings.prior == "uniform" else self.settings.sharpness

    def _new_guide(self, boards: int) -> Any:
        if self.network is None:
            return ProbeGuide(np.zeros(1 + SIZE))
        assert isinstance(self.network, Network)
        summaries = aligned_zeros((boards, SUMMARY), np.int16)
        guide = NetworkGuide(new_evaluator(self.network.compiled), summaries, self._sharpness)
        return ProbePriorGuide(guide) if self.settings.prior == "probe" else guide
