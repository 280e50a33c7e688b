"""The table of commands. Each imports what it needs when it runs, so help is quick."""

from importlib import import_module
lazy from importlib.metadata import version

from cyclopts import App, Parameter


def _version() -> str:
    return version("sensornet-sim")


app = App(
    name="sensornet",
    help="Simulate and run sensor networks that estimate together. Try: sensornet run quickstart",
    help_format="plaintext",
    version=_version,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS = (
    "run",
    "check",
    "list",
    "new",
    "plot",
    "serve",
    "node",
    "watch",
    "sweep",
    "tune",
    "compare",
    "export",
    "schema",
)
for _order, _name in enumerate(_COMMANDS):
    _module = "listing" if _name == "list" else _name
    _command = getattr(import_module(f"{__package__}.{_module}"), _module)
    app.command(_command, name=_name, sort_key=_order)
