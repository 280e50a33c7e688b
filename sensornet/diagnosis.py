"""What a scenario would run, and what in it is valid but probably not meant."""

import numpy as np

from sensornet.network.topology import describe_parts
from sensornet.network.weights import link_weights
from sensornet.scenario import Scenario


def diagnose(scenario: Scenario) -> list[str]:
    """Warnings, one line each. Raises `InputError` if the network cannot be drawn."""
    network, links, problem = scenario.network, scenario.links, scenario.problem
    found = [
        f"network.{key} has no effect on topology {network.topology!r}"
        for key in network.unused_keys()
    ]
    graph = network.draw(scenario.seed, 0)
    link_weights(network.weights, graph)
    if not graph.is_connected():
        found.append(f"disconnected: {describe_parts(graph)}")
    if len(graph.senders) and (links.rate == 0 or (links.drop_chance(graph) == 1).all()):
        found.append("no message ever arrives, so every node works alone")
    found += problem.warnings(network.size, scenario.steps)
    for algorithm in scenario.algorithms:
        warnings = algorithm.warnings(problem, network, links, scenario.steps)
        found += [f"{algorithm.label}: {warning}" for warning in warnings]
    return found


def outline(scenario: Scenario) -> list[str]:
    network, links, trials = scenario.network, scenario.links, scenario.trials
    graph = network.draw(scenario.seed, 0)
    weights = network.weights if isinstance(network.weights, str) else "given"
    steps = np.unique(np.geomspace(1, scenario.steps, 2000).round())
    talking = np.average(links.talk_chance(steps), weights=np.diff(steps, prepend=0))
    drop = links.drop_chance(graph).mean() if len(graph.senders) else 0.0
    return [
        f"{scenario.name}: {scenario.steps:,} steps, {trials:,} trial{'s' * (trials > 1)}, "
        f"seed {scenario.seed}, on the {scenario.default_engine} engine",
        f"network: {network.topology}, {graph.nodes:,} nodes, {len(graph.edges):,} links"
        f"{' in the first trial' * network.is_random}, degrees {graph.in_degree.min()} to "
        f"{graph.in_degree.max()}, {weights} weights",
        f"links: talk {talking:.1%} of the time, and lose {drop:.1%} of messages",
        f"problem: {scenario.problem.describe()}",
        *(
            f"algorithm: {a.label}" + f" ({a.kind})" * (a.label != a.kind)
            for a in scenario.algorithms
        ),
    ]
