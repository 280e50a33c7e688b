"""Each trial's figures, the intervals made from them, and the answers that a run hands out."""

import csv

import numpy as np
import pytest
from scipy import stats
from scipy.fft import idct
from support import batch, lms, small

import sensornet
from sensornet.metrics import COST, MSD, SUCCESS_RATE
from sensornet.results import Measured, trial_stats
from sensornet.results.intervals import dominant_trials, interval_of, reach_of_difference
from sensornet.scenario.drawn import DrawnScenario


def test_intervals_cover_the_exact_theory_at_their_rate():
    pair = lms("alone", step_size=0.2), lms("atc", step_size=0.2)
    problem = {"length": 2, "theory": True}
    scenario = small(*pair, network={"nodes": 3}, problem=problem, steps=60, trials=12)
    rows = sensornet.sweep(scenario, {"seed": range(200)}, jobs=1).rows
    hits = {"alone": 0, "atc": 0, "difference": 0}
    for alone, atc in zip(rows[::2], rows[1::2], strict=True):
        for row in (alone, atc):
            hits[row["algorithm"]] += row["msd_db_low"] < row["theory_msd_db"] < row["msd_db_high"]
        gap = Measured.from_row(atc, "msd_db_difference")
        hits["difference"] += gap.low < atc["theory_msd_db"] - alone["theory_msd_db"] < gap.high
    least, most = stats.binom.interval(0.99, 200, 0.95)
    assert all(least <= count <= most for count in hits.values()), hits


def test_intervals_equal_scipys():
    one, other = np.random.default_rng(0).normal(3, [[1], [2]], (2, 9))
    assert interval_of(COST, one) == pytest.approx(stats.ttest_1samp(one, 0).confidence_interval())
    tests = {True: stats.ttest_rel(one, other), False: stats.ttest_ind(one, other, equal_var=False)}
    for is_paired, test in tests.items():
        reach = np.ptp(test.confidence_interval()) / 2
        assert reach_of_difference(COST, one, other, is_paired) == pytest.approx(reach)
    wilson = stats.binomtest(9, 9).proportion_ci(method="wilson")
    assert interval_of(SUCCESS_RATE, np.ones(9)) == pytest.approx(wilson)


def test_trials_and_estimates_are_those_of_a_plain_loop(tmp_path):
    scenario = small("alone", problem={"domain": "dct"}, steps=30, trials=3)
    drawn, weights, errors = DrawnScenario(scenario, range(3)), np.zeros((3, 6, 8)), []
    for _, (seen,) in zip(range(30), drawn.observations(range(6)), strict=False):
        weights = weights + 0.02 * seen.residual(weights) * seen.regressor
        errors.append(((weights - drawn.world.target_at(1)) ** 2).sum(axis=2).mean(axis=1))
    folder = batch(scenario).save(tmp_path, figures=())
    rows = list(csv.DictReader((folder / "trials.csv").read_text().splitlines()))
    assert [row["trial"] for row in rows] == ["0", "1", "2"]
    assert [float(row["msd"]) for row in rows] == pytest.approx(np.mean(errors[-3:], axis=0))
    loaded = sensornet.load_result(folder)["alone"]
    np.testing.assert_allclose(loaded.estimates, idct(weights, norm="ortho"), atol=1e-12)
    assert len(repr(loaded)) < 120


def test_each_trials_bytes_follow_from_its_own_graph(tmp_path):
    network = {"topology": "erdos-renyi", "nodes": 6, "link_probability": 0.6}
    scenario = small("atc", "centralized", network=network, steps=10, trials=5)
    links = [len(graph.senders) for graph in DrawnScenario(scenario, range(5)).graphs]
    expected, result = 10 * 8 * 8 * np.array(links), batch(scenario)
    text = (result.save(tmp_path, figures=()) / "trials.csv").read_text()
    written = [int(row["bytes_sent"]) for row in csv.DictReader(text.splitlines())]
    assert written[:5] == expected.tolist() and len(set(links)) > 1
    atc, centralized = result.summary()["algorithms"].values()
    ends = stats.ttest_1samp(expected, 0).confidence_interval()
    assert atc["bytes_sent_interval"] == [round(end) for end in ends]
    assert written[5:] == [centralized["bytes_sent"]] * 5


def test_a_batch_counts_each_trials_bytes_as_its_agents_do():
    mixings = {"kind": "event-triggered", "threshold": 0.1}, {"kind": "top-k", "k": 2}, "pairwise"
    algorithms = [lms("atc", gossip=g, label=str(n)) for n, g in enumerate(mixings)]
    scenario = small(*algorithms, links={"drop": 0.2, "decay": 0.5}, steps=40, trials=3)
    together, apart = batch(scenario), sensornet.run(scenario, engine="agents", jobs=1)
    for label, entry in together.summary()["algorithms"].items():
        sent = together[label].trials["bytes_sent"]
        assert sent.tolist() == apart[label].trials["bytes_sent"].tolist() and np.ptp(sent)
        assert round(sent.mean()) == entry["bytes_sent"]


def test_only_the_first_trials_answers_are_kept(monkeypatch):
    whole = batch(small(trials=5, steps=5))["atc"].estimates
    monkeypatch.setattr(trial_stats, "MAX_ANSWER_VALUES", 100)
    kept = sensornet.run(small(trials=5, steps=5), engine="agents", jobs=1)["atc"].estimates
    np.testing.assert_allclose(kept, whole[:2], atol=1e-12)


def test_a_samplers_chain_has_the_distribution_of_its_cost(tmp_path):
    scenario = sensornet.Scenario(
        steps=600,
        trials=40,
        network={"topology": "ring", "nodes": 1},
        problem={"kind": "quadratic", "centers": [[2.0]]},
        algorithms=[{"kind": "metropolis", "temperature": 0.25}],
    )
    samples = sensornet.load_result(batch(scenario).save(tmp_path, ()))["metropolis"].samples
    assert samples.shape == (40, 600, 1)
    assert samples[:, 100:].mean() == pytest.approx(2, abs=0.03)
    assert samples[:, 100:].var() == pytest.approx(0.25, rel=0.06)


def test_few_trials_do_not_put_the_earliest_settling_at_the_start():
    summary = batch(small(steps=600, trials=3, problem={"length": 2})).summary()["algorithms"][
        "atc"
    ]
    low, high = summary["settling_step_interval"]
    # The error falls by 0.17 dB a step, and has over 30 dB to go.
    assert 100 < low <= summary["settling_step"] <= high


def test_a_difference_is_paired():
    result = batch(small("atc", "cta", trials=10))
    gap, own = result.difference("cta", "atc"), result.summary()["algorithms"]["cta"]
    assert own["msd_db_difference_interval"] == [gap.low, gap.high]
    assert gap.high - gap.low < np.ptp(own["msd_db_interval"]) / 5


def test_a_few_trials_that_dominate_are_named():
    problem = {"observability": 0.5, "ensure_coverage": False, "length": 4}
    scenario = small(lms("known-support", step_size=0.1), problem=problem, steps=300, trials=60)
    result = batch(scenario)
    worst = result["known-support"].trials["msd"].argmax()
    assert any(f"of 60 trials ({worst}" in line for line in result.overview.warnings)
    assert not len(dominant_trials(MSD, np.random.default_rng(0).chisquare(4, 30)))
