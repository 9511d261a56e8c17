"""Second-order voting: the curves, surfaces and junctions of points and images."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Floats, as_floats, as_rows, keep_masks
from ._images import Image, as_image, as_integer
from ._runtime import with_progress


@dataclass(frozen=True, eq=False)
class Structure:
    """The tensors that some points or pixels received, and what they say.

    Below, ``...`` is the number of points or queries, or the image's shape. The floats are float64
    for points and float32 for images.

    Attributes
    ----------
    tensors : ndarray, shape (..., d, d)
        The sum of the votes.
    saliency : ndarray, shape (..., d)
        Each eigenvalue less the next smaller one, and last the smallest. In 2-D that is how much a
        place is (curve, junction), and in 3-D (surface, curve, junction).
    directions : ndarray, shape (..., d, d)
        One unit eigenvector a row, of either sign. ``directions[..., 0, :]`` is the normal of a
        surface, and ``directions[..., -1, :]`` the tangent of a curve.
    dimension : ndarray of int32, shape (...)
        1 on a curve, 2 on a surface, and so on. It is 0 at a junction, and where no direction
        stands out or no vote arrived. It is the kind of structure; `saliency` is its strength.
    feature, sigma, threshold
        What was used on an image; passing them back gives the same result. None for points.
    """

    tensors: NDArray[np.floating[Any]]
    saliency: NDArray[np.floating[Any]]
    directions: NDArray[np.floating[Any]]
    dimension: NDArray[np.int32]
    feature: str | None = None
    sigma: float | None = None
    threshold: float | None = None

    def __repr__(self) -> str:
        size = " x ".join(map(str, self.dimension.shape))
        if self.feature is None:
            return f"Structure({size} points in {self.saliency.shape[-1]}-D)"
        return f"Structure({size} pixels, feature={self.feature!r})"


def _as_number(given: ArrayLike, name: str) -> float:
    if given is None or isinstance(given, str) or np.ndim(given) != 0:
        raise ValueError(f"{name} must be one number, got {given!r}.")
    return float(as_floats(given, name))


def _as_normals(given: ArrayLike, points: Floats) -> Floats:
    normals = as_floats(given, "normals")
    if normals.ndim not in (2, 3):
        raise ValueError(
            f"normals has shape {normals.shape}, but points has shape {points.shape}. Give one "
            "normal a point as (n, d), or k of them as (n, k, d)."
        )
    return normals[:, None] if normals.ndim == 2 else normals


def _as_grey(given: ArrayLike, valid: ArrayLike | None, channel_axis: object) -> Image:
    shape = np.shape(given := keep_masks(given))
    if len(shape) not in (2, 3):
        raise ValueError(f"image has shape {shape}, but must be a grey image or volume.")
    if channel_axis is not None and channel_axis != "auto":
        raise ValueError(
            f'channel_axis must be "auto" or None, got {channel_axis!r}. Pass one channel as image.'
        )
    if channel_axis is not None and len(shape) == 3 and shape[-1] <= 4:
        raise ValueError(
            f"image has shape {shape}, so its last axis may be colour. Pass one channel or a grey "
            "image, or give channel_axis=None if it is a volume."
        )
    return as_image(given, valid, None, None)


def tensor_vote(
    points: ArrayLike,
    *,
    bandwidth: float,
    normals: ArrayLike | None = None,
    queries: ArrayLike | None = None,
    passes: int = 2,
    progress: bool = False,
) -> Structure:
    """Find the curves, surfaces and junctions that points lie on, among noise and outliers.

    Each point tells its neighbours which normal they would have if a circular arc joined the two.

    Parameters
    ----------
    points : array_like, shape (n, d)
        One row is one point, in 2 to 256 dimensions.
    bandwidth : float
        The standard deviation of the votes' decay with distance; they reach 4 bandwidths. Take two
        or three times the spacing of the points, and at least ten times their noise.
    normals : array_like, shape (n, d) or (n, k, d), optional
        A normal for each point, or k that span its normal space, such as two for a curve in 3-D.
        Their lengths and signs do not matter. Without them the points start as balls.
    queries : array_like, shape (m, d), optional
        Where the last pass is collected. The default is the points.
    passes : int
        After each pass but the last, the points vote again with the directions that they received,
        without the ball part and with the saliencies sharpened. 1 gives the plain sum of votes.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Structure

    Examples
    --------
    >>> import votefield as vf
    >>> cross = [(t, 0) for t in range(-9, 10)] + [(0, t) for t in range(-9, 10)]
    >>> found = vf.tensor_vote(cross, bandwidth=2, queries=[(0, 0), (7.5, 0)])
    >>> found.dimension, abs(found.directions[1, 0]).round(3)
    (array([0, 1], dtype=int32), array([0., 1.]))
    """
    rows = as_rows(points, "points")
    call = partial(
        _core.tensor_vote,
        rows,
        _as_number(bandwidth, "bandwidth"),
        None if normals is None else _as_normals(normals, rows),
        None if queries is None else as_rows(queries, "queries"),
        as_integer(passes, "passes"),
    )
    return Structure(*with_progress(progress, "tensor vote", call))


def tensor_vote_image(
    image: ArrayLike,
    *,
    bandwidth: ArrayLike,
    feature: Literal["ridges", "bright", "dark", "edges"] = "ridges",
    sigma: float | None = None,
    scales: int = 3,
    threshold: float | None = None,
    passes: int = 2,
    valid: ArrayLike | None = None,
    channel_axis: Literal["auto"] | None = "auto",
    progress: bool = False,
) -> Structure:
    """Let an image's ridges or edges vote at every pixel, so that gaps close and clutter fades.

    ``saliency[..., 0]`` shows the curves of an image or the sheets of a volume, and
    ``saliency[..., 1]`` the junctions of an image or the tubes of a volume. A long, straight
    feature gets about its contrast. Directions are in index order.

    Parameters
    ----------
    image : array_like
        A grey image or volume, of any real dtype.
    bandwidth : float or sequence of float
        In pixels; gaps of up to about twice this close. One number an axis describes voxels that
        are not cubes: give one length divided by each spacing. Directions are then in true space.
    feature : {"ridges", "bright", "dark", "edges"}
        What votes: bright ridges, dark ones, whichever of the two stand out more, or edges.
    sigma : float, optional
        The Gaussian blur before features are taken, in pixels of the finest axis. Half the width
        of the thinnest ridges suits it best. The default is a sixth of the bandwidth, and at
        least 1.
    scales : int
        Ridges are sought at this many blurs, each twice the one before, and vote from the one that
        shows them best. 3 suits ridges up to 12 sigmas wide, and 1 up to 3. Edges use the
        first blur alone.
    threshold : float, optional
        Features of no more contrast than this do not vote. The default follows the noise.
    passes : int
        After each pass but the last, features that received little support are weakened.
    valid : array_like of bool, optional
        True where a pixel is to be read. The others, and those that are NaN, infinite or masked,
        only receive votes.
    channel_axis : "auto" or None
        "auto" refuses a 3-D array whose last axis is 4 or shorter, as it may be a colour image.
        None takes it for a volume.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Structure

    Examples
    --------
    >>> import numpy as np
    >>> import votefield as vf
    >>> image = np.zeros((41, 101))
    >>> image[20, :45] = image[20, 56:] = 1
    >>> found = vf.tensor_vote_image(image, bandwidth=8)
    >>> found.feature, int(found.saliency[:, 50, 0].argmax())
    ('bright', 20)
    """
    source = _as_grey(image, valid, channel_axis)
    if bandwidth is None or np.ndim(bandwidth) > 1:
        raise ValueError(f"bandwidth must be a number, or one an axis, got {bandwidth!r}.")
    call = partial(
        _core.tensor_vote_image,
        source.values,
        source.valid,
        as_floats(bandwidth, "bandwidth").ravel().tolist(),
        str(feature),
        None if sigma is None else _as_number(sigma, "sigma"),
        as_integer(scales, "scales"),
        None if threshold is None else _as_number(threshold, "threshold"),
        as_integer(passes, "passes"),
    )
    found = with_progress(progress, "tensor vote", call)
    return Structure(*found[0], *found[1:])
