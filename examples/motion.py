"""Draw the pictures of the motion and matching pages: `python examples/motion.py docs/images`.

The photographs come with scikit-image and are CC0: coffee by Rachel Michetti, and chelsea by Stefan
van der Walt.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import data

import votefield as vf

Y, X = np.indices((300, 440), float)


def seen_at(photograph, y, x):
    channels = [
        ndimage.map_coordinates(c, (y, x), mode="mirror") for c in photograph.transpose(2, 0, 1)
    ]
    return np.dstack(channels)


def frame(time):
    """A table that drifts left, a cat that turns, and a card that slides down and right."""
    table, cat = data.coffee() / 255, data.chelsea() / 255
    image = seen_at(table, Y + 50, X + 60 + 2 * time)
    turned = ((X - 130 - 3 * time) + 1j * (Y - 150)) * np.exp(-0.05j * time)
    disc = np.abs(turned) < 85
    image[disc] = seen_at(cat, turned.imag + 150, turned.real + 230)[disc]
    y, x = Y - 4 * time, X - 9 * time
    card = (np.abs(y - 110) < 55) & (np.abs(x - 330) < 60)
    image[card] = seen_at(cat, y + 20, x - 250)[card]
    return image.clip(0, 1)


def colour_wheel(flow):
    speed = np.linalg.norm(flow, axis=-1)
    hue = np.arctan2(flow[..., 1], flow[..., 0]) / (2 * np.pi) % 1
    return hsv_to_rgb(
        np.dstack((hue, (speed / np.quantile(speed, 0.99)).clip(0, 1), np.ones_like(hue)))
    )


def draw_results(first, second):
    result = vf.motion(first, second)
    pictures = {
        "first": (first, None),
        "second": (second, None),
        "flow": (colour_wheel(result.flow), None),
        "confidence": (result.confidence, "gray"),
        "occluded": (result.occluded, "gray"),
        "layers": (result.layers, "viridis"),
    }
    figure = Figure(figsize=(10, 5), layout="constrained")
    for axes, (title, (picture, colours)) in zip(
        figure.subplots(2, 3).flat, pictures.items(), strict=True
    ):
        axes.imshow(picture, cmap=colours, interpolation="nearest")
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    return figure


def draw_velocities(first, second):
    """Figure 6 of Wang, Lu and Liu: vx as a height above each pixel, coloured by layer."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    spaces = figure.subplots(1, 2, subplot_kw={"projection": "3d"})
    for axes, method in zip(spaces, ("paper", "full"), strict=True):
        result = vf.motion(first, second, search=10, method=method)
        x, y, vx, layers = (a[::3, ::3] for a in (X, Y, result.flow[..., 0], result.layers))
        axes.scatter(
            x, y, vx, c=layers.ravel() % 10, cmap="tab10", vmin=0, vmax=9, s=3, linewidths=0
        )
        axes.set(xlabel="x", ylabel="y", zlabel="vx", ylim=(300, 0), zlim=(-10, 10))
        axes.view_init(elev=22, azim=-70)
        axes.set_title(f'method="{method}"', fontsize=10)
    return figure


def draw_particles():
    """Particles in a pair of vortices, and each window's best peak."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, (440, 300), (4000, 2)).T
    vx, vy = 5 * np.sin(x / 70) * np.cos(y / 95), -6.8 * np.cos(x / 70) * np.sin(y / 95)
    frames = [
        ndimage.gaussian_filter(
            np.histogram2d(y + t * vy, x + t * vx, (1200, 1760), ((0, 300), (0, 440)))[0], 3
        )[::4, ::4]
        for t in (0, 1)
    ]
    found = vf.match(*frames, window=24, step=16, search=8, peaks=1, refine="gradient")
    figure = Figure(figsize=(6.6, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.imshow(frames[0], cmap="gray")
    arrows = np.moveaxis(found.displacements[:, :, 0], -1, 0)
    axes.quiver(found.x, found.y, *arrows, angles="xy", color="orange")
    axes.set_axis_off()
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the pictures go")
    folder = parser.parse_args().folder
    frames = frame(0), frame(1)
    for name, figure in {
        "motion-results": draw_results(*frames),
        "motion-velocities": draw_velocities(*frames),
        "matching-particles": draw_particles(),
    }.items():
        figure.savefig(folder / f"{name}.jpg", pil_kwargs={"quality": 80})
