"""Clouds and images with a known structure, and second-order votes in plain NumPy."""

import numpy as np
from scipy import ndimage, stats


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def rotation(dim, seed=0):
    return stats.special_ortho_group.rvs(dim, random_state=seed)


def angles(found, wanted):
    """Between lines, in degrees."""
    return np.degrees(np.arccos(np.abs(np.sum(found * wanted, axis=-1)).clip(0, 1)))


def auc(positives, negatives):
    """The chance that a positive scores above a negative."""
    return stats.mannwhitneyu(positives, negatives).statistic / len(positives) / len(negatives)


def torus(count=6000, outliers=12_000, noise=0.005, seed=0, margin=0.2):
    """Radii 1 and 0.4, then outliers in its box and a margin. Also gives the torus's normals."""
    rng = np.random.default_rng(seed)
    around, tube = rng.uniform(0, 2 * np.pi, (2, count))
    ring = np.c_[np.cos(around), np.sin(around), np.zeros(count)]
    normals = ring * np.cos(tube)[:, None] + np.outer(np.sin(tube), [0, 0, 1])
    surface = ring + 0.4 * normals + rng.normal(0, noise, (count, 3))
    return np.r_[
        surface, rng.uniform(-1, 1, (outliers, 3)) * np.add([1.4, 1.4, 0.4], margin)
    ], normals


def curves(shape, count, seed=0, length=None):
    """Random smooth curves, about two pixels wide and of height 1, in an image or a volume."""
    rng = np.random.default_rng(seed)
    steps = 2 * (length or max(shape))
    turns = ndimage.gaussian_filter1d(rng.normal(size=(count, steps, len(shape))), 40, axis=1)
    heading = unit(unit(rng.normal(size=(count, 1, len(shape)))) + np.cumsum(turns, axis=1) / 40)
    paths = np.cumsum(heading, axis=1) / 2
    paths += rng.uniform(0, shape, (count, len(shape)))[:, None] - paths[:, steps // 2, None]
    return draw(paths.reshape(-1, len(shape)), shape)


def draw(path, shape):
    """Paint the pixels near a densely sampled path."""
    image = np.zeros(shape)
    for offset in np.ndindex((4,) * len(shape)):
        pixels = np.floor(path).astype(int) + offset - 1
        inside = ((pixels >= 0) & (pixels < shape)).all(axis=1)
        heights = np.exp(-np.sum((pixels - path)[inside] ** 2, axis=1) / 1.3)
        np.maximum.at(image, tuple(pixels[inside].T), heights)
    return image


def decay(gaps, h):
    """The votes' weights, with the documented fade and no vote at a voter's own place."""
    u = np.sum((gaps / h) ** 2, axis=-1)
    return np.exp(-u / 2) * np.interp(u, [16, 16.5], [1, 0]) * (u > 1e-18)


def stick_votes(gaps, normals, h):
    """The vote of each unit normal across each gap, both (..., d)."""
    r = gaps / np.linalg.norm(gaps, axis=-1, keepdims=True).clip(1e-300)
    cosine = np.sum(r * normals, axis=-1, keepdims=True)
    mirrored = normals - 2 * cosine * r
    weight = decay(gaps, h)[..., None] * (1 - cosine**2)
    return (weight * mirrored)[..., :, None] * mirrored[..., None, :]


def one_pass(points, tensors, queries, h):
    """The closed form, summed over all voters, with one matrix product at a time."""
    dim = points.shape[1]
    sums = np.zeros((len(queries), dim, dim))
    for point, tensor in zip(points, tensors, strict=True):
        values, vectors = np.linalg.eigh(tensor)
        gaps = queries - point
        r = gaps / np.linalg.norm(gaps, axis=1, keepdims=True).clip(1e-300)
        outer = r[:, :, None] * r[:, None, :]
        inner = 0
        for k, saliency in enumerate(np.diff(values, prepend=0)[::-1], 1):
            p = vectors[:, -k:] @ vectors[:, -k:].T
            cosines = np.sum(r @ p * r, axis=1)[:, None, None]
            inner += saliency * (p - (cosines * p + 2 * p @ outer @ p) / (k + 2))
        mirror = np.eye(dim) - 2 * outer
        sums += decay(gaps, h)[:, None, None] * (mirror @ inner @ mirror)
    return sums
