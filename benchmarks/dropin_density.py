"""KernelDensity and gaussian_kde at their defaults, beside the originals."""

import numpy as np
from scipy import stats
from sklearn import neighbors

from benchmarks.harness import Contest, Entry, print_contests
from tests.datasets import heavy_tails, mixture
from tests.reference import Exact
from votefield.scipy import gaussian_kde
from votefield.sklearn import KernelDensity

ANSWERED = 300  # the originals take minutes, so they answer only the first queries


def worst_error(points, bandwidth, queries):
    exact = Exact(points, bandwidth).density(queries[:ANSWERED])
    return lambda densities: np.max(abs(densities[:ANSWERED] / exact - 1))


def kernel_density(work, points, queries, goal):
    error, few = worst_error(points, 1, queries), queries[:ANSWERED]
    ours = Entry(lambda: np.exp(KernelDensity().fit(points).score_samples(queries)), error)
    share = len(few) / len(queries)
    fitted = neighbors.KernelDensity().fit(points)

    def rival():
        model = fitted if share < 1 else neighbors.KernelDensity().fit(points)
        return np.exp(model.score_samples(few))

    return Contest(work, ours, "`KernelDensity`", Entry(rival, error, share), goal)


def scipy_kde(work, points, queries, goal):
    fitted, few = stats.gaussian_kde(points.T), queries[:ANSWERED]
    error, share = worst_error(points, fitted.covariance, queries), len(few) / len(queries)
    ours = Entry(lambda: gaussian_kde(points.T)(queries.T), error)
    rival = Entry(
        lambda: (fitted if share < 1 else stats.gaussian_kde(points.T))(few.T), error, share
    )
    return Contest(work, ours, "`gaussian_kde`", rival, goal)


def contests(seed):
    for contest in kernel_density, scipy_kde:
        for work, make, count, dim, goal in [
            ("1e5 points, 2-D", mixture, 10**5, 2, 200),
            ("1e5 points, 2-D, heavy tails", heavy_tails, 10**5, 2, 200),
            ("3e4 points, 8-D", mixture, 30_000, 8, 10),
            ("100 points, 2-D", mixture, 100, 2, 1),
            ("5 points, 1-D", mixture, 5, 1, 1),
        ]:
            points = make(count, dim, seed)
            yield contest(work, points, points, goal)
        points, queries = np.split(mixture(60_000, 8, seed), 2)
        yield contest("3e4 points, 8-D, other queries", points, queries, 10)


def main(options):
    print_contests(contests(options.seed))
