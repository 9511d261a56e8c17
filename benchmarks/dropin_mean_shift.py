"""MeanShift beside scikit-learn's and mlpack's. The error is the share of labels that differ."""

import mlpack
import numpy as np
from sklearn import cluster, datasets

from benchmarks.harness import Contest, Entry, print_contests
from tests.datasets import mixture, scott
from votefield.sklearn import MeanShift, estimate_bandwidth


def beside_scikit_learn(work, points, goal, **options):
    labels = MeanShift(**options).fit_predict(points)
    ours = Entry(lambda: MeanShift(**options).fit_predict(points))
    rival = Entry(
        lambda: cluster.MeanShift(**options).fit_predict(points),
        lambda theirs: np.mean(theirs != labels),
    )
    return Contest(work, ours, "scikit-learn", rival, goal)


def binned(work, points, h):
    contest = beside_scikit_learn(work, points, 100, bandwidth=h, bin_seeding=True)
    yield contest
    rival = Entry(lambda: mlpack.mean_shift(input_=points, radius=h))
    yield Contest(work, contest.ours, "mlpack", rival, 10)


def radius(count, dim):
    """The flat window with the variance of Scott's Gaussian."""
    return scott(count, dim) * (dim + 2) ** 0.5


def contests(seed):
    yield from binned("Bin seeds, 1e5 points, 3-D", mixture(10**5, 3, seed), radius(10**5, 3))
    blobs = datasets.make_blobs(10**5, 3, centers=5, random_state=seed)[0]
    yield from binned("Bin seeds, 1e5 points in blobs, 3-D", blobs, 2.0)
    points = mixture(10**4, 2, seed)
    yield beside_scikit_learn("All seeds, 1e4 points, 2-D", points, 300, bandwidth=radius(10**4, 2))
    ours = Entry(lambda: estimate_bandwidth(points))
    rival = Entry(lambda: cluster.estimate_bandwidth(points), lambda h: abs(h / ours.run() - 1))
    yield Contest("`estimate_bandwidth`, 1e4 points, 2-D", ours, "scikit-learn", rival)


def main(options):
    print_contests(contests(options.seed))
