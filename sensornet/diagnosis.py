"""What a scenario would run, and what in it is valid but probably not meant."""

import numpy as np

from sensornet.algorithms import Algorithm, Plan, Review
from sensornet.network.graph import Graph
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
    found += network.warnings()
    found += problem.warnings(network.size, scenario.steps)
    for algorithm, review in _reviews(scenario, graph):
        warnings = [*algorithm.warnings(problem, network, links, scenario.steps), *review.warnings]
        found += [f"{algorithm.label}: {warning}" for warning in warnings]
    return found


def _reviews(scenario: Scenario, graph: Graph) -> list[tuple[Algorithm, Review]]:
    algorithms, problem = scenario.algorithms, scenario.problem
    if all(type(algorithm).review is Algorithm.review for algorithm in algorithms):
        return [(algorithm, Review()) for algorithm in algorithms]
    world = problem.draw(scenario.seed, [0], graph.nodes)
    plan = Plan(problem, scenario.network, scenario.links, [graph], world)
    return [(algorithm, algorithm.review(plan, scenario.steps)) for algorithm in algorithms]


def outline(scenario: Scenario) -> list[str]:
    network, links, trials = scenario.network, scenario.links, scenario.trials
    graph = network.draw(scenario.seed, 0)
    weights = network.weights if isinstance(network.weights, str) else "given"
    steps = np.unique(np.geomspace(1, scenario.steps, 2000).round())
    talking = np.average(links.talk_chance(steps), weights=np.diff(steps, prepend=0))
    drop = links.drop_chance(graph).mean() if len(graph.senders) else 0.0
    lines = [
        f"{scenario.name}: {scenario.steps:,} steps, {trials:,} trial{'s' * (trials > 1)}, "
        f"seed {scenario.seed}, on the {scenario.default_engine} engine",
        f"network: {network.topology}, {graph.nodes:,} nodes, {len(graph.edges):,} links"
        f"{' in the first trial' * network.is_random}, degrees {graph.in_degree.min()} to "
        f"{graph.in_degree.max()}, {weights} weights",
        f"links: talk {talking:.1%} of the time, and lose {drop:.1%} of messages",
        f"problem: {scenario.problem.describe()}",
    ]
    for algorithm, review in _reviews(scenario, graph):
        label, kind = algorithm.label, algorithm.kind
        lines.append(f"algorithm: {label}" + f" ({kind})" * (label != kind))
        lines += [f"  {note}" for note in review.notes]
    return lines
