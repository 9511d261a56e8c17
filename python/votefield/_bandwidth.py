"""Bandwidth rules."""

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Floats, as_rows, as_weights


def select_bandwidth(
    points: ArrayLike,
    method: str = "scott",
    *,
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
) -> Floats:
    """Choose a bandwidth matrix by a normal-reference rule.

    It is the weighted covariance times a power of the effective sample size, as in SciPy's
    ``gaussian_kde``. Other kernels are scaled to the Gaussian's variance, so that all smooth alike.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point. They must have spread in every direction.
    method : {"scott", "silverman"}
        The rule.
    kernel, weights
        As for :class:`Field`.

    Returns
    -------
    ndarray, shape (d, d)
        H, which any `bandwidth` argument accepts. In one dimension it is h².

    Examples
    --------
    >>> import numpy as np
    >>> import votefield as vf
    >>> np.sqrt(vf.select_bandwidth(np.arange(32) * 1000)).round(1)
    array([[4690.4]])
    """
    return _core.select_bandwidth(
        as_rows(points, "points"), str(method), str(kernel), as_weights(weights)
    )
