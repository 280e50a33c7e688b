"""The yardstick: ATC as a researcher would write it in numpy, vectorised over nodes and trials.

Usage: python numpy_atc.py TRIALS STEPS [NODES TAPS]
"""

import sys

import numpy as np


def atc(trials: int, steps: int, nodes: int = 20, taps: int = 32) -> np.ndarray:
    rng = np.random.default_rng(0)
    upper = np.triu(rng.random((trials, nodes, nodes)) < 6 / nodes, 1)
    linked = upper | upper.transpose(0, 2, 1)
    itself = np.eye(nodes)
    target = rng.standard_normal((trials, 1, taps))
    estimate = np.zeros((trials, nodes, taps))
    msd = np.empty(steps)
    for step in range(steps):
        regressor = rng.standard_normal((trials, nodes, taps))
        noise = 0.1 * rng.standard_normal((trials, nodes))
        measured = (regressor @ target.transpose(0, 2, 1))[..., 0] + noise
        error = measured - np.einsum("tnl,tnl->tn", regressor, estimate)
        adapted = estimate + (0.01 * error)[..., None] * regressor
        heard = (linked & (rng.random(linked.shape) >= 0.1)) + itself
        estimate = (heard / heard.sum(axis=2, keepdims=True)) @ adapted
        deviation = estimate - target
        msd[step] = np.einsum("tnl,tnl->", deviation, deviation) / (trials * nodes)
    return msd


if __name__ == "__main__":
    curve = atc(*map(int, sys.argv[1:]))
    print(f"{10 * np.log10(curve[-len(curve) // 10 :].mean()):.2f} dB")
