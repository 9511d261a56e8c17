"""A sum of Gaussian blobs, and what the functions that fit one have in common."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Floats, as_floats, keep_masks
from ._images import _as_readable, as_integer
from ._runtime import with_progress

Parts = tuple[list[int], NDArray[np.int64], Floats, Floats, float]


def as_grey(given: ArrayLike, channel_axis: Literal["auto"] | None) -> NDArray[Any]:
    """Return a signal, grey image or volume as the core reads it: with one channel, last."""
    if not (channel_axis is None or (isinstance(channel_axis, str) and channel_axis == "auto")):
        raise ValueError(
            f'channel_axis must be "auto" or None, got {channel_axis!r}. Blobs fit one channel at '
            "a time."
        )
    given = keep_masks(given)
    if np.ma.is_masked(given):
        raise ValueError("image has masked entries. Fill them first.")
    array = _as_readable(given, "image")
    if channel_axis is not None and array.ndim == 3 and array.shape[-1] in (3, 4):
        raise ValueError(
            f"image has shape {array.shape}, which looks like colour. Convert it to grey or pass "
            "one channel at a time; if it is a volume, give channel_axis=None."
        )
    return array[..., None]


def _as_integers(given: object, name: str) -> list[int]:
    return [as_integer(item, name) for item in np.atleast_1d(np.asarray(given, dtype=object))]


@dataclass(frozen=True, eq=False)
class Blobs:
    """The function ``offset + sum(weights * exp(-|(x - centers) / sigmas|**2 / 2))``.

    Positions are in pixels and in index order; pixel ``i`` lies at ``i``.

    Attributes
    ----------
    centers : ndarray of int, shape (k, ndim)
    sigmas : ndarray, shape (k, ndim)
    weights : ndarray, shape (k,)
        Each blob's height at its centre, in the image's units.
    offset : float
    shape : tuple of int
        The image's.
    kkt_residual : float or None
        From :func:`support_blobs` only: the most by which a pixel breaks its optimality
        condition, in the image's units.
    iterations : int or None
        From :func:`support_blobs` only: the solver's steps.
    """

    centers: NDArray[np.int64]
    sigmas: Floats
    weights: Floats
    offset: float
    shape: tuple[int, ...]
    kkt_residual: float | None = None
    iterations: int | None = None

    @property
    def support(self) -> float:
        """The share of the pixels that carry a blob."""
        carries = np.zeros(self.shape, dtype=bool)
        carries[tuple(np.transpose(self.centers))] = True
        return int(np.count_nonzero(carries)) / carries.size

    def __repr__(self) -> str:
        blobs = "1 blob" if len(self.weights) == 1 else f"{len(self.weights)} blobs"
        return f"Blobs({blobs} on {'x'.join(map(str, self.shape))} pixels)"

    def coefficients(self) -> Floats:
        """Return the weights as an image: zero where there is no blob, the sum where several are.

        Returns
        -------
        ndarray, shape `shape`

        Examples
        --------
        >>> import votefield as vf
        >>> vf.support_blobs([0, 5, 5, 5, 10], sigma=0.1, epsilon=1).coefficients().round(3)
        array([-2.,  0.,  0.,  0.,  2.])
        """
        return _core.blob_coefficients(parts_of(self)).reshape(self.shape)

    def render(
        self,
        shape: int | Sequence[int] | None = None,
        *,
        order: int | Sequence[int] = 0,
        axes: Sequence[ArrayLike] | None = None,
        progress: bool = False,
    ) -> Floats:
        """Evaluate the function or a derivative on a grid; by default, on the image's pixels.

        Parameters
        ----------
        shape : int or sequence of int, optional
            Cover the image's area with this many pixels, as `skimage.transform.resize` does. The
            function is sampled at their centres, and not smoothed first.
        order : int or sequence of int
            The derivative's order along each axis, at most 8, as in
            `scipy.ndimage.gaussian_filter`. It is per pixel of the image, whatever the grid.
        axes : sequence of array_like, optional
            In place of `shape`: rising coordinates for each axis, which may lie outside the image.
        progress : bool
            Show a progress bar.

        Returns
        -------
        ndarray of float64

        Examples
        --------
        >>> import numpy as np, votefield as vf
        >>> blob = vf.select_blobs(np.exp(-((np.arange(9) - 4) ** 2) / 2), 1, sigmas=[1])
        >>> blob.render(axes=[[3.5, 4, 4.5]]).round(3)
        array([0.882, 1.   , 0.882])
        >>> blob.render(axes=[[3, 5]], order=1).round(3)
        array([ 0.607, -0.607])
        """
        if axes is not None and shape is not None:
            raise ValueError("give shape or axes, not both.")
        grid = self._axes_for(shape) if axes is None else self._as_axes(axes)
        call = partial(_core.render_blobs, parts_of(self), grid, _as_integers(order, "order"))
        return with_progress(progress, "render", call).reshape([len(axis) for axis in grid])

    def _axes_for(self, shape: int | Sequence[int] | None) -> list[Floats]:
        sizes = list(self.shape) if shape is None else _as_integers(shape, "shape")
        if len(sizes) == 1:
            sizes *= len(self.shape)
        if len(sizes) != len(self.shape) or min(sizes) < 1 or math.prod(sizes) > 2**31:
            raise ValueError(
                f"shape must be one positive number or one an axis ({len(self.shape)}), with at "
                f"most 2^31 pixels in all, got {shape!r}."
            )
        pairs = zip(self.shape, sizes, strict=True)
        return [(np.arange(new) + 0.5) * (old / new) - 0.5 for old, new in pairs]

    def _as_axes(self, axes: Sequence[ArrayLike]) -> list[Floats]:
        grid = [as_floats(axis, "axes") for axis in axes] if np.iterable(axes) else []
        if len(grid) != len(self.shape) or any(axis.ndim != 1 for axis in grid):
            raise ValueError(f"axes must be a list of {len(self.shape)} 1-D arrays, one an axis.")
        return grid

    def refit(self, image: ArrayLike, *, progress: bool = False) -> "Blobs":
        """Return the same blobs with the weights and offset that fit an image by least squares.

        Blobs that lie far closer than their sigma leave the weights ill-determined. The error is
        then at most that of a ridge regression with a slight damping, whose size the manual gives.
        Such a fit takes far longer, and its weights can be large.

        Parameters
        ----------
        image : array_like, shape `shape`
            Usually the image that the blobs came from.
        progress : bool
            Show a progress bar.

        Returns
        -------
        Blobs

        Raises
        ------
        RuntimeError
            If the fit does not converge.

        Examples
        --------
        >>> import votefield as vf
        >>> signal = [0, 5, 5, 5, 10]
        >>> vf.support_blobs(signal, sigma=0.1, epsilon=1).refit(signal).weights.round(3)
        array([-5.,  5.])
        """
        call = partial(_core.refit_blobs, parts_of(self), as_grey(image, None))
        return blobs_from(with_progress(progress, "refit", call))


def parts_of(blobs: Blobs) -> Parts:
    """Return the fields as the core takes them, also if the user made or changed them."""
    centers = np.asarray(blobs.centers)
    if centers.dtype.kind not in "iu" and not np.array_equal(centers, np.round(centers)):
        raise ValueError("centers must hold whole numbers: a blob lies on a pixel.")
    return (
        list(blobs.shape),
        np.require(centers, np.int64, ["C", "A"]),
        as_floats(blobs.sigmas, "sigmas"),
        as_floats(blobs.weights, "weights"),
        blobs.offset,
    )


def blobs_from(
    parts: Parts, kkt_residual: float | None = None, iterations: int | None = None
) -> Blobs:
    """Wrap what the core returns."""
    shape, centers, sigmas, weights, offset = parts
    return Blobs(centers, sigmas, weights, offset, tuple(shape), kkt_residual, iterations)
