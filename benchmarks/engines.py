"""Both engines, through the API and the command line, beside the alternatives.

Usage: python benchmarks/engines.py [SECTION ...] [--mango PYTHON] [--decent PYTHON] [--write]
Set OMP_NUM_THREADS=1, so that the script has one core too.
"""

import argparse
import compileall
import contextlib
import json
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
from common import (
    SCRATCH,
    SENSORNET,
    best,
    command_for,
    heading,
    peer_rate,
    quietly,
    race,
    rate,
    row,
    running,
    through_api,
    updates,
    workload,
)
from numpy_atc import atc

import sensornet

SMALL_WORLD = {"topology": "small-world", "neighbours": 6}


def batch(peers):
    heading("Trials x steps x nodes x taps", "Script", "`batch`", "Ratio", "Ratio on two cores")
    for shape in [
        (50, 2000, 20, 32),
        (1, 2000, 20, 32),
        (400, 1000, 20, 32),
        (60, 1000, 100, 8),
        (1, 500, 1000, 16),
        (50, 1000, 10, 256),
    ]:
        trials, steps, nodes, taps = shape
        network = SMALL_WORLD if nodes > 20 else None
        table = workload(
            trials=trials, steps=steps, nodes=nodes, network=network, problem={"length": taps}
        )
        ours = (running(table, engine="batch", jobs=jobs) for jobs in (1, None))
        script, one, both = race(partial(atc, *shape), *ours)
        rates = (rate(updates(table) / seconds) for seconds in (script, one))
        title = " x ".join(f"{n:,}" for n in shape)
        row(title, *rates, f"{script / one:.2f}", f"{script / both:.2f}")


def grids(_):
    heading("Ten step sizes, 50 trials, one core", "Seconds", "Ratio to the script run ten times")
    scenario = sensornet.Scenario(**workload(trials=50))
    over = {"algorithms.0.step_size": np.linspace(0.005, 0.02, 10).tolist()}
    ours = (partial(f, scenario, over, jobs=1) for f in (sensornet.sweep, sensornet.tune))
    script, *timings = race(partial(atc, 50, 2000), *ours, repeats=2)
    for name, seconds in zip(("`sweep`", "`tune`, with its fresh run"), timings, strict=True):
        row(name, f"{seconds:.2f}", f"{10 * script / seconds:.2f}")


def links(_):
    heading("Link model, with 10% loss", "`batch`, one core", "Time", "`agents`", "Time")
    cases = {
        "Loss only": {},
        "1/√n talking": {"decay": 0.5},
        "Bursts": {"burst": {"enter": 0.02, "leave": 0.1}},
        "Delay of 0 to 2": {"delay": [0, 2]},
        "Noise": {"noise_std": 0.01},
        "8 bits": {"bits": 8},
        "A sleeping node": {"events": [{"kind": "sleep", "nodes": [0], "step": 1}]},
    }
    columns = []
    for trials in (50, 1):
        tables = [workload(trials=trials, steps=1000, links=keys) for keys in cases.values()]
        timings = race(*(running(table, jobs=1) for table in tables), repeats=2)
        columns.append([rate(updates(tables[0]) / seconds) for seconds in timings])
        columns.append([f"{seconds / timings[0]:.1f} x" for seconds in timings])
    for cells in zip(cases, *columns, strict=True):
        row(*cells)


def agents(_):
    heading("`agents` in one process", "Updates/s", "Time per update")
    cases = {
        "20 nodes": workload(),
        "3 nodes": workload(nodes=3),
        "2,000 nodes": workload(nodes=2000, steps=50, network=SMALL_WORLD),
        "20 nodes on the free clock": {**workload(steps=1000), "clock": {"mode": "free"}},
        "20 nodes, `imat-auto`": workload("imat-auto", steps=500, problem={"observability": 0.5}),
    }
    timings = race(*map(running, cases.values()))
    rates = [updates(table) / time for table, time in zip(cases.values(), timings, strict=True)]
    for name, own in zip(cases, rates, strict=True):
        row(name, rate(own), f"{rates[0] / own:.1f} x")


def other_packages(peers):
    heading("Other packages", "Their updates/s", "Ours", "Ratio")
    if peers.decent:
        table, theirs = (
            workload(trials=8),
            peer_rate(peers.decent, "peer_decent.py", 8, 2000, repeats=1),
        )
        ours = updates(table) / through_api(table, jobs=2)
        row("decent-bench, 8 trials on two cores", rate(theirs), rate(ours), f"{ours / theirs:.0f}")
    if peers.mango:
        table, theirs = workload(steps=1000), peer_rate(peers.mango, "peer_mango.py", 1000, 1)
        ours = updates(table) / through_api(table)
        row("mango-agents, in one process", rate(theirs), rate(ours), f"{ours / theirs:.1f}")


def on_terminal(command, until=None):
    """Run with a pseudo-terminal as the screen; the seconds until it shows `until`, or ends."""
    import pty

    ours, theirs = pty.openpty()
    screen = {"TERM": "xterm-256color", "COLUMNS": "160", "LINES": "50"}
    started, shown = time.perf_counter(), b""
    with subprocess.Popen(
        command, stdout=theirs, stderr=theirs, env=os.environ | screen
    ) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while (chunk := os.read(ours, 65536)) and not (
                until and until in (shown := shown + chunk)
            ):
                pass
        seconds = time.perf_counter() - started
        process.kill()
    os.close(ours)
    return seconds


def start_up(_):
    heading("Start-up and dashboard", "Seconds", "Compared")
    # pip compiles what it installs, but a checkout may have no bytecode yet.
    compileall.compile_dir(sensornet.__path__[0], quiet=1)
    numpy = best(lambda: quietly(sys.executable, "-c", "import numpy"), 7)
    row("`import numpy`", f"{numpy:.3f}", "")
    quickstart = [*SENSORNET, "run", "quickstart", "--out", SCRATCH / "first"]
    for name, seconds in {
        "`--help`": best(lambda: quietly(*SENSORNET, "--help"), 7),
        "`check imat-dct`": best(lambda: quietly(*SENSORNET, "check", "imat-dct"), 7),
        "First frame of `quickstart`": min(on_terminal(quickstart, b"Algorithm") for _ in range(5)),
    }.items():
        row(name, f"{seconds:.3f}", f"{seconds / numpy:.1f} x numpy's import")
    table = workload("atc", "imat-auto", steps=1000, problem={"observability": 0.5})
    command = command_for("run", table, "--figures", "none")

    def seconds_of(launch):
        launch()
        newest = max((SCRATCH / "runs").glob("*/summary.json"), key=os.path.getmtime)
        return json.loads(newest.read_text())["seconds"]

    pairs = [
        (seconds_of(lambda: quietly(*command)), seconds_of(lambda: on_terminal(command)))
        for _ in range(3)
    ]
    piped, live = map(min, zip(*pairs, strict=True))
    row(
        "A run with the 160 x 50 dashboard",
        f"{live:.2f}",
        f"{live / piped - 1:+.1%} on {piped:.2f} s piped",
    )


if __name__ == "__main__":
    sections = {f.__name__: f for f in (batch, grids, links, agents, other_packages, start_up)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--mango", help="a Python that has mango-agents and numpy")
    parser.add_argument("--decent", help="a Python that has decent-bench and jinja2")
    arguments = parser.parse_args()
    for section in arguments.sections or sections:
        sections[section](arguments)
