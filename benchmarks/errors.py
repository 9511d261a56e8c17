"""Errors against the plain NumPy sums, at a seeded sample of the results."""

import numpy as np

from tests.reference import Exact


def sample_rows(total, count=300):
    return np.random.default_rng(0).choice(total, min(total, count), replace=False)


def relative_error(points, bandwidth, kernel="gaussian"):
    """Score densities at the points by their worst relative error."""
    chosen = sample_rows(len(points))
    exact = Exact(points, bandwidth, kernel).density(points[chosen])
    return lambda densities: np.max(abs(densities[chosen] / exact - 1))


def grid_error(points, bandwidth, axes, kernel="gaussian"):
    """Score a grid by its worst error, relative to the largest value."""
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    chosen = sample_rows(len(nodes))
    exact = Exact(points, bandwidth, kernel).density(nodes[chosen])
    return lambda values: np.max(abs(values.ravel()[chosen] - exact)) / values.max()


def share_astray(points, bandwidth, count):
    """Score each point's mode by the share that lie over 0.05 h from the end of its exact path."""
    chosen = sample_rows(len(points), count)
    exact = Exact(points, bandwidth)
    ends = exact.destinations(points[chosen], tolerance=1e-5)
    return lambda found: np.mean(exact.distance(found.modes[found.labels[chosen]], ends) > 0.05)
