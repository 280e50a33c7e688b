"""What one node does in one round. Each module here that defines a `kind` is an algorithm."""

from importlib import import_module
from pkgutil import iter_modules

from sensornet.algorithms.base import (
    ALGORITHMS,
    Algorithm,
    Inbox,
    Message,
    PerLink,
    Plan,
    Review,
    Round,
)
from sensornet.algorithms.lms import Lms
from sensornet.algorithms.node import Node
from sensornet.problems import Report

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = [
    "ALGORITHMS",
    "Algorithm",
    "Inbox",
    "Lms",
    "Message",
    "Node",
    "PerLink",
    "Plan",
    "Report",
    "Review",
    "Round",
]
