"""Figures for a paper: learning curves, the support map and the topology."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from sensornet.errors import InputError, suggest
from sensornet.metrics import DISAGREEMENT, Metric
from sensornet.outcome import Outcome
from sensornet.status import FALSE_ALARM, HIT, MISS, UNSEEN
from sensornet.ui import style
from sensornet.ui.topology_figure import topology_figure

FORMATS = ("png", "pdf", "svg")

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
}
# Lines differ in dashes too, for print in black and white.
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_SUPPORT_COLOURS = ("#f2f2f2", "#d7191c", "#fdb813", "#2c7bb6")


def _curves_figure(outcome: Outcome) -> Figure | None:
    metrics = [
        metric
        for metric in outcome.overview.metrics
        if any(len(curves.mean.get(metric.name, ())) for curves in outcome.curves.values())
        and not metric.beside
    ][:2]
    if not metrics:
        return None
    if len(metrics) == 2 and metrics[1] != DISAGREEMENT and _are_equal(outcome, *metrics):
        metrics.pop()
    legend_rows = (len(outcome.curves) + 2) // 3
    figure = Figure(figsize=(2.4 + 2.4 * len(metrics), 2.9 + 0.18 * legend_rows))
    lines: dict[str, Any] = {}
    for axes, metric in zip(
        figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True
    ):
        lines |= _draw_curves(axes, outcome, metric)
    # Given apart from the lines, or matplotlib would hide a label that starts with "_".
    figure.legend(
        list(lines.values()),
        [label if len(label) <= 40 else f"{label[:39]}…" for label in lines],
        loc="outside lower center",
        ncols=3,
        handlelength=3,
    )
    return figure


def _are_equal(outcome: Outcome, first: Metric, second: Metric) -> bool:
    return all(
        np.array_equal(curves.mean.get(first.name, ()), curves.mean.get(second.name, ()))
        for curves in outcome.curves.values()
    )


def _draw_curves(axes: Axes, outcome: Outcome, metric: Metric) -> dict[str, Any]:
    """Each mean, in a band of one standard error."""
    lines = {}
    for index, (label, curves) in enumerate(outcome.curves.items()):
        if metric.name not in curves.mean:
            continue
        mean, colour = curves.mean[metric.name], style.colour(index)
        if outcome.overview.algorithms[label].status == "diverged":
            label = f"{label} (diverged)"
        dashes = _DASHES[index % len(_DASHES)] if outcome.overview.trials_done > 1 else "-"
        (lines[label],) = axes.plot(curves.steps, metric.shown(mean), color=colour, ls=dashes, lw=1)
        if metric.name in curves.stderr:
            error = curves.stderr[metric.name]
            # When one trial makes the whole mean, the band's lower edge is at no power at all.
            low = np.maximum(mean - error, mean / 10) if metric.power else mean - error
            band = metric.shown(low), metric.shown(mean + error)
            axes.fill_between(curves.steps, *band, color=colour, alpha=0.2, lw=0, rasterized=True)
        for other in outcome.overview.metrics:
            if other.beside == metric.name and other.name in curves.mean:
                values = other.shown(curves.mean[other.name])
                axes.plot(curves.steps, values, color=colour, lw=3, alpha=0.3)
                (lines[other.title],) = axes.plot([], [], color="black", lw=3, alpha=0.3)
    axes.set(xlabel="Step", ylabel=f"{metric.title} (dB)" if metric.power else metric.title)
    axes.set_xlim(0, max(outcome.overview.steps_done, 1))
    axes.grid(alpha=0.3, lw=0.5)
    return lines


def _support_figure(outcome: Outcome) -> Figure | None:
    maps = {label: c.support for label, c in outcome.curves.items() if c.support is not None}
    if not maps:
        return None
    columns = min(len(maps), 3)
    rows = -(-len(maps) // columns)
    figure = Figure(figsize=(max(4.2, 2.4 * columns), 0.4 + (2.6 if columns == 1 else 2.0) * rows))
    colours = ListedColormap(_SUPPORT_COLOURS)
    for place, (label, codes) in enumerate(maps.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        axes.imshow(codes, cmap=colours, vmin=-0.5, vmax=3.5, aspect="auto", interpolation="none")
        axes.set(title=label[:40], xlabel="Component", ylabel="" if place % columns else "Node")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    key = [
        Patch(facecolor=_SUPPORT_COLOURS[code], edgecolor="#888", label=style.SUPPORT_NAMES[code])
        for code in (HIT, MISS, FALSE_ALARM, UNSEEN)
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=4)
    return figure


# Each gives None where the run has nothing for it to show.
FIGURES: dict[str, Callable[[Outcome], Figure | None]] = {
    "curves": _curves_figure,
    "support": _support_figure,
    "topology": topology_figure,
}


@contextmanager
def paper_style() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def draw(outcome: Outcome, name: str) -> Figure:
    if name not in FIGURES:
        raise InputError(f"no figure {name!r}; {suggest(name, FIGURES)}")
    with paper_style():
        figure = FIGURES[name](outcome)
    if figure is None:
        raise InputError(f"this run has nothing to show in a {name!r} figure")
    return figure


def save_figures(outcome: Outcome, folder: Path, formats: Sequence[str]) -> list[Path]:
    formats = [formats] if isinstance(formats, str) else formats
    for suffix in formats:
        if suffix not in FORMATS:
            raise InputError(f"no figure format {suffix!r}; {suggest(suffix, FORMATS)}")
    paths = []
    with paper_style():
        for name, make in FIGURES.items():
            if (figure := make(outcome)) is None:
                continue
            for suffix in formats:
                draft = folder / f".{name}.{suffix}"
                try:
                    figure.savefig(draft, format=suffix)
                    paths.append(draft.replace(folder / f"{name}.{suffix}"))
                finally:
                    draft.unlink(missing_ok=True)
    return paths
