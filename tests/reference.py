"""The formulas in plain NumPy, sharing nothing with the package."""

import functools
import math

import numpy as np
from scipy import integrate, special

# The profile k at distance r, and g = -k'(r) / r.
PROFILES = {
    "gaussian": (lambda r: np.exp(-r * r / 2), lambda r: np.exp(-r * r / 2)),
    "epanechnikov": (lambda r: 1 - r * r, lambda r: 2 + 0 * r),
    "biweight": (lambda r: (1 - r * r) ** 2, lambda r: 4 * (1 - r * r)),
    "tophat": (lambda r: 1 + 0 * r, lambda r: 0 * r),
    "linear": (lambda r: 1 - r, lambda r: (r > 0) / np.where(r > 0, r, 1)),
    "cosine": (lambda r: np.cos(np.pi * r / 2), lambda r: np.pi**2 / 4 * np.sinc(r / 2)),
    "exponential": (lambda r: np.exp(-r), lambda r: np.exp(-r) * (r > 0) / np.where(r > 0, r, 1)),
}
KERNELS = list(PROFILES)
INFINITE = ["gaussian", "exponential"]
FINITE = [kernel for kernel in KERNELS if kernel not in INFINITE]
MEAN_SHIFT_KERNELS = ["gaussian", "epanechnikov", "biweight", "cosine"]


@functools.cache
def radial_moment(kernel, power):
    end = np.inf if kernel in INFINITE else 1
    profile = PROFILES[kernel][0]
    return integrate.quad(lambda r: profile(r) * r ** (power - 1), 0, end, epsabs=0, epsrel=1e-13)[
        0
    ]


def sphere_area(dim):
    return 2 * math.pi ** (dim / 2) / math.gamma(dim / 2)


def rows(points):
    points = np.asarray(points, dtype=float)
    return points[:, None] if points.ndim == 1 else points


class Exact:
    """Direct sums. Signed ones come with the sums of their terms' sizes."""

    def __init__(self, points, bandwidth, kernel="gaussian", weights=None):
        self.points, self.kernel = rows(points), kernel
        count, self.dim = self.points.shape
        bandwidth = np.asarray(bandwidth, dtype=float)
        if bandwidth.ndim == 2:
            self.factor = np.linalg.cholesky(bandwidth)
        else:
            self.factor = np.diag(np.broadcast_to(bandwidth, self.dim))
        self.inverse = np.linalg.inv(self.factor)
        weights = np.ones(count) if weights is None else np.asarray(weights, dtype=float)
        self.weights = weights / weights.sum()
        volume = sphere_area(self.dim) * radial_moment(kernel, self.dim)
        self.peak = 1 / (volume * np.diag(self.factor).prod())

    def _blocks(self, queries):
        """Yield the offsets from queries to points, and their lengths in bandwidths."""
        queries = rows(queries)
        step = max(1, 200_000 // len(self.points))
        for first in range(0, len(queries), step):
            offsets = self.points - queries[first : first + step, None]
            whitened = offsets.reshape(-1, self.dim) @ self.inverse.T
            squares = np.einsum("ij,ij->i", whitened, whitened)
            yield offsets, np.sqrt(squares).reshape(offsets.shape[:2])

    def _votes(self, r, slope=False):
        votes = PROFILES[self.kernel][slope](r) * self.weights
        return votes if self.kernel in INFINITE else np.where(r < 1, votes, 0)

    def _signed(self, queries, terms_of):
        parts = [terms_of(*block) for block in self._blocks(queries)]
        return (
            np.concatenate([terms.sum(axis=1) for terms in parts]),
            np.concatenate([abs(terms).sum(axis=1) for terms in parts]),
        )

    def density(self, queries):
        return self.peak * np.concatenate([self._votes(r).sum(1) for _, r in self._blocks(queries)])

    def log_density(self, queries):
        decay = {"gaussian": lambda r: r * r / 2, "exponential": lambda r: r}[self.kernel]
        sums = [special.logsumexp(-decay(r), 1, self.weights) for _, r in self._blocks(queries)]
        return np.log(self.peak) + np.concatenate(sums)

    def vote(self, values, queries):
        return self._signed(
            queries, lambda _, r: self.peak * self._votes(r)[..., None] * rows(values)
        )

    def gradient(self, queries):
        precision = self.peak * self.inverse.T @ self.inverse
        return self._signed(
            queries, lambda offsets, r: self._votes(r, True)[..., None] * (offsets @ precision)
        )

    def shift(self, queries):
        def terms(offsets, r):
            if self.kernel == "gaussian":
                r = np.sqrt(r * r - (r * r).min(axis=1, keepdims=True))
            votes = self._votes(r, True)
            total = votes.sum(axis=1, keepdims=True)
            return (votes / np.where(total > 0, total, 1))[..., None] * offsets

        return self._signed(queries, terms)

    def destinations(self, starts, tolerance=1e-6, most_steps=20_000):
        """Follow plain mean shift until a step is below `tolerance` bandwidths."""
        positions = rows(starts).copy()
        moving = np.arange(len(positions))
        for _ in range(most_steps):
            steps = self.shift(positions[moving])[0]
            positions[moving] += steps
            moving = moving[np.linalg.norm(steps @ self.inverse.T, axis=1) > tolerance]
            if len(moving) == 0:
                break
        return positions

    def distance(self, a, b):
        return np.linalg.norm((a - b) @ self.inverse.T, axis=-1)
