"""ATC on decent-bench, which must be installed (with jinja2) in the Python that runs this.

Usage: python peer_decent.py TRIALS STEPS. Prints node updates per second, on two processes.
"""

import logging
import sys
import time

import networkx
import numpy as np
from decent_array import interoperability
from decent_array.types import Devices, Frameworks
from decent_bench import benchmark
from decent_bench.agents import Agent
from decent_bench.algorithms.p2p import ATC
from decent_bench.costs import Cost
from decent_bench.networks import P2PNetwork
from decent_bench.schemes import UniformDropRate

NODES, TAPS = 20, 32


class Streaming(Cost):
    """Each gradient comes from a fresh measurement, as in LMS."""

    shape, m_smooth, m_cvx = (TAPS,), 1.0, 1.0
    function = hessian = proximal = None

    def __init__(self, node, target):
        self.rng, self.target = np.random.default_rng(node), target

    def gradient(self, x):
        regressor = self.rng.standard_normal(TAPS)
        measured = regressor @ self.target + 0.1 * self.rng.standard_normal()
        error = measured - regressor @ interoperability.to_numpy(x)
        return interoperability.from_numpy(-error * regressor)


if __name__ == "__main__":
    trials, steps = map(int, sys.argv[1:])
    benchmark.configure(Frameworks.NUMPY, Devices.CPU, seed=0, log_level=logging.ERROR)
    target = np.random.default_rng(0).standard_normal(TAPS)
    network = P2PNetwork(
        networkx.erdos_renyi_graph(NODES, 0.3, seed=1),
        [Agent(Streaming(node, target)) for node in range(NODES)],
        message_drop=UniformDropRate(0.1),
    )
    started = time.perf_counter()
    benchmark.benchmark(
        [ATC(step_size=0.01)],
        benchmark.BenchmarkProblem(network, interoperability.from_numpy(target)),
        steps,
        n_trials=trials,
        max_processes=2,
    )
    print(NODES * steps * trials / (time.perf_counter() - started))
