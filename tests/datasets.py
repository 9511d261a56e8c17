"""Seeded point sets of the kinds that users bring."""

import numpy as np


def mixture(count, dim, seed=0):
    """Eight Gaussians of unequal widths, whitened."""
    rng = np.random.default_rng(seed)
    centres, widths = rng.normal(0, 4, (8, dim)), rng.uniform(0.5, 1.5, (8, 1))
    which = rng.integers(8, size=count)
    points = centres[which] + widths[which] * rng.normal(size=(count, dim))
    points -= points.mean(axis=0)
    factor = np.linalg.cholesky(np.atleast_2d(np.cov(points.T)))
    return points @ np.linalg.inv(factor).T


def heavy_tails(count, dim, seed=0):
    return np.random.default_rng(seed).standard_t(1.5, (count, dim))


def duplicates(count, dim, seed=0):
    return np.round(4 * mixture(count, dim, seed)) / 4


def uniform(count, dim, seed=0):
    return np.random.default_rng(seed).uniform(-2, 2, (count, dim))


DATASETS = {make.__name__: make for make in (mixture, heavy_tails, duplicates, uniform)}


def scott(count, dim):
    """Scott's bandwidth for whitened points."""
    return count ** (-1 / (dim + 4))


def queries_around(points, bandwidth, count, seed=1):
    """Queries from on the points out to thirty bandwidths away."""
    rng = np.random.default_rng(seed)
    near = points[rng.integers(len(points), size=count)]
    directions = rng.normal(size=near.shape)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return near + directions * bandwidth * 30 * rng.uniform(size=(count, 1)) ** 3


def bandwidth_matrix(dim, width, seed=0):
    mixing = np.eye(dim) + 0.4 * np.random.default_rng(seed).normal(size=(dim, dim))
    return width**2 * (mixing @ mixing.T + 0.2 * np.eye(dim))
