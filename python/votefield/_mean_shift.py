"""Clustering by mean shift."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Floats, as_rows
from ._field import Field
from ._runtime import with_progress


@dataclass(frozen=True, eq=False)
class Clusters:
    """The modes of a density, and the one that each point belongs to.

    Attributes
    ----------
    labels : ndarray of int, shape (n,)
        Each point's row in `modes`. It is -1 for a weightless point that no kernel reaches.
    modes : ndarray, shape (k, d)
        Densest first. After blurring, the places where the clusters collapsed.
    densities : ndarray, shape (k,)
        The density of the points at each mode; infinite if that overflows float64.
    sizes : ndarray of int, shape (k,)
        Points in each cluster, whatever their weights.
    bandwidth : ndarray, shape (d, d)
        The matrix H that was used. Passing it back gives the same result.
    """

    labels: NDArray[np.int64]
    modes: Floats
    densities: Floats
    sizes: NDArray[np.int64]
    bandwidth: Floats
    _field: Field | None
    _plateaus: tuple[Floats, NDArray[np.int64]]

    def __repr__(self) -> str:
        count, dim = self.modes.shape
        modes = "1 mode" if count == 1 else f"{count} modes"
        return f"Clusters({modes} of {len(self.labels)} points in {dim}-D)"

    def predict(self, queries: ArrayLike, *, progress: bool = False) -> NDArray[np.int64]:
        """Label new points by the mode that each one's own path reaches.

        Parameters
        ----------
        queries : array_like, shape (m, d)
            One row is one point.
        progress : bool
            Show a progress bar.

        Returns
        -------
        ndarray of int, shape (m,)
            -1 where a path reaches none of `modes`, as outside a finite kernel's support.

        Examples
        --------
        >>> import votefield as vf
        >>> vf.mean_shift([0, 0.5, 1, 10], bandwidth=1).predict([-3, 12])
        array([0, 1])
        """
        if self._field is None:
            raise ValueError(
                "predict is not defined after blurring=True: the points moved, so no fixed density "
                "is left to climb. Use blurring=False."
            )
        rows = as_rows(queries, "queries")
        call = partial(_core.predict, self._field._core, self.modes, *self._plateaus, rows)
        return with_progress(progress, "predict", call)


def mean_shift(
    points: ArrayLike,
    *,
    bandwidth: ArrayLike | str | None = None,
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    blurring: bool = False,
    progress: bool = False,
) -> Clusters:
    """Cluster points by the mode of their density that each one's own path reaches.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point.
    bandwidth : float, array_like or str, optional
        As for :class:`Field`. The default is Scott's rule.
    kernel : {"gaussian", "epanechnikov", "biweight", "cosine"}
        The density's kernel. "epanechnikov" gives the flat window, of radius `bandwidth`. With it
        and with "cosine", maxima within half a bandwidth of a denser one count as that one.
    weights : array_like, shape (n,), optional
        Non-negative. Points of weight zero cast no votes but get labels.
    blurring : bool
        Let the points vote from where they have moved to, until they have collapsed into clusters.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Clusters

    Examples
    --------
    >>> import votefield as vf
    >>> clusters = vf.mean_shift([0, 1.5, 10], bandwidth=1)
    >>> clusters.labels, clusters.modes.round(3).ravel()
    (array([0, 0, 1]), array([ 0.75, 10.  ]))
    """
    chosen = "scott" if bandwidth is None else bandwidth
    field = Field(points, bandwidth=chosen, kernel=kernel, weights=weights)
    call = partial(_core.mean_shift, field._core, bool(blurring))
    found = with_progress(progress, "mean shift", call)
    return Clusters(*found[:4], field.bandwidth, None if blurring else field, found[4:])
