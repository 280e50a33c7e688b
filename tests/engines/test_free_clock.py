from typing import ClassVar, Literal

import numpy as np
import pytest
from support import assert_same_results, batch, figures, lms, small
from support.algorithms import AverageOfIds
from support.event_loop import EventLoop
from support.served import finish, run_hosts, serving

import sensornet
from sensornet.algorithms import Algorithm, Lms

FREE = {"mode": "free"}


class Ticks(Algorithm):
    """Estimates how many ticks it has taken."""

    kind: Literal["test-ticks"] = "test-ticks"

    def round(self, node, state, step, observation):
        yield {}
        return node.zeros() + step


FRESH = {"topology": "erdos-renyi", "link_probability": 0.5, "fresh_each_step": True}
EVENTS = [
    {"kind": "fail", "nodes": [1], "step": 9, "until": 20},
    {"kind": "sleep", "nodes": [0, 2], "step": 15, "until": 25},
    {"kind": "split", "nodes": [0, 3], "step": 30, "until": 38},
]
FAULTS = {
    "none": ({}, {}),
    "drop": ({"drop": 0.3, "per_link": [{"sender": 0, "receiver": 1, "drop": 0.9}]}, {}),
    "silence": ({"decay": 0.3}, {"weights": "metropolis"}),
    "bursts": ({"burst": {"enter": 0.1, "leave": 0.3}}, {}),
    "delay": ({"delay": [0, 3]}, {}),
    "noise": ({"noise_std": 0.05}, {}),
    "bits": ({"bits": 4, "clip": 2.0}, {}),
    "events": ({"events": EVENTS}, {}),
    "one-way": ({"drop": 0.2}, {"topology": "ring", "directed": True}),
    "fresh graphs": ({}, FRESH | {"weights": "metropolis"}),
    "all": (
        {"drop": 0.1, "rate": 0.9, "delay": [1, 2], "noise_std": 0.01, "bits": 9, "events": EVENTS},
        FRESH | {"weights": "metropolis"},
    ),
}


def uneven(algorithm, links, network, periods, steps=45):
    return small(
        algorithm,
        steps=steps,
        network={"topology": "grid", "nodes": 5, **network},
        links=links,
        problem={"length": 2, "target": [1.0, -0.7]},
        clock={**FREE, "period": periods, "jitter": 0.9},
    )


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("kind", ["atc", "cta", "consensus", "known-support"])
def test_a_free_run_equals_a_plain_event_loop(kind, fault):
    algorithm = lms(kind, step_size={"initial": 0.2, "decay": 0.3})
    scenario = uneven(algorithm, *FAULTS[fault], [1.0, 1.5, 3.0, 1.0, 1.2])
    loop, curves = EventLoop(scenario), sensornet.run(scenario)[kind]
    np.testing.assert_allclose(curves.msd, loop.run_in_virtual_time(), rtol=1e-9)
    assert curves.counts["messages_sent"][-1] == loop.sent
    assert curves.counts["messages_delivered"][-1] == loop.delivered


@pytest.mark.parametrize("dtype", [bool, np.int8])
def test_the_mean_of_flags_or_small_integers_is_a_float_under_both_clocks(dtype):
    largest = 1 if dtype is bool else 100

    class Vote(Algorithm):
        kind: Literal["test-vote"] = "test-vote"

        def round(self, node, state, step, observation):
            inbox = yield {"yes": (node.zeros() + largest).astype(dtype)}
            return inbox.mean("yes")

    for clock in ({}, FREE):
        scenario = small(Vote(), problem={"length": 1, "target": [largest]}, clock=clock, steps=5)
        assert sensornet.run(scenario)["test-vote"].msd.max() < 1e-20


def test_a_first_estimate_of_integers_does_not_round_the_later_ones():
    class Guess(Algorithm):
        kind: Literal["test-guess"] = "test-guess"

        def round(self, node, state, step, observation):
            return node.zeros(dtype=int) if step == 1 else node.zeros() + 0.5

    scenario = small(Guess(), problem={"length": 1, "target": [0.5]}, clock=FREE, steps=3)
    assert sensornet.run(scenario)["test-guess"].msd.tolist() == [0.25, 0, 0]


def test_metropolis_weights_follow_each_steps_graph_under_both_clocks():
    class Weigh(Algorithm):
        """Estimates the weight that it gives to all its neighbours."""

        kind: Literal["test-weigh"] = "test-weigh"

        def round(self, node, state, step, observation):
            own = np.arange(20) == node.id
            inbox = yield {"who": own * 1.0}
            return (inbox.mean("who") * ~own).sum(axis=-1, keepdims=True)

    network = FRESH | {"nodes": 20, "link_probability": 0.15, "weights": "metropolis"}
    lock_step, free = (
        sensornet.run(
            small(Weigh(), network=network, problem={"length": 1, "target": [0.0]}, clock=clock)
        )["test-weigh"].msd.mean()
        for clock in ({}, FREE)
    )
    # With the complete graph's weights of 1/20, it would be 0.03.
    assert 0.3 < lock_step < 0.4 and free == pytest.approx(lock_step, rel=0.2)


def test_each_node_ticks_at_its_own_period_in_virtual_time():
    clock = {**FREE, "period": [3600, 7200, 3600 * 4], "jitter": 0}
    scenario = small(
        Ticks(), steps=8, network={"nodes": 3}, problem={"length": 1, "target": [0.0]}, clock=clock
    )
    np.testing.assert_allclose(sensornet.run(scenario)["test-ticks"].nodes["msd"] ** 0.5, [8, 4, 2])


def test_it_is_repeatable_even_with_all_timers_due_together():
    rough = {
        "drop": 0.1,
        "delay": [0, 2],
        "bits": 12,
        "events": [{"kind": "fail", "nodes": [1], "step": 9, "until": 30}],
    }
    scenario = small("alone", "imat-auto", trials=2, links=rough, clock={**FREE, "jitter": 0})
    first = sensornet.run(scenario, jobs=1)
    assert first.summary()["engine"] == "agents" and first.summary()["status"] == "finished"
    assert_same_results(first, sensornet.run(scenario, jobs=2))


def test_state_per_link_stays_exact_without_a_common_clock():
    clock = {**FREE, "period": [1, 1.3, 2, 1, 3]}
    scenario = small(
        AverageOfIds(), steps=900, network={"nodes": 5}, links={"drop": 0.2}, clock=clock
    )
    np.testing.assert_allclose(
        figures(sensornet.run(scenario), "estimate")["test-running-sums"], 2, atol=1e-9
    )


def test_what_needs_a_common_clock_is_refused():
    with pytest.raises(ValueError, match="'centralized' needs nodes to act together"):
        small("centralized", clock=FREE)
    with pytest.raises(sensornet.InputError, match="agents"):
        batch(small(clock=FREE))


class Logged(Lms):
    """ATC that notes what each tick heard, so that a run on the wall clock can be replayed."""

    kind: Literal["test-logged"] = "test-logged"
    ticks: ClassVar[list] = []

    def round(self, node, state, step, observation):
        adapted = self.adapt(state, step, observation, node)
        inbox = yield {
            "estimate": adapted,
            "tick": np.concatenate([node.id, 0 * node.id + step], axis=-1),
        }
        heard = inbox.each("tick")[inbox.heard[:, 0]].tolist()
        if not node.shape:
            self.ticks.append((int(node.id[0]), step, observation, heard, inbox.mean("estimate")))
        return inbox.mean("estimate")


def test_on_the_wall_clock_every_tick_is_that_of_a_plain_event_loop():
    """Timing decides which ticks happen and what has arrived by then. All else is exact."""
    periods = [0.015, 0.015, 0.02, 0.03, 0.015]
    scenario = uneven(Logged(step_size=0.15), {"drop": 0.3}, {}, periods, steps=150)
    with serving(scenario, [0, 1, 2, 3]) as server:
        Logged.ticks.clear()
        run_hosts(server.url, ("websocket", [0, 1]), ("http", [2, 3]))
        outcome = finish(server)
    assert outcome.summary()["steps_done"] == 150 and not outcome.overview.disturbed

    loop, x, sent, newest, errors = EventLoop(scenario), np.zeros((5, 2)), {}, {}, []
    for i, count, observation, heard, estimate in Logged.ticks:
        u, (d,) = observation.regressor, observation.measurement
        (step,) = [n + 1 for n, at in enumerate(loop.sensed) if at.measurement[0, i, 0] == d]
        sent[i, count] = step, x[i] + 0.15 * u * (d - u @ x[i])
        for j, theirs in heard:
            assert loop.fates.at(sent[j, theirs][0]).delivered[loop.links.index((j, i))]
            assert theirs > newest.get((j, i), 0)
            newest[j, i] = theirs
        x[i] = np.mean([sent[i, count][1], *(sent[j, theirs][1] for j, theirs in heard)], axis=0)
        np.testing.assert_allclose(estimate, x[i], rtol=1e-9)
        errors.append((i, np.sum((x[i] - loop.target) ** 2)))
    assert newest.keys() == set(loop.links)
    # Each point of the curve averages one of each node's own errors.
    each = [[error for node, error in errors[len(errors) // 2 :] if node == i] for i in range(5)]
    level = outcome["test-logged"].nodes["msd"]
    assert all(min(own) <= mean <= max(own) for own, mean in zip(each, level, strict=True))
