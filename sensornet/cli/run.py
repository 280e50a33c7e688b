"""`sensornet run`."""

from pathlib import Path
from typing import Literal

from sensornet.cli import options
from sensornet.cli.output import complain, console
lazy from sensornet.api.running import prepare
lazy from sensornet.cli.follow import conclude, follow, pace_for
lazy from sensornet.results.run_folder import check_writable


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
    loaded = options.load_scenario(scenario, settings, plugins)
    screen = console(stderr=json)
    pace = pace_for(loaded, pace, screen)
    with options.naming(scenario):
        started = prepare(loaded, engine, transport, jobs, pace, scheduler, out, fresh)
    check_writable(out)
    for warning in started.status().warnings:
        complain(warning, "warning")
    for notice in started.notices:
        complain(notice, "note")
    follow(started, screen, is_paced=bool(pace))
    return conclude(started, scenario, out, figures, json)
