"""The accuracy contract as assertions."""

import numpy as np

import votefield as vf
from tests.reference import INFINITE, MEAN_SHIFT_KERNELS, Exact

# What float64 itself loses thirty bandwidths out, in the reference as in the package.
ROUNDING = 2e-12


def assert_within(found, expected, sizes, rtol, slack=0.0):
    assert found.shape == expected.shape
    allowed = (rtol + ROUNDING) * sizes + slack + 1e-305
    worst = np.max(abs(found - expected) / allowed)
    assert worst <= 1, f"the error is {worst:.3g} times what is allowed"


def assert_all_sums(points, queries, bandwidth, *, kernel="gaussian", weights=None, rtol=1e-6):
    """Check every kind of sum at `queries`, or at some of the points if that is None."""
    exact = Exact(points, bandwidth, kernel, weights)
    options = {"bandwidth": bandwidth, "kernel": kernel, "weights": weights, "rtol": rtol}
    checked = slice(0, 150) if queries is None else slice(None)
    at = (points if queries is None else queries)[checked]
    edge = 0 if kernel in INFINITE else 1e-13 * exact.peak * exact.weights.max()

    density = exact.density(at)
    assert_within(vf.density(points, queries, **options)[checked], density, density, rtol, edge)

    rng = np.random.default_rng(0)
    values = np.c_[rng.normal(size=len(points)), -rng.uniform(size=len(points))]
    votes = vf.vote(points, values, queries, **options)[checked]
    assert_within(votes, *exact.vote(values, at), rtol, edge)

    gradients = vf.density_gradient(points, queries, **options)[checked]
    assert_within(gradients, *exact.gradient(at), rtol, edge * abs(exact.inverse).max())

    if kernel in MEAN_SHIFT_KERNELS:
        shifts = vf.mean_shift_vectors(points, queries, **options)[checked]
        assert_within(shifts, *exact.shift(at), rtol)


def assert_grid(points, shape, bandwidth, *, bounds=None, rtol=1e-6, **options):
    grid = vf.density_grid(points, shape, bounds=bounds, bandwidth=bandwidth, rtol=rtol, **options)
    nodes = np.stack(np.meshgrid(*grid.axes, indexing="ij"), axis=-1)
    exact = Exact(points, bandwidth, **options).density(nodes.reshape(-1, len(grid.axes)))
    assert grid.values.min() >= 0
    assert_within(grid.values, exact.reshape(nodes.shape[:-1]), exact.max(), rtol)
    return grid
