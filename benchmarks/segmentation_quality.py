"""Region scores on a folder of BSDS500 images, given as `--bsds`.

It holds `ID.jpg`, each with the data set's `ID.mat` or with an `ID.npz` whose `labels` stacks the
annotators' label images. Of the training images, every fourth by name was kept out of all tuning.
"""

from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat
from skimage.io import imread
from skimage.segmentation import felzenszwalb

import votefield as vf
from benchmarks.harness import print_header, print_row
from benchmarks.region_scores import image_scores, set_scores


def read_truths(photo):
    if photo.with_suffix(".npz").exists():
        return np.load(photo.with_suffix(".npz"))["labels"]
    annotations = loadmat(photo.with_suffix(".mat"))["groundTruth"][0]
    return np.stack([annotation["Segmentation"][0, 0] for annotation in annotations])


def at_four_times_the_width(image):
    enlarged = cv2.resize(image, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    return vf.segment(enlarged).labels[2::4, 2::4]


METHODS = {
    "segment": lambda image: vf.segment(image).labels,
    "segment, at 4 times the width": at_four_times_the_width,
    "felzenszwalb (400, 0.8, 2000)": lambda image: felzenszwalb(image, 400, 0.8, 2000),
}


def main(options):
    if options.bsds is None:
        print("Skipped: give the folder of BSDS500 images as --bsds.")
        return
    photos = sorted(Path(options.bsds).glob("*.jpg"))
    if len(photos) < 4:
        raise SystemExit(f"{options.bsds} has fewer than four .jpg files.")
    print_header("Method", "Images", "Covering", "Rand index", "Variation of information")
    for name, method in METHODS.items():
        scores = [image_scores(method(imread(photo)), read_truths(photo)) for photo in photos]
        rest = [row for index, row in enumerate(scores) if index % 4 != 3]
        for part, rows in ("all", scores), ("every fourth", scores[3::4]), ("the others", rest):
            print_row(name, f"{part} ({len(rows)})", *(f"{x:.3f}" for x in set_scores(rows)))
