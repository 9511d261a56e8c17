import numpy as np
import pytest
from scipy import stats
from sklearn.neighbors import KernelDensity

import votefield as vf
from tests.datasets import bandwidth_matrix, mixture
from tests.reference import FINITE, INFINITE, KERNELS, sphere_area


def test_points_outside_the_grid_still_vote():
    grid = vf.density_grid([-5, 0, 5], 21, bounds=[(-1, 1)], bandwidth=1)
    np.testing.assert_array_equal(grid.axes[0], np.linspace(-1, 1, 21))
    assert grid.values[10] == pytest.approx(0.13298, abs=5e-6)


def test_collinear_points():
    found = vf.density([[0, 0], [1, 2], [2, 4]], [[1, 2]], bandwidth=1)
    assert found == pytest.approx(0.06176, abs=5e-6)


@pytest.mark.parametrize("count", [1, 5, 5000])
@pytest.mark.parametrize("dim", [1, 2, 5])
def test_constant_points(engine, count, dim):
    points = np.full((count, dim), 7.0)
    np.testing.assert_allclose(
        vf.density(points, bandwidth=1), (2 * np.pi) ** (-dim / 2), rtol=1e-6
    )
    assert not vf.density_gradient(points, bandwidth=1).any()


def test_peak_of_the_cosine_kernel():
    assert vf.density([[0, 0]], bandwidth=1, kernel="cosine") == pytest.approx(0.68798, abs=5e-6)


@pytest.mark.parametrize("dim", range(1, 9))
@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_integrates_to_one(kernel, dim):
    end = 1.5 * (70 if kernel in INFINITE else 1)
    nodes, weights = np.polynomial.legendre.leggauss(200)
    radii = (nodes + 1) * end / 2
    values = vf.density(
        np.zeros((1, dim)), np.outer(radii, np.eye(dim)[-1]), bandwidth=1.5, kernel=kernel, rtol=0
    )
    mass = sphere_area(dim) * end / 2 * weights @ (values * radii ** (dim - 1))
    assert mass == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_default_grid_holds_all_the_mass(kernel):
    grid = vf.density_grid(mixture(50, 2), (300, 280), kernel=kernel)
    area = np.prod([axis[1] - axis[0] for axis in grid.axes])
    assert grid.values.sum() * area == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_gradients_match_finite_differences(kernel):
    field = vf.Field(mixture(40, 3), bandwidth=bandwidth_matrix(3, 1.2), kernel=kernel, rtol=0)
    queries, step = mixture(30, 3, seed=1), 1e-6
    differences = [
        field.density(queries + e) - field.density(queries - e) for e in step * np.eye(3)
    ]
    np.testing.assert_allclose(field.gradient(queries), np.transpose(differences) / 2e-6, atol=1e-9)


@pytest.mark.parametrize("kernel", FINITE)
@pytest.mark.parametrize("offset", [0, 10**9])
def test_a_point_exactly_one_bandwidth_away_is_outside(kernel, offset):
    cases = [(h, [h, 0]) for h in range(1, 120)]
    cases += [(5 * k, [3 * k, 4 * k]) for k in range(1, 40)]
    cases += [([5 * k, 15], [3 * k, 12]) for k in range(1, 40)]
    cases += [([[9 * k * k, 3 * k], [3 * k, 50]], [3 * k, 1]) for k in range(1, 40)]
    for bandwidth, step in cases:
        options = {"bandwidth": bandwidth, "kernel": kernel}
        origin = np.full((1, 2), offset + 13)
        assert vf.density(origin, origin + step, log=True, **options) == -np.inf, bandwidth
        assert not vf.density_gradient(origin, origin + step, **options).any()


@pytest.mark.parametrize("radius", [5, 13, 25])
def test_tophat_counts_lattice_points_strictly_inside(radius):
    lattice = np.indices((70, 70)).reshape(2, -1).T
    counts = vf.density(lattice, bandwidth=radius, kernel="tophat") * 4900 * np.pi * radius**2
    expected = (((lattice[::17, None] - lattice) ** 2).sum(axis=2) < radius**2).sum(axis=1)
    np.testing.assert_allclose(counts[::17], expected, rtol=1e-12)


@pytest.mark.parametrize("rule", ["scott", "silverman"])
@pytest.mark.parametrize("dim", [1, 2, 4])
def test_agrees_with_scipy(dim, rule):
    points = mixture(1500, dim) @ np.linalg.cholesky(bandwidth_matrix(dim, 3))
    weights = np.random.default_rng(0).uniform(size=len(points))
    expected = stats.gaussian_kde(points.T, rule, weights)(points.T)
    np.testing.assert_allclose(vf.density(points, bandwidth=rule, weights=weights), expected, 1e-6)


@pytest.mark.parametrize("kernel", ["gaussian", "tophat", "epanechnikov", "exponential", "linear"])
def test_agrees_with_scikit_learn(kernel):
    points = mixture(500, 3)
    expected = KernelDensity(bandwidth=0.8, kernel=kernel).fit(points).score_samples(points)
    found = vf.density(points, bandwidth=0.8, kernel=kernel, log=True)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_grid_values_are_indexed_by_axis():
    grid = vf.density_grid([[1, 20]], (3, 5), bounds=[(-1, 1), (0, 40)], bandwidth=1)
    assert np.unravel_index(grid.values.argmax(), grid.values.shape) == (2, 2)


def test_grid_in_four_dimensions_and_with_a_single_node():
    grid = vf.density_grid(
        np.zeros((1, 4)), (3, 3, 3, 1), bounds=[(0, 2)] * 3 + [(0, 0)], bandwidth=1
    )
    assert grid.values[0, 1, 0, 0] == pytest.approx(np.exp(-0.5) / (2 * np.pi) ** 2)
