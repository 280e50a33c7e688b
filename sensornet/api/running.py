"""Running a scenario from Python."""

import asyncio
from os import PathLike
from pathlib import Path
from typing import Literal

from sensornet.api.result import Result
from sensornet.errors import InputError, warn_of
from sensornet.execution.run import Run
from sensornet.execution.simulation import Engine, Simulation
from sensornet.scenario.loading import Source, load
from sensornet.scenario.model import Scenario
lazy from sensornet.remote.coordinator.server import Server

Transport = Literal["sim", "websocket", "http"]


def run(
    scenario: Source,
    *,
    engine: Engine = "auto",
    transport: Transport = "sim",
    jobs: int | None = None,
    pace: float | None = None,
    scheduler: str | None = None,
    checkpoints: str | PathLike[str] | None = None,
) -> Result:
    """Run a scenario, a scenario file or a shipped scenario. It works inside Jupyter too.

    `engine="auto"` takes `agents` for one trial and `batch` for more. `jobs` is the number of
    processes, by default all cores where that is faster. `pace` limits the steps per second.
    A `transport` other than `sim` runs the agents over real sockets on this machine.
    `scheduler` is the address of a Dask cluster to run on. Given a folder for `checkpoints`, an
    interrupted run resumes when it is called again.

    An algorithm that diverges is reported in the result; one that raises makes this raise.
    Each line of the summary's `warnings` is also issued as a `ScenarioWarning`.
    """
    simulation = _start(scenario, engine, transport, jobs, pace, scheduler, checkpoints)
    try:
        # Short waits, because on Windows a long one cannot be interrupted.
        while not simulation.wait(0.2):
            pass
    finally:
        simulation.stop()
        if checkpoints is not None:
            # After Ctrl-C, time to write the finished trials.
            simulation.wait(2)
    return _result(simulation)


async def run_async(
    scenario: Source,
    *,
    engine: Engine = "auto",
    transport: Transport = "sim",
    jobs: int | None = None,
    pace: float | None = None,
    scheduler: str | None = None,
    checkpoints: str | PathLike[str] | None = None,
) -> Result:
    """Like `run`, but leaves the caller's event loop free. Cancelling it stops the run."""
    simulation = _start(scenario, engine, transport, jobs, pace, scheduler, checkpoints)
    try:
        await asyncio.to_thread(simulation.wait)
    finally:
        simulation.stop()
    return _result(simulation)


def _start(
    scenario: Source,
    engine: Engine,
    transport: Transport,
    jobs: int | None,
    pace: float | None,
    scheduler: str | None,
    checkpoints: str | PathLike[str] | None,
) -> Run:
    if not isinstance(scenario, Scenario):
        scenario = load(scenario)
    if transport != "sim" and checkpoints is not None:
        raise InputError("checkpoints: a run on sockets cannot be resumed; leave one out")
    folder = None if checkpoints is None else Path(checkpoints)
    prepared = prepare(scenario, engine, transport, jobs, pace, scheduler, folder)
    prepared.start()
    return prepared


def prepare(
    scenario: Scenario,
    engine: Engine,
    transport: Transport,
    jobs: int | None,
    pace: float | None,
    scheduler: str | None,
    checkpoints: Path | None,
    fresh: bool = False,
) -> Run:
    """A simulation, or a coordinator with its nodes on loopback, ready to start."""
    scenario.check_simulable()
    if transport == "sim":
        return Simulation(
            scenario, engine, jobs, pace, scheduler=scheduler, checkpoints=checkpoints, fresh=fresh
        )
    if scheduler:
        raise InputError("scheduler: runs trials in a cluster's memory; leave out the transport")
    return Server.on_loopback(scenario, transport, engine, pace)


def _result(simulation: Run) -> Result:
    if simulation.error:
        raise simulation.error
    result = Result.of(simulation.outcome())
    if simulation.checkpoint:
        simulation.checkpoint.remove()
    warn_of(result.overview.warnings, stacklevel=3)
    return result
