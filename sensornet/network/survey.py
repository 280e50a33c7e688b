"""What a file says about a network."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from sensornet.arrays import Array
from sensornet.errors import listed
from sensornet.files import Contents, Floats, Integers
from sensornet.model import Count
from sensornet.network.graph import Graph


class Survey(Contents):
    nodes: Count
    names: list[str] | None = None
    labels: list[str] | None = None
    edges: Integers = Field(default_factory=lambda: np.empty((0, 2), np.int64))
    """(sender, receiver) pairs."""
    directed: bool = False
    delivery: Floats | None = None
    """For each of `edges`, the chance that a message arrives."""
    positions: Floats | None = None
    is_geographic: bool = False
    """Whether `positions` are longitude and latitude."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        """It may have come from another machine."""
        edges, places, chances = self.edges, self.positions, self.delivery
        sound = (
            edges.shape[1:] == (2,)
            and ((edges >= 0) & (edges < self.nodes)).all()
            and all(len(ids) == self.nodes for ids in (self.names, self.labels) if ids is not None)
            and (places is None or places.shape in ((self.nodes, 2), (self.nodes, 3)))
            and (places is None or np.isfinite(places).all())
            and (chances is None or chances.shape == (len(edges),))
            and (chances is None or ((chances >= 0) & (chances <= 1)).all())
        )
        if not sound:
            raise ValueError("the nodes and links do not fit together")
        return self

    def graph(self, edges: Array, directed: bool) -> Graph:
        places = self.positions
        if places is not None and self.is_geographic:
            places = places * [np.cos(np.radians(places[:, 1].mean())), 1]
        graph = Graph.from_edges(self.nodes, edges, directed, places)
        return replace(graph, names=self.names, labels=self.labels)

    def measure(self, graph: Graph) -> Array:
        """The measured chance on each of a graph's links, or NaN where there is none."""
        assert self.delivery is not None
        ends = graph.places_of(self.names or [])[self.edges]
        known = (ends >= 0).all(axis=1)
        keys = ends[known, 1] * graph.nodes + ends[known, 0]
        links = graph.receivers * graph.nodes + graph.senders
        _, in_table, in_graph = np.intersect1d(keys, links, return_indices=True)
        chances = np.full(len(links), np.nan)
        chances[in_graph] = self.delivery[known][in_table]
        return chances

    def mismatches(self, graph: Graph) -> list[str]:
        """Where a table of measured links and a graph do not cover each other."""
        names: Sequence[str] = self.names or []
        strangers = [n for n, place in zip(names, graph.places_of(names), strict=True) if place < 0]
        found = [f"left out ids that are not in the network: {listed(strangers)}"] * bool(strangers)
        if unmeasured := int(np.isnan(self.measure(graph)).sum()):
            found.append(
                f"{unmeasured:,} of the network's {len(graph.senders):,} one-way links have no "
                "measurement, so only links.drop applies to them"
            )
        return found
