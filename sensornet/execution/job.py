"""A scenario with its engine, and the form in which it goes to another process."""

import pickle
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

lazy import cloudpickle

from sensornet.engines.recorder import Gate
from sensornet.results.trial_stats import TrialStats
from sensornet.scenario.model import Scenario
from sensornet.scenario.plugins import Plugin, install_in_worker, plugins_of

Simulate = Callable[[Scenario, Sequence[int], Gate], TrialStats]


class PackedJob(NamedTuple):
    """A scenario for another process, which must run its plug-ins before it can unpack it."""

    plugins: list[Plugin]
    pickled: bytes

    def open(self) -> tuple[Simulate, Scenario]:
        install_in_worker(self.plugins)
        job: tuple[Simulate, Scenario] = pickle.loads(self.pickled)
        return job


class Job:
    """A scenario and its engine."""

    def __init__(self, scenario: Scenario, simulate: Simulate) -> None:
        self.scenario, self.simulate = scenario, simulate

    @cached_property
    def packed(self) -> PackedJob:
        plugins = plugins_of(self.scenario)
        # Unlike pickle, it also carries classes that were defined in a notebook.
        return PackedJob(plugins, cloudpickle.dumps((self.simulate, self.scenario)))
