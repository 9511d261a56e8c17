"""Matching windows between two frames by normalised cross-correlation."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Floats, as_floats
from ._frames import PerAxis, ValidPair, as_frames, as_per_axis
from ._images import ChannelAxis, ColorName, as_integer
from ._runtime import with_progress


@dataclass(frozen=True, eq=False)
class Matches:
    """The correlation peaks of each window, best first. A missing peak is NaN.

    With `positions`, the leading axes ``(rows, cols)`` are one axis with an entry a position, and
    `x` and `y` both have that length.

    Attributes
    ----------
    x : ndarray, shape (cols,)
    y : ndarray, shape (rows,)
        The windows' centres in the first frame.
    displacements : ndarray of float32, shape (rows, cols, k, 2)
        ``(vx, vy)``, so that ``second[y + vy, x + vx]`` looks like ``first[y, x]``.
    scores : ndarray of float32, shape (rows, cols, k)
        The correlation, from -1 to 1, at each peak's whole displacement.
    """

    x: Floats
    y: Floats
    displacements: NDArray[np.float32]
    scores: NDArray[np.float32]

    def __repr__(self) -> str:
        *windows, peaks = self.scores.shape
        return f"Matches({'x'.join(map(str, windows))} windows, up to {peaks} peaks each)"


def _as_pairs(given: ArrayLike | None, name: str, pair: str) -> Floats | None:
    if given is None:
        return None
    pairs = as_floats(given, name)
    if pairs.shape[-1:] != (2,):
        raise ValueError(f"{name} has shape {pairs.shape}, but its last axis must hold {pair}.")
    return pairs


def as_positions(given: ArrayLike | None) -> Floats | None:
    """Return one (row, column) a window, if any are given."""
    centres = _as_pairs(given, "positions", "(row, column)")
    if centres is not None and centres.ndim > 2:
        raise ValueError(f"positions has shape {centres.shape}, but must be (n, 2).")
    return None if centres is None else centres.reshape(-1, 2)


def match(
    first: ArrayLike,
    second: ArrayLike,
    *,
    window: PerAxis = 9,
    search: PerAxis = 10,
    step: PerAxis = 1,
    positions: ArrayLike | None = None,
    initial: ArrayLike | None = None,
    peaks: int | None = 4,
    refine: Literal["peak", "gradient"] = "peak",
    valid: ValidPair = None,
    channel_axis: ChannelAxis = "auto",
    color: ColorName = "auto",
    progress: bool = False,
) -> Matches:
    """Find where each window of one frame lies in the next, by zero-mean normalised correlation.

    A score uses the pixels that are inside both frames and valid in both. Channels are centred
    one by one and then pooled.

    Parameters
    ----------
    first, second : array_like, shape (H, W) or (H, W, channels)
        Frames of one shape and any real dtype.
    window : int or (rows, columns)
        The window's side. An even one is centred between pixels.
    search : int or (rows, columns)
        The largest displacement from zero, or from `initial`. Zero holds an axis fixed.
    step : int or (rows, columns)
        1 puts a window on every pixel. A longer step takes whole windows, from the top left.
    positions : array_like, shape (n, 2), optional
        The ``(row, column)`` of each window's centre, in place of a grid.
    initial : array_like, optional
        ``(vx, vy)`` to search around: one for all, one a window, or one a pixel. The result
        includes it. A window whose own guess is NaN gets no peak.
    peaks : int or None
        How many peaks to keep for each window. None keeps all.
    refine : {"peak", "gradient"}
        How a peak is placed between pixels: by a fit to the scores around it, or by iterating on
        the images from there, which is slower and more accurate.
    valid : array_like of bool, shape (H, W), or a pair of them, optional
        True where a pixel is to be used. NaN, masked and transparent pixels never are.
    channel_axis, color
        As in :func:`smooth`.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Matches

    Examples
    --------
    >>> import numpy as np
    >>> import votefield as vf
    >>> first = np.random.default_rng(0).random((64, 64))
    >>> second = np.roll(first, (2, 5), axis=(0, 1))  # down by 2 and right by 5
    >>> found = vf.match(first, second, window=32, step=16, search=8)
    >>> found.x, found.displacements[1, 1, 0].round(2)
    (array([15.5, 31.5, 47.5]), array([5., 2.], dtype=float32))
    """
    if not isinstance(refine, str) or refine not in ("peak", "gradient"):
        raise ValueError(f'refine must be "peak" or "gradient", got {refine!r}.')
    centres = as_positions(positions)
    call = partial(
        _core.match,
        *as_frames(first, second, valid, channel_axis, color),
        as_per_axis(window, "window"),
        as_per_axis(search, "search"),
        as_per_axis(step, "step"),
        centres,
        _as_pairs(initial, "initial", "(vx, vy)"),
        None if peaks is None else as_integer(peaks, "peaks"),
        refine == "gradient",
    )
    x, y, count, displacements, scores = with_progress(progress, "match", call)
    shape = (len(y), len(x), count) if centres is None else (len(x), count)
    return Matches(x, y, displacements.reshape(*shape, 2), scores.reshape(shape))
