"""Clustering with no parameters, beside scikit-learn's HDBSCAN.

`--clustering FOLDER` adds labelled sets: NAME.data.gz, with NAME.labels0.gz and so on.
"""

import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN

import votefield as vf
from benchmarks.harness import (
    Contest,
    Entry,
    format_seconds,
    print_contests,
    print_header,
    print_row,
)
from tests.shapes import SHAPES, agreement, blobs, make_shape, moons, single_blob, wide_blobs

METHODS = {
    "Ours": lambda points: vf.mean_shift(points).labels,
    "Scott's rule": lambda points: vf.mean_shift(points, bandwidth="scott").labels,
    "HDBSCAN": lambda points: HDBSCAN(copy=True).fit_predict(points),
}


def labelled_sets(folder):
    for path in sorted(Path(folder).glob("*.data.gz")):
        truths = sorted(path.parent.glob(path.name.replace(".data.", ".labels*.")))
        yield np.loadtxt(path, ndmin=2), [np.loadtxt(truth, dtype=int) for truth in truths]


def print_quality(name, sets):
    scores = []
    for points, truths in sets:
        found = [method(points) for method in METHODS.values()]
        scores.append([max(agreement(truth, labels) for truth in truths) for labels in found])
    print_row(name, str(len(scores)), *(f"{mean:.3f}" for mean in np.mean(scores, axis=0)))


def print_single_blobs(seed):
    print_header("Single blob", "Draws", "Gaussian: split", "Time", "Uniform: split", "Time")
    rng = np.random.default_rng(seed)
    for count, dim, draws in [
        (200, 1, 300),
        (200, 2, 500),
        (2000, 2, 100),
        (10**6, 2, 3),
        (200, 10, 50),
        (10**5, 10, 1),
    ]:
        cells = []
        for kind in "gaussian", "uniform":
            samples = [single_blob(rng, kind, count, dim) for _ in range(draws)]
            start = time.perf_counter()
            split = sum(len(vf.mean_shift(points).modes) > 1 for points in samples)
            cells += [str(split), format_seconds((time.perf_counter() - start) / draws)]
        print_row(f"{count:,} points, {dim}-D", str(draws), *cells)


def contest(work, points, truth, goal):
    ours, theirs = (
        Entry(partial(METHODS[name], points), lambda labels: 1 - agreement(truth, labels))
        for name in ("Ours", "HDBSCAN")
    )
    return Contest(work, ours, "HDBSCAN", theirs, goal)


def contests(seed):
    rng = np.random.default_rng(seed)
    yield contest("8 blobs, 1e5 points, 2-D", *blobs(rng, 8, 12_500, 2, 6), 10)
    yield contest("Moons, 1e4 points, 2-D", *moons(rng, 5000, 0.08), 2)
    yield contest("8 blobs, 1e3 points, 2-D", *blobs(rng, 8, 125, 2, 6), 2)
    yield contest("8 blobs, 2e4 points, 10-D", *blobs(rng, 8, 2500, 10, 8), 2)


def main(options):
    print_header("Mean adjusted Rand index", "Sets", *METHODS)
    if options.clustering:
        print_quality("Labelled sets", labelled_sets(options.clustering))
    # Seeds below 10 were used to set the method's constants.
    shapes = (make_shape(name, 10 + options.seed) for name in SHAPES)
    print_quality("Generated shapes", ((points, [truth]) for points, truth in shapes))
    rng = np.random.default_rng(options.seed)
    wide = (wide_blobs(rng, count, dim) for count in range(2, 8) for dim in (20, 30, 40))
    print_quality("Blobs in 20 to 40 dimensions", ((points, [truth]) for points, truth in wide))
    print()
    print_single_blobs(options.seed)
    print()
    print_contests(contests(options.seed))
