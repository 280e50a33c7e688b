"""The leading metric against the bytes that it took."""

from matplotlib.figure import Figure

from sensornet.outcome import Outcome
from sensornet.ui import style


def bytes_figure(outcome: Outcome) -> Figure | None:
    metric = outcome.overview.metrics[0]
    talkers = {
        label: (index, curves)
        for index, (label, curves) in enumerate(outcome.curves.items())
        if metric.name in curves.mean and curves.counts["bytes_sent"].any()
    }
    if not talkers:
        return None
    figure = Figure(figsize=(4.8, 2.9 + 0.18 * ((len(talkers) + 2) // 3)))
    axes = figure.add_subplot(xscale="log", yscale="log" if metric.log else "linear")
    lines = []
    for index, curves in talkers.values():
        sent, values = curves.counts["bytes_sent"], metric.shown(curves.mean[metric.name])
        lines += axes.plot(sent[sent > 0], values[sent > 0], color=style.colour(index), lw=1)
    # The default labels of a log axis are maths, which is off so that users' text stays text.
    axes.xaxis.set_major_formatter(lambda size, _: style.compact(size))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.set_xlabel("Bytes sent")
    axes.set_ylabel(f"{metric.title} (dB)" if metric.power else metric.title)
    axes.grid(alpha=0.3, lw=0.5)
    figure.legend(lines, [label[:40] for label in talkers], loc="outside lower center", ncols=3)
    return figure
