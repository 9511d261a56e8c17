"""Densities beside the fastest peer for each workload. The error is the worst relative one."""

import numpy as np
import pyfigtree
from KDEpy import FFTKDE
from scipy import ndimage, stats
from threadpoolctl import threadpool_limits

import votefield as vf
from benchmarks.errors import grid_error, relative_error
from benchmarks.harness import Contest, Entry, print_contests
from tests.datasets import mixture, scott


def fft_at_points(points, h, nodes=1024):
    grid, values = FFTKDE(bw=h).fit(points).evaluate(nodes)
    cells = (points - grid[0]) / (grid[-1] - grid[0]) * (nodes - 1)
    return ndimage.map_coordinates(values.reshape(nodes, nodes), cells.T, order=1)


def figtree(points, h):
    count, dim = points.shape
    weights = np.full(count, 1 / count / (2 * np.pi * h * h) ** (dim / 2))
    return pyfigtree.figtree(points, points, weights, bandwidth=h * 2**0.5, epsilon=1e-4)


def tiled_numpy(points, h, tile=512):
    count, dim = points.shape
    scaled = (points / h).astype(np.float32)
    halves, ones = -0.5 * (scaled * scaled).sum(1, keepdims=True), np.ones((count, 1), np.float32)
    left, right = np.hstack([scaled, halves, ones]), np.hstack([scaled, ones, halves]).T.copy()
    sums = np.zeros(count)
    with threadpool_limits(1):
        for row in range(0, count, tile):
            for column in range(0, count, tile):
                block = left[row : row + tile] @ right[:, column : column + tile]
                sums[row : row + tile] += np.exp(block, out=block) @ ones[: block.shape[1], 0]
    return sums / count / (2 * np.pi * h * h) ** (dim / 2)


def at_points(work, points, h, rival_name, rival, goal):
    error = relative_error(points, h)
    ours = Entry(lambda: vf.density(points, bandwidth=h), error)
    return Contest(work, ours, rival_name, Entry(lambda: rival(points, h), error), goal)


def on_grid(work, points, h, nodes, goal):
    def rival():
        return FFTKDE(bw=h).fit(points).evaluate(nodes)

    grid = rival()[0].reshape(-1, points.shape[1])
    bounds = np.stack([grid[0], grid[-1]], axis=1)
    error = grid_error(points, h, [np.linspace(*ends, nodes) for ends in bounds])
    ours = Entry(lambda: vf.density_grid(points, nodes, bounds=bounds, bandwidth=h).values, error)
    return Contest(work, ours, "FFTKDE", Entry(lambda: rival()[1], error), goal)


def whole_small_call(points):
    error = relative_error(points, stats.gaussian_kde(points.T).covariance)
    rival = Entry(lambda: stats.gaussian_kde(points.T)(points.T), error)
    ours = Entry(lambda: vf.density(points), error)
    return Contest("100 points, whole call", ours, "SciPy gaussian_kde", rival, 3)


def contests(seed):
    def data(count, dim):
        return mixture(count, dim, seed), scott(count, dim)

    yield at_points(
        "1e5 points, 2-D", *data(10**5, 2), "FFTKDE 1024², interpolated", fft_at_points, 20
    )
    yield at_points("1e5 points, 3-D", *data(10**5, 3), "pyfigtree, 1e-4", figtree, 50)
    yield at_points("3e4 points, 8-D", *data(30_000, 8), "tiled float32 NumPy", tiled_numpy, 4)
    yield on_grid("1e6 points on 1024² nodes", *data(10**6, 2), 1024, 10)
    yield on_grid("1e6 points on 4096 nodes, 1-D", *data(10**6, 1), 4096, 2)
    yield whole_small_call(mixture(100, 2, seed))


def main(options):
    print_contests(contests(options.seed))
