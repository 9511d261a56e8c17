"""Draw the pictures of the plots page: `python examples/plots.py docs/images`.

The photographs come with scikit-image and are CC0: coffee by Rachel Michetti, and chelsea by Stefan
van der Walt.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from motion import frame
from skimage import color, data

import votefield as vf
from votefield import plot


def draw_results():
    rng = np.random.default_rng(0)
    turns = rng.uniform(0, 2 * np.pi, 300)
    ring = np.c_[np.cos(turns), np.sin(turns)]
    lumps = rng.normal(size=(1500, 2)) * (1, 0.7) + rng.choice([(0, 0), (5, 1), (2, 4)], 1500)
    curves = np.r_[ring, np.outer(rng.uniform(-1.5, 1.5, 150), (1, 0.4))]
    curves = np.r_[curves + rng.normal(0, 0.004, curves.shape), rng.uniform(-1.5, 1.5, (150, 2))]
    cat, first = color.rgb2gray(data.chelsea())[::3, ::3], frame(0)
    motion = vf.motion(first, frame(1))

    figure = Figure(figsize=(12, 5.4), layout="constrained")
    names = "density", "clusters", "structure", "blobs", "regions", "flow", "flow, on an image"
    axes = dict(zip((*names, "layers"), figure.subplots(2, 4).flat, strict=True))
    plot.density(lumps, ax=axes["density"])
    plot.clusters(vf.mean_shift(lumps, bandwidth=0.8), ax=axes["clusters"])
    plot.structure(vf.tensor_vote(curves, bandwidth=0.12), curves, ax=axes["structure"])
    plot.blobs(vf.select_blobs(cat, 120), cat, ax=axes["blobs"])
    plot.regions(vf.segment(data.coffee()), data.coffee(), ax=axes["regions"])
    plot.flow(motion, ax=axes["flow"])
    plot.flow(motion, first, ax=axes["flow, on an image"])
    plot.layers(motion, first, ax=axes["layers"])
    for title, ax in axes.items():
        ax.set(title=title, xticks=[], yticks=[])
    return figure


def draw_fields():
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    fields = [(0, 1), (0, [2, 1]), (1, 1), (2, 1)]
    for ax, (order, bandwidth) in zip(figure.subplots(1, 4), fields, strict=True):
        plot.voting_field(order, bandwidth=bandwidth, ax=ax)
        ax.set_title(f"order {order}, bandwidth {bandwidth}")
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the pictures go")
    folder = parser.parse_args().folder
    for name, figure in {"plots-results": draw_results(), "plots-fields": draw_fields()}.items():
        figure.savefig(folder / f"{name}.jpg", pil_kwargs={"quality": 80})
