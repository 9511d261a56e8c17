"""How time and memory grow: ten times the points should take at most twelve times as long."""

from functools import partial
from itertools import pairwise

import votefield as vf
from benchmarks.harness import (
    format_seconds,
    median_seconds,
    print_header,
    print_row,
    run_with_peak_memory,
)
from tests.datasets import heavy_tails, mixture, scott

COUNTS = (10**5, 10**6, 10**7)


def print_growth(function, make, dim, seed):
    times = []
    for count in COUNTS:
        points = make(count, dim, seed)
        run = partial(function, points, bandwidth=scott(count, dim))
        megabytes = run_with_peak_memory(run)[1]
        times.append(median_seconds(run))
    print_row(
        f"`{function.__name__}`, {make.__name__.replace('_', ' ')}, {dim}-D",
        *map(format_seconds, times),
        ", ".join(f"{later / earlier:.1f}x" for earlier, later in pairwise(times)),
        f"{megabytes * 1e6 / points.nbytes:.1f}x",
    )


def main(options):
    print_header("Work", "1e5 points", "1e6", "1e7", "Growth", "Memory at 1e7, over the input's")
    for make in mixture, heavy_tails:
        for dim in 1, 2, 3:
            print_growth(vf.density, make, dim, options.seed)
    for dim in 2, 3:
        print_growth(vf.mean_shift, mixture, dim, options.seed)
