"""Means, intervals and sample sizes."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

ERROR_RATE = 0.05
POWER = 0.8
RESAMPLES = 4999


class Estimate(NamedTuple):
    """A mean and its confidence interval. One game gives no interval."""

    mean: float
    low: float | None = None
    high: float | None = None

    @property
    def sign(self) -> int:
        """1 or −1 if the whole interval is on that side of zero, and otherwise 0."""
        return 0 if self.low is None or self.high is None else (self.low > 0) - (self.high < 0)


def t_interval(values: np.ndarray, error_rate: float = ERROR_RATE) -> Estimate:
    """Student's interval. Each end is wrong with a chance of half `error_rate`."""
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Estimate(mean)
    half_width = float(-stdtrit(count - 1, error_rate / 2) * values.std(ddof=1) / math.sqrt(count))
    return Estimate(mean, mean - half_width, mean + half_width)


def bootstrap_interval(values: np.ndarray) -> Estimate:
    """A 95% percentile bootstrap interval, the same for the same values.

    Plain percentiles are far too narrow for eight games, so they are expanded: moved out as far as
    it takes to match Student's interval on normal data.
    """
    from scipy.stats import bootstrap  # Half a second to import, which `play` need not wait for.

    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Estimate(mean)
    tail = max(ndtr(stdtrit(count - 1, ERROR_RATE / 2) * math.sqrt(count / (count - 1))), 1 / RESAMPLES)
    interval = bootstrap(
        (values,),
        np.mean,
        n_resamples=RESAMPLES,
        batch=1 + 1_000_000 // count,
        confidence_level=1 - 2 * tail,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(mean, float(interval.low), float(interval.high))


def _standard_errors_needed(error_rate: float) -> float:
    return float(ndtri(POWER) - ndtri(error_rate / 2))


def games_needed(spread: float, difference: float, error_rate: float = ERROR_RATE) -> int:
    """The games that show a true `difference` with 80% power, if one game's has this deviation."""
    return max(2, math.ceil((_standard_errors_needed(error_rate) * spread / difference) ** 2))


def detectable_difference(spread: float, games: int, error_rate: float = ERROR_RATE) -> float:
    """The true difference that so many games show with 80% power."""
    return _standard_errors_needed(error_rate) * spread / math.sqrt(games)


def spread_of(values: np.ndarray) -> float | None:
    return float(values.std(ddof=1)) if len(values) > 1 else None
