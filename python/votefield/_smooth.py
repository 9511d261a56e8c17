"""The mean-shift filter."""

from functools import partial
from typing import Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Floats, as_floats
from ._images import ChannelAxis, ColorName, as_image, as_integer
from ._runtime import with_progress


def _as_numbers(given: ArrayLike | None, name: str) -> list[float]:
    if given is None:
        return []
    numbers = as_floats(given, name)
    if numbers.ndim > 1 or numbers.size == 0:
        raise ValueError(f"{name} must be a number or a sequence of them, got {given!r}.")
    return [float(number) for number in numbers.flat]


def _as_ranges(given: ArrayLike | None) -> list[tuple[float, float]]:
    if given is None:
        return []
    ranges = as_floats(given, "value_range")
    if ranges.ndim not in (1, 2) or ranges.shape[-1] != 2 or ranges.size == 0:
        raise ValueError(f"value_range must be (low, high), or one pair a band, got {given!r}.")
    return [(low, high) for low, high in ranges.reshape(-1, 2).tolist()]


def filter_options(
    spatial_bandwidth: ArrayLike | None,
    range_bandwidth: ArrayLike | None,
    value_range: ArrayLike | None,
    kernel: str,
    blurring: bool,
    max_iterations: int | None,
) -> _core.SmoothOptions:
    """Convert the arguments that `smooth` and `segment` share."""
    return _core.SmoothOptions(
        _as_numbers(spatial_bandwidth, "spatial_bandwidth"),
        _as_numbers(range_bandwidth, "range_bandwidth"),
        _as_ranges(value_range),
        str(kernel),
        bool(blurring),
        None if max_iterations is None else as_integer(max_iterations, "max_iterations"),
    )


class _Keywords(TypedDict, total=False):
    spatial_bandwidth: ArrayLike | None
    range_bandwidth: ArrayLike | None
    kernel: str
    blurring: bool
    max_iterations: int | None
    valid: ArrayLike | None
    channel_axis: ChannelAxis
    color: ColorName
    value_range: ArrayLike | None
    progress: bool


@overload
def smooth(
    image: ArrayLike, *, return_positions: Literal[False] = False, **keywords: Unpack[_Keywords]
) -> Floats: ...
@overload
def smooth(
    image: ArrayLike, *, return_positions: Literal[True], **keywords: Unpack[_Keywords]
) -> tuple[Floats, Floats]: ...
def smooth(
    image: ArrayLike,
    *,
    spatial_bandwidth: ArrayLike | None = None,
    range_bandwidth: ArrayLike | None = None,
    kernel: str = "epanechnikov",
    blurring: bool = False,
    max_iterations: int | None = None,
    valid: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    color: ColorName = "auto",
    value_range: ArrayLike | None = None,
    return_positions: bool = False,
    progress: bool = False,
) -> Floats | tuple[Floats, Floats]:
    """Give each pixel the value of its mode in the joint space of position and value.

    This flattens noise and fine texture, and keeps edges. ``kernel="gaussian", blurring=True`` on
    a grey image is the procedure of Wang, Lu and Liu, section 4.1.

    Parameters
    ----------
    image : array_like
        An image or a volume, of any real dtype and range. Pixels that are NaN, infinite, masked or
        fully transparent are left out.
    spatial_bandwidth : float or sequence of float, optional
        In pixels: one number, or one an axis in index order. The default is 4 (3 in a volume) for
        the flat window, and half of that for the Gaussian.
    range_bandwidth : float or sequence of float, optional
        In Lab units for colour; otherwise in the image's own, and it may be one a band. The default
        is 9% of `value_range` for the flat window, and more if the image is noisy.
    kernel : {"epanechnikov", "gaussian"}
        The density's profile. "epanechnikov" gives the flat window, whose radii are the bandwidths.
    blurring : bool
        Move all pixels and let them vote again from there, until they have collapsed into clusters.
    max_iterations : int, optional
        The most steps that a pixel takes, 100 by default. Not for `blurring`.
    valid : array_like of bool, optional
        True where a pixel is to be used. It has the image's shape without the channels.
    channel_axis : int, None or "auto"
        None for a grey image or volume. "auto" knows only 2-D arrays, which are grey, and 3-D ones
        whose last axis has length 3 or 4.
    color : {"auto", "rgb", "rgba", None}
        None compares the channels as they are. "auto" takes a last axis of 3 for RGB, and one of 4
        for RGBA if every pixel is either opaque or transparent.
    value_range : (low, high), optional
        The values of black and white, or one such pair a band. It is read from the data otherwise.
    return_positions : bool
        Also return where each pixel came to rest.
    progress : bool
        Show a progress bar.

    Returns
    -------
    smoothed : ndarray of float64
        In the image's shape and units, and NaN where a pixel was left out.
    positions : ndarray, shape (rows, columns, 2) or (slices, rows, columns, 3)
        In index order. Only if `return_positions` is true.

    Examples
    --------
    >>> import votefield as vf
    >>> vf.smooth([[10, 12, 14, 90, 94]], spatial_bandwidth=5, range_bandwidth=20).round(3)
    array([[12., 12., 12., 92., 92.]])
    """
    source = as_image(image, valid, channel_axis, color)
    options = filter_options(
        spatial_bandwidth, range_bandwidth, value_range, kernel, blurring, max_iterations
    )
    call = partial(
        _core.smooth, source.values, source.color, source.valid, options, bool(return_positions)
    )
    values, positions = with_progress(progress, "smooth", call)
    if source.channel_axis is None:
        smoothed = values.reshape(source.shape)
    else:
        smoothed = np.moveaxis(values.reshape(source.values.shape), -1, source.channel_axis)
    return (smoothed, positions.reshape(*source.shape, -1)) if return_positions else smoothed
