"""Learning curves in terminal characters."""

import numpy as np
from rich.text import Text
from uniplot import plot_to_string

from sensornet.metrics import Metric
from sensornet.status import Status
from sensornet.ui import style

_LABEL_WIDTH = 7


def has_curves(status: Status, metric: Metric) -> bool:
    return any(history.curves.get(metric.key) for history in (status.history or {}).values())


def chart(status: Status, metric: Metric, width: int, height: int) -> Text:
    """Every algorithm's curve of one metric, in `height` lines of at most `width` cells."""
    series = [
        (style.colour(index), np.array(history.steps), np.array(history.curves[metric.key]))
        for index, history in enumerate((status.history or {}).values())
        if history.curves.get(metric.key)
    ] or [("#808080", np.array([-status.steps]), np.zeros(1))]
    colours, steps, values = zip(*series, strict=True)
    low, high = _limits(np.concatenate(values), metric)
    drawn = plot_to_string(
        list(values),
        list(steps),
        lines=True,
        character_set="braille",
        color=list(colours),
        width=width - _LABEL_WIDTH,
        height=height - 3,
        x_min=0,
        x_max=status.steps,
        y_min=low,
        y_max=high,
        x_gridlines=[],
        y_gridlines=[],
        rounded_corners=True,
    )
    lines = Text.from_ansi(drawn).split("\n")[:height]
    top = Text.assemble("╭─ ", (style.heading(metric), "bold"), " ")
    top.truncate(len(lines[0]) - 1)
    lines[0] = top + "─" * (len(lines[0]) - len(top) - 1) + "╮"
    for line in lines:
        line.highlight_regex(r"[╭╮╰╯─│]+", "bright_black")
        line.truncate(width)
    return Text("\n", no_wrap=True).join(lines)


def _limits(values: np.ndarray, metric: Metric) -> tuple[float, float]:
    """Limits that move in whole steps, so that the axis does not jitter."""
    low, high = float(values.min()), float(values.max())
    span = high - low or abs(high) or 1.0
    unit = 5.0 if metric.power else 10 ** np.floor(np.log10(span)) / 2
    return unit * (np.ceil(low / unit) - 1), unit * (np.floor(high / unit) + 1)
