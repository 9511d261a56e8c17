"""Scalar and vector votes, each in a single call."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from ._arrays import Floats
from ._field import Field, Grid
from ._walls import Walls


def density(
    points: ArrayLike,
    queries: ArrayLike | None = None,
    *,
    log: bool = False,
    bandwidth: ArrayLike | str = "scott",
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    rtol: float = 1e-6,
    reflect: Walls | None = None,
    progress: bool = False,
) -> Floats:
    """Estimate the density of the points at each query.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point.
    queries : array_like, shape (m, d), optional
        The points themselves by default.
    log : bool
        Return the logarithm, which is finite wherever the true density is positive.
    bandwidth, kernel, weights, rtol, reflect
        As for :class:`Field`.
    progress : bool
        Show a progress bar.

    Returns
    -------
    ndarray, shape (m,)
        Within `rtol` of the exact sum at every query, relative, far tails included.

    Examples
    --------
    >>> import votefield as vf
    >>> vf.density([[0, 0], [1, 2], [2, 4]], [[1, 2]], bandwidth=1).round(5)
    array([0.06176])
    """
    field = Field._for_one_call(points, bandwidth, kernel, weights, rtol, reflect)
    return field.density(queries, log=log, progress=progress)


def density_grid(
    points: ArrayLike,
    shape: int | Sequence[int] = 256,
    *,
    bounds: ArrayLike | None = None,
    bandwidth: ArrayLike | str = "scott",
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    rtol: float = 1e-6,
    reflect: Walls | None = None,
    progress: bool = False,
) -> Grid:
    """Estimate the density of the points on evenly spaced nodes.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point.
    shape : int or sequence of int
        Nodes along every axis, or along each.
    bounds : array_like, shape (d, 2), optional
        One ``(low, high)`` an axis, ends included. Points outside still vote. The default is the
        points' range with room for the kernel, up to any walls.
    bandwidth, kernel, weights, rtol, reflect
        As for :class:`Field`.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Grid
        Its values are within `rtol` of the largest of them, and never negative.

    Examples
    --------
    >>> import votefield as vf
    >>> grid = vf.density_grid([-5, 0, 5], 3, bounds=[(-1, 1)], bandwidth=1)
    >>> grid.axes[0], grid.values.round(5)
    (array([-1.,  0.,  1.]), array([0.0807 , 0.13298, 0.0807 ]))
    """
    field = Field._for_one_call(points, bandwidth, kernel, weights, rtol, reflect)
    return field.grid(shape, bounds=bounds, progress=progress)


def density_gradient(
    points: ArrayLike,
    queries: ArrayLike | None = None,
    *,
    bandwidth: ArrayLike | str = "scott",
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    rtol: float = 1e-6,
    reflect: Walls | None = None,
    progress: bool = False,
) -> Floats:
    """Return the gradient of the density at each query.

    A kernel's tip or edge, where it has no derivative, adds nothing. So "tophat" gives zeros.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point.
    queries : array_like, shape (m, d), optional
        The points themselves by default.
    bandwidth, kernel, weights, rtol, reflect
        As for :class:`Field`.
    progress : bool
        Show a progress bar.

    Returns
    -------
    ndarray, shape (m, d)

    Examples
    --------
    >>> import votefield as vf
    >>> vf.density_gradient([0.0], [-1.0, 1.0], bandwidth=1).round(3)
    array([[ 0.242],
           [-0.242]])
    """
    field = Field._for_one_call(points, bandwidth, kernel, weights, rtol, reflect)
    return field.gradient(queries, progress=progress)


def mean_shift_vectors(
    points: ArrayLike,
    queries: ArrayLike | None = None,
    *,
    bandwidth: ArrayLike | str = "scott",
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    rtol: float = 1e-6,
    progress: bool = False,
) -> Floats:
    """Return the vote-weighted mean of the points, less the query, at each query.

    Points vote with g = -k', where k is the profile that `kernel` names, so "epanechnikov" gives
    the flat window. "tophat", "linear" and "exponential" have no usable g and are refused.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point.
    queries : array_like, shape (m, d), optional
        The points themselves by default.
    bandwidth, kernel, weights, rtol
        As for :class:`Field`.
    progress : bool
        Show a progress bar.

    Returns
    -------
    ndarray, shape (m, d)
        Zero where no point lies within the kernel's support.

    Examples
    --------
    >>> import votefield as vf
    >>> vf.mean_shift_vectors([0, 1, 9], [0], bandwidth=2, kernel="epanechnikov")
    array([[0.5]])
    """
    field = Field._for_one_call(points, bandwidth, kernel, weights, rtol)
    return field.shift(queries, progress=progress)


def vote(
    points: ArrayLike,
    values: ArrayLike,
    queries: ArrayLike | None = None,
    *,
    bandwidth: ArrayLike | str = "scott",
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    rtol: float = 1e-6,
    reflect: Walls | None = None,
    progress: bool = False,
) -> Floats:
    """Sum the points' values at each query, each times its point's share of the density there.

    Ones give the density. Dividing by the density gives Nadaraya-Watson regression.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point.
    values : array_like, shape (n, c) or (n,)
        Any real numbers; a 1-D array is one column.
    queries : array_like, shape (m, d), optional
        The points themselves by default.
    bandwidth, kernel, weights, rtol, reflect
        As for :class:`Field`.
    progress : bool
        Show a progress bar.

    Returns
    -------
    ndarray, shape (m, c)

    Examples
    --------
    >>> import votefield as vf
    >>> sums = vf.vote([0.0, 2.0], [[10, 1], [20, 1]], [1.0], bandwidth=1)
    >>> (sums[:, 0] / sums[:, 1]).round(3)
    array([15.])
    """
    field = Field._for_one_call(points, bandwidth, kernel, weights, rtol, reflect)
    return field.vote(values, queries, progress=progress)
