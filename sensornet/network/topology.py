"""The `[network]` table."""

import math
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sensornet.errors import SettingError
from sensornet.model import Count, Index, Model, Positive, Probability
from sensornet.network import generators
from sensornet.network.graph import Graph
from sensornet.network.weights import Weights, check_weights
from sensornet.randomness import stream

MAX_NODES = 100_000
MAX_LINKS = 10_000_000

# The keys that each topology reads besides `nodes`. One without a default is required.
_KEYS = {
    "ring": ("directed",),
    "line": ("directed",),
    "grid": ("columns",),
    "star": (),
    "complete": (),
    "erdos-renyi": ("link_probability", "directed", "fresh_each_step"),
    "geometric": ("radius", "side"),
    "small-world": ("neighbours", "rewiring"),
    "edges": ("edges", "directed"),
}
_REQUIRED = {"erdos-renyi": "link_probability", "geometric": "radius", "edges": "edges"}
# The random topologies, and the key that makes each better connected.
_DENSITY = {"erdos-renyi": "link_probability", "geometric": "radius", "small-world": "neighbours"}


class Network(Model):
    """Who can talk to whom, and how much weight each neighbour gets."""

    topology: Literal[
        "ring", "line", "grid", "star", "complete", "erdos-renyi", "geometric", "small-world",
        "edges",
    ]  # fmt: skip
    """A random one is drawn afresh in each trial, until it is connected."""
    nodes: Annotated[Count, Field(le=MAX_NODES)] | None = None
    """How many nodes, numbered from 0. Only `edges` can do without it."""
    weights: Weights = "uniform"
    """`uniform`, `metropolis`, or a matrix whose row i holds the weights that node i gives."""
    link_probability: Probability | None = None
    """For `erdos-renyi`: the chance that two nodes are linked."""
    fresh_each_step: bool = False
    """For `erdos-renyi`: draw a new graph at every step. It need not be connected."""
    radius: Positive | None = None
    """For `geometric`: nodes at most this far apart are linked."""
    side: Positive = 1.0
    """For `geometric`: the side of the square that the nodes are scattered on."""
    columns: Annotated[Count, Field(le=MAX_NODES)] | None = None
    """For `grid`: nodes per row. By default the grid is about square."""
    neighbours: Annotated[Count, Field(multiple_of=2)] = 4
    """For `small-world`: each node's degree in the ring before rewiring (even)."""
    rewiring: Probability = 0.1
    """For `small-world`: the chance that a link is moved."""
    edges: list[Annotated[list[Index], Field(min_length=2, max_length=2)]] | None = None
    """For `edges`: pairs `[from, to]`. Repeats and self-loops are dropped."""
    directed: bool = False
    """For `edges`, `ring`, `line` and `erdos-renyi`: each link is one-way."""
    allow_partition: bool = False
    """Run even if some nodes cannot reach others."""

    @property
    def size(self) -> int:
        return self.nodes or 1 + max((max(edge) for edge in self.edges or []), default=0)

    @property
    def is_random(self) -> bool:
        return self.topology in _DENSITY

    def warnings(self) -> list[str]:
        """What was left out of its files."""
        return []

    def unused_keys(self) -> list[str]:
        """Keys that are set, but that only other topologies read."""
        others = {key for keys in _KEYS.values() for key in keys} - set(_KEYS[self.topology])
        defaults = type(self).model_fields
        return sorted(key for key in others if getattr(self, key) != defaults[key].default)

    @model_validator(mode="after")
    def _check(self) -> Self:
        required = _REQUIRED.get(self.topology)
        if required and getattr(self, required) is None:
            raise SettingError(required, f"missing; topology {self.topology!r} needs it")
        if self.topology == "edges":
            highest = max((max(edge) for edge in self.edges or []), default=0)
            if highest >= (limit := self.nodes or MAX_NODES):
                raise SettingError("edges", f"names node {highest}; ids run from 0 to {limit - 1}")
        elif self.nodes is None:
            raise SettingError("nodes", "missing; say how many nodes there are")
        if self.directed and "directed" not in _KEYS[self.topology]:
            raise SettingError("directed", f"topology {self.topology!r} has no one-way form")
        if (links := self._expected_links()) > MAX_LINKS:
            raise SettingError(
                _DENSITY.get(self.topology, "nodes"),
                f"gives about {links:,.0f} one-way links; lower it to get under {MAX_LINKS:,}",
            )
        if isinstance(self.weights, list) and self.is_random:
            raise SettingError("weights", "a matrix needs a fixed topology, such as 'edges'")
        check_weights(self.weights, self.size, self.directed)
        return self

    def _expected_links(self) -> float:
        share = {
            "complete": 1.0,
            "erdos-renyi": 1.0 if self.fresh_each_step else self.link_probability or 0.0,
            "geometric": math.pi * min((self.radius or 0.0) / self.side, 1.0) ** 2,
            "small-world": min(self.neighbours, self.size) / self.size,
        }
        return min(share.get(self.topology, 0.0), 1.0) * self.size * (self.size - 1)

    def draw(self, seed: int, trial: int) -> Graph:
        """The trial's graph: connected, unless `allow_partition` is set."""
        rng = stream(seed, trial, "graph")
        # Many tries for a small graph, a quick refusal for a large one.
        tries = int(np.clip(1e6 / (self.size + self._expected_links()), 5, 2000))
        for _ in range(tries if self.is_random else 1):
            graph = self._generate(rng)
            if self.allow_partition or graph.is_connected():
                return graph
        if self.is_random:
            raise SettingError(
                f"network.{_DENSITY[self.topology]}",
                f"none of {tries} random graphs was connected; raise it, or set "
                "network.allow_partition = true",
            )
        raise SettingError(
            "network.edges" if self.topology == "edges" else "network.directed",
            f"{describe_parts(graph)}; link them, or set network.allow_partition = true",
        )

    def _generate(self, rng: np.random.Generator) -> Graph:
        nodes = self.size
        match self.topology:
            case "ring":
                return generators.ring(nodes, self.directed)
            case "line":
                return generators.line(nodes, self.directed)
            case "grid":
                return generators.grid(nodes, self.columns or math.ceil(math.sqrt(nodes)))
            case "star":
                return generators.star(nodes)
            case "complete":
                return generators.complete(nodes)
            case "erdos-renyi" if self.fresh_each_step and self.link_probability:
                possible = generators.complete(nodes)
                return replace(possible, directed=self.directed, presence=self.link_probability)
            case "erdos-renyi":
                return generators.erdos_renyi(nodes, self.link_probability or 0, self.directed, rng)
            case "geometric":
                return generators.geometric(nodes, self.radius or 0, self.side, rng)
            case "small-world":
                return generators.small_world(nodes, self.neighbours, self.rewiring, rng)
            case "edges":
                return Graph.from_edges(nodes, np.array(self.edges), self.directed)


def describe_parts(graph: Graph) -> str:
    def listed(items: list[str], most: int) -> str:
        return ", ".join(items[:most] + ["..."] * (len(items) > most))

    parts = ["{" + listed([str(n) for n in part[:9]], 8) + "}" for part in graph.components()]
    return f"the network falls into {len(parts)} components: {listed(parts, 6)}"
