"""Images with known regions, and plain NumPy versions of the image methods."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

GREYS = np.array([60.0, 110, 170, 210])
COLORS = np.array([[200.0, 60, 60], [60, 160, 80], [70, 70, 200], [220, 220, 90]])


def scene(rows, columns=None):
    """Labels of two halves, a disc in the left one and a box in the right one."""
    y, x = np.ogrid[: 1 : rows * 1j, : 1 : (columns or rows) * 1j]
    labels = (x > 0.5) + np.zeros_like(y, int)
    labels[np.hypot(y - 0.3, x - 0.25) < 0.15] = 2
    labels[(abs(y - 0.7) < 0.12) & (abs(x - 0.75) < 0.14)] = 3
    return labels


def noisy(values, sigma, seed=0):
    return values + np.random.default_rng(seed).normal(0, sigma, np.shape(values))


def in_first_pixel_order(labels):
    """Renumber from 0 as `segment` does, keeping -1."""
    kept = labels >= 0
    _, first, inverse = np.unique(labels[kept], return_index=True, return_inverse=True)
    result = np.full(labels.shape, -1)
    result[kept] = np.argsort(np.argsort(first))[inverse]
    return result


def components(values, alike, present):
    """Label the parts whose neighbouring pixels are `alike`."""
    index = np.arange(present.size).reshape(present.shape)
    pairs = []
    for axis in range(present.ndim):
        i, v, p = (np.moveaxis(array, axis, 0) for array in (index, values, present))
        linked = alike(v[:-1], v[1:]) & p[:-1] & p[1:]
        pairs.append([i[:-1][linked], i[1:][linked]])
    ends = np.hstack(pairs)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(index.size, index.size))
    labels = connected_components(graph, directed=False)[1].reshape(present.shape)
    return in_first_pixel_order(np.where(present, labels, -1))


def check_regions(result, image, present=None):
    """Regions are connected, cover the present pixels, and have the stated sizes and means."""
    labels = result.labels
    present = np.ones(labels.shape, bool) if present is None else present
    np.testing.assert_array_equal(labels, components(labels, np.equal, present))
    np.testing.assert_array_equal(result.sizes, np.bincount(labels[present]))
    sums = np.zeros(result.means.shape)
    np.add.at(sums, labels[present], image[present])
    np.testing.assert_allclose(result.means.T, sums.T / result.sizes, rtol=1e-9, atol=1e-9)


def joint_points(values, spatial, range_):
    """Pixels, channels last, as rows of (position, value) in bandwidths; and those bandwidths."""
    shape, channels = values.shape[:-1], values.shape[-1]
    scale = np.r_[np.broadcast_to(spatial, len(shape)), np.broadcast_to(range_, channels)]
    points = np.c_[np.indices(shape).reshape(len(shape), -1).T, values.reshape(-1, channels)]
    return points / scale, scale


def shifted(queries, points, kernel, gaussian_edge=np.inf):
    squared = ((queries[:, None] - points) ** 2).sum(axis=-1)
    if kernel == "gaussian":
        weights = np.exp(-squared / 2) * (squared < gaussian_edge**2)
    else:
        weights = squared < 1 - 1e-4
    return weights @ points / weights.sum(axis=1, keepdims=True)


def filtered(values, spatial, range_, kernel, steps=100):
    """Each pixel's position and value once its step is under 0.01 bandwidths; NaN stays."""
    points, scale = joint_points(values, spatial, range_)
    present = np.isfinite(points).all(axis=1)
    paths, moving = np.where(present[:, None], points, np.nan), np.flatnonzero(present)
    for _ in range(steps):
        before = paths[moving]
        paths[moving] = shifted(before, points[present], kernel, gaussian_edge=4)
        moving = moving[np.linalg.norm(paths[moving] - before, axis=1) >= 0.01]
    return np.split((paths * scale).reshape(*values.shape[:-1], -1), [values.ndim - 1], axis=-1)


def blurred(values, spatial, range_, kernel):
    """Section 4.1 of the paper: all pixels move and vote again, until all votes are small."""
    points, scale = joint_points(values, spatial, range_)
    while True:
        before, points = points, shifted(points, points, kernel)
        if np.linalg.norm(points - before, axis=1).max() < 1e-3:
            joint = (points * scale).reshape(*values.shape[:-1], -1)
            return np.split(joint, [values.ndim - 1], axis=-1)
