"""How self-play spends its search, and how it explores."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from azlite.contract.values import Meaning
from azlite.runtime.limits import MAX_EVALUATIONS
from azlite.runtime.settings import Settings

Evaluations = Annotated[int, Field(ge=1, le=MAX_EVALUATIONS)]
Weight = Annotated[float, Field(ge=0, le=1e9)]


class SelfPlaySettings(Settings):
    budgets: tuple[Evaluations, ...] = Field(default=(1, 200), min_length=1, max_length=8)
    """The search budgets, in evaluations, that each move draws one of. 1 opens the root and stops."""
    first_mix: tuple[Weight, ...] = (1.0, 0.0)
    """How often each budget is drawn when a run begins, as weights."""
    last_mix: tuple[Weight, ...] = (0.93, 0.07)
    """The same when it ends. The mix moves evenly from the first to the last."""
    root_noise: float = Field(default=0.25, ge=0, le=1)
    """The share of the root's prior that is replaced by Dirichlet noise."""
    dirichlet_alpha: float = Field(default=1.0, ge=0.01, le=1000)
    """That noise's α. At 1 every split is equally likely, and below it the noise favours a few actions."""
    temperature: float = Field(default=0.0, ge=0, le=10)
    """Columns are played in proportion to the policy target to the power 1 / this. 0 plays the best."""
    second_best: float = Field(default=0.1, ge=0, le=1)
    """The share of moves on which the column with the second-best value is played instead."""
    second_look: bool = True
    """At a budget of 1, value the chosen column by fresh samples, since those that chose it flatter it."""
    resign_moves: float = Field(default=0.0, ge=0, le=1e6)
    """For survival: five games in six are given up once they are worth less than this many more moves."""

    @model_validator(mode="after")
    def _mixes_fit_budgets(self) -> Self:
        for name in "first_mix", "last_mix":
            if len(getattr(self, name)) != len(self.budgets) or not any(getattr(self, name)):
                raise ValueError(
                    f"{name} needs a weight for each of the {len(self.budgets)} budgets, not all 0"
                )
        return self

    @classmethod
    def at(cls, evaluations: int, root_noise: float, temperature: float) -> Self:
        """The same budget on every move."""
        mixes = {"budgets": [evaluations], "first_mix": [1], "last_mix": [1], "second_best": 0}
        return cls.checked({**mixes, "root_noise": root_noise, "temperature": temperature}, "Self-play")

    def mix(self, progress: float) -> np.ndarray:
        """Each budget's chance, at a point from 0 to 1 of the run."""
        first, last = np.array(self.first_mix), np.array(self.last_mix)
        return (1 - progress) * first / first.sum() + progress * last / last.sum()

    def resign_below(self, meaning: Meaning) -> float:
        return (
            1 - meaning.discount**self.resign_moves
            if meaning.is_survival and self.resign_moves
            else -math.inf
        )
