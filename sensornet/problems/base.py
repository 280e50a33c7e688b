"""What a problem must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import SerializeAsAny, model_validator

from sensornet.core.arrays import Array
from sensornet.core.kinds import Kinds, one_of
from sensornet.core.model import LIST, ONE, ONE_OR_LIST, Model, Number
from sensornet.errors import SettingError
from sensornet.geometry.region import Region
from sensornet.geometry.sets import CONSTRAINTS, Box, Constraint
from sensornet.metrics import Metric
from sensornet.network.graph import Graph
from sensornet.problems.transforms import Domain, transform
from sensornet.randomness import stream

_MOST_COMPONENTS = 6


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
            map(
                type(self),
                *(v[0] if isinstance(v, np.ndarray) else repeat(v) for v in values),
                strict=False,
            )
        )


@dataclass
class OnlineRound(Observation):
    """A round whose cost is settled once the node has played. Only the engine sees this object."""

    def settle(self, played: Array) -> tuple[Observation, Array]:
        """The cost that the node is told, and what the play adds to `Report.ledger`, (..., W)."""
        raise NotImplementedError


class View(NamedTuple):
    """The privileges of a baseline."""

    observe_all: bool = False
    """It measures without the masks."""
    oracle: bool = False
    """It is told its mask and its noise variance."""
    common_minimiser: bool = False
    """Its cost is moved to the network's optimum."""


class SensorLevels(NamedTuple):
    """Each has shape (node,)."""

    regressor_variance: Array
    noise_variance: Array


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
    evaluations: Array | None = None
    """How often it has evaluated its cost or its gradient, (..., 1)."""
    ledger: Array | None = None
    """Filled in by the engine: the sum of the entries of `OnlineRound.settle`, (..., W)."""
    measured: Array | None = None
    """Filled in by the engine: the algorithm's own metrics side by side, (..., metric)."""
    suspect: Array | None = None
    """Whether it believes that its own sensor is faulty, boolean (..., 1)."""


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

    def fill_gaps(self, report: Report, last: Report | None, alive: Array | None) -> Report:
        """The report to score, if a step may have nothing to say. Its axes are (trial, node)."""
        return report

    def facts(self) -> dict[str, float]:
        """Numbers about the draw that belong in the summary, averaged over the trials."""
        return {}

    def conclude(self, report: Report) -> dict[str, Array]:
        """Vectors and matrices for the summary, from the last report; averaged over the trials."""
        return {}

    def observed(self, step: int, view: View) -> Array | None:
        """The true support in the first trial, boolean (node, L), if the problem has one."""
        return None

    def present(self, estimate: Array) -> Array:
        """Estimates (..., L), taken from the nodes' coordinates to the user's."""
        return estimate

    def answer(self, steps: Array) -> Array | None:
        """What `msd` is measured from, to broadcast with estimates. It speeds up sweeps."""
        return None


class Problem(Model):
    """The `[problem]` table. A subclass with a default `kind` can be named in scenarios."""

    kind: str
    constraint: Annotated[SerializeAsAny[Constraint], one_of(CONSTRAINTS)] | None = None
    """The set that estimates must stay in, such as `{ kind = "box", lower = 0, upper = 1 }`.

    The kinds are `box`, `ball`, `simplex`, `halfspaces`, `sphere` and `choices`.
    """
    start: (
        Annotated[Annotated[Literal["random"], ONE] | Annotated[list[Number], LIST], ONE_OR_LIST]
        | None
    ) = None
    """Every node's first estimate, moved to the nearest point of the constraint; by default 0.

    `"random"` draws one point in each trial, uniformly from a `box` constraint.
    """

    provides: ClassVar[type[Observation]]
    """The kind of observation that its nodes get."""
    offers: ClassVar[View] = View()
    """The baselines that it can give data to."""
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
    def draw(self, seed: int, trials: Sequence[int], nodes: int) -> World:
        """The problem as the seed draws it for these trials, on this many nodes."""

    @model_validator(mode="after")
    def _check_constraint_and_start(self) -> Self:
        if (self.constraint is None and self.start is None) or not self.dimension:
            return self
        if isinstance(self.start, list) and len(self.start) != self.dimension:
            raise SettingError("start", f"has {len(self.start)} entries; give {self.dimension}")
        try:
            if self.constraint is not None:
                self.constraint.check_length(self.dimension)
        except SettingError as error:
            raise SettingError(f"constraint.{error.key}", error.reason) from None
        box = self.constraint
        is_bounded = isinstance(box, Box) and box.diameter(self.dimension) < np.inf
        if self.start == "random" and not is_bounded:
            raise SettingError("start", "'random' needs a box constraint with lower and upper")
        return self

    @property
    def region(self) -> Region:
        """The constraint, in the nodes' coordinates."""
        if self.basis == "time":
            return Region(self.constraint)
        forward = partial(transform, domain=self.basis)
        return Region(self.constraint, rotation=(partial(forward, inverse=True), forward))

    @property
    def basis(self) -> Domain:
        """The orthonormal transform in whose coordinates the nodes work."""
        return "time"

    @property
    def has_lags(self) -> bool:
        """Whether a regressor begins with the node's previous measurement."""
        return False

    @property
    def has_gradients(self) -> bool:
        """If not, algorithms that would take exact gradients take central differences."""
        return True

    @property
    def last_step(self) -> int | None:
        """The step at which its data end, if they do."""
        return None

    @property
    def node_names(self) -> list[str] | None:
        """The ids that its data give the nodes, if they give any."""
        return None

    @property
    def node_clusters(self) -> Sequence[int] | None:
        """The cluster of each node, if not all have the same task."""
        return None

    @property
    def epochs(self) -> int:
        """How many truths a run passes through. Each is held in memory."""
        return 1

    def placed_on(self, graph: Graph) -> Self:
        """Itself, or a copy that knows which of these nodes each of its ids is."""
        return self

    def sensor_levels(self, nodes: int) -> SensorLevels | None:
        """The variances at the start of the run, if the settings give them."""
        return None

    def default_start(self) -> Array:
        return np.zeros(self.dimension)

    def initial_estimate(self) -> Array:
        """Where every node starts unless that is random, (L,), in the nodes' coordinates."""
        start = np.array(self.start) if isinstance(self.start, list) else self.default_start()
        # Checking a scenario need not wait for scipy to transform zeros.
        return self.region.project(transform(start, self.basis) if start.any() else start)

    def starts(self, seed: int, trials: Sequence[int]) -> Array:
        """Where the nodes of each trial start, (trial, 1, L)."""
        shape = (1, self.dimension)
        if self.start != "random" or not isinstance(self.constraint, Box):
            return np.broadcast_to(self.initial_estimate(), (len(trials), *shape))
        lower, upper = self.constraint.limits
        drawn = [stream(seed, trial, "start").uniform(lower, upper, shape) for trial in trials]
        return transform(np.array(drawn), self.basis)

    def component_titles(self) -> list[str]:
        """Names for the estimate's components, if their curves are to be kept and drawn."""
        return []

    def titled(self, word: str) -> list[str]:
        """Component titles, if there are few enough to draw."""
        count = self.dimension if self.dimension <= _MOST_COMPONENTS else 0
        return [f"{word} {index}" for index in range(count)]

    def all_metrics(self) -> list[Metric]:
        curves = [
            Metric(f"estimate_{index}", title, component=index)
            for index, title in enumerate(self.component_titles())
        ]
        return [*self.metrics, *curves]

    def check_size(self, nodes: int) -> None:
        """Raise `SettingError` if a per-node key does not fit the network."""

    def notes(self) -> list[str]:
        """What `check` should show of the data that it read, a line each."""
        return []

    def describe(self) -> str:
        """One line for a heading."""
        return f"{self.kind}, length {self.dimension}"

    def warnings(self, nodes: int, steps: int) -> list[str]:
        """What is valid but probably not meant."""
        return []


PROBLEMS = Kinds[Problem]()
"""Every problem, by its kind."""
