"""Decides whether the exact theory of LMS covers a scenario, and sets it up if it does."""

from typing import TYPE_CHECKING

import numpy as np

from sensornet.algorithms.base import Plan
from sensornet.algorithms.combining import Combining
from sensornet.arrays import Array
from sensornet.metrics import THEORY_MSD, squared_norm
from sensornet.network import Links, Network
from sensornet.problems import Linear, Problem
from sensornet.problems.linear_world import LinearWorld
from sensornet.schedules import Decaying, values_at
from sensornet.theory.combination import RandomCombination
from sensornet.theory.msd import Adaptation, exact_msd

if TYPE_CHECKING:
    from sensornet.algorithms.lms import PlainLms

MAX_NODES = 1000
_KINDS = ("alone", "atc", "cta", "centralized")


def warnings(
    lms: "PlainLms", problem: Problem, network: Network, links: Links, pooled: bool = False
) -> list[str]:
    if not (isinstance(problem, Linear) and problem.theory):
        return []
    needs = _unmet(lms, problem, network, links, pooled)
    return [f"no theory is drawn: it needs {' and '.join(needs)}"] if needs else []


def _unmet(
    lms: "PlainLms", problem: Linear, network: Network, links: Links, pooled: bool
) -> list[str]:
    changes, talks = problem.changes, lms.contact == "neighbours" and not pooled
    masks = [problem.masks, *(change.masks for change in changes)]
    is_drawn_whole = np.all(np.equal(problem.observability, 1)) and not problem.attenuation
    is_whole = all(np.all(np.equal(m, 1)) for m in masks if isinstance(m, list)) and (
        is_drawn_whole or (problem.masks and "random" not in masks)
    )
    assumptions = {
        "the kind alone, atc or cta": lms.kind in _KINDS,
        "plain LMS, not normalised or zero-attracting": not (lms.normalized or lms.zero_attraction),
        "white regressors": problem.regressors == "white",
        "full observability": is_whole or lms.observe_all,
        "a target that does not jump": all(change.target is None for change in changes),
        "sensors with no gain or bias": all(c.gain in (None, 1) and not c.bias for c in changes),
        "no constraint": problem.constraint is None,
        "one start for all trials": problem.start != "random",
        "nodes in lock-step": problem.is_lock_step,
        f"at most {MAX_NODES:,} nodes": network.size <= MAX_NODES,
        "no scripted events": not links.events or pooled,
        "links whose only fault is independent loss": not talks
        or (links.only_drops and not links.decay and links.rate >= 1)
        or bool(links.events),
        "a graph that stays the same": not (talks and network.fresh_each_step),
        "weights that are not adaptive": not (
            talks and isinstance(lms, Combining) and lms.rule(network) == "adaptive"
        ),
    }
    return [need for need, holds in assumptions.items() if not holds]


def predict(lms: "PlainLms", plan: Plan, steps: Array, pooled: bool = False) -> dict[str, Array]:
    """With `pooled`, every node hears every other and nothing is lost."""
    problem, network, links, graphs, world = plan
    if not (isinstance(problem, Linear) and problem.theory and isinstance(world, LinearWorld)):
        return {}
    if _unmet(lms, problem, network, links, pooled):
        return {}
    target, sensors = world.epochs[0].target[:, 0], world.sensors
    distance = squared_norm(target - problem.initial_estimate())
    drift = problem.drift_std**2 * world.drifting.sum(axis=-1)[0, :, 0]
    talks = lms.contact == "neighbours" and not pooled
    if not (talks and network.is_random):
        # The recursion is linear, so trials on one graph need it only once.
        graphs, distance, drift = graphs[:1], distance.mean()[None], drift.mean()[None]
    combination = None
    if pooled:
        combination = RandomCombination.pooled(network.size)
    elif talks and isinstance(lms, Combining):
        combination = RandomCombination.of(
            graphs,
            [lms.fixed_weights(problem, network, graph) for graph in graphs],
            [1 - links.drop_chance(graph) for graph in graphs],
        )
    adaptation = Adaptation(
        problem.dimension,
        values_at(lms.step_size, 1),
        lms.step_size.decay if isinstance(lms.step_size, Decaying) else 0.0,
        sensors.regressor_std[:, 0] ** 2,
        {e.step: (e.health.noise_std**2 + sensors.impulse_variance)[:, 0] for e in world.epochs},
    )
    curve = exact_msd(adaptation, combination, lms.kind == "cta", distance, drift, steps)
    return {THEORY_MSD.name: curve}
