"""A drop-in replacement for ``scipy.stats.gaussian_kde``. It needs the ``scipy`` extra."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from . import _core
from ._arrays import Floats, as_floats, refuse_masked
from ._dropin import ExactDensity

__all__ = ["gaussian_kde"]


def _columns_as_rows(given: ArrayLike, name: str) -> Floats:
    return as_floats(np.asarray(given).T, name, copy=True)


class gaussian_kde(stats.gaussian_kde):  # type: ignore[misc]
    """SciPy's Gaussian kernel density estimate, with its sums made by votefield.

    It is a subclass of :class:`scipy.stats.gaussian_kde`, with the same attributes and methods.
    Densities are within 1e-10 of the exact sum, relative, far tails included.

    Parameters
    ----------
    dataset : array_like, shape (d, n) or (n,)
        One column is one point, as in SciPy and unlike the rest of votefield.
    bw_method : {"scott", "silverman"}, float or callable, optional
        The factor on the data's deviations, or a rule for it. A callable gets this object.
    weights : array_like, shape (n,), optional
        Non-negative; only their ratios matter.

    Examples
    --------
    >>> from votefield.scipy import gaussian_kde
    >>> gaussian_kde([0.0, 1.0, 2.0], bw_method=1)([1.0]).round(4)
    array([0.2943])
    """

    # The last density, after copies of the attributes that it was made from.
    _prepared: tuple[tuple[NDArray[Any], ...], ExactDensity] | None = None

    def __init__(
        self, dataset: ArrayLike, bw_method: Any = None, weights: ArrayLike | None = None
    ) -> None:
        refuse_masked(dataset, "dataset")
        refuse_masked(weights, "weights")
        super().__init__(dataset, bw_method, weights)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_prepared"}

    def _density(self, factor: NDArray[Any]) -> ExactDensity:
        # Programs change these attributes, even in place, and SciPy reads them at every call.
        sources = self.dataset, self.weights, factor
        prepared = self._prepared
        if prepared is None or not all(map(np.array_equal, sources, prepared[0])):
            if not (np.diagonal(factor) > 0).all():
                raise ValueError(f"bw_method must give a positive factor, got {self.factor}.")
            points = _columns_as_rows(self.dataset, "dataset")
            weights = as_floats(self.weights, "weights", copy=True)
            lower = as_floats(factor, "cho_cov", copy=True)
            density = ExactDensity(points, _core.CholeskyFactor(lower), "gaussian", weights)
            prepared = self._prepared = (np.array(self.dataset), weights, lower), density
        return prepared[1]

    def _evaluate(self, given: ArrayLike, log: bool) -> NDArray[Any]:
        refuse_masked(given, "points")
        points = np.atleast_2d(given)
        if points.shape == (1, self.d):
            points = points.T
        if len(points) != self.d:
            raise ValueError(f"points have dimension {len(points)}, dataset has dimension {self.d}")
        if points.ndim != 2:
            raise ValueError(f"points has shape {points.shape}, but must be (d, m).")
        values = self._density(self.cho_cov).at(as_floats(points.T, "points"), log=log)
        return values.astype(np.common_type(self.covariance, points), copy=False)

    def evaluate(self, points: ArrayLike) -> NDArray[Any]:
        """Return the density at each column of `points`, which is (d, m), or (d,) for one.

        Examples
        --------
        >>> from votefield.scipy import gaussian_kde
        >>> gaussian_kde([[0, 1, 0, 1], [0, 0, 1, 1]]).evaluate([0.5, 0.5]).round(4)
        array([0.2305])
        """
        return self._evaluate(points, log=False)

    __call__ = evaluate

    def logpdf(self, x: ArrayLike) -> NDArray[Any]:
        """Return the logarithm of :meth:`evaluate`, which is finite however far out.

        Examples
        --------
        >>> from votefield.scipy import gaussian_kde
        >>> gaussian_kde([0.0, 1.0, 2.0], bw_method=1).logpdf(102).round(3)
        array([-5002.018])
        """
        return self._evaluate(x, log=True)

    def integrate_kde(self, other: stats.gaussian_kde) -> np.float64:
        """Return the overlap with `other`, SciPy's or ours: both densities multiplied, integrated.

        Examples
        --------
        >>> from votefield.scipy import gaussian_kde
        >>> kde = gaussian_kde([0.0, 1.0, 2.0], bw_method=1)
        >>> print(kde.integrate_kde(kde).round(4))
        0.2147
        """
        if other.d != self.d:
            raise ValueError(f"other has dimension {other.d}, dataset has dimension {self.d}")
        both = np.linalg.cholesky(as_floats(self.covariance + other.covariance, "covariance"))
        centres = _columns_as_rows(other.dataset, "other")
        return np.float64(np.sum(other.weights * self._density(both).at(centres, log=False)))

    def marginal(self, dimensions: ArrayLike) -> "gaussian_kde":
        """Return the density of the axes `dimensions` alone.

        Examples
        --------
        >>> from votefield.scipy import gaussian_kde
        >>> gaussian_kde([[0, 1, 0, 1], [0, 0, 1, 1]]).marginal(0)(0.5).round(4)
        array([0.4801])
        """
        found: gaussian_kde = super().marginal(dimensions)
        found.__class__ = gaussian_kde
        return found
