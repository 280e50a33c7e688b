"""The interface between an algorithm and the engines."""

from abc import abstractmethod
from collections.abc import Generator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from pydantic import Field

from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.errors import SettingError
from sensornet.model import Kinds, Model, Name
from sensornet.network import Links, Network
from sensornet.network.graph import Graph
from sensornet.network.links import Contact
from sensornet.problems import Observation, Problem, Report, View, World


class PerLink(NamedTuple):
    """A part of a message that differs by neighbour: row k of (links, W) goes back along link k.

    It needs an undirected network, and is read with `Inbox.each`.
    """

    values: Array


Message = Mapping[str, Array | PerLink]
"""Named arrays of shape (..., W), sent to every neighbour. All nodes use the same names."""


class Inbox(Protocol):
    """What reached a node in this round, by the names in the message."""

    def mean(self, name: str) -> Array:
        """sum_j C[i, j] value_j over the node and the neighbours it heard, (..., W)."""

    def total(self, name: str) -> Array:
        """The plain sum over the neighbours it heard, without the node itself, (..., W)."""

    def minimum(self, name: str) -> Array:
        """The least of each entry over the node and the neighbours it heard, (..., W)."""

    def each(self, name: str) -> Array:
        """Each neighbour's value, (links, W); 0 where nothing came. Dearer than a sum."""

    @property
    def heard(self) -> Array:
        """Whether each link brought a message, boolean (links, 1)."""

    @property
    def count(self) -> Array:
        """How many neighbours were heard, (..., 1)."""


State = TypeVar("State")
Round = Generator[Message, Inbox, State]


class Plan(NamedTuple):
    """A scenario as drawn for some trials. Theory may look at it; a node never does."""

    problem: Problem
    network: Network
    links: Links
    graphs: Sequence[Graph]
    world: World


class Review(NamedTuple):
    """What theory says of an algorithm's settings, a line each."""

    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


class Algorithm(Model):
    """Parameters, and what a node does with them. A default `kind` lets scenarios name it.

    The same code runs on one agent's arrays and on arrays for many trials and nodes, so it must
    work along the last axis only, and never change in place an array that it was given.
    """

    kind: str
    label: Name = Field(default_factory=lambda table: table.get("kind"))
    """Its name in the results. The default is the kind."""

    needs: ClassVar[type[Observation] | tuple[type[Observation], ...]] = Observation
    projects: ClassVar[bool] = False
    """Whether it keeps to a problem's constraint, as with `node.project`."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        ALGORITHMS.register(cls)

    @property
    def contact(self) -> Contact:
        return "neighbours"

    @property
    def view(self) -> View:
        return View()

    def start(self, node: Node) -> Any:
        """The state before step 1. By default the state is just the estimate."""
        return node.initial_estimate()

    @abstractmethod
    def round(self, node: Node, state: Any, step: int, observation: Any) -> Round[Any]:
        """Yield one message, be given the inbox, and return the new state."""

    def report(self, state: Any) -> Report:
        return Report(state)

    def check_fit(self, problem: Problem, network: Network) -> None:
        """Raise `SettingError` if it cannot run on this problem or network."""
        if problem.constraint is not None and not self.projects:
            raise SettingError(
                "kind",
                f"{self.kind!r} cannot keep to a constraint; remove problem.constraint, or use "
                "'gossip-sgd'",
            )

    def warnings(self, problem: Problem, network: Network, links: Links, steps: int) -> list[str]:
        """What `check` should say about these settings."""
        return []

    def predict(self, plan: Plan, steps: Array) -> dict[str, Array]:
        """Curves that theory gives, by metric name: one value per step, averaged over trials.

        A curve is left out of the results unless it is finite and every group of trials has it.
        """
        return {}

    def conclude(self, plan: Plan, step: int, report: Report) -> dict[str, Array]:
        """Vectors and matrices for the summary, from the last report; averaged over the trials."""
        return {}

    def review(self, plan: Plan, steps: int) -> Review:
        """What `check` should say about the first trial's network and problem, as drawn."""
        return Review()

    def divergence_cause(self, problem: Problem) -> str:
        return "the step size is probably too large"


ALGORITHMS = Kinds[Algorithm]()
