"""The `sensornet` command. Each command imports what it needs when it runs, so help is quick."""

import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from sensornet.cli.output import BAD_INPUT, FAILED, INTERRUPTED, OUT_OF_MEMORY, complain
from sensornet.errors import InputError


def _version() -> str:
    from importlib.metadata import version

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
    "export",
    "schema",
)
for _order, _name in enumerate(_COMMANDS):
    _module = "listing" if _name == "list" else _name
    _command = getattr(import_module(f"{__name__}.{_module}"), _module)
    app.command(_command, name=_name, sort_key=_order)


def execute(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except (InputError, CycloptsError) as error:
        complain(str(error))
        return BAD_INPUT
    except MemoryError:
        complain(OUT_OF_MEMORY)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return FAILED
    except OSError as error:
        complain(str(error))
        return FAILED


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A label must not crash the output where the encoding lacks one of its letters.
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    sys.exit(execute(sys.argv[1:]))
