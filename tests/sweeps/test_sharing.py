"""Sweeps of a `Scenario`: shared data, keys that move together, and curves."""

import numpy as np
import pytest
from support import CONTRACT_CASES, ROOT, batch, small

import sensornet
from sensornet.algorithms.presets import Alone
from sensornet.execution import simulation
from sensornet.sweeps import running
from sensornet.sweeps.axes import title_of


def assert_row_is_run(row, curves, run):
    label, lead = row["algorithm"], run.metric().name
    expected = run.overview.algorithms[label].row()
    for key, value in expected.items():
        if not isinstance(value, float):
            assert row[key] == value, key
        # In dB, an error that is all rounding is any number below this.
        elif expected.get(key.partition("_db")[0] + "_db", 0) > -200:
            assert row[key] == pytest.approx(value, rel=1e-9, abs=1e-9), key
    if lead in run[label].mean:
        np.testing.assert_allclose(curves.mean[lead], run[label].mean[lead], rtol=1e-9, atol=1e-20)


def test_points_that_share_their_data_run_once_and_equal_separate_runs(monkeypatch):
    scenario = small("alone", "atc", links={"drop": 0.2}, steps=300, trials=3)
    original, ran = simulation.simulate_batch, []
    monkeypatch.setattr(
        simulation, "simulate_batch", lambda s, *rest: ran.append(s.labels) or original(s, *rest)
    )
    over = {"algorithms.atc.step_size": [0.01, 0.05, 3], "problem.noise_std": [0.1, 0.2]}
    swept = sensornet.sweep(scenario, over, jobs=1)
    assert list(map(len, ran)) == [4, 4]
    for row, curves in zip(swept.rows, swept.curves, strict=True):
        assert_row_is_run(row, curves, batch(sensornet.load(scenario, swept.point_of(row))))


@pytest.mark.parametrize("case", CONTRACT_CASES, ids=lambda case: case.stem)
def test_a_sweep_gives_the_figures_of_a_run_on_every_problem(case, monkeypatch):
    # Small blocks, so that even a short run has some that are scored for one metric alone.
    monkeypatch.setattr("sensornet.engines.algorithm_recorder._BLOCK_VALUES", 1)
    scenario = sensornet.load(case, {"trials": 2})
    scenario = scenario.model_copy(update={"algorithms": scenario.algorithms[:2]})
    swept, run = sensornet.sweep(scenario, {"seed": [scenario.seed]}, jobs=1), batch(scenario)
    for row, curves in zip(swept.rows, swept.curves, strict=True):
        assert_row_is_run(row, curves, run)


def test_an_algorithm_made_in_python_keeps_its_class():
    class Halved(Alone):
        def step_at(self, *arguments):
            return super().step_at(*arguments) / 2

    scenario = small(Halved(step_size=1.0, label="halved"), "alone")
    over = {("algorithms.0.step_size", "algorithms.alone.step_size"): [(0.04, 0.02), (0.1, 0.05)]}
    figures = [row["msd_db"] for row in sensornet.sweep(scenario, over).rows]
    assert figures[::2] == pytest.approx(figures[1::2]) and len(figures) == 4


def test_a_saved_sweep_is_loaded_and_drawn_again(cli, tmp_path):
    over = "problem.noise_std=0.1,0.3; algorithms.*.step_size=0.02,0.01"
    options = "--set", "steps=20", "--set", "trials=2", "--metric", "msd", "--metric", "local_msd"
    ran = cli("sweep", "tracking", "--over", over, *options, "--figures", "none", "--json")
    loaded = sensornet.load_sweep("runs")
    assert loaded.summary() == ran.summary and len(loaded.points) == 2
    run = batch(sensornet.load("tracking", {"steps": 20, "trials": 2, **loaded.points[1]}))
    np.testing.assert_allclose(loaded.curves[-1].local_msd, run["atc"].local_msd)
    (plot,) = loaded.plot().axes
    (bars,) = plot.containers[-1].lines[2]
    ends = [loaded.rows[-1][key] for key in ("msd_db_low", "msd_db_high")]
    assert bars.get_segments()[-1][:, 1] == pytest.approx(ends)
    assert plot.get_xlabel() == "Noise deviation"
    assert len(loaded.at({"problem.noise_std": 0.3}).plot("curves").axes) == 1
    with pytest.raises(sensornet.InputError, match="--metric disagreement"):
        loaded.plot("curves", metric="disagreement")
    assert cli("plot", "runs", "--metric", "local_msd", "--format", "svg").status == 0
    names = {path.stem for path in tmp_path.glob("runs/*/*.svg")}
    assert names == {"sweep-local-msd", "curves-local-msd"}


def test_a_sweep_of_the_first_release_opens(cli, tmp_path):
    folder = ROOT / "tests" / "saved" / "format-1-sweep"
    assert cli("plot", folder, "--out", tmp_path).out.strip().endswith("sweep.png")
    table = sensornet.load_sweep(folder).table()
    assert "-32.02 |" in table and "diverged" in table


def test_long_curves_are_thinned(monkeypatch):
    monkeypatch.setattr(running, "MAX_KEPT_STEPS", 60)
    curves = sensornet.sweep(small(), {"seed": [0, 1]}).curves[0]
    assert len(curves.steps) == 30 and curves.steps[-1] == 100
    np.testing.assert_allclose(curves.msd, batch(small())["atc"].msd[curves.steps - 1])


@pytest.mark.parametrize(
    ("key", "title"),
    [
        ("links.drop", "Loss probability"),
        ("links.rate", "Link rate"),
        ("steps", "Steps"),
        ("algorithms.*.step_size", "Step size"),
        ("algorithms.mu 0.1.gossip.threshold", "Gossip threshold of mu 0.1"),
        ("algorithms.1.step_size", "Step size of atc"),
    ],
)
def test_axes_have_readable_titles(key, title):
    assert title_of(key, ["mu 0.1", "atc"]) == title
