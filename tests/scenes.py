"""Pairs of frames whose motion is known."""

import numpy as np


def particle_pair(side, displacement, seed=0, noise=2.0, diameter=2.5, per_pixel=0.03):
    """Two 8-bit particle images. `displacement` is (vx, vy), or a function of (x, y)."""
    rng = np.random.default_rng(seed)
    margin = 24
    count = round(per_pixel * (side + 2 * margin) ** 2)
    x, y = rng.uniform(-margin, side + margin, (2, count))
    brightness = rng.uniform(100, 200, count)
    vx, vy = displacement(x, y) if callable(displacement) else displacement

    def draw(x, y):
        reach = np.arange(-4, 5)
        columns = np.round(x).astype(int)[:, None, None] + reach
        rows = np.round(y).astype(int)[:, None, None] + reach[:, None]
        squares = (columns - x[:, None, None]) ** 2 + (rows - y[:, None, None]) ** 2
        light = brightness[:, None, None] * np.exp(-8 * squares / diameter**2)
        inside = (rows >= 0) & (rows < side) & (columns >= 0) & (columns < side)
        image = np.bincount((rows * side + columns)[inside], light[inside], side * side)
        image = image.reshape(side, side) + rng.normal(10, noise, (side, side))
        return image.round().clip(0, 255).astype(np.uint8)

    return draw(x, y), draw(x + vx, y + vy)
