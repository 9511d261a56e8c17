"""Loog's support blob machines, their scale space, and the choice of blobs over all scales."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Floats, as_floats
from ._blobs import Blobs, as_grey, blobs_from, parts_of
from ._images import as_integer
from ._runtime import with_progress


def _as_number(given: float, name: str) -> float:
    number = as_floats(given, name)
    if given is None or number.ndim != 0:
        raise ValueError(f"{name} must be one number, got {given!r}.")
    return float(number)


def _as_sigma(given: ArrayLike, name: str) -> list[float]:
    sigma = as_floats(given, name)
    if given is None or sigma.ndim > 1:
        raise ValueError(f"{name} must be one number or one an axis, got {given!r}.")
    return [float(number) for number in sigma.flat]


def support_blobs(
    image: ArrayLike,
    sigma: ArrayLike,
    epsilon: float,
    *,
    C: float = 0.5,
    solver: Literal["auto", "osqp"] = "auto",
    start: Blobs | None = None,
    rtol: float = 3e-6,
    max_iterations: int | None = None,
    channel_axis: Literal["auto"] | None = "auto",
    progress: bool = False,
) -> Blobs:
    """Fit Gaussian blobs of one scale, on just the pixels that the fit misses by over `epsilon`.

    This is Loog's quadratic program: support vector regression with a Gaussian kernel, and a loss
    of ``C * max(|error| - epsilon, 0)**2`` a pixel.

    Parameters
    ----------
    image : array_like
        A signal, grey image or volume of finite values, in any real dtype and range.
    sigma : float or sequence of float
        The blobs' width in pixels: one number, or one an axis in index order.
    epsilon : float
        The error that costs nothing, in the image's units. From half the range on there are no
        blobs.
    C : float
        A larger one fits more closely with fewer blobs, and takes longer.
    solver : {"auto", "osqp"}
        "auto" needs no matrix and takes any size. "osqp" solves the same problem with OSQP, and
        refuses images beyond some thousands of pixels.
    start : Blobs, optional
        An earlier result of the same shape to start from, as in a sweep over `sigma` or `epsilon`.
    rtol : float
        The KKT residual to reach, as a share of the image's range. The default is under a
        thousandth of a grey level on 0..255. The solver aims lower if the range is over 300 times
        `epsilon`, as with hot pixels.
    max_iterations : int, optional
        By default the solver goes on for as long as it makes progress.
    channel_axis : {"auto", None}
        "auto" refuses a 3-D array whose last axis has length 3 or 4, as colour. None takes it for
        a volume.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Blobs
        In row-major order, with `kkt_residual` and `iterations`. The weights sum to zero.

    Raises
    ------
    RuntimeError
        If the solver does not converge.

    Examples
    --------
    >>> import votefield as vf
    >>> blobs = vf.support_blobs([0, 5, 5, 5, 10], sigma=0.1, epsilon=1)
    >>> blobs.support, blobs.render().round(3)
    (0.4, array([3., 5., 5., 5., 7.]))
    """
    if not (isinstance(solver, str) and solver in ("auto", "osqp")):
        raise ValueError(f'solver must be "auto" or "osqp", got {solver!r}.')
    if not (start is None or isinstance(start, Blobs)):
        raise ValueError(f"start must be a Blobs or None, got a {type(start).__name__}.")
    call = partial(
        _core.support_blobs,
        as_grey(image, channel_axis),
        _as_sigma(sigma, "sigma"),
        _as_number(epsilon, "epsilon"),
        _as_number(C, "C"),
        solver == "osqp",
        _as_number(rtol, "rtol"),
        None if max_iterations is None else as_integer(max_iterations, "max_iterations"),
        None if start is None else parts_of(start),
    )
    return blobs_from(*with_progress(progress, "support_blobs", call))


@dataclass(frozen=True, eq=False)
class ScaleSpace:
    """One level of the sparse scale space.

    Attributes
    ----------
    image : ndarray of float64
        The smoothed image. It is the Gaussian blur of ``image + sources``.
    sources : ndarray of float64
        By how much the input lies more than epsilon above or below `image`; zero elsewhere.
    """

    image: Floats
    sources: Floats

    @property
    def support(self) -> float:
        """The share of the pixels that are sources."""
        return int(np.count_nonzero(self.sources)) / self.sources.size

    def __repr__(self) -> str:
        shape = "x".join(map(str, self.image.shape))
        return f"ScaleSpace({shape} pixels, support {self.support:.3g})"


def sparse_scale_space(
    image: ArrayLike,
    sigma: ArrayLike,
    epsilon: float,
    *,
    channel_axis: Literal["auto"] | None = "auto",
    progress: bool = False,
) -> ScaleSpace:
    """Blur an image, heeding only the pixels that lie more than `epsilon` from the result.

    The result is the ``f`` with ``f = G(f + sources)``, where ``G`` is the Gaussian blur with
    reflecting borders. With ``epsilon=0`` it is the blurred image.

    Parameters
    ----------
    image, sigma, epsilon, channel_axis, progress
        As for :func:`support_blobs`.

    Returns
    -------
    ScaleSpace

    Examples
    --------
    >>> import votefield as vf
    >>> level = vf.sparse_scale_space([0, 0, 0, 0, 10, 10, 10, 10], sigma=0.3, epsilon=2)
    >>> level.image.round(1), level.support
    (array([2., 2., 2., 2., 8., 8., 8., 8.]), 0.25)
    """
    call = partial(
        _core.sparse_scale_space,
        as_grey(image, channel_axis),
        _as_sigma(sigma, "sigma"),
        _as_number(epsilon, "epsilon"),
    )
    return ScaleSpace(*with_progress(progress, "sparse_scale_space", call))


def select_blobs(
    image: ArrayLike,
    count: int,
    *,
    sigmas: ArrayLike | None = None,
    channel_axis: Literal["auto"] | None = "auto",
    progress: bool = False,
) -> Blobs:
    """Choose the blobs, over all scales at once, whose sum fits an image with least squared error.

    A local search adds, drops and exchanges blobs, so the choice is good but not the best possible.

    Parameters
    ----------
    image, channel_axis, progress
        As for :func:`support_blobs`.
    count : int
        The number of blobs, at most that of the pixels. There are fewer only if the image is
        already reproduced.
    sigmas : sequence, optional
        Up to 32 scales to choose from, each one number or one an axis. The default is
        ``[0.7, 1.4, 2.8, 5.6, 11.2]``.

    Returns
    -------
    Blobs
        With least-squares weights, unless the blobs are so crowded that `Blobs.refit` gains a
        little more. Those of most energy come first.

    Examples
    --------
    >>> import numpy as np, votefield as vf
    >>> x = np.arange(100)
    >>> signal = 3 * np.exp(-((x - 30) ** 2) / 50) - np.exp(-((x - 33) ** 2) / 2)
    >>> blobs = vf.select_blobs(signal, 2, sigmas=[1, 2, 5])
    >>> blobs.centers.ravel(), blobs.sigmas.ravel(), blobs.weights.round(3)
    (array([30, 33]), array([5., 1.]), array([ 3., -1.]))
    """
    scales = []
    if sigmas is not None:
        listed = sigmas if np.iterable(sigmas) and not isinstance(sigmas, str) else [sigmas]
        scales = [_as_sigma(sigma, "each of sigmas") for sigma in listed]
        if not scales:
            raise ValueError("sigmas must hold at least one scale.")
    call = partial(
        _core.select_blobs, as_grey(image, channel_axis), as_integer(count, "count"), scales
    )
    return blobs_from(with_progress(progress, "select_blobs", call))
