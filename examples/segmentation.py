"""Draw the pictures of docs/segmentation.md: `python examples/segmentation.py docs/images`.

The photographs come with scikit-image and are CC0: coffee by Rachel Michetti, chelsea by Stefan van
der Walt, and camera by Lav Varshney.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage import data
from skimage.segmentation import mark_boundaries

import votefield as vf


def show(axes, picture, title):
    axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def outlined(image, result):
    return mark_boundaries(image, result.labels, mode="thick")


def painted(result):
    return result.means[result.labels].round().astype(np.uint8)


def draw_levels():
    figure = Figure((10, 4.9), layout="constrained")
    coffee, cat, camera = data.coffee(), data.chelsea(), data.camera()[40:381]
    top, bottom = figure.subplots(2, 3)
    for axes, image in zip(top, (coffee, cat, camera), strict=True):
        result = vf.segment(image)
        show(axes, outlined(image, result), f"segment(image): {result.n_regions} regions")
    result, plain = vf.segment(coffee), vf.segment(coffee, range_bandwidth=8)
    show(bottom[0], painted(result.cut(6)), ".cut(6)")
    show(bottom[1], painted(result.cut(60)), ".cut(60)")
    show(bottom[2], painted(plain), f"range_bandwidth=8: {plain.n_regions} regions")
    return figure


def draw_joint_space():
    """Figure 5 of Wang, Lu and Liu, on a part of another picture."""
    image = data.camera()[60:220:2, 150:310:2]
    paper = {"spatial_bandwidth": 6, "range_bandwidth": 12, "kernel": "gaussian", "blurring": True}
    smoothed, positions = vf.smooth(image, **paper, return_positions=True)
    result = vf.segment(image, **paper)

    figure = Figure((9, 6.6), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=(2, 3))
    pictures = {
        "image": image,
        "smooth": smoothed,
        "segment": mark_boundaries(image, result.labels, mode="subpixel").clip(0, 1),
    }
    for axes, (title, picture) in zip(top.subplots(1, 3), pictures.items(), strict=True):
        show(axes, picture, title)
    clouds = {
        "before": (*np.indices(image.shape), image, 2),
        "after": (*np.moveaxis(positions, -1, 0), smoothed, 14),
    }
    spaces = bottom.subplots(1, 2, subplot_kw={"projection": "3d"})
    for axes, (title, (y, x, value, size)) in zip(spaces, clouds.items(), strict=True):
        axes.scatter(x, y, value, c=value.ravel(), s=size, vmin=0, vmax=255, linewidths=0)
        axes.set(xlim=(0, 80), ylim=(80, 0), zlim=(0, 255), xlabel="x", ylabel="y", zlabel="value")
        axes.set_box_aspect(None, zoom=0.9)
        axes.set_title(title, fontsize=10)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the pictures go")
    folder = parser.parse_args().folder
    draw_levels().savefig(folder / "segmentation-levels.jpg", pil_kwargs={"quality": 80})
    draw_joint_space().savefig(folder / "segmentation-joint-space.jpg", pil_kwargs={"quality": 80})
