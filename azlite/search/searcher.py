"""The search as Python sees it: positions in, analyses out."""

import threading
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
from azlite.search.guide import Guide
from azlite.search.network_guide import NETWORK_UNITS, NetworkGuide
from azlite.search.probe_guide import PROBE_UNITS, ProbeGuide, ProbePriorGuide
from azlite.search.puct import Plan
from azlite.search.settings import SearchSettings
from azlite.search.tree import BOARD_NODE, DECISION_NODE, Tree, board_limit, new_tree

_BYTES_PER_NODE = BOARD_NODE.itemsize + DECISION_NODE.itemsize + 2 * SUMMARY


class Searcher:
    """PUCT guided by a network, or by the probe if there is none. Threads may share one."""

    def __init__(self, network: Network | None, settings: SearchSettings) -> None:
        if network is None and settings.prior == "uniform":
            raise AzliteError(
                "The probe guide has its own prior. Only a network-guided search can be uniform."
            )
        self.network, self.settings = network, settings
        units = PROBE_UNITS if network is None else NETWORK_UNITS
        self.plan = Plan(
            units,
            settings.exploration / units.points,
            settings.unopened_penalty / units.points,
            settings.root_temperature / units.points,
            settings.first_columns,
        )
        self._threads = threading.local()

    def describe(self) -> str:
        guide = "the probe guide" if self.network is None else f"the network {self.network.describe()}"
        changed = self.settings.model_dump(exclude_defaults=True, exclude={"evaluations"})
        details = "".join(f", {name}={value}" for name, value in changed.items())
        return f"PUCT at {self.settings.evaluations:,} evaluations a move{details}, guided by {guide}"

    def require_memory(self, workers: int) -> None:
        """Refuse a budget whose trees, one for each worker, cannot fit."""
        size = workers * board_limit(self.settings.evaluations) * _BYTES_PER_NODE
        require_memory(size, f"Searching on {workers} workers", "Lower the evaluations or the workers.")

    def analyse(self, positions: np.ndarray) -> np.ndarray:
        """Search each of an array of `POSITION` records. Returns `ANALYSIS` records."""
        analyses = np.zeros(len(positions), ANALYSIS)
        tree, guide = self.workspace()
        evaluations, seed = self.settings.evaluations, self.settings.seed
        analyse_all(tree, guide, self.plan, checked_positions(positions), evaluations, seed, analyses)
        values = analyses["values"]
        analyses["points"] = values * PROBE_UNITS.points if self.network is None else to_points(values)
        return analyses

    def workspace(self) -> tuple[Tree, Guide]:
        """The calling thread's own tree and guide."""
        if not hasattr(self._threads, "workspace"):
            tree = new_tree(self.settings.evaluations)
            self._threads.workspace = tree, self._new_guide(len(tree.boards))
        return self._threads.workspace

    def _new_guide(self, boards: int) -> Any:
        if self.network is None:
            return ProbeGuide(np.zeros(1 + SIZE))
        sharpness = 0.0 if self.settings.prior == "uniform" else self.settings.sharpness
        summaries = aligned_zeros((boards, SUMMARY), np.int16)
        guide = NetworkGuide(new_evaluator(self.network.compiled), summaries, sharpness)
        return ProbePriorGuide(guide) if self.settings.prior == "probe" else guide
