"""An image in tiles, from which any box or any pixels can be cut."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._images import ChannelAxis, ColorName, Image, _find_channel_axis, as_image, shown_pixels
from ._tasks import Task, as_array, blocks_of, compute, task

Indices = NDArray[np.intp]


def slices(low: Indices, high: Indices) -> tuple[slice, ...]:
    """Return the index of a box."""
    return tuple(map(slice, low.tolist(), high.tolist()))


def _read(block: ArrayLike, valid: ArrayLike | None, *, color: ColorName, name: str) -> Image:
    return as_image(block, valid, -1, color, name)


def cut(image: Image, *, index: Any) -> Image:
    """Return a copy of some of the pixels."""
    valid = None if image.valid is None else image.valid[index].copy()
    return replace(image, values=image.values[index].copy(), valid=valid)


def _join(*pieces: Image, places: Sequence[Any], shape: tuple[int, ...]) -> Image:
    values = np.zeros((*shape, pieces[0].values.shape[-1]), pieces[0].values.dtype)
    valid = np.zeros(shape, bool)
    for piece, place in zip(pieces, places, strict=True):
        values[place] = piece.values
        valid[place] = True if piece.valid is None else piece.valid
    return replace(pieces[0], values=values, valid=None if valid.all() else valid)


def _alpha_witnesses(image: Image) -> NDArray[Any]:
    """Return the few pixels that decide whether a fourth channel is alpha."""
    shown = image.values[shown_pixels(image.values, image.valid)]
    if len(shown) == 0:
        return shown
    return np.stack([np.fmin.reduce(shown), np.fmax.reduce(shown)])


class Tiles:
    """An image with its channels last. Tiles have all the channels, and none is empty."""

    def __init__(
        self, given: Any, valid: Any, channel_axis: ChannelAxis, color: ColorName, name: str
    ) -> None:
        array = as_array(given, name)
        self.channel_axis = axis = _find_channel_axis(array.shape, channel_axis, color, name)
        if array.size == 0:
            raise ValueError(f"{name} has no pixels: one of its axes is empty.")
        order = [k for k in range(array.ndim) if k != axis]
        array = array[..., None] if axis is None else array.transpose(*order, axis)
        self.shape, self.channels = np.array(array.shape[:-1]), int(array.shape[-1])
        self.chunks = tuple(tuple(size for size in sizes if size) for sizes in array.chunks[:-1])
        self.edges = [np.cumsum([0, *sizes]) for sizes in self.chunks]
        self.pixel_bytes = self.channels * array.dtype.itemsize + 1
        blocks = blocks_of(array.rechunk((*self.chunks, -1)))
        masks = [None] * len(blocks)
        if valid is not None:
            valid = as_array(valid, "valid")
            if valid.shape != array.shape[:-1]:
                pixels = f"the image's pixels have {array.shape[:-1]}"
                raise ValueError(f"valid has shape {valid.shape}, but {pixels}.")
            masks = blocks_of(valid.rechunk(self.chunks))

        def read(kind: ColorName) -> list[Task]:
            pairs = zip(blocks, masks, strict=True)
            return [task(_read, *pair, color=kind, name=name) for pair in pairs]

        # A few pixels stand in for the image, so that its layout is judged as a whole one's is.
        few = np.zeros((1, self.channels), array.dtype)
        if isinstance(color, str) and color == "auto" and self.channels == 4:
            few = np.concatenate([few, *compute([task(_alpha_witnesses, t) for t in read(None)])])
        probe = few.reshape(*[1] * (len(order) - 1), *few.shape)
        probe = probe[..., 0] if axis is None else np.moveaxis(probe, -1, axis)
        self.probe = as_image(probe, None, axis, color, name)
        self.numbers = list(np.ndindex(*map(len, self.chunks)))
        self._tiles = dict(zip(self.numbers, read(self.probe.color), strict=True))

    def box(self, number: tuple[int, ...]) -> tuple[Indices, Indices]:
        """Return a tile's first pixel, and the one past its last."""
        low, high = np.array(
            [edges[i : i + 2] for edges, i in zip(self.edges, number, strict=True)]
        ).T
        return low, high

    def clip(self, low: Indices, high: Indices) -> tuple[Indices, Indices]:
        """Return the part of a box that is in the image."""
        return np.maximum(low, 0), np.minimum(high, self.shape)

    def tiles_of(self, pixels: Indices) -> Indices:
        """Return the tile of each row of `pixels`, as a row of its numbers along the axes."""
        pairs = zip(self.edges, pixels.T, strict=True)
        return np.transpose([np.searchsorted(edges, at, "right") - 1 for edges, at in pairs])

    def crop(self, low: Indices, high: Indices) -> Task:
        """Return the task that makes the Image of a box. Only the box's pixels travel."""
        first, last = self.tiles_of(np.array([low, high - 1]))
        pieces, places = [], []
        for number in itertools.product(*map(range, first, last + 1)):
            start, stop = self.box(number)
            begin, end = np.maximum(start, low), np.minimum(stop, high)
            piece = self._tiles[number]
            if (end - begin < stop - start).any():
                piece = task(cut, piece, index=slices(begin - start, end - start))
            pieces.append(piece)
            places.append(slices(begin - low, end - low))
        if len(pieces) == 1:
            return pieces[0]
        return task(_join, *pieces, places=places, shape=tuple((high - low).tolist()))

    def take(self, flat: Indices) -> Task:
        """Return the task that makes an Image of these row-major pixels; invalid past the last."""
        inside = np.flatnonzero(flat < self.shape.prod())
        pixels = np.transpose(np.unravel_index(flat.ravel()[inside], tuple(self.shape)))
        pieces, places = [], []
        for number, own in group_rows(self.tiles_of(pixels)):
            index = tuple((pixels[own] - self.box(number)[0]).T)
            pieces.append(task(cut, self._tiles[number], index=index))
            places.append(np.unravel_index(inside[own], flat.shape))
        return task(_join, *pieces, places=places, shape=flat.shape)


def group_rows(rows: Indices) -> list[tuple[tuple[int, ...], Indices]]:
    """Return each distinct row, with the numbers of its copies in rising order."""
    order = np.lexsort(rows.T[::-1])
    changes = np.flatnonzero(np.diff(rows[order], axis=0).any(axis=1)) + 1
    return [(tuple(rows[own[0]].tolist()), own) for own in np.split(order, changes) if len(own)]
