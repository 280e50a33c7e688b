"""`sensornet new`."""

import re
import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sensornet.cli.output import printable
from sensornet.errors import InputError, suggest
lazy from sensornet.scenario.loading import shipped


def new(name: str, /, *, source: Annotated[str | None, Parameter(name="--from")] = None) -> None:
    """Write a commented scenario to start from.

    Parameters
    ----------
    name
        The file to write; ".toml" is added if it is missing.
    source
        A shipped scenario to copy, in place of the template.
    """
    if source is not None and source not in shipped():
        raise InputError(f"--from: no shipped scenario {source!r}; {suggest(source, shipped())}")
    if not name.strip() or name != printable(name):
        raise InputError(f"{name!r} is not a usable file name; give one such as my-study")
    template = shipped()[source] if source else Path(__file__).with_name("template.toml")
    # With no name of its own, the scenario goes by its file's.
    text = re.sub(r"(?m)^(name|description) = .*\n", "", template.read_text("utf-8"))
    path = Path(name if name.lower().endswith(".toml") else f"{name}.toml")
    # A shipped scenario's data files lie beside it, and must lie beside the copy.
    data = {
        path.parent / name: (template.parent / name).read_bytes()
        for name in re.findall(r'(?m)^(?:file|delivery) = "([^"]+)"', text)
    }
    for copy, content in data.items():
        if copy.exists() and not (copy.is_file() and copy.read_bytes() == content):
            raise InputError(f"{copy}: exists already, and the example needs that name; move it")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
        for copy, content in data.items():
            copy.write_bytes(content)
    except FileExistsError:
        raise InputError(f"{path}: exists already; choose another name") from None
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
    written = ", ".join(map(str, [path, *data]))
    print(f"Wrote {written}. Run it with: sensornet run {shlex.quote(str(path))}")
