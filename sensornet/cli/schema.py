"""`sensornet schema`."""

import json

from sensornet.cli import options
lazy from sensornet.scenario.plugins import load_plugins
lazy from sensornet.scenario.schema import scenario_schema


def schema(*, plugins: options.Plugins = None) -> None:
    """Print the JSON Schema of scenario files, with which editors complete and check keys."""
    load_plugins(plugins)
    print(json.dumps(scenario_schema(), indent=2))
