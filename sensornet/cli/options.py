"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from sensornet.errors import InputError, SettingError
lazy from sensornet.scenario.loading import load
lazy from sensornet.scenario.model import Scenario
lazy from sensornet.scenario.overrides import parse_override
lazy from sensornet.scenario.plugins import load_plugins

Source = Annotated[str, Parameter(help="A scenario file, or the name of a shipped scenario.")]
Settings = Annotated[
    list[str] | None,
    Parameter(
        name="--set",
        json_list=False,
        help="Change a key, as KEY=VALUE: a dotted key and a TOML value. Repeatable.",
    ),
]
Plugins = Annotated[
    list[Path] | None,
    Parameter(
        name="--plugin",
        json_list=False,
        help="A Python file with your own algorithms or problems. Repeatable.",
    ),
]
Scheduler = Annotated[
    str | None, Parameter(help="Run on the Dask cluster whose scheduler has this address.")
]
Fresh = Annotated[bool, Parameter(help="Start over, in place of resuming interrupted work.")]
Pace = Annotated[float | None, Parameter(help="Steps per second; 0 for full speed.")]
Out = Annotated[Path, Parameter(help="The folder in which to make the run's own folder.")]
Json = Annotated[bool, Parameter(help="Print the summary as JSON, and nothing else.")]
Figures = Annotated[
    Literal["png", "pdf", "svg", "none"], Parameter(help="The format of the run's figures.")
]
Size = Annotated[
    Literal["page", "column"], Parameter(help="column makes figures fit one column of a journal.")
]
TableFormat = Literal["markdown", "latex", "csv"]
FORMAT = Parameter(name="--format", help="Print the table in this format.")
Format = Annotated[TableFormat, FORMAT]
Metrics = Annotated[
    list[str] | None,
    Parameter(
        name="--metric",
        json_list=False,
        help="A metric to show in place of the leading one, such as local_msd. Repeatable.",
    ),
]


def load_scenario(
    source: str, settings: list[str] | None, plugins: list[Path] | None = None
) -> Scenario:
    """The scenario with `--set` applied."""
    load_plugins(plugins)
    return load(source, dict(map(parse_override, settings or [])))


@contextmanager
def naming(source: str) -> Iterator[None]:
    """A fault in a key that shows only once the scenario is drawn names the scenario too."""
    try:
        yield
    except SettingError as error:
        raise InputError(f"{source}: {error}") from None
