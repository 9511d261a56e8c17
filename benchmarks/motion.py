"""`motion` beside OpenCV's DeepFlow and DIS: errors, layers, time and memory."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import data
from skimage.io import imread
from sklearn.metrics import adjusted_rand_score

import votefield as vf
from benchmarks.harness import (
    format_seconds,
    median_seconds,
    print_header,
    print_row,
    run_with_peak_memory,
)
from tests.scenes import KINDS, made_scene

# The constants were tuned on seeds below this.
FIRST_SEED, SCENES_PER_KIND = 100, 4


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def deepflow(first, second):
    return cv2.optflow.createOptFlow_DeepFlow().calc(grey(first), grey(second), None)


def dis(first, second):
    method = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    method.setFinestScale(0)
    return method.calc(grey(first), grey(second), None)


METHODS = {
    "motion": lambda first, second: vf.motion(first, second).flow,
    "motion, grey": lambda first, second: vf.motion(grey(first), grey(second)).flow,
    "DeepFlow": deepflow,
    "DIS": dis,
}


def mean_error(flow, truth):
    return np.nanmean(np.linalg.norm(flow - truth, axis=-1))


def score(method, pairs):
    return [mean_error(method(first, second), truth) for first, second, truth in pairs]


def print_middlebury(folder):
    scenes = sorted(path.parent for path in Path(folder).glob("*/flow10.flo"))
    pairs = []
    for scene in scenes:
        truth = cv2.readOpticalFlow(str(scene / "flow10.flo"))
        truth[(np.abs(truth) > 1e9).any(axis=-1)] = np.nan
        pairs.append((imread(scene / "frame10.png"), imread(scene / "frame11.png"), truth))
    print_header("Method", *(scene.name for scene in scenes), "Mean", "Time a pair")
    paper = {'motion, method="paper"': lambda *frames: vf.motion(*frames, method="paper").flow}
    for name, method in (METHODS | paper).items():
        errors = score(method, pairs)
        seconds = median_seconds(lambda m=method: [m(*pair[:2]) for pair in pairs]) / len(pairs)
        print_row(name, *(f"{e:.3f}" for e in [*errors, np.mean(errors)]), format_seconds(seconds))


def print_made_scenes(seed):
    print_header("Scenes", *METHODS, "Adjusted Rand index", "Occlusion F1")
    for kind in KINDS:
        start = FIRST_SEED + seed * SCENES_PER_KIND
        scenes = [made_scene(kind, number) for number in range(start, start + SCENES_PER_KIND)]
        pairs = [(scene.first, scene.second, scene.flow) for scene in scenes]
        errors = [f"{np.mean(score(method, pairs)):.3f}" for method in METHODS.values()]
        layers = [] if kind == "smooth" else [layer_scores(scene) for scene in scenes]
        print_row(
            kind, *errors, *([f"{x:.2f}" for x in np.mean(layers, 0)] if layers else ["", ""])
        )
    left, right, disparity = data.stereo_motorcycle()
    truth = np.where(np.isfinite(disparity), -disparity, np.nan)[..., None] * (1, 0)
    errors = [score(method, [(left, right, truth)])[0] for method in METHODS.values()]
    print_row("stereo photograph", *(f"{error:.3f}" for error in errors), "", "")


def layer_scores(scene):
    found = vf.motion(scene.first, scene.second)
    shared = (found.occluded & scene.occluded).sum()
    return (
        adjusted_rand_score(scene.layers.ravel(), found.layers.ravel()),
        2 * shared / (found.occluded.sum() + scene.occluded.sum()),
    )


def print_sizes(seed):
    print_header("Size", "search", "Time", "DeepFlow", "Bytes a pixel")
    scene = made_scene("turning", FIRST_SEED + seed)
    for size, search in (
        ((128, 96), None),
        ((1280, 720), None),
        ((3840, 2160), None),
        ((3840, 2160), 1000),
    ):
        pair = [
            cv2.resize(x, size, interpolation=cv2.INTER_CUBIC) for x in (scene.first, scene.second)
        ]
        ours = partial(vf.motion, *pair, search=search)
        _, megabytes = run_with_peak_memory(ours)
        seconds = median_seconds(ours)
        theirs = format_seconds(median_seconds(partial(deepflow, *pair))) if search is None else ""
        per_pixel = f"{megabytes * 1e6 / np.prod(size):.0f}"
        print_row(f"{size[0]}x{size[1]}", str(search), format_seconds(seconds), theirs, per_pixel)


def main(options):
    if options.middlebury:
        print_middlebury(options.middlebury)
        print()
    print_made_scenes(options.seed)
    print()
    print_sizes(options.seed)
