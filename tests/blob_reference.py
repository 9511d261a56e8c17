"""The blob methods by their formulas, and by libsvm. The benchmarks use these too."""

import math
from functools import reduce

import numpy as np
from sklearn.svm import SVR

DEFAULT_SIGMAS = [0.7 * 2**k for k in range(5)]


def profiles(extent, sigma):
    """Row i is the blob at pixel i, along one axis."""
    pixels = np.arange(extent)
    return np.exp(-(((pixels[:, None] - pixels) / sigma) ** 2) / 2)


def axis_profiles(shape, sigma):
    return list(map(profiles, shape, np.broadcast_to(sigma, len(shape))))


def apply_along_axes(matrices, array):
    for axis, matrix in enumerate(matrices):
        array = np.moveaxis(np.tensordot(matrix, array, (1, axis)), 0, axis)
    return array


def svr_kernel(shape, sigma, C):
    return reduce(np.kron, axis_profiles(shape, sigma)) + np.eye(math.prod(shape)) / (2 * C)


def libsvm(image, sigma, epsilon, C=0.5, tol=1e-5, kernel=None):
    """Return the coefficients, the offset and the fitted image."""
    kernel = svr_kernel(image.shape, sigma, C) if kernel is None else kernel
    machine = SVR(kernel="precomputed", C=1e9, epsilon=epsilon, tol=tol).fit(kernel, image.ravel())
    coefficients = np.zeros(image.shape)
    coefficients.flat[machine.support_] = machine.dual_coef_[0]
    fitted = apply_along_axes(axis_profiles(image.shape, sigma), coefficients)
    return coefficients, machine.intercept_[0], fitted + machine.intercept_[0]


def design_matrix(centers, sigmas, shape):
    """One column a blob, and a last one for the offset."""
    pixels = np.indices(shape).reshape(len(shape), -1).T
    blobs = np.exp(-(((pixels[:, None] - centers) / sigmas) ** 2).sum(axis=2) / 2)
    return np.column_stack([blobs, np.ones(len(pixels))])


def psnr(fitted, image):
    return 10 * np.log10(255**2 / np.mean((fitted - image) ** 2))


def matching_pursuit(image, count, sigmas=DEFAULT_SIGMAS):
    """Return the centers, sigmas, weights and offset of `count` different blobs.

    Each step updates only the correlations that it changes, and the maxima of their rows.
    """
    norms, units, grams = [], [], []
    for extent in image.shape:
        blobs = np.array([profiles(extent, sigma) for sigma in sigmas])
        norms.append(np.linalg.norm(blobs, axis=2))
        units.append(blobs / norms[-1][..., None])
        grams.append([[(a @ b.T).astype(np.float32) for b in units[-1]] for a in units[-1]])
    spans = [[math.ceil(4 * math.hypot(a, b)) for b in sigmas] for a in sigmas]
    offset = image.mean()
    correlations = np.float32([y @ (image - offset) @ x.T for y, x in zip(*units, strict=True)])
    row_peaks = np.abs(correlations).max(axis=2)

    chosen = {}
    while len(chosen) < count:
        scale, y = divmod(int(row_peaks.argmax()), image.shape[0])
        x = int(np.abs(correlations[scale, y]).argmax())
        weight = correlations[scale, y, x]
        chosen[scale, y, x] = chosen.get((scale, y, x), 0.0) + float(weight)
        for other, span in enumerate(spans[scale]):
            rows, columns = (slice(max(at - span, 0), at + span + 1) for at in (y, x))
            down, across = grams[0][scale][other][y, rows], grams[1][scale][other][x, columns]
            correlations[other, rows, columns] -= (weight * down)[:, None] * across
            row_peaks[other, rows] = np.abs(correlations[other, rows]).max(axis=1)

    scale, y, x = np.transpose(list(chosen))
    weights = np.fromiter(chosen.values(), float) / (norms[0][scale, y] * norms[1][scale, x])
    return np.column_stack([y, x]), np.take(sigmas, np.c_[scale, scale]), weights, float(offset)
