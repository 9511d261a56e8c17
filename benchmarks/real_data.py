"""Awkward data beside a mixture of the same size, which should take at least a tenth as long."""

import votefield as vf
from benchmarks.errors import relative_error
from benchmarks.harness import Contest, Entry, print_contests
from examples.places import load_places
from tests.datasets import duplicates, heavy_tails, mixture, scott


def contests(seed):
    places = load_places().degrees
    count = len(places)
    easy, h = mixture(count, 2, seed), scott(count, 2)
    baseline = Entry(lambda: vf.density(easy, bandwidth=h), relative_error(easy, h))
    for work, points, width in [
        ("GeoNames places, h = 0.05°", places, 0.05),
        ("GeoNames places, h = 2°", places, 2),
        ("Heavy tails", heavy_tails(count, 2, seed), h),
        ("Many duplicates", duplicates(count, 2, seed), h),
    ]:
        ours = Entry(
            lambda points=points, width=width: vf.density(points, bandwidth=width),
            relative_error(points, width),
        )
        yield Contest(work, ours, "votefield on a mixture", baseline, 0.1)


def main(options):
    print_contests(contests(options.seed))
