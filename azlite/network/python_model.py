"""A user's own guide: any Python object that maps a batch of states to priors and values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from azlite.contract.game import Game
from azlite.contract.model import Answers, BatchModel
from azlite.contract.values import Meaning
from azlite.network.weights import Weights
from azlite.runtime.errors import AzliteError
from azlite.runtime.plugins import user_code

# A survival of 1 is a game without end, which is worth no finite number of points.
_LARGEST_SURVIVAL = 1 - 1e-6
_SMALLEST_PRIOR = 1e-30


@dataclass(frozen=True)
class PythonModel(BatchModel):
    game: Game
    name: str
    code_sha256: str
    evaluate: Callable[..., Any]
    """From the game's `inputs` to priors and values. Threads call it at once."""
    weights: Weights | None = None
    """A torch module's `state_dict`."""

    @cached_property
    def meaning(self) -> Meaning:
        return self.weights.meaning if self.weights else self.game.meaning

    @property
    def identity(self) -> dict[str, str]:
        weights = {"network": self.weights.sha256} if self.weights else {}
        return {"guide": self.name, "code_sha256": self.code_sha256, **weights}

    def describe(self) -> str:
        code = f"{self.name} (sha256 {self.code_sha256[:12]})"
        if self.weights is None:
            return code
        weights = self.weights.path or "the weights that its factory gave it"
        training = f", {self.weights.describe_training()}" if self.weights.path else ""
        return f"{code} with {weights} (sha256 {self.weights.sha256[:12]}{training})"

    @property
    def role(self) -> str:
        return f"the Python guide {self.describe()}"

    def ask(self, states: np.ndarray) -> Answers:
        """Evaluate states, and check the answer. A kernel would trust anything."""
        count, heads, actions = len(states), self.game.heads, self.game.actions
        inputs = self.game.inputs(states)
        with user_code(self.name):
            answer = self.evaluate(*inputs)
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                raise AzliteError(f"{self.name} must return two arrays, priors and values.")
            priors, values = (np.asarray(array, np.float64) for array in answer)
        self._require_shape("priors", priors, (count, actions), (count, heads, actions))
        self._require_shape("values", values, (count,), (count, 1 + heads))
        if not (priors.min() >= 0 and priors.max() < np.inf):
            raise AzliteError(f"{self.name} gave a prior that is negative or not a finite number.")
        logits = np.zeros((count, heads, self.game.action_lanes), np.float32)
        answers = Answers(logits, np.empty((count, 1 + heads), np.float32))
        logits[..., :actions] = np.log(np.maximum(priors, _SMALLEST_PRIOR)).reshape(count, -1, actions)
        answers.values[:] = self._in_units(values).reshape(count, -1)
        return answers

    def _in_units(self, values: np.ndarray) -> np.ndarray:
        if self.meaning.is_survival:
            if not (values.min() >= 0 and values.max() <= 1):
                raise AzliteError(f"{self.name} gave a value that is not a number from 0 to 1.")
            return np.minimum(values, _LARGEST_SURVIVAL)
        if not np.isfinite(values).all():
            raise AzliteError(f"{self.name} gave a value that is not a finite number.")
        return values / self.meaning.points

    def _require_shape(self, what: str, array: np.ndarray, *shapes: tuple[int, ...]) -> None:
        if array.shape not in shapes:
            raise AzliteError(
                f"{self.name} gave {what} of shape {array.shape}, not {' or '.join(map(str, shapes))}."
            )


@dataclass(frozen=True)
class _OneAtATime:
    """A user's object need not be safe for threads."""

    function: Callable[..., Any]
    lock: Any

    def __call__(self, *arguments: Any) -> Any:
        with self.lock:
            return self.function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return one_at_a_time, (self.function,)


def one_at_a_time(function: Callable[..., Any]) -> _OneAtATime:
    return _OneAtATime(function, Lock())
