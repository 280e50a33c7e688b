"""`sensornet serve`."""

import os
import sys
import time
from pathlib import Path

from sensornet.cli import options
from sensornet.cli.network_options import PORT, check_seconds
from sensornet.cli.output import INTERRUPTED, complain, console
from sensornet.cli.signals import on_signals
from sensornet.core.node_ids import parse_ids
lazy from sensornet.cli.follow import conclude, follow, pace_for
lazy from sensornet.remote.client import token_from_environment
lazy from sensornet.remote.coordinator.run import CoordinatorOptions
lazy from sensornet.remote.coordinator.server import Server
lazy from sensornet.remote.listening import Listening, new_token
lazy from sensornet.remote.live.folder import LiveFolder
lazy from sensornet.results.run_folder import check_writable


def serve(
    scenario: options.Source,
    /,
    *,
    host: str = "127.0.0.1",
    port: int = PORT,
    remote: str | None = None,
    exit_when_done: bool = False,
    cert: Path | None = None,
    key: Path | None = None,
    deadline: float = 5.0,
    patience: float = 60.0,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    pace: options.Pace = None,
    out: options.Out = Path("runs"),
    figures: options.Figures = "png",
    fresh: bool = False,
    json: options.Json = False,
) -> int:
    """Coordinate a run whose nodes may be in other processes or on other machines.

    Parameters
    ----------
    host
        The address to listen on. 0.0.0.0 lets other machines in.
    port
        0 picks a free one.
    remote
        The nodes to wait for, such as 0-9 or all. The rest run here. In a live run all nodes
        are remote.
    exit_when_done
        Do not go on serving the final status.
    cert
        A PEM certificate, for TLS.
    key
        Its private key.
    deadline
        Seconds of silence after which a node is marked down.
    patience
        Seconds for which a node that is alive may keep the others waiting.
    fresh
        For a live scenario: start a new run, in place of continuing the last one.
    """
    loaded = options.load_scenario(scenario, settings, plugins)
    nodes = [] if remote is None else parse_ids(remote, loaded.network.size, "--remote")
    check_seconds("--deadline", deadline, least=0.25)
    check_seconds("--patience", patience)
    screen, given = console(stderr=json), token_from_environment()
    pace = pace_for(loaded, pace, screen)
    check_writable(out)
    listening = Listening(host, port, given or new_token(), cert, key)
    folder = LiveFolder(loaded, out, fresh) if loaded.is_live else None
    if folder:
        folder.remember_token(None if given else listening.token)
    with options.naming(scenario):
        terms = CoordinatorOptions(nodes, pace, deadline, patience)
        server = Server(loaded, terms, listening, folder=folder)
    try:
        warnings = list(server.status().warnings)
        if not server.is_local and cert is None:
            warnings.append("without --cert, anyone on the network path can read the token")
        for warning in warnings:
            complain(warning, "warning")
        commands = _commands(server, bool(nodes), loaded.is_live, is_secret=given is not None)
        _announce(server, commands, is_secret=given is not None)
        if folder and folder.path:
            complain(f"continuing the run in {folder.path}; --fresh starts a new one", "note")
        follow(server, screen, bool(pace), list(commands.values()), logs_events=True)
        status = conclude(server, scenario, out, figures, json, folder.save if folder else None)
        if not exit_when_done and status != INTERRUPTED and server.error is None:
            _linger(server)
        return status
    finally:
        server.close()


def _commands(server: Server, has_remote: bool, is_live: bool, is_secret: bool) -> dict[str, str]:
    """A token that the user chose is never shown."""
    prefix = f"SENSORNET_TOKEN={server.token} "
    if os.name == "nt":
        prefix = f'$env:SENSORNET_TOKEN="{server.token}"; '
    prefix = "" if is_secret else prefix
    commands = {"Join": f"{prefix}sensornet node {server.url}"} if has_remote else {}
    if is_live:
        commands = {"Join": f"read-my-sensor | {prefix}sensornet node {server.url} --data -"}
        if os.name == "nt":
            commands["Join"] = (
                f'{prefix}cmd /c "read-my-sensor | sensornet node {server.url} --data -"'
            )
    # With no join command to carry it, this one shows the token that the control routes need.
    is_needed = not server.is_local or not commands
    commands["Watch"] = f"{prefix if is_needed else ''}sensornet watch {server.url}"
    # A browser keeps what follows # to itself.
    secret = "" if is_secret or server.is_local else f"#token={server.token}"
    return {**commands, "Page": f"{server.url}/{secret}"}


def _announce(server: Server, commands: dict[str, str], is_secret: bool) -> None:
    lines = [f"Serving on {server.url}", *(f"{f'{k}:':7}{v}" for k, v in commands.items())]
    if is_secret:
        lines.append("Set SENSORNET_TOKEN there to the same value as here.")
    if server.is_local and "Join" in commands:
        lines.append("Only this machine can connect; for others, add --host 0.0.0.0.")
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def _linger(server: Server) -> None:
    signals: list[None] = []
    with on_signals(lambda: signals.append(None)):
        print(f"Still serving on {server.url}; Ctrl-C ends it.", file=sys.stderr, flush=True)
        while not signals and not server.is_dismissed:
            time.sleep(0.05)
