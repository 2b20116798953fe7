"""AdamW (Loshchilov and Hutter 2019), a vector of parameters at a time."""

from typing import Any, NamedTuple

import numpy as np

from azlite.compiler.kernels import inline
from azlite.compiler.vectors import Vector, load, sqrt, store
from azlite.training.learner import BETAS

LANES = 16
_FIRST_BETA, _SECOND_BETA = BETAS
_EPSILON = 1e-8
# Without it the moments of rare features would decay into denormal floats, at which some CPUs are very slow.
_LEAST_GRADIENT = 1e-15

RATES = np.dtype([("rate", "<f4"), ("kept", "<f4"), ("unbias", "<f4")])


class Adjustable(NamedTuple):
    """Parameters, and the running means of their gradients and of those squared."""

    parameters: np.ndarray
    first_moments: np.ndarray
    second_moments: np.ndarray
    rates: np.ndarray
    """One `RATES` record, for the step in hand."""


def set_rates(adjustable: Adjustable, step: int, learning_rate: float, weight_decay: float) -> None:
    """Steps count from 1. The moments begin at 0, so they are scaled up to make good what they still lack."""
    rate = learning_rate / (1 - _FIRST_BETA**step)
    adjustable.rates[0] = rate, 1 - learning_rate * weight_decay, (1 - _SECOND_BETA**step) ** -0.5


@inline
def adjust(adjustable: Adjustable, start: int, gradient: Vector) -> None:
    rates: Any = adjustable.rates[0]
    gradient += _LEAST_GRADIENT
    first = _FIRST_BETA * load(adjustable.first_moments, start, LANES) + (1 - _FIRST_BETA) * gradient
    second = _SECOND_BETA * load(adjustable.second_moments, start, LANES)
    second += (1 - _SECOND_BETA) * gradient * gradient
    change = rates["rate"] * first / (sqrt(second) * rates["unbias"] + _EPSILON)
    store(adjustable.parameters, start, rates["kept"] * load(adjustable.parameters, start, LANES) - change)
    store(adjustable.first_moments, start, first)
    store(adjustable.second_moments, start, second)
