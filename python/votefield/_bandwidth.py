"""Bandwidth rules."""

from functools import partial

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Floats, as_rows, as_weights
from ._runtime import with_progress


def select_bandwidth(
    points: ArrayLike,
    method: str = "scott",
    *,
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    progress: bool = False,
) -> Floats:
    """Choose a bandwidth matrix from the points.

    It is a multiple of their weighted covariance. Other kernels are scaled to the Gaussian's
    variance, so that all smooth alike.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point. They must have spread in every direction.
    method : {"scott", "silverman", "plugin", "likelihood"}
        The first two are SciPy's, and suit one smooth lump. "plugin" is Sheather and Jones's rule,
        and "likelihood" maximises the leave-one-out likelihood. Those two follow the data's detail,
        ignore far outliers and repeated rows, and stay above half the step of rounded values.
    kernel, weights
        As for :class:`Field`.
    progress : bool
        Show a progress bar.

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
    >>> lumps = np.random.default_rng(0).normal([0, 20], 1, (500, 2)).ravel()
    >>> [round(vf.select_bandwidth(lumps, rule).item() ** 0.5, 1) for rule in ("scott", "plugin")]
    [2.5, 0.3]
    """
    rows, by_row = as_rows(points, "points"), as_weights(weights)
    call = partial(_core.select_bandwidth, rows, str(method), str(kernel), by_row)
    return with_progress(progress, "bandwidth", call)
