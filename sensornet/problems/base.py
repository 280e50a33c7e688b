"""What a problem must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from sensornet.arrays import Array
from sensornet.metrics import Metric
from sensornet.model import Kinds, Model


@dataclass
class Observation:
    """What a node senses in one step. Subclasses are dataclasses too.

    An array field has the node's leading axes. Any other field is the same for all nodes.
    """

    def prediction_error(self, estimate: Array) -> Array | None:
        """The squared error, (..., 1), of predicting this from an earlier estimate.

        Only observations without a known truth give one. It is NaN for a node without a reading.
        """
        return None

    def split(self) -> list[Self]:
        """From leading axes (1, node) to one observation per node, with none."""
        values = vars(self).values()
        return list(
            map(type(self), *(v[0] if isinstance(v, np.ndarray) else repeat(v) for v in values))
        )


class View(NamedTuple):
    """The privileges of a baseline."""

    observe_all: bool = False
    oracle: bool = False


class Report(NamedTuple):
    """What a node shows the scorer after a step. No other node ever sees it."""

    estimate: Array
    """Its estimate of the whole target, (..., L)."""
    local: Array | None = None
    """Its local filter, (..., L), if that is not the estimate."""
    support: Array | None = None
    """The components that it believes it observes, boolean (..., L)."""
    threshold: Array | None = None
    """Its detection threshold, (..., 1)."""
    prediction_error: Array | None = None
    """Filled in by the engine, from the observation and the estimate before the step."""


class World(ABC):
    """A problem as drawn for some trials.

    The scoring methods take S steps at once: `steps` is (S,), and a report's arrays have the
    leading axes (S, trial, node).
    """

    @abstractmethod
    def observations(
        self, nodes: Sequence[int], views: Sequence[View]
    ) -> Iterator[Sequence[Observation]]:
        """For steps 1, 2, ...: an observation per view, with leading axes (trial, node)."""

    @abstractmethod
    def score(self, steps: Array, report: Report, view: View) -> dict[str, Array]:
        """The problem's metrics that apply to this report, each of shape (S, trial)."""

    @abstractmethod
    def score_nodes(self, steps: Array, report: Report, view: View) -> dict[str, Array]:
        """Those that a single node has, each (S, trial, node); NaN where it has none."""

    def ceiling(self) -> float:
        """An error power that a run ends above only if it diverged, averaged over the trials."""
        return np.inf

    def facts(self) -> dict[str, float]:
        """Numbers about the draw that belong in the summary, averaged over the trials."""
        return {}

    def observed(self, step: int, view: View) -> Array | None:
        """The true support in the first trial, boolean (node, L), if the problem has one."""
        return None

    def present(self, estimate: Array) -> Array:
        """An estimate (L,), taken from the nodes' coordinates to the user's."""
        return estimate


class Problem(Model):
    """The `[problem]` table. A subclass with a default `kind` can be named in scenarios."""

    kind: str

    provides: ClassVar[type[Observation]]
    metrics: ClassVar[tuple[Metric, ...]]
    """What `World.score` may return. The first is the one that algorithms are compared by."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        PROBLEMS.register(cls)

    @property
    @abstractmethod
    def dimension(self) -> int:
        """L, the length of an estimate."""

    @abstractmethod
    def draw(self, seed: int, trials: Sequence[int], nodes: int) -> World: ...

    def initial_estimate(self) -> Array:
        """Where every node starts, shape (L,), in the nodes' coordinates."""
        return np.zeros(self.dimension)

    def check_size(self, nodes: int) -> None:
        """Raise `SettingError` if a per-node key does not fit the network."""

    def describe(self) -> str:
        return f"{self.kind}, length {self.dimension}"

    def warnings(self, nodes: int, steps: int) -> list[str]:
        """What is valid but probably not meant."""
        return []


PROBLEMS = Kinds[Problem]()
