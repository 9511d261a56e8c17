"""Dense motion between two frames, and its layers."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._frames import PerAxis, ValidPair, as_frames, as_per_axis
from ._images import ChannelAxis, ColorName
from ._runtime import with_progress


@dataclass(frozen=True, eq=False)
class Motion:
    """How each pixel of the first frame moves.

    Attributes
    ----------
    flow : ndarray of float32, shape (H, W, 2)
        ``(vx, vy)``, so that ``second[y + vy, x + vx]`` looks like ``first[y, x]``. It is NaN only
        where the first frame's pixel was left out.
    confidence : ndarray of float32, shape (H, W)
        From 0 to 1; higher where the error is likely to be smaller.
    occluded : ndarray of bool, shape (H, W)
        True where the second frame does not show the pixel. Its flow comes from its neighbours.
    layers : ndarray of int32, shape (H, W)
        Surfaces that move as one, numbered from the largest; -1 where the pixel was left out.
    search : (rows, columns)
        The range that was given, or else the least that holds the flow.
    """

    flow: NDArray[np.float32]
    confidence: NDArray[np.float32]
    occluded: NDArray[np.bool_]
    layers: NDArray[np.int32]
    search: tuple[int, int]

    @property
    def n_layers(self) -> int:
        """The number of layers."""
        return int(self.layers.max()) + 1

    def __repr__(self) -> str:
        layers = "1 layer" if self.n_layers == 1 else f"{self.n_layers} layers"
        shape = "x".join(map(str, self.layers.shape))
        return f"Motion({layers} in {shape} pixels, {self.occluded.mean():.1%} occluded)"


def motion(
    first: ArrayLike,
    second: ArrayLike,
    *,
    search: PerAxis | None = None,
    valid: ValidPair = None,
    method: Literal["full", "paper"] = "full",
    channel_axis: ChannelAxis = "auto",
    color: ColorName = "auto",
    progress: bool = False,
) -> Motion:
    """Find the dense flow from one frame to the next, and the layers that move as one.

    Parameters
    ----------
    first, second : array_like, shape (H, W) or (H, W, channels)
        Frames of one shape and any real dtype.
    search : int or (rows, columns), optional
        The largest displacement. Zero holds an axis fixed, as in rectified stereo. By default the
        range is found from the frames.
    valid : array_like of bool, shape (H, W), or a pair of them, optional
        True where a pixel is to be used. NaN, masked and transparent pixels never are.
    method : {"full", "paper"}
        "paper" takes only the three steps of Wang, Lu and Liu: all correlation peaks, the densest
        of them, and mean shift. It is slower and several times less accurate.
    channel_axis, color
        As in :func:`smooth`.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Motion

    Examples
    --------
    >>> import numpy as np
    >>> import votefield as vf
    >>> rng = np.random.default_rng(0)
    >>> first = rng.random((90, 120))
    >>> second = first.copy()
    >>> first[30:60, 40:70] = second[32:62, 45:75] = rng.random((30, 30))  # down 2 and right 5
    >>> result = vf.motion(first, second)
    >>> result.flow[45, 55].round(1), result.n_layers
    (array([5., 2.], dtype=float32), 2)
    """
    if not isinstance(method, str) or method not in ("full", "paper"):
        raise ValueError(f'method must be "full" or "paper", got {method!r}.')
    frames = as_frames(first, second, valid, channel_axis, color)
    radii = None if search is None else as_per_axis(search, "search")
    call = partial(_core.motion, *frames, radii, method == "paper")
    flow, confidence, occluded, layers, (rows, columns) = with_progress(progress, "motion", call)
    shape = frames[0][0].shape[:2]
    return Motion(
        flow=flow.reshape(*shape, 2),
        confidence=confidence.reshape(shape),
        occluded=occluded.view(bool).reshape(shape),
        layers=layers.reshape(shape),
        search=(rows, columns),
    )
