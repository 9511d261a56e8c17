"""Draw the pictures of docs/structure.md: `python examples/structure.py docs/images`.

The photograph of a retina comes with scikit-image. It is CC0, by Mikael Häggström.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy import ndimage
from skimage import data, draw

import votefield as vf


def finish(axes, title):
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def draw_torus(rng):
    around, tube = rng.uniform(0, 2 * np.pi, (2, 6000))
    radii = 1 + 0.4 * np.cos(tube)
    surface = np.c_[radii * np.cos(around), radii * np.sin(around), 0.4 * np.sin(tube)]
    outliers = rng.uniform(-1, 1, (12_000, 3)) * [1.6, 1.6, 0.6]
    points = np.r_[surface + rng.normal(0, 0.005, surface.shape), outliers]

    found = vf.tensor_vote(points, bandwidth=0.1)
    strength, normals = found.saliency[:, 0], found.directions[:, 0]
    kept = strength > np.quantile(strength, 2 / 3)

    figure = Figure((10, 2.9), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=(4, 4, 3))
    seen = points @ [[0.94, 0.2], [-0.34, 0.54], [0, 0.82]]
    left.scatter(*seen.T, s=1, c="0.2", linewidths=0)
    finish(left, "6,000 points on a torus, 12,000 outliers")
    middle.sharex(left), middle.sharey(left)
    middle.scatter(*seen[kept].T, s=2.5, c=abs(normals[kept]), linewidths=0)
    finish(middle, "the most salient third, coloured by normal")
    cut = (abs(points[:, 1]) < 0.07) & (abs(points[:, 0] - 1) < 0.6)
    right.scatter(*points[cut & ~kept, ::2].T, s=5, c="0.6", linewidths=0)
    arrows = *points[cut & kept, ::2].T, *normals[cut & kept, ::2].T
    right.quiver(*arrows, color="C0", pivot="middle", headaxislength=0, headlength=0, scale=10)
    finish(right, "a slice, with the normals")
    for axes in left, middle, right:
        axes.set_aspect("equal")
    return figure


def draw_junctions(rng):
    t = np.linspace(0, 2 * np.pi, 50_000)
    curve = np.c_[1.3 * np.sin(2 * t), np.sin(3 * t)]
    lengths = np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()
    curve = curve[lengths.searchsorted(np.arange(0, lengths[-1], 0.012))]
    clutter = rng.uniform(-1, 1, (500, 2)) * [1.45, 1.15]
    points = np.r_[curve + rng.normal(0, 0.002, curve.shape), clutter]

    found = vf.tensor_vote(points, bandwidth=0.06)

    figure = Figure((10, 3), layout="constrained")
    left, middle, right = figure.subplots(1, 3, sharex=True, sharey=True)
    left.scatter(*points.T, s=3, c="0.2", linewidths=0)
    finish(left, "a curve that crosses itself, in clutter")
    maps = (middle, "curve saliency", "Blues"), (right, "junction saliency", "Reds")
    for (axes, title, colors), values in zip(maps, found.saliency.T, strict=True):
        order = values.argsort()
        axes.scatter(*points[order].T, s=9, c=values[order], cmap=colors, linewidths=0)
        finish(axes, title)
    for axes in left, middle, right:
        axes.set_aspect("equal")
    return figure


def broken_rings(rng):
    y, x = np.indices((240, 240))
    rings = [np.hypot(y - 100, x - 95) - 70, np.hypot(y - 150, x - 155) - 60]
    image = sum(np.exp(-(distance**2) / 2) for distance in rings).clip(0, 1)
    image[((x + 17) % 48 < 9) & ((y + 5) % 40 < 24)] = 0
    scratches = np.zeros_like(image)
    for start in rng.integers(5, 235, (110, 2)):
        scratches[draw.line(*start, *start + rng.integers(-4, 5, 2))] = 1
    scratches = 2 * ndimage.gaussian_filter(scratches, 0.8)
    return np.maximum(image, scratches) + rng.normal(0, 0.12, image.shape)


def draw_gaps(rng):
    rings = broken_rings(rng)
    retina = data.retina()[780:1260:2, 280:760:2, 1]
    figure = Figure((10, 2.8), layout="constrained")
    panels = iter(figure.subplots(1, 4))
    for image, bandwidth, title in (rings, 10, "broken rings in clutter"), (retina, 6, "a retina"):
        curves = vf.tensor_vote_image(image, bandwidth=bandwidth).saliency[..., 0]
        for picture, name in (image, title), (curves, f"curve saliency, bandwidth={bandwidth}"):
            axes = next(panels)
            axes.imshow(picture, cmap="gray", vmax=np.quantile(picture, 0.99))
            finish(axes, name)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the pictures go")
    folder = parser.parse_args().folder
    for name, make in ("torus", draw_torus), ("junctions", draw_junctions), ("gaps", draw_gaps):
        path = folder / f"structure-{name}.png"
        make(np.random.default_rng(0)).savefig(path)
        Image.open(path).convert("RGB").quantize(64).save(path, optimize=True)
