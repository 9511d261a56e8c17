"""Segmentation and smoothing beside OpenCV's and scikit-image's, and their growth with size."""

import itertools
import time
import warnings
from pathlib import Path

import cv2
import numpy as np
from skimage import data
from skimage.io import imread
from skimage.segmentation import felzenszwalb, slic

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

ROWS, COLUMNS = 321, 481


def photographs(folder):
    """Six of 481x321: from the BSDS500 folder if there is one, or else scikit-image's."""
    if folder is not None:
        images = map(imread, sorted(Path(folder).glob("*.jpg")))
        return list(itertools.islice((x for x in images if x.shape == (ROWS, COLUMNS, 3)), 6))
    images = [data.coffee(), data.astronaut(), data.chelsea()]
    images = [cv2.resize(x, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA) for x in images]
    return images + [np.ascontiguousarray(x[::-1]) for x in images]


def mosaic(images, tiles):
    """Photographs side by side, so that there is as much detail a pixel as in one."""
    cycle = itertools.cycle(images)
    return np.vstack([np.hstack([next(cycle) for _ in range(tiles)]) for _ in range(tiles)])


def opencv(image):
    return cv2.pyrMeanShiftFiltering(image, 8, 32)


def graph_based(image):
    with warnings.catch_warnings(action="ignore"):  # it doubts that an image has 100 bands
        return felzenszwalb(image, 400, 0.8, 2000)


def contests(photos):
    def contest(work, images, ours, rival_name, rival, goal):
        def entry(method):
            return Entry(lambda: [method(image) for image in images])

        return Contest(work, entry(ours), rival_name, entry(rival), goal)

    def plain(image):
        return vf.segment(image, range_bandwidth=8)

    def wide(image):
        return vf.smooth(image, spatial_bandwidth=8, range_bandwidth=16)

    def bands(image):
        return vf.segment(image, channel_axis=-1)

    random = np.random.default_rng(0)
    grey = [cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY).astype(np.uint16) * 16 for photo in photos]
    small = [photo[::5, ::5].copy() for photo in photos]
    cube = photos[0] @ random.random((3, 100)) + random.normal(0, 3, (ROWS, COLUMNS, 100))
    z, y, x = np.ogrid[:128, :128, :128]
    volume = (z // 32 + y // 32 + x // 32) % 3 * 60 + random.normal(0, 10, (128, 128, 128))
    shift, graph = "pyrMeanShiftFiltering", "felzenszwalb"
    yield contest("segment, 6 of 481x321", photos, vf.segment, shift, opencv, 2)
    yield contest("segment, 6 of 481x321", photos, vf.segment, graph, graph_based, 5)
    yield contest("segment, plain, the same", photos, plain, shift, opencv, 2)
    yield contest("smooth, radius 8, the same", photos, wide, shift, opencv, 2)
    yield contest("segment, 16-bit grey, the same", grey, vf.segment, graph, graph_based, 2)
    yield contest("segment, 6 of 97x65", small, vf.segment, graph, graph_based, 2)
    yield contest("segment, 481x321, 100 bands", [cube / 765], bands, graph, graph_based, 2)
    yield contest(
        "segment, 128x128x128",
        [volume],
        lambda image: vf.segment(image, channel_axis=None),
        "slic, 64 segments",
        lambda image: slic(image, 64, 0.1, channel_axis=None),
        2,
    )


def print_growth(photos):
    print_header("Mosaic", "Options", "Time", "ns a pixel", "Bytes a pixel")
    each = median_seconds(lambda: [vf.segment(photo) for photo in photos]) / len(photos)
    print_row("0.15 megapixels", "", format_seconds(each), f"{each / ROWS / COLUMNS * 1e9:.0f}", "")
    for tiles in 5, 26:
        image = mosaic(photos, tiles)
        pixels = image.shape[0] * image.shape[1]
        for keywords in {}, {"spatial_bandwidth": 4}, {"range_bandwidth": 8}:
            times = []

            def run(image=image, keywords=keywords, times=times):
                start = time.perf_counter()
                vf.segment(image, **keywords)
                times.append(time.perf_counter() - start)

            megabytes = run_with_peak_memory(run)[1]
            seconds = times[0] if times[0] > 2 else median_seconds(run)
            print_row(
                f"{pixels / 1e6:.3g} megapixels",
                ", ".join(f"{name}={value}" for name, value in keywords.items()),
                format_seconds(seconds),
                f"{seconds / pixels * 1e9:.0f}",
                f"{megabytes * 1e6 / pixels:.0f}",
            )


def main(options):
    photos = photographs(options.bsds)
    print_contests(contests(photos))
    print()
    print_growth(photos)
