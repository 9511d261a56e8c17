"""The accuracy contract against plain NumPy. test_instruction_sets.py repeats it for each set."""

import numpy as np
import pytest

import votefield as vf
from tests.conftest import forced
from tests.contract import assert_all_sums, assert_grid, assert_within
from tests.datasets import DATASETS, bandwidth_matrix, mixture, queries_around
from tests.reference import INFINITE, KERNELS, Exact
from votefield import _core

DECADES = [10.0**-k for k in range(1, 14)] + [0]


@pytest.mark.parametrize("rtol", DECADES)
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_every_decade_of_rtol(engine, dim, rtol):
    points = mixture(600, dim)
    before = _core.grid_answers()
    assert_all_sums(points, queries_around(points, 0.6, 100), 0.6, rtol=rtol)
    assert_all_sums(points, None, 0.6, rtol=rtol)
    assert_grid(points, [150, 13, 6][dim - 1], 0.6, rtol=rtol)
    if engine == "grid" and rtol >= 1e-11:
        assert _core.grid_answers() - before > len(points)


@pytest.mark.parametrize("rtol", DECADES)
@pytest.mark.parametrize("kernel", INFINITE)
def test_every_decade_in_many_dimensions(kernel, rtol):
    points = mixture(700, 7)
    assert_all_sums(points, queries_around(points, 0.3, 60), 0.3, kernel=kernel, rtol=rtol)
    assert_all_sums(points, None, 0.3, kernel=kernel, rtol=rtol)


@pytest.mark.parametrize("rtol", [1e-2, 1e-4, 1e-6, 1e-8, 1e-10])
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_one_heavy_point_whose_errors_cannot_average_out(engine, dim, rtol):
    points = np.r_[np.zeros((1, dim)), np.full((400, dim), -1.0)]
    weights = np.r_[1, np.full(400, 1e-14)]
    queries = np.linspace(0, 9, 900)[:, None] * np.r_[1, 0.4, 0.1][:dim]
    assert_all_sums(points, queries, 1.0, weights=weights, rtol=rtol)


@pytest.mark.parametrize("data", DATASETS)
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_awkward_data(engine, dim, data):
    points = DATASETS[data](3000, dim)
    assert_all_sums(points, queries_around(points, 0.4, 100), 0.4)
    assert_all_sums(points, None, 0.4)


@pytest.mark.parametrize("form", ["number", "per axis", "matrix"])
@pytest.mark.parametrize("dim", [1, 2, 3, 5, 12])
@pytest.mark.parametrize("kernel", KERNELS)
def test_kernels_bandwidths_and_weights(kernel, dim, form):
    rng = np.random.default_rng(dim)
    points = mixture(900, dim)
    weights = rng.lognormal(0, 2, len(points)) * (rng.uniform(size=len(points)) > 0.1)
    h = 0.3 if kernel in INFINITE else 0.71 * dim**0.5
    bandwidth = {
        "number": h,
        "per axis": h * np.linspace(0.7, 1.5, dim),
        "matrix": bandwidth_matrix(dim, h),
    }[form]
    queries = queries_around(points, h / 4, 80)
    assert_all_sums(points, queries, bandwidth, kernel=kernel, weights=weights)
    assert_all_sums(points, None, bandwidth, kernel=kernel, weights=weights + 0.01)
    if dim <= 3:
        shape, bounds = [90, 9, 5][:dim][::-1], [(-3, 3)] * dim
        assert_grid(points, shape, bandwidth, bounds=bounds, kernel=kernel, weights=weights)


@pytest.mark.parametrize("dim", [2, 3])
def test_grid_engine_with_a_matrix_and_weights(dim):
    points, matrix = mixture(800, dim), bandwidth_matrix(dim, 0.5)
    weights = np.random.default_rng(0).lognormal(0, 3, len(points))
    with forced("grid"):
        assert_all_sums(points, queries_around(points, 0.3, 200), matrix, weights=weights)
        assert_grid(points, [11, 7, 9][:dim], matrix, weights=weights)


@pytest.mark.parametrize("data", DATASETS)
@pytest.mark.parametrize(("dim", "h"), [(1, 0.01), (2, 0.03), (3, 0.15)])
def test_large_data_with_the_cost_model_in_charge(data, dim, h):
    points = DATASETS[data](60_000, dim)
    exact = Exact(points, h)
    rim = np.argsort(abs(points).max(axis=1))[np.r_[-20:0, 0:60_000:3000]]
    truth = exact.density(points[rim])
    assert_within(vf.density(points, bandwidth=h)[rim], truth, truth, 1e-6)

    queries = queries_around(points, h, 30_000)
    truth = exact.density(queries[:60])
    assert_within(vf.density(points, queries, bandwidth=h)[:60], truth, truth, 1e-6)
    assert_within(vf.Field(points, bandwidth=h).density(queries[:60]), truth, truth, 1e-6)


@pytest.mark.parametrize("distance", [8, 38, 100, 1e4, 1e9, 1e100])
@pytest.mark.parametrize("kernel", INFINITE)
@pytest.mark.parametrize("dim", [1, 2, 6])
def test_log_density_far_from_the_data(engine, dim, kernel, distance):
    points = mixture(500, dim)
    directions = np.random.default_rng(1).normal(size=(50, dim))
    queries = directions / np.linalg.norm(directions, axis=1, keepdims=True) * (3 + distance / 2)
    found = vf.density(points, queries, bandwidth=0.5, kernel=kernel, log=True)
    expected = Exact(points, 0.5, kernel).log_density(queries)
    np.testing.assert_allclose(found, expected, atol=1e-6, rtol=1e-14)


def test_densities_just_above_underflow():
    queries = np.linspace(35, 37.5, 40)
    truth = Exact([0.0, -1.0], 1).density(queries)
    np.testing.assert_allclose(vf.density([0.0, -1.0], queries, bandwidth=1), truth, rtol=1e-6)


def test_a_huge_peak_lifts_votes_that_would_underflow():
    h, queries = 1e-100, np.array([[45e-100, 0]])
    expected = np.exp(-(45**2) / 2 - np.log(2 * np.pi) - 2 * np.log(h))
    assert vf.density([[0, 0]], queries, bandwidth=h) == pytest.approx(expected, rel=1e-6, abs=0)


def test_mean_shift_vectors_point_home_from_afar():
    shift = vf.mean_shift_vectors([[0, 0], [1, 0]], [[1000, 5]], bandwidth=1)
    np.testing.assert_allclose(shift, [[-999, -5]], rtol=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("form", [0.7, [0.7, 0.9], [[0.5, 0.2], [0.2, 0.6]]])
def test_an_offset_of_1e9_changes_nothing(engine, kernel, form):
    points = np.round(mixture(1500, 2) * 2**16) / 2**16  # so that adding 1e9 is exact
    assert_all_sums(points + 1e9, points[:50] + (1e9 + 0.125), form, kernel=kernel)
    np.testing.assert_allclose(
        vf.density(points + 1e9, bandwidth=form, kernel=kernel),
        vf.density(points, bandwidth=form, kernel=kernel),
        rtol=2e-6,
    )


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("dim", [1, 2, 5])
def test_clusters_and_outliers_very_far_apart(engine, dim, kernel):
    near = mixture(1200, dim)
    points = np.r_[np.full((1, dim), 3e38), near[:600], near[600:] + 1e11]
    assert_all_sums(points, points[::9] + 0.01, 0.5, kernel=kernel)
    assert_all_sums(points, None, 0.5, kernel=kernel)


def test_points_spaced_over_hundreds_of_orders_of_magnitude():
    points = np.repeat(1.5 ** np.arange(-800.0, 800), 2)[:, None] * [1, -1]
    assert_all_sums(points[::2], points[1500:1700], 1.0)


@pytest.mark.parametrize(
    "bounds", [[(-1, 1), (0, 0.2)], [(6, 7), (-1, 1)], [(-60, 60), (-60, 60)], [(900, 901)] * 2]
)
def test_grid_bounds_need_not_enclose_the_points(engine, bounds):
    assert_grid(mixture(2000, 2), (14, 17), 0.2, bounds=bounds)


def test_vote_of_one_hot_and_empty_columns(engine):
    points = np.sort(mixture(900, 1), axis=0)
    values = np.c_[np.eye(3)[np.arange(900) // 300] * [1, 1e-200, 1e200], np.zeros(900)]
    found = vf.vote(points, values, bandwidth=0.15)
    assert_within(found, *Exact(points, 0.15).vote(values, points), 1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("offset", [0, 1e9])
def test_stand_ins_on_a_crowded_line_are_exact(kernel, offset):
    points = mixture(6000, 1) + offset
    weights = np.random.default_rng(0).lognormal(0, 3, len(points))
    queries = queries_around(points, 0.3, 200)
    assert_all_sums(points, queries, 0.3, kernel=kernel, weights=weights, rtol=0)


@pytest.mark.parametrize("dim", [1, 2])
def test_points_around_the_rim_of_a_patch_over_the_core(dim):
    rng = np.random.default_rng(0)
    sparse = rng.uniform(-1, 1, (60, dim)) * 2.0 ** np.linspace(2, 4, 60)[:, None]
    points = rng.permutation(
        np.r_[rng.uniform(-2, 2, (100_000, dim)), sparse, np.full((1, dim), 1e7)]
    )
    rim = np.argsort(abs(points).max(axis=1))[-80:]
    truth = Exact(points, 0.4).density(points[rim])
    assert_within(vf.density(points, bandwidth=0.4)[rim], truth, truth, 1e-6)


@pytest.mark.parametrize("squeeze", [[1, 0], [1, 0.02], [0.01, 0.01]])
def test_gradients_of_thin_data_come_from_the_grid(squeeze):
    points = np.random.default_rng(0).normal(size=(4000, 2)) * squeeze
    before = _core.grid_answers()
    with forced("grid"):
        found = vf.density_gradient(points, bandwidth=0.3)
    assert _core.grid_answers() - before > 0.99 * len(points)
    expected, sizes = Exact(points, 0.3).gradient(points[:200])
    assert_within(found[:200], expected, np.linalg.norm(sizes, axis=1, keepdims=True), 1e-6)
    assert found[:, 1].any() == (squeeze[1] > 0)


def test_a_huge_value_lifts_a_vote_that_would_underflow():
    expected = np.exp(np.log(1e300 / 2) - 45**2 / 2) / (2 * np.pi) ** 0.5
    assert vf.vote([0, 45], [1e300, 0], [45], bandwidth=1) == pytest.approx(expected, 1e-6, 0)
