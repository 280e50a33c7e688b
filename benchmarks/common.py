"""The standard workload, timing, and Markdown tables."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

import sensornet

HERE = Path(__file__).parent
SENSORNET = [sys.executable, "-m", "sensornet"]
_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)


def workload(*kinds, trials=1, steps=2000, nodes=20, network=None, problem=None, links=None):
    """ATC on 20 nodes of mean degree 6, with 32 taps and 10% loss, unless told otherwise."""
    random = {"topology": "erdos-renyi", "link_probability": min(1.0, 6 / nodes)}
    problem = {"kind": "linear", "length": 32, **(problem or {})}
    step_size = 0.32 / max(problem["length"], 32)
    return {
        "steps": steps,
        "trials": trials,
        "network": {"nodes": nodes, **(network or random)},
        "links": {"drop": 0.1, **(links or {})},
        "problem": problem,
        "algorithms": [
            {"kind": kind, "step_size": step_size, **({"beta0": 0.04} if kind == "imat" else {})}
            for kind in kinds or ["atc"]
        ],
    }


def updates(table):
    return table["trials"] * table["steps"] * table["network"]["nodes"]


def best(action, repeats=3):
    """The least of some timings, in seconds."""
    timings = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        timings.append(time.perf_counter() - started)
    return min(timings)


def through_api(table, repeats=3, **options):
    return best(lambda: sensornet.run(sensornet.Scenario(**table), **options), repeats)


def command_for(verb, table, *options):
    (SCRATCH / "scenario.toml").write_text(tomli_w.dumps(table))
    return [*SENSORNET, verb, SCRATCH / "scenario.toml", "--out", SCRATCH / "runs", *options]


def quietly(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def summary_of(table, *options):
    return json.loads(quietly(*command_for("run", table, "--json", "--figures", "none", *options)))


def peer_rate(python, script, *arguments, repeats=3):
    """Node updates a second of a peer that is installed in another environment."""
    command = [python, HERE / script, *map(str, arguments)]
    return max(float(quietly(*command).split()[-1]) for _ in range(repeats))


def heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def rate(per_second):
    return f"{per_second / 1e6:.2f} M" if per_second >= 1e6 else f"{per_second / 1e3:.3g} k"
