"""`sensornet node`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from sensornet.cli import network_options, options
from sensornet.cli.output import FAILED, complain, log_to_standard_error
from sensornet.cli.signals import until_signal
from sensornet.errors import InputError, RunError
lazy from sensornet.cli.node_work import NodeCommand
lazy from sensornet.readers.lines import split
lazy from sensornet.remote.client import Address, Unreachable, needed_token
lazy from sensornet.remote.listening import Listening
lazy from sensornet.remote.protocol import FrameError
lazy from sensornet.scenario.plugins import load_plugins

Stream = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def node(
    url: network_options.Url,
    /,
    *,
    nodes: str | None = None,
    transport: Literal["websocket", "http"] = "websocket",
    data: Stream = None,
    columns: str | None = None,
    emit: Stream = None,
    state: Path | None = None,
    listen: str | None = None,
    cert: Path | None = None,
    key: Path | None = None,
    plugins: options.Plugins = None,
    ca: network_options.Ca = None,
    wait: float | None = None,
    retry: float = 15,
    json: bool = False,
) -> int:
    """Run nodes for a coordinator. The token comes from SENSORNET_TOKEN.

    Parameters
    ----------
    nodes
        The ids to run, such as 0-4. By default, a share of the free ones; in a live run, one.
    transport
        http works behind proxies that do not pass WebSockets.
    data
        A real sensor's file, or - for standard input, with a line for each reading.
    columns
        The regressors' columns and then the measurement's, by name or by number from 1, such as
        light,wind,heat.
    emit
        In a live run: a file to which each answer is added as a line of JSON, or - for standard
        output.
    state
        In a live run: a file that carries what the node has learned over a restart.
    listen
        In a live run: HOST:PORT at which neighbours may link directly, such as 0.0.0.0:8751.
    cert
        A PEM certificate for --listen. It is needed if the coordinator uses TLS.
    key
        Its private key.
    wait
        Seconds to wait for a coordinator that is not up yet. By default 600, and without end with
        --emit, --state or --listen.
    retry
        Seconds to keep trying after the connection is lost. In a live run it tries without end.
    json
        At the end, print each node's last estimate as JSON.
    """
    network_options.check_seconds("--wait", wait or 0)
    network_options.check_seconds("--retry", retry)
    address = Address.parse(url, needed_token(), ca)
    if columns is not None and data is None:
        raise InputError("--columns names the columns of --data; give that too")
    if (cert or key) and listen is None:
        raise InputError("--cert and --key are for --listen; to trust a coordinator, use --ca")
    named = [int(name) if name.isdecimal() else name for name in split(columns or "", ",")]
    listening = None if listen is None else Listening.parse(listen, cert, key)
    load_plugins(plugins)
    log_to_standard_error()
    command = NodeCommand(
        address, nodes, transport, data, named, emit, state, listening, wait, retry, json
    )
    try:
        return until_signal(command.run())
    except Unreachable as error:
        complain(f"cannot reach the coordinator at {address.url}: {error}")
    except FrameError as error:
        complain(f"{address.url}: {error}")
    except RunError as error:
        complain(str(error))
    return FAILED
