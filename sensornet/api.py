"""Running a scenario from Python."""

import asyncio
from os import PathLike
from pathlib import Path

from sensornet.engines.simulation import Engine, Simulation
from sensornet.loading import load
from sensornet.results import Result
from sensornet.scenario import Scenario

Source = Scenario | str | PathLike[str]


def run(
    scenario: Source,
    *,
    engine: Engine = "auto",
    jobs: int | None = None,
    pace: float | None = None,
    scheduler: str | None = None,
    checkpoints: str | PathLike[str] | None = None,
) -> Result:
    """Run a scenario, a scenario file or a shipped scenario. It works inside Jupyter too.

    `engine="auto"` takes `agents` for one trial and `batch` for more. `jobs` is the number of
    processes, by default all cores where that is faster. `pace` limits the steps per second.
    `scheduler` is the address of a Dask cluster to run on. Given a folder for `checkpoints`, an
    interrupted run resumes when it is called again.

    An algorithm that diverges is reported in the result; one that raises makes this raise.
    """
    simulation = _start(scenario, engine, jobs, pace, scheduler, checkpoints)
    try:
        # Short waits, because on Windows a long one cannot be interrupted.
        while not simulation.wait(0.2):
            pass
    finally:
        simulation.stop()
    return _result(simulation)


async def run_async(
    scenario: Source,
    *,
    engine: Engine = "auto",
    jobs: int | None = None,
    pace: float | None = None,
    scheduler: str | None = None,
    checkpoints: str | PathLike[str] | None = None,
) -> Result:
    """Like `run`, but leaves the caller's event loop free. Cancelling it stops the run."""
    simulation = _start(scenario, engine, jobs, pace, scheduler, checkpoints)
    try:
        await asyncio.to_thread(simulation.wait)
    finally:
        simulation.stop()
    return _result(simulation)


def _start(
    scenario: Source,
    engine: Engine,
    jobs: int | None,
    pace: float | None,
    scheduler: str | None,
    checkpoints: str | PathLike[str] | None,
) -> Simulation:
    if not isinstance(scenario, Scenario):
        scenario = load(scenario)
    folder = None if checkpoints is None else Path(checkpoints)
    simulation = Simulation(scenario, engine, jobs, pace, scheduler=scheduler, checkpoints=folder)
    simulation.start()
    return simulation


def _result(simulation: Simulation) -> Result:
    if simulation.error:
        raise simulation.error
    return Result.of(simulation.outcome())
