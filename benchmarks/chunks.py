"""votefield.dask on two one-thread workers of 1 GB each, beside two threads in memory.

The goal is at most 1.5 times the time in memory for 1e7 points.
"""

import os
import statistics
import time

import dask
import dask.array as da
import numpy as np
from distributed import wait
from skimage import data

import votefield as vf
import votefield.dask as vfd
from benchmarks.harness import format_seconds, print_header, print_row, status_megabytes
from tests.cluster import two_workers
from tests.datasets import heavy_tails, mixture, uniform
from tests.reference import Exact

LARGE, CHUNK = 10**8, 2_500_000

CALLS = {
    "`density`": lambda module, points: module.density(points),
    "`density_grid`, 256²": lambda module, points: module.density_grid(points),
    '`mean_shift`, "scott"': lambda module, points: module.mean_shift(points, bandwidth="scott"),
    "`mean_shift`, automatic": lambda module, points: module.mean_shift(points),
}


def values_of(result):
    return getattr(result, "labels", getattr(result, "values", result))


def finished(result):
    """Have the whole result made, and left on the workers."""
    values = values_of(result)
    if isinstance(values, da.Array):
        wait(values := values.persist())
    return values


def difference(found, expected):
    if expected.dtype.kind == "i":
        return np.mean(found != expected)
    scale = expected if expected.ndim == 1 else np.nanmax(expected)
    return np.nanmax(abs(found - expected) / scale)


def rested_seconds(run, budget=1.5):
    """The median time of calls made one at a time, each after the last one's result is freed."""
    times = []
    while len(times) < 3 or sum(times) < budget:
        time.sleep(0.05)
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times)


def held(client, array, count):
    """The array in `count` chunks of rows that the workers already have."""
    parts = np.split(array, count)
    blocks = [da.from_delayed(part, parts[0].shape, array.dtype) for part in client.scatter(parts)]
    return finished(da.concatenate(blocks))


def print_against_memory(client, seed):
    points = mixture(10**7, 2, seed)
    print_header("1e7 points, 2-D", "In memory", "2 chunks", "10 chunks", "Difference")
    for work, call in CALLS.items():
        print_ratios(client, work, call, points, (2, 10))


def print_ratios(client, work, call, array, counts):
    with vf.threads(2):
        whole = rested_seconds(lambda: call(vf, array))
    cells = []
    for count in counts:
        chunks = held(client, array, count)
        found = np.asarray(finished(call(vfd, chunks)))
        shared = rested_seconds(lambda chunks=chunks: finished(call(vfd, chunks)))
        cells.append(f"{format_seconds(shared)}, **{shared / whole:.2f}x**")
    apart = difference(found, values_of(call(vf, array)))
    print_row(work, format_seconds(whole), *cells, f"{apart:.2g}")


def print_images(client, seed):
    print_header("2048² pixels", "In memory", "4 tiles", "Difference")
    photograph = np.tile(data.astronaut(), (4, 4, 1))
    print_ratios(
        client, "`smooth`, RGB", lambda module, image: module.smooth(image), photograph, [4]
    )
    grey = np.random.default_rng(seed).normal(photograph[..., 1], 2).astype(np.float32)
    pair = np.dstack([grey, np.roll(grey, (2, 5), axis=(0, 1))])

    def match(module, frames):
        return module.match(frames[..., 0], frames[..., 1], step=2).scores

    print_ratios(client, "`match`, step 2", match, pair, [4])


def print_agreement(client, seed):
    """How far condensing moves the result of mean shift, with no room to do without it."""
    print_header("1e6 points", "Modes", "In memory", "Other mode", "Mode moved", "Density")
    for make, dim, bandwidth in (
        (mixture, 2, 0.1),
        (heavy_tails, 2, 0.3),
        (uniform, 2, 0.1),
        (uniform, 3, 0.2),
    ):
        points = make(10**6, dim, seed)
        with dask.config.set({"votefield.task-limit": "1 MB"}):
            found = vfd.mean_shift(held(client, points, 2), bandwidth=bandwidth)
        labels, whole = found.labels.compute(), vf.mean_shift(points, bandwidth=bandwidth)
        moved = abs(found.modes[labels] - whole.modes[whole.labels]).max(axis=1) / bandwidth
        same = moved < 0.1
        error = abs(found.densities[labels] / whole.densities[whole.labels] - 1)
        print_row(
            f"{make.__name__.replace('_', ' ')}, {dim}-D, h = {bandwidth}",
            *(str(len(result.modes)) for result in (found, whole)),
            f"{1 - same.mean():.3%}",
            f"{moved[same].max():.1g} h",
            f"{error[same].max():.1g}",
        )


def three_lumps(number, seed):
    rng = np.random.default_rng([seed, number])
    centres = np.array([[0.0, 0.0], [6, 1], [2, 7]])
    return rng.standard_normal((CHUNK, 2)) + centres.take(rng.integers(3, size=CHUNK), axis=0)


def print_beyond_memory(client, seed):
    """The points are 1.6 GB, and are drawn again in every pass."""
    parts = [dask.delayed(three_lumps)(number, seed) for number in range(LARGE // CHUNK)]
    points = da.concatenate([da.from_delayed(part, (CHUNK, 2), float) for part in parts])
    processes = client.run(os.getpid)

    def densities():
        found = vfd.density(points, bandwidth=0.15)
        first, at, _ = dask.compute(found[:2], points[:2], found.mean())
        return first, at

    def density_error(result):
        first, at = result
        sums = [dask.delayed(lambda rows: Exact(rows, 0.15).density(at))(part) for part in parts]
        return f"error {abs(first / np.mean(dask.compute(*sums), axis=0) - 1).max():.1g}"

    def mass(grid):
        return f"mass {grid.values.sum() * np.prod([axis[1] - axis[0] for axis in grid.axes]):.7f}"

    def clusters():
        return da.bincount(vfd.mean_shift(points).labels, minlength=3).compute()

    print_header("1e8 points, 2-D", "Time", "Peak MB of a worker so far", "Check")
    for work, run, check in [
        ("Drawing them once", lambda: points.sum().compute(), lambda _: ""),
        ("`density_grid`, 256²", lambda: vfd.density_grid(points), mass),
        ("`density`, h = 0.15", densities, density_error),
        ("`mean_shift`, automatic", clusters, lambda sizes: f"sizes {sizes.tolist()}"),
    ]:
        start = time.perf_counter()
        result = run()
        seconds = time.perf_counter() - start
        peak = max(client.run(status_megabytes, "VmHWM").values())
        print_row(work, format_seconds(seconds), f"{peak:.0f}", check(result))
    assert client.run(os.getpid) == processes, "a worker was killed"


def main(options):
    for part in print_against_memory, print_images, print_agreement, print_beyond_memory:
        with two_workers("1GB") as client, client.as_current(), dask.config.set(scheduler=client):
            part(client, options.seed)
        print()
