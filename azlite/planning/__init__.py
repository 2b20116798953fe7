"""A general Monte-Carlo planner, and problems to try it on."""

from azlite.planning.chance import Random
from azlite.planning.options import Options, Widening
from azlite.planning.planner import Answer, Planner, plan
from azlite.planning.problem import Problem

__all__ = ["Answer", "Options", "Planner", "Problem", "Random", "Widening", "plan"]
