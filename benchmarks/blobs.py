"""The blob methods beside libsvm and a Gaussian filter, and their growth with C and with size."""

from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import data

import votefield as vf
from benchmarks.harness import (
    Contest,
    Entry,
    format_seconds,
    median_seconds,
    print_contests,
    print_header,
    print_row,
    run_with_peak_memory,
)
from tests.blob_reference import apply_along_axes, axis_profiles, libsvm, svr_kernel

SIGMA, EPSILON = 2, 8


def solve(image, **options):
    return vf.support_blobs(image, SIGMA, EPSILON, **options)


def against_libsvm(crop, C, solver, goal):
    """libsvm's time leaves out making its kernel. Errors are from its fit at a far finer tol."""
    kernel = svr_kernel(crop.shape, SIGMA, C)
    truth = libsvm(crop, SIGMA, EPSILON, C, 1e-7, kernel)[2]

    def error(blobs):
        fitted = apply_along_axes(axis_profiles(crop.shape, SIGMA), blobs.coefficients())
        return np.abs(fitted + blobs.offset - truth).max()

    return Contest(
        f"50x50, C = {C}, {solver}",
        Entry(partial(solve, crop, C=C, solver=solver), error),
        "libsvm",
        Entry(
            partial(libsvm, crop, SIGMA, EPSILON, C, 1e-3, kernel),
            lambda result: np.abs(result[2] - truth).max(),
        ),
        goal,
    )


def contests(camera):
    crop = camera[130:180, 220:270]
    yield against_libsvm(crop, 0.5, "auto", 200)
    yield against_libsvm(crop, 50, "auto", 2)
    for C in 0.5, 50:
        yield against_libsvm(crop, C, "osqp", 0)  # a reference, with no goal for speed
    blurs = Entry(lambda: [gaussian_filter(camera, SIGMA).sum() for _ in range(30)])
    yield Contest("512x512", Entry(partial(solve, camera)), "30 gaussian_filter", blurs, 1)


def print_growth_with_c(images):
    print_header("Image", "C = 0.5", "Steps", "C = 50", "Steps", "Ratio", "Goal")
    for name, image in images.items():
        calls = [partial(solve, image, C=C) for C in (0.5, 50)]
        # In turns, as the machine's speed drifts.
        low, high = np.median([[median_seconds(c, 0.08) for c in calls] for _ in range(3)], axis=0)
        steps = [str(call().iterations) for call in calls]
        goal = "at most 5" + (" MISSED" if high > 5 * low else "")
        cells = format_seconds(low), steps[0], format_seconds(high), steps[1]
        print_row(name, *cells, f"{high / low:.2f}", goal)


def volume(side):
    """Smooth grains with edges and noise, on about 0..255."""
    random = np.random.default_rng(0)
    smooth = gaussian_filter(random.normal(size=(64, 64, 64)), 4, mode="wrap")
    grains = (
        80 + 100 * (smooth > 0) + 15 * smooth / smooth.std() + random.normal(0, 4, smooth.shape)
    )
    return np.tile(grains, (side // 64,) * 3)


def print_growth_with_size(camera):
    print_header("Call", "Shape", "Time", "ns a pixel", "Peak bytes a pixel")
    mosaics = [np.tile(camera, (n, n)) for n in (1, 2, 4, 8)]
    volumes = [volume(side) for side in (64, 128, 256)]
    calls = {
        "support_blobs": (solve, mosaics + volumes),
        "support_blobs, epsilon = 0": (
            lambda image: vf.support_blobs(image, SIGMA, 0),
            volumes[2:],
        ),
        "sparse_scale_space": (
            lambda image: vf.sparse_scale_space(image, SIGMA, EPSILON),
            [mosaics[0], mosaics[2], volumes[1]],
        ),
        "select_blobs, 5%": (
            lambda image: vf.select_blobs(image, image.size // 20),
            [mosaics[0], mosaics[1], volumes[0]],
        ),
        "support_blobs and refit": (lambda image: solve(image).refit(image), [camera[:256, :256]]),
    }
    for name, (call, images) in calls.items():
        for image in images:
            megabytes = run_with_peak_memory(partial(call, image))[1]
            seconds = median_seconds(partial(call, image), 0.3)
            cells = f"{seconds / image.size * 1e9:.0f}", f"{megabytes * 1e6 / image.size:.0f}"
            print_row(name, "x".join(map(str, image.shape)), format_seconds(seconds), *cells)


def print_sweeps(camera):
    print_header("Sweep", "Steps from nothing", "Steps from the last")
    sweeps = {
        "epsilon from 8 to 16, 17 values": [(2, e) for e in np.linspace(8, 16, 17)],
        "sigma from 2 to 4, 17 values": [(s, 8) for s in np.geomspace(2, 4, 17)],
    }
    for name, settings in sweeps.items():
        cold, warm, last = [], [], None
        for sigma, epsilon in settings:
            cold.append(vf.support_blobs(camera, sigma, epsilon).iterations)
            last = vf.support_blobs(camera, sigma, epsilon, start=last)
            warm.append(last.iterations)
        print_row(name, str(sum(cold)), str(sum(warm)))


def main(options):
    camera = data.camera().astype(float)
    print_contests(contests(camera))
    print()
    others = {name: getattr(data, name)() for name in ("brick", "grass", "moon")}
    print_growth_with_c({"camera": camera, "astronaut": data.astronaut()[..., 1], **others})
    print()
    print_growth_with_size(camera)
    print()
    print_sweeps(camera)
