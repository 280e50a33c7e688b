"""What nodes measure, and the truth that they are scored against."""

from sensornet.problems.base import PROBLEMS, Observation, Problem, Report, View, World
from sensornet.problems.linear import Linear
from sensornet.problems.regression import Regression

__all__ = [
    "PROBLEMS",
    "Linear",
    "Observation",
    "Problem",
    "Regression",
    "Report",
    "View",
    "World",
]
