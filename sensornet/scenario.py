"""A whole experiment: a network, a problem and the algorithms to compare on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from sensornet.algorithms import ALGORITHMS, Algorithm
from sensornet.algorithms.combining import Combining
from sensornet.errors import SettingError
from sensornet.model import Count, Index, Model, Name, Positive
from sensornet.network import Links, Network
from sensornet.network.clock import Clock
from sensornet.network.weights import NODE_RULES
from sensornet.problems import PROBLEMS, Linear, Problem
from sensornet.problems.recorded import Recorded

MAX_STEPS = 10**9
MAX_TRIALS = 10**6
MAX_ALGORITHMS = 64
MAX_VALUES = 20_000_000


class Scenario(Model):
    """Everything that decides a run's numbers."""

    name: Name = "scenario"
    """Names the results. A file's default is its own name."""
    description: Name | None = None
    """One line for `sensornet list`."""
    seed: Annotated[Index, Field(lt=2**63)] = 0
    """Decides every random number."""
    steps: Annotated[Count, Field(le=MAX_STEPS)]
    """Rounds in each trial. A `recorded` problem ends sooner if its readings do."""
    trials: Annotated[Count, Field(le=MAX_TRIALS)] = 1
    """Independent runs to average. A random graph, the masks and the target are redrawn in each."""
    pace: Positive | None = None
    """Steps per second while the live dashboard is showing; otherwise it has no effect."""
    network: Network
    links: Links = Field(default_factory=Links)
    clock: Clock = Field(default_factory=Clock)
    problem: Annotated[SerializeAsAny[Problem], BeforeValidator(PROBLEMS.build)]
    algorithms: Annotated[
        list[Annotated[SerializeAsAny[Algorithm], BeforeValidator(ALGORITHMS.build)]],
        Field(min_length=1, max_length=MAX_ALGORITHMS),
    ]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (values := self.network.size * self.problem.dimension) > MAX_VALUES:
            raise SettingError(
                "network.nodes",
                f"nodes times the problem's length is {values:,}; the limit is {MAX_VALUES:,}",
            )
        with _within("links"):
            self.links.check_size(self.network.size)
        with _within("clock"):
            self.clock.check_fit(self.network.size, {a.label: a.contact for a in self.algorithms})
        with _within("problem"):
            self._join_tables()
            self.problem.check_size(self.network.size)
        for index, algorithm in enumerate(self.algorithms):
            with _within(f"algorithms.{index}"):
                if algorithm.label in self.labels[:index]:
                    raise SettingError(
                        "label", f"{algorithm.label!r} is used twice; give each its own label"
                    )
                if not issubclass(self.problem.provides, algorithm.needs):
                    fitting = [
                        kind
                        for kind, model in ALGORITHMS.items()
                        if issubclass(self.problem.provides, model.needs)
                    ]
                    raise SettingError(
                        "kind",
                        f"{algorithm.kind!r} cannot run on a {self.problem.kind!r} problem; "
                        f"choose from {', '.join(sorted(fitting))}",
                    )
                algorithm.check_fit(self.problem, self.network)
            weights = self.network.weights
            is_able = isinstance(algorithm, Combining) or algorithm.contact in (
                "nobody",
                "everyone",
            )
            if weights in NODE_RULES and not is_able:
                raise SettingError(
                    "network.weights",
                    f"{algorithm.label!r} cannot use {weights!r} weights; move weights = "
                    f'"{weights}" to the diffusion algorithms that should',
                )
        return self

    def _join_tables(self) -> None:
        """Tell the problem and the network what each needs to know of the other tables."""
        problem, names, steps = self.problem, None, self.steps
        if isinstance(problem, Linear):
            problem = problem.clocked(self.clock.mode == "lock-step")
        if isinstance(problem, Recorded):
            roster = self.network.roster()
            problem = problem.placed_on(roster)
            steps = min(steps, problem.last_step)
            if (roster.places_of(problem.names) < 0).any():
                names = problem.names
        vars(self).update(problem=problem, network=self.network.calling(names), steps=steps)

    @property
    def labels(self) -> list[str]:
        return [algorithm.label for algorithm in self.algorithms]

    @property
    def default_engine(self) -> Literal["agents", "batch"]:
        return "agents" if self.trials == 1 or self.clock.mode == "free" else "batch"

    def describe(self) -> str:
        """One line for a heading."""
        size = self.network.size
        network = f"{size:,} nodes, {self.network.topology}" if size > 1 else "1 node"
        return f"{network}; {self.problem.describe()}"


@contextmanager
def _within(table: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise SettingError(f"{table}.{error.key}", error.reason) from None
