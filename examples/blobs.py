"""Draw the pictures of docs/blobs.md: `python examples/blobs.py docs/images`.

The first three are figures 2, 3 and 4 of Loog's paper, for another eye: that of Eileen Collins, in
NASA's public-domain photograph that comes with scikit-image.
"""

import argparse
import io
from pathlib import Path

import numpy as np
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from PIL import Image
from skimage import data
from skimage.color import rgb2gray

import votefield as vf

SIGMAS, EPSILONS = (1, 2, 4), (0, 8, 16, 32, 64)


def show(axes, picture, title, low=0, high=255, colors="gray"):
    axes.imshow(picture, cmap=colors, vmin=low, vmax=high, interpolation="nearest")
    axes.set_title(title, fontsize=9)
    axes.set(xticks=[], yticks=[])


def sweep(image):
    """Each solve starts from the last."""
    blobs = None
    for sigma in SIGMAS:
        for epsilon in EPSILONS:
            blobs = vf.support_blobs(image, sigma, epsilon, start=blobs)
            yield f"$\\sigma$ {sigma}, $\\epsilon$ {epsilon}: {blobs.support:.1%}", blobs


def draw_paper(image):
    names = "coefficients", "images", "support"
    figures = {name: Figure((8, 5.3), layout="constrained") for name in names}
    grids = (figure.subplots(len(SIGMAS), len(EPSILONS)).flat for figure in figures.values())
    for (title, blobs), weights, images, support in zip(sweep(image), *grids, strict=True):
        coefficients = blobs.coefficients()
        largest = np.abs(coefficients).max()
        show(weights, coefficients, title, -largest, largest, "RdBu_r")
        show(images, blobs.render(), title)
        show(support, coefficients == 0, title, 0, 1)
    return figures


def draw_scale_space(image):
    figure = Figure((8, 3.5), layout="constrained")
    for epsilon, (top, bottom) in zip(EPSILONS, figure.subplots(2, len(EPSILONS)).T, strict=True):
        level = vf.sparse_scale_space(image, 2, epsilon)
        show(top, level.image, f"$\\epsilon$ {epsilon}")
        show(bottom, np.sign(level.sources), f"sources: {level.support:.1%}", -1.3, 1.3, "RdBu_r")
    return figure


def draw_selection(image):
    blobs = vf.select_blobs(image, image.size // 20)
    figure = Figure((8, 1.85), layout="constrained")
    original, outlines, fitted, enlarged, slope = figure.subplots(1, 5)
    show(original, image, "image")
    show(outlines, np.full(image.shape, 255), f"{len(blobs.weights)} blobs")
    heights, widths = 2 * blobs.sigmas.T
    colors = np.where(blobs.weights > 0, "tab:red", "tab:blue")
    places = {"offsets": blobs.centers[:, ::-1], "offset_transform": outlines.transData}
    style = {"edgecolors": colors, "facecolors": "none", "linewidths": 0.6}
    outlines.add_collection(EllipseCollection(widths, heights, 0, units="xy", **places, **style))
    show(fitted, blobs.render(), "render()")
    show(enlarged, blobs.render(400), "render(400)")
    show(slope, blobs.render(400, order=(1, 0)), "order=(1, 0)", -70, 70)
    return figure


def save(figure, path):
    """With a palette, which makes the file a third of the size."""
    figure.savefig(drawn := io.BytesIO())
    Image.open(drawn).convert("RGB").quantize(128).save(path, optimize=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the pictures go")
    folder = parser.parse_args().folder
    eye = rgb2gray(data.astronaut())[76:126, 178:228]
    eye = 255 * (eye - eye.min()) / np.ptp(eye)
    figures = draw_paper(eye) | {
        "scale-space": draw_scale_space(eye),
        "selection": draw_selection(eye),
    }
    for name, figure in figures.items():
        save(figure, folder / f"blobs-{name}.png")
