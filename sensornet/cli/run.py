"""`sensornet run`."""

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
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    jobs: int | None = None,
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
    jobs
        Processes for the trials. By default all cores, where that is faster.
    """
    from sensornet.cli.follow import conclude, follow, pace_for
    from sensornet.engines.simulation import Simulation
    from sensornet.storage import check_writable

    loaded, warnings = options.load_checked(scenario, settings, plugins)
    screen = console(stderr=json)
    pace = pace_for(loaded, pace, screen)
    simulation = Simulation(loaded, engine, jobs, pace)
    check_writable(out)
    for warning in warnings:
        complain(warning, "warning")
    follow(simulation, screen, is_paced=bool(pace))
    if isinstance(simulation.error, InputError):
        # A later trial's graph may be the first that cannot be drawn.
        simulation.error = InputError(f"{scenario}: {simulation.error}")
    return conclude(simulation, out, figures, json)
