"""The mean-shift filter of an image in tiles."""

from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import Floats
from .._images import ChannelAxis, ColorName, Image
from .._runtime import Report, with_progress
from .._smooth import filter_options
from .._smooth import smooth as smooth_whole
from ._digest import Plan, parts_of, plan_smoothing
from ._tasks import Array, Task, advance, array_of, compute, item, require_room, task, task_limit
from ._tiles import Indices, Tiles, cut, slices

# Nearly all paths stay within this many windows of their start.
_USUAL_REACHES = 12


def _filter(
    image: Image, *, plan: Plan, origin: Indices, box: Indices, whole: Indices, positions: bool
) -> tuple[Floats, Floats] | None:
    """Smooth the `box` of a crop that starts at `origin`; None if a path needs a wider crop."""
    for halo in _USUAL_REACHES * plan.reach, whole:
        low = np.maximum(box[0] - halo, origin)
        high = np.minimum(box[1] + halo, origin + image.shape)
        part = cut(image, index=slices(low - origin, high - origin))
        begin, end = (box - low).tolist()
        places = low.tolist(), whole.tolist(), begin, end
        found = _core.smooth_crop(parts_of(part), plan.options(), plan.extremes, *places, positions)
        if found is not None:
            values, ends = (rows.reshape(*part.shape, -1)[slices(*(box - low))] for rows in found)
            return values.copy(), ends.copy()
        if part.shape == image.shape:
            break
    return None


def _stays_inside(result: object) -> bool:
    return result is not None


def _filter_tiles(tiles: Tiles, plan: Plan, positions: bool) -> list[Task]:
    def crop_of(number: tuple[int, ...], reaches: int) -> tuple[Indices, Indices]:
        low, high = tiles.box(number)
        halo = np.minimum(min(reaches, 2**31) * (plan.reach + 1), tiles.shape)
        return tiles.clip(low - halo, high + halo)

    def attempt(number: tuple[int, ...], reaches: int) -> Task:
        (low, high), box = crop_of(number, reaches), np.array(tiles.box(number))
        need = f"The tile at {tuple(box[0].tolist())} needs the pixels that its paths reach"
        remedy = "Use smaller tiles, a smaller spatial_bandwidth or fewer max_iterations"
        require_room((high - low).prod() * tiles.pixel_bytes, need, remedy)
        crop = tiles.crop(low, high)
        return task(
            _filter, crop, plan=plan, origin=low, box=box, whole=tiles.shape, positions=positions
        )

    def is_cheap(number: tuple[int, ...]) -> bool:
        crop, own = (
            np.diff(box, axis=0).prod() for box in (crop_of(number, safe), tiles.box(number))
        )
        return bool(crop <= 16 * own and crop * tiles.pixel_bytes <= task_limit())

    # A step is shorter than the window's reach, so no path can leave this halo. Where that is too
    # dear, as in a volume, trial runs find one that no path does leave.
    safe = plan.max_iterations + 1
    reaches = dict.fromkeys(tiles.numbers, safe)
    doubtful, trial = (
        [number for number in tiles.numbers if not is_cheap(number)],
        _USUAL_REACHES // 2,
    )
    while doubtful and trial < safe:
        enough = compute([task(_stays_inside, attempt(number, trial)) for number in doubtful])
        reaches.update((n, trial) for n, good in zip(doubtful, enough, strict=True) if good)
        doubtful, trial = [number for number in doubtful if reaches[number] == safe], 2 * trial
    return [attempt(number, reaches[number]) for number in tiles.numbers]


def _blur(image: Image, **options: Any) -> tuple[Floats, Floats]:
    layout: dict[str, Any] = {"valid": image.valid, "channel_axis": -1, "color": image.color}
    return smooth_whole(image.values, return_positions=True, blurring=True, **layout, **options)


def smooth(
    image: Any,
    *,
    spatial_bandwidth: ArrayLike | None = None,
    range_bandwidth: ArrayLike | None = None,
    kernel: str = "epanechnikov",
    blurring: bool = False,
    max_iterations: int | None = None,
    valid: Any = None,
    channel_axis: ChannelAxis = "auto",
    color: ColorName = "auto",
    value_range: ArrayLike | None = None,
    return_positions: bool = False,
    progress: bool = False,
) -> Array | tuple[Array, Array]:
    """Filter an image in tiles, to the same bits as :func:`votefield.smooth` does.

    Parameters
    ----------
    image, valid : dask.array.Array or array_like
        In any tiles. The call reads the image, for the defaults and to check it.
    spatial_bandwidth, range_bandwidth, kernel, max_iterations, channel_axis, color, value_range
        As for :func:`votefield.smooth`.
    blurring : bool
        Ties every pixel to every other, so the image must fit in one task.
    return_positions : bool
        Also return where each pixel came to rest.
    progress : bool
        Show a bar of the passes that the call itself makes.

    Returns
    -------
    smoothed, positions : dask.array.Array
        Lazy, in the image's tiles. The second only if `return_positions` is true.

    Examples
    --------
    >>> import dask.array as da
    >>> import votefield.dask as vfd
    >>> image = da.from_array([[10, 12, 14, 90, 94]], chunks=2)
    >>> vfd.smooth(image, spatial_bandwidth=5, range_bandwidth=20).compute().round(3)
    array([[12., 12., 12., 92., 92.]])
    """
    scales: dict[str, Any] = {
        "spatial_bandwidth": spatial_bandwidth,
        "range_bandwidth": range_bandwidth,
        "value_range": value_range,
        "max_iterations": max_iterations,
    }
    options = filter_options(kernel=kernel, blurring=blurring, **scales)

    def run(report: Report) -> Array | tuple[Array, Array]:
        tiles = Tiles(image, valid, channel_axis, color, "image")
        if blurring:
            size = 8 * tiles.shape.prod() * (tiles.channels + len(tiles.shape))  # as points
            require_room(size, "blurring=True needs all the pixels", "Use blurring=False")
            _blur(tiles.probe, kernel=kernel, **scales)  # checks the arguments
            whole = tiles.crop(0 * tiles.shape, tiles.shape)
            blocks = [task(_blur, whole, kernel=kernel, **scales)]
        else:
            plan = plan_smoothing(tiles, options, str(kernel))
            advance(report, 0.5)
            blocks = _filter_tiles(tiles, plan, bool(return_positions))

        def gather(index: int, width: int) -> Array:
            chunks = tiles.shape[:, None] if blurring else tiles.chunks
            parts = [item(block, index) for block in blocks]
            return array_of(parts, [*chunks, [width]], np.float64).rechunk((*tiles.chunks, -1))

        values, axis = gather(0, tiles.channels), tiles.channel_axis
        smoothed = values[..., 0] if axis is None else da.moveaxis(values, -1, axis)
        return (smoothed, gather(1, len(tiles.shape))) if return_positions else smoothed

    return with_progress(progress, "smooth", run)
