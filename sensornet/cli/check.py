"""`sensornet check`."""

from sensornet.cli import options
from sensornet.errors import counted
lazy from sensornet.analysis.check import outline
lazy from sensornet.execution.engine_check import examine


def check(
    scenario: options.Source,
    /,
    *,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
) -> None:
    """Validate a scenario, and say what would run and what looks wrong."""
    loaded = options.load_scenario(scenario, settings, plugins)
    with options.naming(scenario):
        warnings = examine(loaded)
    for line in outline(loaded):
        print(line)
    for warning in warnings:
        print(f"warning: {warning}")
    print(f"Valid, with {counted(len(warnings), 'warning')}." if warnings else "Valid.")
