import numpy as np
import pytest
from scipy import stats

import votefield as vf
from tests.datasets import bandwidth_matrix, mixture
from tests.reference import KERNELS, radial_moment


def test_scott_on_a_ramp():
    assert vf.select_bandwidth(np.arange(32) * 1000) ** 0.5 == pytest.approx(4690.4, abs=0.05)


@pytest.mark.parametrize("rule", ["scott", "silverman"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("count", "dim"), [(3, 1), (40_000, 2), (1001, 3), (700, 20)])
def test_rules_are_scipys(count, dim, weighted, rule):
    points = mixture(count, dim) @ bandwidth_matrix(dim, 2)
    weights = np.arange(count) % 7 if weighted else None
    expected = stats.gaussian_kde(points.T, rule, weights).covariance
    found = vf.select_bandwidth(points, rule, weights=weights)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12 * expected.max())


@pytest.mark.parametrize("dim", [1, 2, 5])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_gets_the_same_variance(kernel, dim):
    points = mixture(100, dim)
    variance = radial_moment(kernel, dim + 2) / radial_moment(kernel, dim) / dim
    found = vf.select_bandwidth(points, kernel=kernel) * variance
    np.testing.assert_allclose(found, vf.select_bandwidth(points), atol=1e-12)


def test_an_offset_or_faint_far_points_cost_no_digits():
    points = np.round(mixture(500, 2) * 2**16) / 2**16
    expected = vf.select_bandwidth(points)
    np.testing.assert_allclose(vf.select_bandwidth(points + 1e9), expected, atol=1e-13)
    weights = np.r_[np.full(5000, 1e-60), np.ones(500)]
    found = vf.select_bandwidth(np.r_[np.full((5000, 2), 1e8), points], weights=weights)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_passing_the_bandwidth_back_gives_the_same_density():
    points = mixture(300, 3) @ bandwidth_matrix(3, 1)
    field = vf.Field(points)
    np.testing.assert_array_equal(field.bandwidth, vf.select_bandwidth(points))
    np.testing.assert_array_equal(vf.density(points, bandwidth=field.bandwidth), vf.density(points))
