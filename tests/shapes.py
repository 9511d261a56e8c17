"""Seeded point sets whose clusters are known. Each gives (points, labels); label 0 is noise."""

import numpy as np
from sklearn.metrics import adjusted_rand_score


def _join(parts, noise=None):
    labels = np.repeat(np.arange(len(parts)) + 1, [len(part) for part in parts])
    if noise is None:
        return np.concatenate(parts), labels
    return np.concatenate([*parts, noise]), np.r_[labels, np.zeros(len(noise), int)]


def _centres(rng, count, dim, gap):
    """Random places at least `gap` apart, and not much more."""
    centres, side = [np.zeros(dim)], gap * count ** (1 / dim) / 2
    while len(centres) < count:
        place, side = rng.uniform(-side, side, dim), side * 1.002
        if np.linalg.norm(np.array(centres) - place, axis=1).min() > gap:
            centres.append(place)
    return centres


def _arc(rng, count, radius, width, start=0, turn=2 * np.pi):
    angle = start + turn * rng.uniform(size=count)
    return radius * np.c_[np.cos(angle), np.sin(angle)] + width * rng.normal(size=(count, 2))


def _ball(rng, count, dim=2, inner=0.0):
    points = rng.normal(size=(count, dim))
    radii = rng.uniform(inner**dim, 1, (count, 1)) ** (1 / dim)
    return points * radii / np.linalg.norm(points, axis=1, keepdims=True)


def _with_noise(rng, parts, share):
    points = np.concatenate(parts)
    size = (int(share * len(points)), points.shape[1])
    return _join(parts, rng.uniform(points.min(axis=0), points.max(axis=0), size))


def blobs(rng, count, size, dim, gap):
    return _join([c + rng.normal(size=(size, dim)) for c in _centres(rng, count, dim, gap)])


def unequal_blobs(rng, count, size, dim, gap):
    parts = []
    for centre in _centres(rng, count, dim, gap):
        rotation = np.linalg.qr(rng.normal(size=(dim, dim)))[0]
        widths = rng.uniform(0.4, 1.2) * rng.uniform(0.5, 1.5, dim)
        points = rng.normal(size=(int(size * 2 ** rng.uniform(-1.5, 1.5)), dim))
        parts.append(centre + points * widths @ rotation)
    return _join(parts)


def wide_blobs(rng, count, dim):
    """Blobs whose centres are as far apart as two points of one blob."""
    truth = np.arange(25 * count) % count
    return rng.normal(size=(count, dim))[truth] + rng.normal(size=(len(truth), dim)), truth + 1


def dense_and_sparse(rng, size):
    return _join([rng.normal(0, 0.3, (size, 2)), rng.normal([5, 2], 1.3, (size, 2))])


def moons(rng, size, width, noise=0.0):
    lower = _arc(rng, size, 1, width, np.pi, np.pi) + np.array([1, 0.5])
    return _with_noise(rng, [_arc(rng, size, 1, width, 0, np.pi), lower], noise)


def rings(rng, count, size, width):
    return _join([_arc(rng, size, 1 + ring, width) for ring in range(count)])


def linked_rings(rng, size):
    first, second = (np.c_[_arc(rng, size, 1, 0.06), rng.normal(0, 0.06, size)] for _ in range(2))
    return _join([first, second[:, [0, 2, 1]] + [1, 0, 0]])


def spirals(rng, count, size, width):
    parts = []
    for arm in range(count):
        along = np.linspace(1.5, 9, size) + rng.normal(0, 3 / size, size)
        angle = along + 2 * np.pi * arm / count
        curve = along[:, None] * np.c_[np.cos(angle), np.sin(angle)]
        parts.append(curve + width * rng.normal(size=(size, 2)))
    return _join(parts)


def bars(rng, count, size, angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    parts = [np.c_[rng.uniform(0, 12, size), rng.normal(bar, 0.1, size)] for bar in range(count)]
    return _join([part @ turn for part in parts])


def waves(rng, count, size):
    along = rng.uniform(0, 10, (count, size))
    return _join(
        [np.c_[x, np.sin(x) + 1.4 * i + rng.normal(0, 0.1, size)] for i, x in enumerate(along)]
    )


def touching_discs(rng, count, size):
    return _join([_ball(rng, size) + np.array([2.05 * disc, 0]) for disc in range(count)])


def core_and_shell(rng, size, dim):
    return _join([0.3 * _ball(rng, size, dim), _ball(rng, size, dim, inner=0.8)])


def face(rng, size, noise):
    eyes = [rng.normal([x, 1.2], 0.2, (size // 2, 2)) for x in (-1.2, 1.2)]
    mouth = _arc(rng, size, 1.8, 0.1, 1.15 * np.pi, 0.7 * np.pi)
    nose = rng.uniform([-0.2, -0.6], [0.2, 0.5], (size // 2, 2))
    return _with_noise(rng, [*eyes, mouth, nose, _arc(rng, 3 * size, 3, 0.1)], noise)


def slabs(rng, density, noise):
    """Uniform rectangles of several sizes and densities, with narrow gaps."""
    boxes = [
        (0, 0, 10, 1.5),
        (0, 2.1, 2, 8),
        (2.6, 2.1, 7, 5),
        (2.6, 5.6, 10, 6.4),
        (8, 2.5, 9.5, 4),
    ]
    parts = []
    for x0, y0, x1, y1 in boxes:
        count = int(density * rng.uniform(0.6, 1.5) * (x1 - x0) * (y1 - y0))
        parts.append(rng.uniform([x0, y0], [x1, y1], (count, 2)))
    return _with_noise(rng, parts, noise)


def heavy_blobs(rng, count, size):
    return _join([c + rng.standard_t(3, (size, 2)) for c in _centres(rng, count, 2, 9)])


def idle_columns(rng, size, idle):
    points, labels = blobs(rng, 4, size, 2, 7)
    return np.c_[points, rng.normal(0, 100, (len(points), idle))], labels


def _even(rng, step, inside):
    """Points of a shaken lattice, as if placed by hand, wherever `inside(x, y)`."""
    axis = np.arange(-4, 4, step)
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    points += rng.uniform(-0.4, 0.4, points.shape) * step
    return points[inside(*points.T)]


def even_diamonds(rng, step):
    return _join([_even(rng, step, lambda x, y, c=c: abs(x - c) + abs(y) < 1) for c in (-1, 1)])


def ball_in_cup(rng, step):
    def cup(x, y):
        return (abs(np.hypot(x, y - 0.3) - 1.9) < 0.5) & (y < -0.2)

    return _join([_even(rng, step, lambda x, y: np.hypot(x, y) < 1), _even(rng, step, cup)])


def separate_boxes(rng, count, size, dim):
    return _join([c + rng.uniform(-1, 1, (size, dim)) for c in _centres(rng, count, dim, 4.5)])


def large_and_small(rng, large, small):
    sizes = [large, large, small, small, small]
    centres = _centres(rng, len(sizes), 2, 12)
    widths = [0.5, 0.5, 1.5, 1.5, 1.5]
    return _join(
        [rng.normal(*both, (n, 2)) for *both, n in zip(centres, widths, sizes, strict=True)]
    )


def groups_of_blobs(rng, size):
    centres = [far + near for far in _centres(rng, 3, 2, 40) for near in _centres(rng, 3, 2, 5.5)]
    return _join([centre + rng.normal(size=(size, 2)) for centre in centres])


def cigars(rng, size):
    return _join([rng.normal([x, 0], [1, 5], (size, 2)) for x in (0, 5)])


def blobs_in_arc(rng, size):
    inner = [rng.normal([x, 0], 0.22, (size, 2)) for x in (-0.55, 0.55)]
    return _join([*inner, _arc(rng, size, 1.6, 0.05, -0.25 * np.pi, 1.5 * np.pi)])


def bridged_discs(rng, density):
    """Two pairs of discs, each joined by a thin bridge, and a disc that stands alone."""
    discs = [(0, 0, 1), (2.5, 0, 1), (0, 3.5, 1.4), (2.4, 3.5, 0.6), (6, 2, 1.2)]
    parts = [r * _ball(rng, int(density * np.pi * r * r)) + [x, y] for x, y, r in discs]
    count = int(density * 0.06)
    bridges = [
        rng.uniform([x, y], [x + 0.5, y + 0.1], (count, 2)) for x, y in [(1, 0), (1.35, 3.5)]
    ]
    return _join(parts, np.concatenate(bridges))


def thick_and_thin_rings(rng, size):
    thick = 2 * _ball(rng, size, inner=0.65)
    return _join([_arc(rng, size // 2, 0.6, 0.02), thick, _arc(rng, size, 2.3, 0.02)])


def crossed_slabs(rng, density):
    points, labels = slabs(rng, density, 0.08)
    along = rng.uniform(0, 10, 2 * density)
    line = np.c_[along, 4 + 3 * np.sin(along) + rng.normal(0, 0.08, len(along))]
    return np.r_[points, line], np.r_[labels, np.zeros(len(line), int)]


def blobs_in_noise(rng, count, size, noise):
    points, labels = unequal_blobs(rng, count, size, 2, 5.5)
    return _with_noise(rng, [points[labels == label + 1] for label in range(count)], noise)


SHAPES = {
    "3 blobs of 30": (blobs, 3, 30, 2, 6),
    "7 blobs of 30, 3-D": (blobs, 7, 30, 3, 8),
    "2 close blobs": (blobs, 2, 300, 2, 4),
    "12 close blobs": (blobs, 12, 300, 2, 3.7),
    "40 blobs": (blobs, 40, 100, 2, 5),
    "3 blobs, 1-D": (blobs, 3, 200, 1, 5),
    "5 blobs, 5-D": (blobs, 5, 200, 5, 6),
    "6 blobs, 10-D": (blobs, 6, 200, 10, 7),
    "4 blobs, 40-D": (blobs, 4, 150, 40, 10),
    "4 unequal blobs": (unequal_blobs, 4, 60, 2, 6),
    "10 unequal blobs": (unequal_blobs, 10, 200, 2, 5),
    "6 unequal blobs, 4-D": (unequal_blobs, 6, 150, 4, 6),
    "dense and sparse": (dense_and_sparse, 100),
    "small moons": (moons, 120, 0.06),
    "wide moons": (moons, 600, 0.12),
    "moons in noise": (moons, 800, 0.07, 0.2),
    "2 rings": (rings, 2, 250, 0.08),
    "4 rings": (rings, 4, 900, 0.08),
    "linked rings": (linked_rings, 400),
    "3 thin spirals": (spirals, 3, 120, 0.03),
    "2 wide spirals": (spirals, 2, 600, 0.25),
    "level bars": (bars, 3, 150, 0),
    "slanted bars": (bars, 4, 400, 0.6),
    "waves": (waves, 3, 1000),
    "touching discs": (touching_discs, 2, 400),
    "core and shell": (core_and_shell, 350, 2),
    "core and shell, 3-D": (core_and_shell, 600, 3),
    "face": (face, 150, 0),
    "face in noise": (face, 800, 0.15),
    "slabs": (slabs, 40, 0),
    "slabs in noise": (slabs, 120, 0.1),
    "heavy tails": (heavy_blobs, 5, 200),
    "idle columns": (idle_columns, 200, 2),
    "even diamonds": (even_diamonds, 0.08),
    "ball in cup": (ball_in_cup, 0.17),
    "2 boxes": (separate_boxes, 2, 150, 2),
    "4 boxes": (separate_boxes, 4, 700, 2),
    "3 boxes, 1-D": (separate_boxes, 3, 300, 1),
    "large and small": (large_and_small, 1500, 100),
    "groups of blobs": (groups_of_blobs, 80),
    "cigars": (cigars, 200),
    "blobs in arc": (blobs_in_arc, 100),
    "bridged discs": (bridged_discs, 60),
    "dense bridged discs": (bridged_discs, 250),
    "thick and thin rings": (thick_and_thin_rings, 2000),
    "crossed slabs": (crossed_slabs, 150),
    "blobs in noise": (blobs_in_noise, 6, 250, 0.25),
}


def make_shape(name, seed=0):
    make, *arguments = SHAPES[name]
    return make(np.random.default_rng([seed, len(name)]), *arguments)


def single_blob(rng, kind, count, dim):
    return (rng.normal if kind == "gaussian" else rng.uniform)(size=(count, dim))


def agreement(truth, labels):
    """The adjusted Rand index over the points that are not noise."""
    return adjusted_rand_score(truth[truth > 0], labels[truth > 0])
