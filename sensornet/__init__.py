"""Simulate and run sensor networks that estimate together."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sensornet.api import run, run_async
    from sensornet.errors import InputError
    from sensornet.loading import load
    from sensornet.plugins import load_plugins
    from sensornet.results import Result, load_result
    from sensornet.scenario import Scenario
    from sensornet.sweeps import sweep

__all__ = [
    "InputError",
    "Result",
    "Scenario",
    "load",
    "load_plugins",
    "load_result",
    "run",
    "run_async",
    "sweep",
]

_HOMES = {
    "InputError": "errors",
    "Result": "results",
    "Scenario": "scenario",
    "load": "loading",
    "load_plugins": "plugins",
    "load_result": "results",
    "run": "api",
    "run_async": "api",
    "sweep": "sweeps",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `sensornet --help` need not wait for numpy.
    if name not in _HOMES:
        raise AttributeError(f"module 'sensornet' has no attribute {name!r}")
    return getattr(import_module(f"sensornet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
