"""Both engines, through the API and the command line, beside the alternatives.

Usage: python benchmarks/engines.py [SECTION ...] [--mango PYTHON] [--decent PYTHON]
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import time

import numpy as np
from common import (
    HERE,
    SCRATCH,
    SENSORNET,
    best,
    command_for,
    heading,
    peer_rate,
    quietly,
    rate,
    row,
    through_api,
    updates,
    workload,
)
from numpy_atc import atc

SMALL_WORLD = {"topology": "small-world", "neighbours": 6}


def batch(peers):
    heading("`batch`: trials x steps x nodes x taps", "Script", "API", "Ratio", "Command line")
    for trials, steps, nodes, taps, repeats in [
        (400, 2000, 20, 32, 2),
        (20, 2000, 20, 32, 3),
        (1, 2000, 20, 32, 3),
        (60, 1500, 100, 8, 1),
        (1, 500, 1000, 16, 1),
        (50, 1500, 10, 256, 1),
    ]:
        network = SMALL_WORLD if nodes > 20 else None
        table = workload(
            trials=trials, steps=steps, nodes=nodes, network=network, problem={"length": taps}
        )
        shape = trials, steps, nodes, taps
        script = best(lambda shape=shape: atc(*shape), repeats)
        ours = through_api(table, max(repeats, 2), engine="batch")
        command = command_for("run", table, "--engine", "batch", "--figures", "none")
        alone = best(
            lambda shape=shape: quietly(sys.executable, HERE / "numpy_atc.py", *map(str, shape)), 1
        )
        whole = best(lambda command=command: quietly(*command), repeats)
        count = updates(table)
        row(
            " x ".join(f"{n:,}" for n in shape),
            rate(count / script),
            rate(count / ours),
            f"{script / ours:.2f}",
            f"{whole:.2f} s against {alone:.2f} s",
        )
        if trials == 400 and peers.decent:
            theirs = peer_rate(peers.decent, "peer_decent.py", 8, 2000, repeats=1)
            row(
                "The same against decent-bench",
                rate(theirs),
                "",
                f"{count / ours / theirs:.0f}",
                "",
            )


def one_core(_):
    heading("`batch` on one core, 100 trials", "Updates/s", "Compared")
    table = workload(trials=100)
    rng, block = np.random.Generator(np.random.SFC64(0)), np.empty((2000, 33))
    draws = best(lambda: [rng.standard_normal(out=block) for _ in range(2000)])
    plain = through_api(table, jobs=1)
    row("Drawing 33 normals for each update", rate(updates(table) / draws), "")
    row("`atc`", rate(updates(table) / plain), f"{draws / plain:.0%} of the drawing rate")
    three = through_api(workload("atc", "cta", "alone", trials=100), jobs=1)
    row("`atc`, `cta` and `alone`", rate(updates(table) / three), f"{three / plain:.2f} x the time")
    for domain in ("time", "dct"):
        problem = {"domain": domain, "observability": 0.5}
        base = through_api(workload(trials=100, problem=problem), 2, jobs=1)
        for kind in ("imat", "imat-auto"):
            seconds = through_api(workload(kind, trials=100, problem=problem), 2, jobs=1)
            row(
                f"`{kind}`, {domain}",
                rate(updates(table) / seconds),
                f"{seconds / base:.2f} x `atc`'s time there",
            )


def links(_):
    heading("Link model, with 10% loss", "`batch`, one core", "`agents`")
    for name, keys in {
        "Loss only": {},
        "1/√n talking": {"decay": 0.5},
        "Bursts": {"burst": {"enter": 0.02, "leave": 0.1}},
        "Delay of 0 to 2": {"delay": [0, 2]},
        "Noise": {"noise_std": 0.01},
        "8 bits": {"bits": 8},
        "A sleeping node": {"events": [{"kind": "sleep", "nodes": [0], "step": 1}]},
    }.items():
        many, one = workload(trials=50, steps=500, links=keys), workload(steps=1000, links=keys)
        row(name, *(rate(updates(t) / through_api(t, 2, jobs=1)) for t in (many, one)))


def agents(peers):
    heading("`agents` in one process", "Updates/s", "Compared")
    table = workload()
    ours = updates(table) / through_api(table)
    script = 100 * 20 * 500 / best(lambda: atc(100, 500))
    row("20 nodes, API", rate(ours), f"{ours / script:.1%} of the script's rate at 100 trials")
    if peers.mango:
        theirs = peer_rate(peers.mango, "peer_mango.py", 1000, 1)
        row("mango-agents, one container", rate(theirs), f"sensornet is {ours / theirs:.1f} x")
    long = workload(steps=20_000)
    command = command_for("run", long, "--figures", "none")
    row(
        "20 nodes, 20,000 steps, command line",
        rate(updates(long) / best(lambda: quietly(*command), 1)),
        "",
    )
    for name, other in {
        "3 nodes": workload(nodes=3),
        "2,000 nodes": workload(nodes=2000, steps=50, network=SMALL_WORLD),
        "20 nodes, free-running": {**workload(steps=500), "clock": {"mode": "free"}},
    }.items():
        row(f"{name}, API", rate(updates(other) / through_api(other)), "")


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
    numpy = best(lambda: quietly(sys.executable, "-c", "import numpy"), 7)
    row("`import numpy`", f"{numpy:.3f}", "")
    quickstart = [*SENSORNET, "run", "quickstart", "--out", SCRATCH / "first"]
    for name, seconds in {
        "`--help`": best(lambda: quietly(*SENSORNET, "--help"), 7),
        "`check imat-dct`": best(lambda: quietly(*SENSORNET, "check", "imat-dct"), 7),
        "First frame of `quickstart`": min(on_terminal(quickstart, b"Algorithm") for _ in range(5)),
    }.items():
        row(name, f"{seconds:.3f}", f"{seconds / numpy:.1f} x numpy's import")
    table = workload("atc", "imat-auto", steps=5000, problem={"observability": 0.5})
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
    sections = {f.__name__: f for f in (batch, one_core, links, agents, start_up)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--mango", help="a Python that has mango-agents and numpy")
    parser.add_argument("--decent", help="a Python that has decent-bench and jinja2")
    arguments = parser.parse_args()
    for section in arguments.sections or sections:
        sections[section](arguments)
