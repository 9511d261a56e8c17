"""Mean shift beside mlpack's. Our error is the share of points whose exact path ends elsewhere."""

import mlpack

import votefield as vf
from benchmarks.errors import share_astray
from benchmarks.harness import Contest, Entry, print_contests
from tests.datasets import mixture, scott


def contest(count, dim, goal, checked, seed):
    points, h = mixture(count, dim, seed), scott(count, dim)
    return Contest(
        f"Mean shift, 1e{len(str(count)) - 1} points, {dim}-D",
        Entry(lambda: vf.mean_shift(points, bandwidth=h), share_astray(points, h, checked)),
        "mlpack",
        Entry(lambda: mlpack.mean_shift(input_=points, radius=h * (dim + 2) ** 0.5)),
        goal,
    )


def main(options):
    sizes = [(10**4, 2, 3, 1000), (10**5, 3, 5, 200), (10**4, 8, 2, 500)]
    print_contests(contest(*size, options.seed) for size in sizes)
