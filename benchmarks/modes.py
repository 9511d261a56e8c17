"""Mean shift beside mlpack's. Our error is the share of points whose exact path ends elsewhere."""

from functools import partial

import mlpack
import numpy as np

import votefield as vf
from benchmarks.errors import sample_rows, share_astray
from benchmarks.harness import (
    Contest,
    Entry,
    format_seconds,
    median_seconds,
    print_contests,
    print_header,
    print_row,
)
from examples.places import load_places
from tests.datasets import heavy_tails, mixture, scott, uniform


def contest(work, points, goal, checked, kernel="gaussian"):
    count, dim = points.shape
    h = scott(count, dim)
    radius = h * (dim + 2) ** 0.5  # the flat window with the Gaussian's variance
    if kernel == "gaussian":
        ours = Entry(lambda: vf.mean_shift(points, bandwidth=h), share_astray(points, h, checked))
    else:
        ours = Entry(lambda: vf.mean_shift(points, bandwidth=radius, kernel=kernel))
    rival = Entry(lambda: mlpack.mean_shift(input_=points, radius=radius))
    return Contest(work, ours, "mlpack", rival, goal)


def contests(seed):
    yield contest("Mean shift, 1e4 points, 2-D", mixture(10**4, 2, seed), 3, 1000)
    yield contest("Mean shift, 1e5 points, 3-D", mixture(10**5, 3, seed), 5, 200)
    yield contest("Mean shift, 1e4 points, 8-D", mixture(10**4, 8, seed), 2, 500)
    yield contest("Uniform, 1e4 points, 2-D", uniform(10**4, 2, seed), 2, 500)
    yield contest("Flat window, 1e4 points, 2-D", mixture(10**4, 2, seed), 2, 0, "epanechnikov")
    yield contest("Flat window, 1e4 points, 8-D", mixture(10**4, 8, seed), 2, 0, "epanechnikov")


def print_agreement(seed, checked=3000):
    """Compare with Field.paths, whose plain steps the tests check against NumPy."""
    print_header("Data", "Bandwidth", "Time", "Modes", "Points at their plain path's mode")
    for name, points, h in [
        ("GeoNames places", load_places().degrees, 2),
        ("GeoNames places", load_places().degrees, 0.05),
        ("Heavy tails, 2e4 points, 2-D", heavy_tails(20_000, 2, seed), 0.1),
        ("Uniform, 1e5 points, 2-D", uniform(10**5, 2, seed), 0.3),
        ("Uniform, 3e4 points, 3-D", uniform(30_000, 3, seed), 0.25),
        ("Uniform, 1e4 points, 4-D", uniform(10**4, 4, seed), 0.5),
    ]:
        run = partial(vf.mean_shift, points, bandwidth=h)
        clusters, chosen = run(), sample_rows(len(points), checked)
        ends = [path[-1] for path in vf.Field(points, bandwidth=h).paths(points[chosen])]
        gaps = np.linalg.norm(clusters.modes[clusters.labels[chosen]] - ends, axis=1)
        seconds, share = format_seconds(median_seconds(run)), np.mean(gaps < 0.05 * h)
        print_row(name, str(h), seconds, f"{len(clusters.modes):,}", f"{share:.2%}")


def main(options):
    print_contests(contests(options.seed))
    print()
    print_agreement(options.seed)
