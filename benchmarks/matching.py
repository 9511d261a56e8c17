"""`match` beside OpenCV and OpenPIV."""

import contextlib
import io
from functools import partial

import cv2
import numpy as np
from openpiv import pyprocess, windef
from openpiv.settings import PIVSettings

import votefield as vf
from benchmarks.harness import Contest, Entry, print_contests, print_header, print_row
from tests.scenes import made_scene, particle_pair

PIV = {"window": 32, "step": 16, "search": 8}


def box_filter_volume(first, second, window, search):
    """The best whole shift of each pixel, from a stored volume of float32 scores."""
    mean = partial(cv2.boxFilter, ddepth=-1, ksize=(window, window))

    def statistics(image):
        centre = mean(image)
        return centre, 1 / np.sqrt(np.maximum(mean(image * image) - centre * centre, 1e-6))

    first, second = first.astype(np.float32), np.pad(second, search, "edge").astype(np.float32)
    (first_mean, first_scale), (second_mean, second_scale) = statistics(first), statistics(second)
    side, (rows, columns) = 2 * search + 1, first.shape
    volume = np.empty((side * side, rows, columns), np.float32)
    for scores, (dy, dx) in zip(volume, np.ndindex(side, side), strict=True):
        moved = np.s_[dy : dy + rows, dx : dx + columns]
        covariance = mean(first * second[moved]) - first_mean * second_mean[moved]
        np.multiply(covariance, first_scale * second_scale[moved], out=scores)
    return volume.argmax(axis=0)


def template_loop(first, second, corners, window, search):
    for y, x in corners:
        around = second[y - search : y + window + search, x - search : x + window + search]
        template = first[y : y + window, x : x + window]
        cv2.minMaxLoc(cv2.matchTemplate(around, template, cv2.TM_CCOEFF_NORMED))


def one_pass(first, second):
    vx, vy, _ = pyprocess.extended_search_area_piv(
        first, second, 32, 16, search_area_size=32, sig2noise_method=None, backend="rust"
    )
    return np.dstack((vx, vy))


def three_passes(first, second):
    settings = PIVSettings(windowsizes=(64, 32, 32), overlap=(32, 16, 16), backend="rust")
    with contextlib.redirect_stdout(io.StringIO()):
        _, _, vx, vy, _ = windef.simple_multipass(first, second, settings)
    return np.dstack((vx, -vy))


def best_peaks(first, second, refine):
    return vf.match(first, second, refine=refine, **PIV).displacements[:, :, 0]


def rms(found, truth):
    return np.sqrt(((found - truth) ** 2).sum(axis=-1).mean())


def vortices(x, y):
    return 4 * np.sin(y / 160), 4 * np.cos(x / 160)


def contests(seed):
    for shape, window, search, goal in [
        ((480, 640), 9, 10, 10),
        ((96, 128), 5, 2, 2),
        ((1080, 1920), 15, 4, 2),
    ]:
        scene = made_scene("turning", seed, shape)
        frames = [cv2.cvtColor(x, cv2.COLOR_RGB2GRAY) for x in (scene.first, scene.second)]
        yield Contest(
            f"Dense, {shape[1]}x{shape[0]}, window {window}, ±{search}",
            Entry(partial(vf.match, *frames, window=window, search=search)),
            "boxFilter volume",
            Entry(partial(box_filter_volume, *frames, window, search)),
            goal,
        )

    centres = np.meshgrid(*[15.5 + 16 * np.arange(63)] * 2)
    for name, flow in ("shifted", (3.3, -2.25)), ("swirling", vortices):
        frames = particle_pair(1024, flow, seed)
        error = partial(rms, truth=np.dstack(flow(*centres)) if callable(flow) else flow)
        for refine, rival_name, rival, goal in [
            ("peak", "OpenPIV, one pass", one_pass, 3),
            ("gradient", "OpenPIV, three passes", three_passes, 5),
        ]:
            yield Contest(
                f"Particles, {name}, {refine}",
                Entry(partial(best_peaks, *frames, refine), error),
                rival_name,
                Entry(partial(rival, *frames), error),
                goal,
            )

    for count, window, search in (3000, 15, 10), (300, 64, 32), (20, 128, 128):
        corners = np.random.default_rng(seed).integers(search, 1024 - window - search, (count, 2))
        options = {"window": window, "search": search}
        yield Contest(
            f"{count} positions, window {window}, ±{search}",
            Entry(partial(vf.match, *frames, positions=corners + (window - 1) / 2, **options)),
            "matchTemplate",
            Entry(partial(template_loop, *frames, corners, **options)),
        )


def print_bias(seed):
    print_header("Refinement", "Worst bias", "Worst rms error")
    shifts = [(3 + tenths / 10, -2 - tenths / 10) for tenths in range(10)]
    pairs = [particle_pair(1024, shift, seed) for shift in shifts]
    for refine in "peak", "gradient":
        errors = [best_peaks(*pair, refine) - s for pair, s in zip(pairs, shifts, strict=True)]
        bias = max(np.abs(error.mean(axis=(0, 1))).max() for error in errors)
        print_row(refine, f"{bias:.4f}", f"{max(rms(error, 0) for error in errors):.4f}")


def main(options):
    print_contests(contests(options.seed))
    print()
    print_bias(options.seed)
