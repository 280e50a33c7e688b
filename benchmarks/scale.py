"""How time and memory grow. Each case is a process of its own, on one core; Unix only.

Usage: python benchmarks/scale.py
"""

import json
import os
import subprocess
import sys

from common import command_for, heading, row, workload

SMALL_WORLD = {"topology": "small-world", "neighbours": 6}


def measure(*kinds, engine="batch", length=32, domain="time", **keys):
    """The run's seconds, and the process's peak memory in MB."""
    problem = {"length": length, "domain": domain, "observability": 0.5}
    table = workload(*kinds, network=SMALL_WORLD, problem=problem, **keys)
    options = "--engine", engine, "--jobs", "1", "--json", "--figures", "none"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command_for("run", table, *options), **pipes) as process:
        summary = json.load(process.stdout)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss
    assert summary["status"] == "finished"
    return summary["seconds"], peak / (1e6 if sys.platform == "darwin" else 1e3)


if __name__ == "__main__":
    heading("Large runs", "Seconds", "Peak MB")
    for name, kinds, keys in [
        (
            "10,000 nodes, 200 steps, `atc`, `imat`, `imat-auto`, DCT",
            ("atc", "imat", "imat-auto"),
            {"nodes": 10_000, "steps": 200, "domain": "dct"},
        ),
        (
            "2,000 agents, 100 steps, `imat-auto`",
            ("imat-auto",),
            {"nodes": 2000, "steps": 100, "engine": "agents"},
        ),
    ]:
        seconds, peak = measure(*kinds, **keys)
        row(name, f"{seconds:.1f}", f"{peak:.0f}")
    heading("Ten times the", "From", "Time", "Peak MB")
    for name, key, size, keys in [
        ("nodes", "nodes", 1000, {"steps": 1000}),
        ("nodes, as agents", "nodes", 200, {"steps": 300, "engine": "agents"}),
        ("steps", "steps", 20_000, {}),
        ("trials", "trials", 200, {"steps": 500}),
        ("taps", "length", 200, {"trials": 10, "steps": 500}),
        ("taps, DCT", "length", 200, {"trials": 10, "steps": 500, "domain": "dct"}),
    ]:
        (before, low), (after, high) = (measure(**keys, **{key: n}) for n in (size, 10 * size))
        row(name, f"{size:,}", f"{after / before:.1f} x", f"{low:.0f} to {high:.0f}")
