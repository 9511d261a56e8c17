"""Matching windows between frames in tiles."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, Literal

import dask.array as da
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import Floats, as_floats
from .._frames import PerAxis, as_per_axis, split_valid
from .._images import ChannelAxis, ColorName, Image, shown_pixels
from .._match import Matches, as_positions
from .._match import match as match_whole
from .._runtime import Report, with_progress
from ._digest import parts_of
from ._tasks import (
    Array,
    Task,
    advance,
    array_of,
    as_array,
    blocks_of,
    compute,
    persist,
    require_room,
    task,
)
from ._tiles import Indices, Tiles, group_rows

Peaks = tuple[NDArray[np.float32], NDArray[np.float32]]


@dataclass(frozen=True)
class _Block:
    """The windows that are centred in one tile."""

    corners: Indices  # the first pixels of its first and last window along each axis
    shape: tuple[int, ...]
    positions: Floats | None = None


def _grid_blocks(
    tiles: Tiles, corners: list[Indices], pixels: list[Indices]
) -> tuple[list[_Block], list[Any]]:
    cuts = [
        np.unique(np.searchsorted(at, edges)) for at, edges in zip(pixels, tiles.edges, strict=True)
    ]
    blocks = []
    for (top, bottom), (left, right) in itertools.product(*map(itertools.pairwise, cuts)):
        ends = [
            [corners[0][top], corners[1][left]],
            [corners[0][bottom - 1], corners[1][right - 1]],
        ]
        blocks.append(_Block(np.array(ends), (bottom - top, right - left)))
    return blocks, [tuple(np.diff(cut).tolist()) for cut in cuts]


def _as_guesses(
    initial: Any, frame: tuple[int, ...], pixels: list[Indices], on_grid: bool
) -> Array:
    """Return one guess a window."""
    guesses, windows = as_array(initial, "initial"), tuple(map(len, pixels))[: 1 + on_grid]
    if guesses.shape == (2,):
        if np.isnan(one := as_floats(guesses.compute(), "initial")).any():
            raise ValueError("initial is NaN.")
        return da.broadcast_to(one, (*windows, 2))
    if guesses.shape == (*windows, 2):
        return guesses
    if guesses.shape == (*frame, 2):
        return guesses[pixels[0]][:, pixels[1]] if on_grid else guesses.vindex[pixels[0], pixels[1]]
    raise ValueError(
        f"initial has shape {guesses.shape}, but must be one (vx, vy), one a window "
        f"{(*windows, 2)} or one a pixel {(*frame, 2)}."
    )


def _span(block: ArrayLike, *, frame: Indices) -> Indices:
    """Return the least and the greatest (row, column) shift among these guesses and zero."""
    guesses = as_floats(block, "initial").reshape(-1, 2)[:, ::-1]
    if np.isinf(guesses).any():
        raise ValueError("initial has infinite values.")
    guesses = guesses[~np.isnan(guesses).any(axis=1)].clip(-frame, frame)
    ends = np.floor(guesses.min(axis=0, initial=0)), np.ceil(guesses.max(axis=0, initial=0))
    return np.array(ends, np.intp)


def _match(
    first: Image,
    second: Image,
    guesses: ArrayLike | None,
    *,
    block: _Block,
    origin: Indices,
    **options: Any,
) -> Peaks:
    initial = None if guesses is None else as_floats(guesses, "initial")
    own: tuple[slice, ...] = ()
    if block.positions is None:
        # The crop has windows of its own around the block's, which a NaN guess leaves out.
        centres = _core.lay_windows(
            first.shape, options["window"], options["search"], options["step"], None
        )
        middle = block.corners[0] - origin + (np.array(options["window"]) - 1) / 2
        skipped = map(np.searchsorted, centres, middle)
        own = tuple(slice(at, at + size) for at, size in zip(skipped, block.shape, strict=True))
        if initial is not None:
            given, initial = initial, np.full((*map(len, centres), 2), np.nan)
            initial[own] = given
    else:
        options["positions"] = block.positions - origin
    # Alpha matters only as a mask, which lets frames of different colour kinds be read alike.
    values, masks = zip(*map(_without_alpha, (first, second)), strict=True)
    found = match_whole(
        *values, initial=initial, valid=masks, channel_axis=-1, color=None, **options
    )
    displacements, scores = found.displacements[own], found.scores[own]
    if options["peaks"] is None:  # the windows around the block's may have had more
        most = np.isfinite(scores).sum(axis=-1).max(initial=1)
        displacements, scores = displacements[..., :most, :], scores[..., :most]
    return displacements.copy(), scores.copy()


def _without_alpha(image: Image) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    if image.color != "rgba":
        return image.values, image.valid
    return image.values[..., :3], shown_pixels(image.values, image.valid)


def _count_peaks(found: Peaks) -> int:
    return int(found[1].shape[-1])


def _padded(found: Peaks, *, index: int, peaks: int) -> NDArray[np.float32]:
    widths = [(0, 0)] * found[index].ndim
    widths[found[1].ndim - 1] = (0, peaks - _count_peaks(found))
    return np.pad(found[index], widths, constant_values=np.nan) if np.any(widths) else found[index]


def _match_blocks(
    frames: list[Tiles], blocks: list[_Block], guesses: Array | None, options: dict[str, Any]
) -> list[Task]:
    frame, window = frames[0].shape, np.array(options["window"])
    step = np.minimum(options["step"], frame + 1)
    margin = np.minimum(options["search"], frame) + _core.MATCH_MARGIN
    parts = [None] * len(blocks) if guesses is None else blocks_of(guesses)
    spans = [np.zeros((2, 2), np.intp)] * len(blocks)
    if guesses is not None:
        spans = compute([task(_span, part, frame=frame) for part in parts])
    tasks = []
    for block, part, span in zip(blocks, parts, spans, strict=True):
        low, high = block.corners + span + [-margin, window + margin]
        # A crop is no smaller than a window, and starts where the whole frame's grid has one.
        low, high = frames[0].clip(
            np.minimum(low, frame - window) // step * step, np.maximum(high, window)
        )
        size = (high - low).prod() * sum(tiles.pixel_bytes for tiles in frames)
        need = f"The windows from {tuple(block.corners[0].tolist())} on need all that they search"
        require_room(size, need, "Use smaller tiles, or a smaller search or initial")
        crops = (tiles.crop(low, high) for tiles in frames)
        tasks.append(task(_match, *crops, part, block=block, origin=low, **options))
    return tasks


def _read_frames(
    first: Any, second: Any, valid: Any, channel_axis: ChannelAxis, color: ColorName
) -> list[Tiles]:
    named = zip((first, second), split_valid(valid), ("first", "second"), strict=True)
    frames = [Tiles(given, mask, channel_axis, color, name) for given, mask, name in named]
    if frames[0].shape.tolist() != frames[1].shape.tolist():
        sizes = " and ".join("x".join(map(str, tiles.shape)) for tiles in frames)
        raise ValueError(f"first and second must have the same shape, but are {sizes} pixels.")
    return frames


def _check(frames: list[Tiles], options: dict[str, Any]) -> None:
    """Match a few pixels like the frames', which refuses bad channels, peaks and refine at once."""
    probes = [tiles.probe for tiles in frames]
    shapes = [(*[3] * len(probe.shape), probe.values.shape[-1]) for probe in probes]
    images = [
        replace(probe, values=np.ones(shape)) for probe, shape in zip(probes, shapes, strict=True)
    ]
    for image in images:
        _core.describe_tile(parts_of(image), False)
    values = [_without_alpha(image)[0] for image in images]
    few = {**options, "window": 3, "search": 1, "step": 2}
    match_whole(*values, channel_axis=-1, color=None, **few)


def match(
    first: Any,
    second: Any,
    *,
    window: PerAxis = 9,
    search: PerAxis = 10,
    step: PerAxis = 1,
    positions: ArrayLike | None = None,
    initial: Any = None,
    peaks: int | None = 4,
    refine: Literal["peak", "gradient"] = "peak",
    valid: Any = None,
    channel_axis: ChannelAxis = "auto",
    color: ColorName = "auto",
    progress: bool = False,
) -> Matches:
    """Match windows between frames in tiles, as :func:`votefield.match` does.

    Parameters
    ----------
    first, second, valid, initial : dask.array.Array or array_like
        In any tiles. The work is divided by those of `first`.
    window, search, step, positions, refine, channel_axis, color
        As for :func:`votefield.match`.
    peaks : int or None
        None keeps all, and so has to match during the call, to learn the result's shape.
    progress : bool
        Show a bar of the passes that the call itself makes.

    Returns
    -------
    Matches
        Its `displacements` and `scores` are lazy Dask arrays. ``dask.compute(matches)`` makes both
        in one pass.

    Examples
    --------
    >>> import dask.array as da
    >>> import votefield.dask as vfd
    >>> first = da.random.default_rng(0).random((64, 64), chunks=20)
    >>> second = da.roll(first, (2, 5), axis=(0, 1))
    >>> found = vfd.match(first, second, window=32, step=16, search=8)
    >>> found.displacements[1, 1, 0].compute().round(2)
    array([5., 2.], dtype=float32)
    """
    sizes = as_per_axis(window, "window"), as_per_axis(search, "search"), as_per_axis(step, "step")
    options = {
        "window": sizes[0],
        "search": sizes[1],
        "step": sizes[2],
        "peaks": peaks,
        "refine": refine,
    }
    places = as_positions(positions)

    def run(report: Report) -> Matches:
        frames = _read_frames(first, second, valid, channel_axis, color)
        _check(frames, options)
        frame = tuple(frames[0].shape.tolist())
        y, x = _core.lay_windows(frame, *sizes, places)
        corners = [
            (at - (side - 1) / 2).astype(np.intp) for at, side in zip((y, x), sizes[0], strict=True)
        ]
        pixels = [
            np.ceil(at).astype(np.intp).clip(0, size - 1)
            for at, size in zip((y, x), frame, strict=True)
        ]
        guesses = None if initial is None else _as_guesses(initial, frame, pixels, places is None)
        if places is None:
            blocks, chunks = _grid_blocks(frames[0], corners, pixels)
        elif len(places) == 0:
            empty = da.zeros((0, peaks or 1, 2), dtype=np.float32)
            return Matches(x, y, empty, empty[..., 0])
        else:
            groups = [own for _, own in group_rows(frames[0].tiles_of(np.transpose(pixels)))]
            ends = np.transpose(corners)
            blocks = [
                _Block(np.array([ends[own].min(0), ends[own].max(0)]), own.shape, places[own])
                for own in groups
            ]
            order, chunks = np.concatenate(groups), [tuple(map(len, groups))]
            guesses = None if guesses is None else guesses[order]
        guesses = None if guesses is None else guesses.rechunk((*chunks, 2))
        found, count = _match_blocks(frames, blocks, guesses, options), peaks
        advance(report, 0.1)
        if count is None:
            found = persist(found)
            count = max(compute([task(_count_peaks, part) for part in found]))
        arrays = [
            array_of(
                [task(_padded, part, index=index, peaks=count) for part in found],
                [*chunks, *last],
                np.float32,
            )
            for index, last in enumerate([[[count], [2]], [[count]]])
        ]
        return Matches(
            x, y, *(array if places is None else array[order.argsort()] for array in arrays)
        )

    return with_progress(progress, "match", run)
