"""How far a run has come, and the learning rate that follows from that."""

from pydantic import BaseModel

from azlite.training.config import Budget

WARM_UP_STEPS = 60


class Clock(BaseModel):
    """A run's counters. A *cycle* is one fall of the learning rate; a new limit begins another."""

    budget: Budget
    most_moves: int | None = None
    """A run that learns from files also ends here."""
    moves: int = 0
    seconds: float = 0.0
    steps: int = 0
    steps_owed: float = 0.0
    """Optimiser steps that the newest positions have earned and not yet had."""
    owed_progress: float = 0.0
    """How far the cycle was when those positions were played."""
    cycle_start: float = 0.0
    """In the budget's unit."""
    cycle_first_step: int = 0
    cycle_first_move: int = 0
    validations: int = 0
    """How many of the cycle's are done."""

    @property
    def spent(self) -> float:
        return self.moves if self.budget.moves else self.seconds / 60

    @property
    def limit(self) -> float:
        return self.budget.moves or self.budget.minutes or 0

    @property
    def is_budget_spent(self) -> bool:
        return self.spent >= self.limit

    @property
    def are_files_spent(self) -> bool:
        return self.most_moves is not None and self.moves >= self.most_moves

    @property
    def progress(self) -> float:
        """From 0 to 1 over the cycle."""
        if self.is_budget_spent or self.are_files_spent:
            return 1.0
        first = self.cycle_first_move
        through_files = (self.moves - first) / (self.most_moves - first) if self.most_moves else 0
        return max((self.spent - self.cycle_start) / (self.limit - self.cycle_start), through_files)

    @property
    def learning_share(self) -> float:
        """The share of the peak learning rate for the next step."""
        return min(1, (self.steps - self.cycle_first_step + 1) / WARM_UP_STEPS) * (1 - self.owed_progress)

    def under(self, budget: Budget, most_moves: int | None) -> "Clock":
        """The clock with which to go on: the same one, unless the limits are new and leave room."""
        fresh = self.model_copy(update={"budget": budget, "most_moves": most_moves})
        if fresh == self or fresh.progress == 1:
            return fresh
        cycle = {
            "cycle_start": fresh.spent,
            "cycle_first_step": self.steps,
            "cycle_first_move": self.moves,
            "owed_progress": 0.0,
            "validations": 1,
        }
        return fresh.model_copy(update=cycle)
