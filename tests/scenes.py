"""Pairs of frames whose motion is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage import data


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


@dataclass
class Layer:
    """A textured surface that moves by `warp`, a 3x3 matrix. `covers(x, y)` is its shape."""

    texture: np.ndarray
    warp: np.ndarray
    covers: Callable = lambda x, y: np.ones(np.shape(x), bool)


@dataclass
class Scene:
    first: np.ndarray
    second: np.ndarray
    flow: np.ndarray
    layers: np.ndarray
    occluded: np.ndarray


def moving(vx, vy, degrees=0, scale=1, centre=(0, 0), tilt=(0, 0)):
    """The warp that turns, scales and tilts about `centre`, and then shifts."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    to_centre, back = np.eye(3), np.eye(3)
    to_centre[:2, 2], back[:2, 2] = np.negative(centre), np.add(centre, (vx, vy))
    return back @ np.array([[cos, -sin, 0], [sin, cos, 0], [*tilt, 1]]) @ to_centre


def disc(cx, cy, radius):
    return lambda x, y: np.hypot(x - cx, y - cy) < radius


def slab(cx, cy, length, width, degrees=0):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return lambda x, y: (
        (np.abs((x - cx) * cos + (y - cy) * sin) < length / 2)
        & (np.abs((y - cy) * cos - (x - cx) * sin) < width / 2)
    )


def clouds(rng, shape, contrast=35, roughness=1.0):
    """A colour texture whose spectrum falls as 1 / frequency ** roughness."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    gain = np.exp(-((frequency / 0.35) ** 2)) / (frequency + 0.01) ** roughness
    fields = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(4, *shape))) * gain, shape)
    mixed = np.moveaxis(fields[0] + 0.4 * fields[1:], 0, -1)
    return rng.uniform(80, 170, 3) + contrast * mixed / mixed.std()


def _apply(warp, x, y):
    new_x, new_y, depth = (row[0] * x + row[1] * y + row[2] for row in warp)
    return new_x / depth, new_y / depth


def render(layers, shape, rng, noise=1.0, light=1):
    """Draw the layers, back to front, in two 8-bit frames. `light` scales the second."""
    y, x = np.indices(shape, float)
    frames = np.zeros((2, *shape, 3))
    flow, labels, occluded = np.zeros((*shape, 2)), np.zeros(shape, int), np.zeros(shape, bool)
    for number, layer in enumerate(layers):
        back = np.linalg.inv(layer.warp)
        for frame, (u, v) in zip(frames, [(x, y), _apply(back, x, y)], strict=True):
            quarters = [layer.covers(u + a, v + b) for a in (-0.25, 0.25) for b in (-0.25, 0.25)]
            cover = np.mean(quarters, axis=0)
            seen = cover > 0
            for channel in range(3):
                paint = layer.texture[..., channel].astype(float)
                paint = ndimage.map_coordinates(paint, (v[seen], u[seen]), mode="mirror")
                frame[seen, channel] += cover[seen] * (paint - frame[seen, channel])
        own = layer.covers(x, y)
        occluded = ~own & (
            occluded | layer.covers(*_apply(back, x + flow[..., 0], y + flow[..., 1]))
        )
        flow[own], labels[own] = (
            (np.dstack(_apply(layer.warp, x, y)) - np.dstack((x, y)))[own],
            number,
        )
    targets = flow + np.dstack((x, y))
    occluded |= ((targets < -0.5) | (targets > np.subtract(shape[::-1], 0.5))).any(axis=-1)
    frames[1] *= light
    frames = (frames + rng.normal(0, noise, frames.shape)).round().clip(0, 255).astype(np.uint8)
    return Scene(*frames, flow, labels, occluded)


def stripes(rng, shape):
    """A facade: one strong period, and a faint texture that tells the stripes apart."""
    y, x = np.indices(shape)
    angle, period = rng.choice([0, 0, np.pi / 2, rng.uniform(0, np.pi)]), rng.uniform(6, 16)
    wave = np.tanh(1.5 * np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period))
    return clouds(rng, shape, rng.uniform(2, 6)) + 55 * wave[..., None]


def photograph(rng, shape):
    image = getattr(data, rng.choice(["astronaut", "coffee", "chelsea"]))()
    return np.roll(image, rng.integers(0, 100, 2), axis=(0, 1))[:: rng.choice([1, -1])]


KINDS = (
    "shifting",
    "turning",
    "weak texture",
    "stripes",
    "thin",
    "60 px",
    "noisy",
    "smooth",
    "changing light",
)


def made_scene(kind, seed=0, shape=(360, 480)):
    """A background and a few objects, with the hardship that `kind` names."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    rows, columns = shape
    speed = 60 if kind == "60 px" else 8

    def surface(is_object):
        if kind == "weak texture":
            return clouds(rng, shape, rng.uniform(3, 8), rng.uniform(1.3, 2))
        if kind == "stripes" and (is_object or seed % 2):
            return stripes(rng, shape)
        return rng.choice([clouds, photograph])(rng, shape)

    def velocity(others):
        while True:
            length, angle = (
                speed * rng.uniform(0.3 + 0.6 * (speed > 8), 1),
                rng.uniform(0, 2 * np.pi),
            )
            v = length * np.array([np.cos(angle), np.sin(angle)])
            if all(np.hypot(*(v - other)) > 3 for other in others):
                return v

    def warp(v, centre, turn):
        if kind == "shifting":
            return moving(*v)
        return moving(*v, rng.uniform(-turn, turn), 1 + rng.uniform(-turn, turn) / 150, centre)

    if kind == "smooth":
        return _waving(surface(False), shape, rng)
    velocities = [velocity([]) * rng.choice([0, 0.3, 1])]
    layers = [Layer(surface(False), warp(velocities[0], (columns / 2, rows / 2), 0.5))]
    for place in rng.permutation(6)[: 5 if kind == "thin" else 3]:
        centre = (
            (place % 3 + rng.uniform(0.4, 0.7)) * columns / 3,
            (place // 3 + rng.uniform(0.4, 0.6)) * rows / 2,
        )
        size, angle = rng.uniform(0.1, 0.22) * rows, rng.uniform(0, 180)
        covers = rng.choice([disc(*centre, size), slab(*centre, 2.2 * size, 1.5 * size, angle)])
        if kind == "thin":
            covers = slab(*centre, 0.6 * rows, rng.uniform(3, 9), angle)
        velocities.append(velocity(velocities))
        turn = 6 if kind == "turning" else 1
        layers.append(Layer(surface(True), warp(velocities[-1], centre, turn), covers))
    light = 1
    if kind == "changing light":
        light = 0.9 + 0.12 * np.tanh(2 * _swell(rng, shape)[..., :1])
    return render(layers, shape, rng, {"noisy": 8, "weak texture": 1.5}.get(kind, 1), light)


def _swell(rng, shape):
    """Two smooth random fields of unit size."""
    fields = clouds(rng, shape, roughness=0)[..., :2]
    fields -= fields.mean(axis=(0, 1))
    fields = ndimage.gaussian_filter(fields, shape[0] / 12, axes=(0, 1), mode="wrap")
    return fields / fields.std()


def _waving(texture, shape, rng):
    """One surface that deforms, as a fluid does."""
    y, x = np.indices(shape, float)
    flow = shape[0] / 180 * _swell(rng, shape)
    frames = [
        [
            ndimage.map_coordinates(texture[..., c].astype(float), at, mode="mirror")
            for c in range(3)
        ]
        for at in ((y + flow[..., 1], x + flow[..., 0]), (y, x))
    ]
    frames = np.moveaxis(frames, 1, -1) + rng.normal(0, 1, (2, *shape, 3))
    frames = frames.round().clip(0, 255).astype(np.uint8)
    return Scene(*frames, flow, np.zeros(shape, int), np.zeros(shape, bool))
