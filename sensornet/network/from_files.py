"""Graphs and delivery chances, from what a user's files hold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
lazy from scipy.spatial import KDTree

from sensornet.core.arrays import Array
from sensornet.errors import SettingError, listed
from sensornet.network.graph import Graph
from sensornet.readers.graph_file import GraphFile

_EARTH_KM = 6371.0088


def graph_of(file: GraphFile, edges: Array, directed: bool) -> Graph:
    places = file.positions
    if places is not None and file.is_geographic:
        places = places * [np.cos(np.radians(np.nanmean(places[:, 1]))), 1]
    graph = Graph.from_edges(file.nodes, edges, directed, places)
    return replace(graph, names=file.names, labels=file.labels)


def measured_delivery(file: GraphFile, graph: Graph) -> Array:
    """The measured chance on each of a graph's links, or NaN where there is none."""
    assert file.delivery is not None
    ends = graph.places_of(file.names or [])[file.edges]
    known = (ends >= 0).all(axis=1)
    keys = ends[known, 1] * graph.nodes + ends[known, 0]
    links = graph.receivers * graph.nodes + graph.senders
    _, in_table, in_graph = np.intersect1d(keys, links, return_indices=True)
    chances = np.full(len(links), np.nan)
    chances[in_graph] = file.delivery[known][in_table]
    return chances


def delivery_mismatches(file: GraphFile, graph: Graph) -> list[str]:
    """Where a table of measured links and a graph do not cover each other."""
    names: Sequence[str] = file.names or []
    strangers = [n for n, place in zip(names, graph.places_of(names), strict=True) if place < 0]
    found = []
    if strangers:
        found.append(f"left out ids that are not in the network: {listed(strangers)}")
    if unmeasured := int(np.isnan(measured_delivery(file, graph)).sum()):
        found.append(
            f"{unmeasured:,} of the network's {len(graph.senders):,} one-way links have no "
            "measurement, so only links.drop applies to them"
        )
    return found


def pairs_in_range(graph_file: GraphFile, radius: float, most: int) -> Array:
    """Shape (E, 2). More than `most` one-way links are refused."""
    points = graph_file.positions
    if points is None:
        raise SettingError("file", "holds no positions")
    if (lacking := np.flatnonzero(np.isnan(points[:, 0]))).size:
        names = [(graph_file.names or [])[node] for node in lacking]
        raise SettingError("file", f"has no position for the nodes {listed(names)}; add them")
    if graph_file.is_geographic:
        east, north = np.radians(points.T)
        ring = np.cos(north)
        points = np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])
        radius = 2 * np.sin(min(radius / _EARTH_KM, np.pi) / 2)
    # A distance equal to the radius is in range, even though 0.4 - 0.1 > 0.3 in floats.
    radius += 8 * np.finfo(float).eps * max(radius, abs(points).max())
    tree = KDTree(points)
    if tree.count_neighbors(tree, radius) - len(points) > most:
        raise SettingError("radius", f"gives more than {most:,} one-way links; lower it")
    pairs: Array = tree.query_pairs(radius, output_type="ndarray")
    return pairs
