"""Projections, descent with a general cost, and its diagnostics."""

from itertools import islice
from typing import Literal

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from scipy.optimize import minimize
from support.optimising import (
    close,
    entries,
    problem_of,
    run,
    scenario,
    shipped,
    solved,
)

from sensornet.core.arrays import dot
from sensornet.geometry import (
    Ball,
    Box,
    Euclidean,
    ExplicitSphere,
    Geometry,
    Halfspaces,
    ImplicitSphere,
    Mirror,
    Natural,
    Newton,
    Region,
    Simplex,
    Slope,
    Sphere,
    alternate,
    c_transform,
    check_c_concavity,
    check_five_point,
    cross_curvature,
    five_point_bound,
    sphere,
)
from sensornet.geometry.solvers import derivative

FREE, SIMPLEX, SPHERE = Region(), Region(Simplex()), Region(Sphere())
BOX = Box(lower=0.25, upper=[0.45, 1, 1])
AXES = {"kind": "bearing", "directions": np.eye(3), "start": [1, 0, 0]}


def descent(geometry, step_size, **keys):
    return {"kind": "descent", "geometry": geometry, "step_size": step_size, **keys}


def test_projections():
    close(Simplex().project(np.array([0.8, 0.6, -0.2])), [0.6, 0.4, 0], 1e-15)
    close(Ball(center=[1, 1], radius=2).project(np.array([[1, 5.0], [1, 1]])), [[1, 3], [1, 1]], 0)
    corner = Halfspaces(normals=[[0, 1], [1, 1]], offsets=[0, 0])
    close(corner.project(np.array([2, 1.0])), [0.5, -0.5], 1e-12)
    needle = Halfspaces(normals=[[1e-3, 1], [1e-3, -1]], offsets=[0, 0])
    close(needle.project(np.array([[5, 0.1], [-1, 0]])), [[0, 0], [-1, 0]], 1e-8)


@settings(max_examples=30)
@given(strategies.integers(0, 2**32))
def test_a_projection_is_the_nearest_point(seed):
    rng = np.random.default_rng(seed)
    polytope = Halfspaces(normals=rng.standard_normal((5, 3)), offsets=rng.random(5))
    points = 3 * rng.standard_normal((12, 3))
    assert (
        polytope.project(points) @ np.transpose(polytope.normals) <= np.add(polytope.offsets, 1e-9)
    ).all()
    for convex in (polytope, BOX, Ball(center=1.0), Simplex(mass=2.0)):
        nearest = convex.project(points)
        close(convex.project(nearest), nearest, 1e-9)
        assert dot((points - nearest)[:, None], nearest - nearest[:, None]).max() < 1e-8


@pytest.mark.parametrize(
    ("geometry", "region"),
    [
        (Euclidean(), FREE),
        (Euclidean(), Region(l1=0.9)),
        (Euclidean(), Region(Ball(center=0.5, radius=0.3), l1=0.4)),
        (Mirror(), FREE),
        (Mirror(), SIMPLEX),
        (Mirror(), Region(BOX, l1=0.2)),
        (Mirror(potential="exponential"), Region(l1=1.0)),
        (Mirror(potential="quadratic", scales=[1, 2, 0.5]), Region(BOX)),
        (Natural(), FREE),
        (Natural(), SIMPLEX),
        (Natural(potential="exponential"), Region(BOX)),
        (ExplicitSphere(), SPHERE),
    ],
)
def test_each_closed_form_is_the_general_step(geometry, region):
    rng = np.random.default_rng(0)
    points, gradients = region.project(rng.uniform(0.3, 0.5, (4, 3))), rng.uniform(-1, 1, (4, 3))
    closed = geometry.step(points, Slope(gradients), 0.4, region)
    assert abs(closed - points).max() > 0.02
    close(geometry.numerical_step(points, gradients, 0.4, region), closed, 1e-8)


def iterate(geometry, point, gradient, hessian=None, steps=3):
    points = [np.array([point], float)]
    for _ in range(steps):
        x = points[-1]
        points.append(geometry.step(x, Slope(gradient(x), hessian and hessian(x)[None]), 1.0, FREE))
    return np.ravel(points)


def test_natural_gradient():
    points = iterate(Natural(potential="exponential"), 1, lambda x: np.exp(x) / 2 - 1, steps=60)
    close(points[[1, 2, -1]], [0.867879, 0.787720, np.log(2)], 1e-6)
    gaps = np.exp(points[1:]) / 2 - points[1:] - (1 - np.log(2))
    assert (gaps <= (np.e - 2 - 2 * (1 - np.log(2))) / np.arange(1, 61)).all()


def test_newton_is_the_general_step_with_the_costs_own_divergence():
    class Cosh(Geometry):
        def cost(self, x, y):
            return np.cosh(y) - np.cosh(x) - np.sinh(x) * (y - x)

    expected = [3, 2.004945, 1.040570, 0.262457]
    close(iterate(Newton(), 3, np.sinh, np.cosh), expected, 1e-6)
    close(iterate(Cosh(kind="cosh"), 3, np.sinh), expected, 1e-6)
    broken = iterate(Newton(), 1.1, lambda x: x / np.hypot(1, x), lambda x: np.hypot(1, x) ** -3)
    close(broken[1:], -(broken[:-1] ** 3), 1e-9)


def test_the_implicit_step_is_the_minimiser():
    world = scenario(AXES, descent("sphere", 1)).problem.draw(0, [0], 1)
    start = sphere.normalise(np.array([[[1, 0.1, 0.4]]]))
    gradient = world.gradient(start)
    slope = Slope(gradient, change=lambda x: world.gradient(x) - gradient)

    def objective(x):
        x = sphere.normalise(x)[None, None]
        return (2 * world.value(x) + ImplicitSphere().cost(x, start)).item()

    best = minimize(objective, start.ravel(), method="Nelder-Mead", tol=1e-12).x
    close(ImplicitSphere().step(start, slope, 2.0, SPHERE).ravel(), sphere.normalise(best), 1e-6)


def test_a_users_own_cost_runs_from_a_scenario():
    class Divergence(Geometry):
        kind: Literal["test-divergence"] = "test-divergence"

        def cost(self, x, y):
            return (x * np.log(x / y) - x + y).sum(axis=-1, keepdims=True)

    algorithms = descent("test-divergence", 2.5, label="own"), descent("mirror", 2.5)
    own, closed = entries(run(problem_of("mixture-mirror"), *algorithms, nodes=1, steps=4)).values()
    close(own["estimate"], closed["estimate"], 1e-8)


def test_a_step_without_a_solution_is_reported():
    class Bounded(Geometry):
        kind: Literal["test-bounded"] = "test-bounded"

        def cost(self, x, y):
            return np.sqrt(1 + dot(x - y, x - y))

    entry = solved({"kind": "quadratic", "centers": [[5]]}, descent("test-bounded", 1), nodes=1)
    assert (entry["status"], entry["diverged_at"]) == ("diverged", 1)
    assert "no solution" in entry["cause"]


def test_forward_backward():
    problem = {"kind": "quadratic", "hessians": [[[2, 1], [1, 2]]], "centers": [[5 / 3, -1 / 3]]}
    result = run({**problem, "l1": 1}, descent("euclidean", 1 / 3), nodes=1, steps=50)
    entry, curves = entries(result)["descent"], result["descent"]
    close(entry["estimate"], [1, 0], 1e-9)
    close(entry["cost"] - 7 / 3, -1, 1e-9)
    close(curves.gap_bound, 3 / (2 * curves.steps), 1e-9)
    assert (curves.gap <= curves.gap_bound).all()
    assert "gap_bound" not in solved(problem, descent("euclidean", 0.4), nodes=1)


def path(curves):
    return np.column_stack([curves.mean[f"estimate_{k}"] for k in range(3)])


def test_mirror_descent_finds_the_shares():
    result = shipped("mixture-mirror")
    alone = run(problem_of("mixture-mirror"), descent("mirror", 2.5), nodes=1, steps=200)["descent"]
    for curves in (alone, result["centralized"]):
        close(path(curves)[0], [0.363382, 0.325801, 0.310817], 1e-6)
        close(path(curves)[199], [0.5, 0.3, 0.2], 1e-7)
        assert (curves.gap <= curves.gap_bound).all()
    close(entries(result)["mirror"]["estimate"], [0.5, 0.3, 0.2], 1e-7)


def test_mirror_nodes_combine_geometrically():
    problem = problem_of("mixture-mirror")
    rows, readings = np.array(problem["rows"]), np.array(problem["readings"])
    ring = (np.ones((4, 4)) - np.roll(np.eye(4), 2, 0)) / 3
    shares = np.exp(ring @ (-3 * (rows.mean(axis=1) - readings)[:, None] * rows))
    expected = (shares / shares.sum(axis=1, keepdims=True)).mean(axis=0)
    entry = solved(problem, descent("mirror", 3, gossip="average"), nodes=4, steps=1)
    close(entry["estimate"], expected, 1e-12)


def test_descent_on_the_sphere():
    curves = run(AXES, descent("sphere", 1), nodes=1, steps=20)["descent"]
    close(path(curves)[0], [0.738144, 0.477044, 0.477044], 1e-6)
    close(path(curves)[-1], 3**-0.5, 1e-12)
    assert (curves.gap <= curves.gap_bound).all()


@pytest.mark.parametrize(("geometry", "factor"), [("sphere", 1 / 2), ("sphere-implicit", 2 / 3)])
def test_each_step_shrinks_the_angle_to_one_bearing(geometry, factor):
    problem = {**AXES, "directions": [[0, 0, 2]]}
    curves = run(problem, descent(geometry, 0.5), nodes=1, steps=5)["descent"]
    close(np.arccos(path(curves)[:, 2]), np.pi / 2 * factor**curves.steps, 1e-12)


@pytest.mark.parametrize("drop", [0, 0.1])
@pytest.mark.parametrize("geometry", ["sphere", {"kind": "sphere-implicit", "inner_steps": 2}])
def test_a_ring_reaches_the_centralised_bearing(drop, geometry):
    directions = np.random.default_rng(0).normal(1, 0.8, (6, 3))
    problem = {"kind": "bearing", "directions": directions}
    tracking = {"kind": "gradient-tracking", "geometry": geometry, "step_size": 0.1}
    central = {"kind": "centralized", "geometry": "sphere", "step_size": 1}
    result = run(problem, tracking, central, nodes=6, steps=300, links={"drop": drop})
    networked, centralised = (entry["estimate"] for entry in entries(result).values())
    close(networked, centralised, 1e-8)
    assert result["gradient-tracking"].disagreement[-1] < 1e-16


def test_pairs_on_the_sphere_meet_at_the_geodesic_midpoint():
    first, second = sphere.normalise(np.array([[1, 2, 0.5], [-1, 0.3, 2]]))
    midpoint = sphere.exp(first, sphere.log(first, second) / 2)
    close(ExplicitSphere().from_mixing((first + second) / 2, SPHERE), midpoint, 1e-15)
    close(sphere.exp(first, sphere.log(first, -first)), -first, 1e-12)


@pytest.mark.parametrize("gossip", ["pairwise", "broadcast", "average", "push-sum"])
@pytest.mark.parametrize("gradient", ["noisy", "two-point", "score-function"])
def test_any_source_and_mixing_keeps_to_the_simplex_and_the_sphere(gossip, gradient, monkeypatch):
    from sensornet.engines.algorithm_recorder import AlgorithmRecorder

    seen, record = [], AlgorithmRecorder.record

    def spy(logbook, report, *rest):
        seen.append(report.estimate)
        record(logbook, report, *rest)

    monkeypatch.setattr(AlgorithmRecorder, "record", spy)
    keys = {"gossip": gossip, "gradient": gradient}
    run(AXES, descent("sphere", 0.5, **keys), steps=20, links={"drop": 0.1})
    close(np.linalg.norm(seen, axis=-1), 1, 1e-14)
    seen.clear()
    run(problem_of("mixture-mirror"), descent("mirror", 50, **keys), steps=20, links={"drop": 0.1})
    close(np.sum(seen, axis=-1), 1, 1e-14)
    assert np.min(seen) >= 0


def test_newton_nodes_average_hessians_even_if_their_own_are_singular():
    problem = {"kind": "least-squares", "rows": [[1, 0], [1, 1], [0, 300]], "readings": [1, 5, 2]}
    expected = np.linalg.lstsq(problem["rows"], problem["readings"])[0]
    close(solved(problem, descent("newton", 1), nodes=3, steps=1)["estimate"], expected, 1e-9)


def test_the_bearing_gradient_is_the_costs():
    cost = scenario(AXES, descent("sphere", 1)).problem.draw(0, [0], 2).exact
    point = np.array([[[0.3, -1, 2], [1, 1, 0.2]]])
    close(cost.gradient(point), derivative(cost.value, point)[..., 0, :], 1e-9)


def test_c_concavity():
    grid, inner = np.linspace(-6, 6, 1201), np.linspace(-3, 3, 601)
    assert check_c_concavity(np.cos, lambda x, y: (x - y) ** 2, grid, inner)
    verdict = check_c_concavity(np.cos, lambda x, y: (x - y) ** 2 / 4, grid, inner)
    assert not verdict
    close(verdict.worst, 0.417, 5e-4)
    transform = c_transform(lambda x: x**2 / 2, lambda x, y: (x - y) ** 2, grid, [0, 1, 2])
    close(transform, [0, 1, 4], 1e-12)


def test_the_five_point_property():
    grid = np.linspace(-3, 3, 61)

    def phi(x, y):
        return (x - y) ** 2 + y**2

    steps = lambda y: y, lambda x: x / 2
    holds = [bool(check_five_point(phi, *steps, grid, grid, s)) for s in (0, 0.5, 0.6)]
    assert holds == [True, True, False]
    values = np.array([phi(x, y) for x, y in islice(alternate(*steps, 1.0), 1, 9)])
    close(values, 4.0 ** -np.arange(1, 9), 1e-15)
    close(five_point_bound(1, [1, 2, 3], 0.5), [1 / 2, 1 / 6, 1 / 14], 1e-15)
    assert (values <= five_point_bound(1, range(1, 9), 0.5)).all()
    assert (values <= five_point_bound(1, range(1, 9))).all()
    assert not check_five_point(
        lambda x, y: (x - y) ** 2 - y**2 / 3, lambda y: y, lambda x: 1.5 * x, grid, grid
    )


@pytest.mark.parametrize(
    ("cost", "expected"),
    [
        (Euclidean().cost, 0),
        (Mirror().cost, 0),
        (Natural().cost, 0),
        (lambda x, y: np.log(1 + dot(x, y)), 0.12706),
        (lambda x, y: -np.log(1 + dot(x, y)), -0.12706),
    ],
)
def test_cross_curvature(cost, expected):
    close(cross_curvature(cost, [0.3, 0.5], [0.6, 0.4], [1, 0], [0.6, 0.8]), expected, 1e-4)


def test_the_sphere_has_positive_cross_curvature():
    def cost(x, y):
        x, y = (sphere.exp(np.eye(3)[0], np.insert(v, 0, 0, axis=-1)) for v in (x, y))
        return ExplicitSphere().cost(x, y)

    close(cross_curvature(cost, [0, 0], [0, 0], [1, 0], [0.6, 0.8]), 2 / 3 * (1 - 0.36), 1e-4)
    assert cross_curvature(cost, [0.3, 0.5], [-0.6, 0.4], [1, 0], [0.6, 0.8]) > 0
