"""A user's own guide: any Python object that maps a batch of boards to priors and values."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from azlite.drop7.board import SIZE
from azlite.network.weights import Network, find_network
from azlite.runtime.errors import AzliteError
from azlite.runtime.plugins import is_plugin_name, load_plugin, user_code
from azlite.search.module_weights import load_built_in, load_module_weights

# A value of 1 is a game without end, which is worth no finite number of points.
_LARGEST_VALUE = 1 - 1e-6
_SMALLEST_PRIOR = 1e-30


class Answers(NamedTuple):
    """What a guide said of some boards, in the form that the search keeps."""

    logits: np.ndarray
    """Board, next disc, column. The columns are padded to 8."""
    values: np.ndarray
    """Each board's value, then its value given each next disc."""


@dataclass(frozen=True)
class PythonGuide:
    name: str
    code_sha256: str
    evaluate: Callable[[np.ndarray, np.ndarray], Any]
    """From boards as digits, and their drops to the rise, to priors and values. Threads call it at once."""
    weights: Network | None = None
    """A torch module's `state_dict`."""

    @property
    def identity(self) -> dict[str, str]:
        weights = {"network": self.weights.sha256} if self.weights else {}
        return {"guide": self.name, "code_sha256": self.code_sha256, **weights}

    def describe(self) -> str:
        code = f"{self.name} (sha256 {self.code_sha256[:12]})"
        if self.weights is None:
            return code
        weights = self.weights.path or "the weights that its factory gave it"
        return f"{code} with {weights} (sha256 {self.weights.sha256[:12]})"

    def ask(self, boards: np.ndarray, rises: np.ndarray) -> Answers:
        """Evaluate boards, and check the answer. A kernel would trust anything."""
        count = len(boards)
        with user_code(self.name):
            answer = self.evaluate(boards, rises)
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                raise AzliteError(f"{self.name} must return two arrays, priors and values.")
            priors, values = (np.asarray(array, np.float64) for array in answer)
        self._require_shape("priors", priors, (count, SIZE), (count, SIZE, SIZE))
        self._require_shape("values", values, (count,), (count, 1 + SIZE))
        if not (priors.min() >= 0 and priors.max() < np.inf):
            raise AzliteError(f"{self.name} gave a prior that is negative or not a finite number.")
        if not (values.min() >= 0 and values.max() <= 1):
            raise AzliteError(f"{self.name} gave a value that is not a number from 0 to 1.")
        answers = Answers(np.zeros((count, SIZE, 8), np.float32), np.empty((count, 1 + SIZE), np.float32))
        answers.logits[..., :SIZE] = np.log(np.maximum(priors, _SMALLEST_PRIOR)).reshape(count, -1, SIZE)
        answers.values[:] = np.minimum(values, _LARGEST_VALUE).reshape(count, -1)
        return answers

    def _require_shape(self, what: str, array: np.ndarray, *shapes: tuple[int, ...]) -> None:
        if array.shape not in shapes:
            raise AzliteError(
                f"{self.name} gave {what} of shape {array.shape}, not {' or '.join(map(str, shapes))}."
            )


AnyGuide = Network | PythonGuide | None
"""What can steer a search. None is the probe."""


@dataclass(frozen=True)
class _OneAtATime:
    """A user's object need not be safe for threads."""

    function: Callable[..., Any]
    lock: Any

    def __call__(self, *arguments: Any) -> Any:
        with self.lock:
            return self.function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _one_at_a_time, (self.function,)


def _one_at_a_time(function: Callable[..., Any]) -> _OneAtATime:
    return _OneAtATime(function, Lock())


def load_guide(guide: str, checkpoint: str | None, default_checkpoint: str = "champion") -> AnyGuide:
    """What `--guide` and `--checkpoint` stand for. `guide` must come from the user, never from a file."""
    if guide == "network":
        return load_built_in(find_network(default_checkpoint if checkpoint is None else checkpoint))
    if guide == "probe":
        if checkpoint is not None:
            raise AzliteError("The probe guide uses no network, so it takes no checkpoint.")
        return None
    if not is_plugin_name(guide):
        raise AzliteError(f"A guide is network, probe or module:factory, not '{guide}'.")
    weights = None if checkpoint is None else load_module_weights(find_network(checkpoint))
    plugin = load_plugin(guide)
    # Only code that has imported torch can have made a torch module.
    if "torch" in sys.modules and isinstance(plugin.product, sys.modules["torch"].nn.Module):
        from azlite.search.module_guide import module_guide

        # Each of azlite's workers calls the module, so torch's own threads would only compete with them.
        sys.modules["torch"].set_num_threads(1)
        return module_guide(plugin, weights)
    if weights is not None:
        raise AzliteError(f"{guide} does not make a torch module, so it takes no checkpoint.")
    if not callable(plugin.product):
        raise AzliteError(f"{guide} made a {type(plugin.product).__name__}, which cannot be called.")
    return PythonGuide(guide, plugin.sha256, _one_at_a_time(plugin.product))


def guide_identity(guide: AnyGuide) -> dict[str, str]:
    """As JSON, all that decides a guide's answers."""
    if isinstance(guide, PythonGuide):
        return guide.identity
    return {"guide": "network", "network": guide.sha256} if guide else {"guide": "probe"}
