"""Bounds on regret, for a set of diameter D and gradients no longer than G."""

import numpy as np

from sensornet.arrays import Array
from sensornet.metrics import DYNAMIC_BOUND, REGRET_BOUND
from sensornet.problems import World
from sensornet.problems.online_world import OnlineWorld
from sensornet.schedules import Decaying


def network_factor(nodes: int, singular_values: list[float | None]) -> float | None:
    """3 sqrt(N) / (1 - s2), the price of disagreement, averaged over the trials' graphs."""
    values = np.array(singular_values, float)
    return float(np.mean(3 * nodes**0.5 / (1 - values))) if (values < 1 - 1e-12).all() else None


def regret_bounds(
    world: World, schedule: Decaying, steps: Array, factor: float, follows_drift: bool = True
) -> dict[str, Array]:
    """R <= D^2 / (2 eta_T) + G^2 (1/2 + factor) sum_t eta_t.

    For greedy projection with a fixed eta, against plays that move a distance V in all, the first
    term is (7 D^2 / 4 + V D) / eta.
    """
    if not isinstance(world, OnlineWorld):
        return {}
    diameter, rate, decay = world.diameter, schedule.initial, schedule.decay
    # The first step size, and an integral that bounds the sum of the rest.
    rest = np.log(steps) if decay == 1 else (steps ** (1 - decay) - 1) / (1 - decay)
    wandering = world.gradient_bound**2 * (0.5 + factor) * rate * (1 + rest)
    bounds = {REGRET_BOUND.name: diameter**2 * steps**decay / (2 * rate) + wandering}
    if follows_drift and world.has_dynamic_regret and not decay:
        chasing = 1.75 * diameter**2 + world.path_length(steps) * diameter
        bounds[DYNAMIC_BOUND.name] = chasing / rate + wandering
    return bounds
