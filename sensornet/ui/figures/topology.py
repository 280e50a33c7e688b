"""The figure of the network."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
lazy import networkx

from sensornet.core.arrays import Array
from sensornet.network.graph import Graph
from sensornet.network.topology import RANDOM
from sensornet.results.outcome import Outcome
from sensornet.ui.figures.paper import PaperFigure

_MOST_LABELLED = 60
_MOST_SPRINGS = 300
_MOST_DRAWN_LINKS = 50_000


def topology_figure(outcome: Outcome) -> Figure:
    graph = outcome.graph
    topology = outcome.settings["network"]["topology"]
    places = _places(graph, topology)
    figure = PaperFigure(figsize=(4, 4))
    axes = figure.add_subplot()
    edges = graph.edges
    ends = places[edges[:: 1 + len(edges) // _MOST_DRAWN_LINKS]]
    is_small = graph.nodes <= _MOST_LABELLED
    axes.add_collection(LineCollection(list(ends), colors="#9a9a9a", lw=0.8 if is_small else 0.2))
    if graph.directed and is_small:
        for start, end in ends:
            arrow = {"arrowstyle": "-|>", "color": "#777", "lw": 0, "shrinkB": 8}
            axes.annotate("", tuple(end), tuple(start), arrowprops=arrow)
    names = [label or graph.name(n) for n, label in enumerate(graph.labels or [""] * graph.nodes)]
    fits_inside = is_small and max(map(len, names)) <= 3
    size = 170 if fits_inside else min(30, max(0.5, 4000 / graph.nodes))
    axes.scatter(places[:, 0], places[:, 1], s=size, color="#2c7bb6", lw=0, zorder=2)
    for name, (x, y) in zip(names, places, strict=True) if is_small else ():
        if fits_inside:
            axes.text(x, y, name, color="white", size=7, ha="center", va="center_baseline")
        else:
            points = 7 if graph.nodes <= 20 else 4.5
            axes.annotate(
                name[:20], (x, y), (0, 4), textcoords="offset points", ha="center", size=points
            )
    which = ", first trial" if outcome.overview.trials > 1 and topology in RANDOM else ""
    axes.set_title(f"{graph.nodes:,} nodes, {len(edges):,} links{which}")
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.07)
    axes.set_axis_off()
    return figure


def _places(graph: Graph, topology: str) -> Array:
    if graph.positions is not None:
        return _beside_neighbours(graph, graph.positions[:, :2])
    if graph.nodes > _MOST_SPRINGS or topology in ("ring", "line", "complete", "small-world"):
        angles = 2 * np.pi * np.arange(graph.nodes) / graph.nodes
        return np.column_stack([np.sin(angles), np.cos(angles)])
    drawn = networkx.empty_graph(graph.nodes)
    drawn.add_edges_from(graph.edges.tolist())
    layout = networkx.spring_layout(drawn, seed=0, iterations=100)
    return np.array([layout[node] for node in range(graph.nodes)])


def _beside_neighbours(graph: Graph, known: Array) -> Array:
    """A node with no position is drawn near its neighbours or, with none placed, the centre."""
    places, lacking = known.copy(), np.flatnonzero(np.isnan(known[:, 0]))
    centre, size = np.nanmean(known, axis=0), np.nanmax(known, axis=0) - np.nanmin(known, axis=0)
    for turn, node in enumerate(lacking):
        near = places[graph.senders[slice(*np.searchsorted(graph.receivers, [node, node + 1]))]]
        near = near[~np.isnan(near[:, 0])]
        # A step aside, each in another direction, keeps it from hiding a neighbour.
        aside = 0.08 * (size.max() or 1.0) * np.array([np.cos(2.4 * turn), np.sin(2.4 * turn)])
        places[node] = (near.mean(axis=0) if len(near) else centre) + aside
    return places
