"""`sensornet run`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from sensornet.cli import options
from sensornet.cli.output import complain, console
from sensornet.errors import InputError


def run(
    scenario: options.Source,
    /,
    *,
    engine: Literal["auto", "agents", "batch"] = "auto",
    transport: Literal["sim", "websocket", "http"] = "sim",
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    jobs: int | None = None,
    scheduler: options.Scheduler = None,
    fresh: options.Fresh = False,
    pace: options.Pace = None,
    out: options.Out = Path("runs"),
    figures: options.Figures = "png",
    json: options.Json = False,
) -> int:
    """Run a scenario, watch it live and save the results.

    Parameters
    ----------
    engine
        agents: an asyncio task per node. batch: arrays. auto: agents for one trial, else batch.
    transport
        websocket or http: run the agents over real sockets on this machine.
    jobs
        Processes for the trials. By default all cores, where that is faster.
    """
    from sensornet.cli.follow import conclude, follow, pace_for
    from sensornet.engines.run import Run
    from sensornet.engines.simulation import Simulation
    from sensornet.storage import check_writable

    loaded, warnings = options.load_checked(scenario, settings, plugins)
    screen = console(stderr=json)
    pace = pace_for(loaded, pace, screen)
    started: Run
    notices: Sequence[str] = ()
    if transport == "sim":
        started = simulation = Simulation(
            loaded, engine, jobs, pace, scheduler=scheduler, checkpoints=out, fresh=fresh
        )
        notices = simulation.notices
    elif scheduler:
        raise InputError("--scheduler runs trials in a cluster's memory; leave out --transport")
    else:
        from sensornet.coordinator.server import Server

        started = Server.on_loopback(loaded, transport, engine, pace)
    check_writable(out)
    for warning in warnings:
        complain(warning, "warning")
    for notice in notices:
        complain(notice, "note")
    follow(started, screen, is_paced=bool(pace))
    return conclude(started, scenario, out, figures, json)
