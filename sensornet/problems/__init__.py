"""What nodes measure, and the truth that they are scored against."""

from importlib import import_module
from pkgutil import iter_modules

from sensornet.problems.base import PROBLEMS, Observation, Problem, Report, View, World
from sensornet.problems.linear import Linear
from sensornet.problems.regression import Regression

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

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
