"""`sensornet list`."""

lazy import tomllib

lazy from rich.padding import Padding
lazy from rich.table import Table

from sensornet.cli import options
from sensornet.cli.output import console
lazy from sensornet.algorithms import ALGORITHMS
lazy from sensornet.problems import PROBLEMS
lazy from sensornet.scenario.loading import shipped
lazy from sensornet.scenario.plugins import load_plugins


def listing(*, plugins: options.Plugins = None) -> None:
    """Show the shipped scenarios, the algorithms and the problems."""
    load_plugins(plugins)

    def headline(model: type) -> str:
        return (model.__doc__ or "").strip().partition("\n")[0]

    sections = {
        "Scenarios": {
            name: tomllib.loads(path.read_text("utf-8"))["description"]
            for name, path in shipped().items()
        },
        "Algorithms": {kind: headline(ALGORITHMS[kind]) for kind in sorted(ALGORITHMS)},
        "Problems": {kind: headline(PROBLEMS[kind]) for kind in sorted(PROBLEMS)},
    }
    screen = console()
    widest = max(len(name) for entries in sections.values() for name in entries)
    for title, entries in sections.items():
        table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", width=widest)
        for name, text in entries.items():
            table.add_row(name, text)
        screen.print(title, style="bold")
        screen.print(Padding(table, (0, 0, 1, 2), expand=False))
