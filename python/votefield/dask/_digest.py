"""What the defaults of `smooth` read from a whole image, gathered from its tiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._frames import Frame
from .._images import Image
from ._tasks import compute, located, task
from ._tiles import Indices, Tiles, group_rows


def parts_of(image: Image) -> Frame:
    """Return the image as the core takes it."""
    return image.values, image.color, image.valid


@dataclass(frozen=True)
class Plan:
    """Every argument of the filter, and each channel's extremes, which results are held to."""

    spatial_bandwidth: list[float]
    range_bandwidth: list[float]
    value_range: list[tuple[float, float]]
    kernel: str
    max_iterations: int
    extremes: list[Any]
    reach: Indices  # of a window, along each axis

    def options(self) -> _core.SmoothOptions:
        """Return the arguments as the core takes them."""
        scales = self.spatial_bandwidth, self.range_bandwidth, self.value_range
        return _core.SmoothOptions(*scales, self.kernel, False, self.max_iterations)


def _describe(image: Image, *, low: Indices, width: int, objects: bool) -> tuple[Any, ...]:
    with located(f"the tile at {tuple(low.tolist())}"):
        present, *ranges = _core.describe_tile(parts_of(image), objects)
    ends = np.array(ranges) if present.any() else np.full_like(ranges, [np.inf, -np.inf])
    return present[..., :width].sum(axis=-1, dtype=np.int32), ends


def _find_columns(image: Image, *, lines: Indices, ranks: Indices) -> list[int]:
    present = _core.describe_tile(parts_of(image), False)[0]
    pairs = zip(lines, ranks, strict=True)
    return [np.flatnonzero(present[tuple(line)])[rank] for line, rank in pairs]


def _find_pixels(tiles: Tiles, counts: NDArray[np.int32], ranks: Indices) -> Indices:
    """Return the row-major present pixels of these ranks, given each line's count in each tile."""
    if len(ranks) == 0 or counts.sum() == tiles.shape.prod():
        return ranks
    ends = counts.cumsum()
    stretches = np.searchsorted(ends, ranks, "right")
    within = ranks - (ends - counts.ravel())[stretches]
    pixels = np.transpose(np.unravel_index(stretches, counts.shape))
    pixels[:, -1] = tiles.edges[-1][pixels[:, -1]]
    groups, tasks = group_rows(tiles.tiles_of(pixels)), []
    for number, own in groups:
        low, high = tiles.box(number)
        lines = (pixels[own] - low)[:, :-1]
        tasks.append(task(_find_columns, tiles.crop(low, high), lines=lines, ranks=within[own]))
    for (_, own), columns in zip(groups, compute(tasks), strict=True):
        pixels[own, -1] += columns
    return np.asarray(np.ravel_multi_index(tuple(pixels.T), tuple(tiles.shape)))


def plan_smoothing(tiles: Tiles, options: _core.SmoothOptions, kernel: str) -> Plan:
    """Check the options, and fill them in as they would be for the image in one piece."""
    rank, length = len(tiles.shape), _core.SAMPLE_LENGTH
    objects = bool(tiles.probe.color and options.range_bandwidth and not options.value_range)
    more = np.array([0] * (rank - 1) + [2 * objects])  # an object is three pixels in a row
    boxes = [tiles.box(number) for number in tiles.numbers]
    found = compute(
        [
            task(
                _describe,
                tiles.crop(*tiles.clip(low, high + more)),
                low=low,
                width=(high - low)[-1],
                objects=objects,
            )
            for low, high in boxes
        ]
    )
    counts = np.empty((*tiles.shape[:-1], len(tiles.chunks[-1])), np.int32)
    for number, (low, high), (own, _) in zip(tiles.numbers, boxes, found, strict=True):
        counts[(*map(slice, low[:-1], high[:-1]), number[-1])] = own
    ends = np.array([ranges for _, ranges in found])
    extremes, of_objects = np.stack([ends[..., 0].min(0), ends[..., 1].max(0)], axis=-1).tolist()

    for_ranges = [] if options.value_range else _core.range_samples(tiles.shape.tolist())
    ranks = [] if options.range_bandwidth else _core.noise_ranks(int(counts.sum()))
    for_noise = _find_pixels(tiles, counts, np.array(ranks, np.intp))
    firsts = np.array([*for_ranges, *for_noise, 0], np.intp)  # never none
    flat = firsts[:, None] + np.arange(length)
    # The default spatial bandwidth asks whether the image is a true volume.
    layers = [flat] * min(2, *tiles.shape)
    [samples] = compute([tiles.take(flat if rank == 2 else np.array(layers).repeat(2, axis=1))])
    places = (np.arange(len(firsts) - 1) * length * (rank - 1)).tolist()
    chosen, steps, reach = _core.plan_smoothing(
        parts_of(samples),
        options,
        extremes,
        of_objects,
        places[: len(for_ranges)],
        places[len(for_ranges) :],
    )
    scales = chosen.spatial_bandwidth, chosen.range_bandwidth, chosen.value_range
    return Plan(
        *scales, kernel, steps, extremes, np.ceil(np.minimum(reach, tiles.shape)).astype(np.intp)
    )
