import subprocess
import sys
import tracemalloc

import pytest
from support import batch, lms, small

import sensornet
from sensornet.execution import memory
from sensornet.execution.simulation import choose_executor


def peak_bytes(scenario, engine="batch"):
    tracemalloc.start()
    try:
        assert sensornet.run(scenario, engine=engine, jobs=1).summary()["status"] == "finished"
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("topology", ["star", "grid"])
def test_nothing_is_n_by_n_in_a_sparse_network(topology):
    algorithms = "atc", "imat", "imat-auto", "centralized", lms("cta", weights="adaptive")
    network = {"topology": topology, "nodes": 10_000, "weights": "metropolis"}
    scenario = small(*algorithms, steps=3, network=network, links={"drop": 0.1})
    # One N x N matrix of floats would be 800 MB.
    assert memory.bytes_per_trial(scenario) < peak_bytes(scenario) < 250e6


@pytest.mark.parametrize("links", [{"delay": 30}, {"bits": 8}, {"delay": 30, "noise_std": 0.1}])
def test_the_memory_estimate_is_low_on_rough_links_too(links):
    network, problem = {"topology": "complete", "nodes": 40}, {"length": 256}
    scenario = small(
        lms("atc", step_size=0.001), steps=35, network=network, problem=problem, links=links
    )
    assert memory.bytes_per_trial(scenario) < peak_bytes(scenario)


def test_memory_does_not_grow_with_the_trials_beyond_the_answers_that_are_kept(monkeypatch):
    monkeypatch.setattr("sensornet.results.trial_stats.MAX_ANSWER_VALUES", 100_000)
    few, many = (peak_bytes(small(steps=2, trials=n, problem={"length": 512})) for n in (42, 420))
    assert many < 1.1 * few


def test_fewer_jobs_are_used_when_memory_is_short(monkeypatch):
    scenario = small(trials=8, network={"nodes": 50_000})
    monkeypatch.setattr(memory, "_available_bytes", lambda: 5 * memory.bytes_per_trial(scenario))
    assert choose_executor([scenario], "batch", 8, None).size == 2
    monkeypatch.setattr(memory, "_available_bytes", lambda: 10**6)
    with pytest.raises(sensornet.InputError, match="GB of memory"):
        batch(scenario)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_run_that_cannot_fit_under_a_cap_is_refused_at_once(tmp_path):
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30));"
        "resource.setrlimit(resource.RLIMIT_CPU, (30, 30));"
        "from sensornet.cli import main; main()"
    )
    settings = ["network={topology='ring', nodes=5000}", "links.delay=1000", "problem.length=500"]
    command = [
        sys.executable,
        "-c",
        script,
        "run",
        "lossy-links",
        *(f"--set={s}" for s in settings),
    ]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ran.returncode == 2 and "GB of memory" in ran.stderr and "links.delay" in ran.stderr
