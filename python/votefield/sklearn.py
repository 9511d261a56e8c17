"""Drop-ins for scikit-learn's mean shift and kernel density. They need the ``sklearn`` extra."""

import warnings
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special
from sklearn import cluster, neighbors
from sklearn.utils import check_array, check_random_state, check_scalar, gen_batches
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from . import _core
from ._arrays import Floats, as_floats, as_rows, refuse_masked
from ._dropin import ExactDensity
from ._votes import density

__all__ = ["KernelDensity", "MeanShift", "estimate_bandwidth", "get_bin_seeds", "mean_shift"]

_Labels = NDArray[np.int64]


def _validated(estimator: Any, X: Any, *, reset: bool) -> NDArray[Any]:
    """Return X as scikit-learn checks it, skipping the slow checks that a plain array passes."""
    refuse_masked(X, "X")
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiu"
    skip = plain and bool(np.isfinite(X).all())
    checked: NDArray[Any] = validate_data(estimator, X, reset=reset, skip_check_array=skip)
    return checked


def estimate_bandwidth(
    X: ArrayLike,
    *,
    quantile: float = 0.3,
    n_samples: int | None = None,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
) -> np.float64:
    """Return the mean radius around a point that holds a share of all the points.

    Parameters
    ----------
    X : array_like, shape (n, d)
        One row is one point.
    quantile : float
        That share, from 0 to 1.
    n_samples : int, optional
        Use only so many points, drawn at random.
    random_state : int, RandomState or None
        Decides which. They are those that scikit-learn draws.
    n_jobs : int, optional
        Ignored; see :func:`votefield.threads`.

    Returns
    -------
    float

    Examples
    --------
    >>> from votefield.sklearn import estimate_bandwidth
    >>> print(estimate_bandwidth([[0], [1], [5], [8]], quantile=0.5))
    2.0
    """
    if np.isnan(float(check_scalar(quantile, "quantile", Real, min_val=0, max_val=1))):
        raise ValueError("quantile must be from 0 to 1, got NaN.")
    refuse_masked(X, "X")
    points = check_array(X, input_name="X")
    random = check_random_state(random_state)
    if n_samples is not None:
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        points = points[random.permutation(len(points))[:n_samples]]
    count = max(int(len(points) * quantile), 1)
    return np.float64(_core.mean_window_radius(as_floats(points, "X"), count))


def _bins(points: Floats, size: float, least: int) -> tuple[Floats, Floats] | tuple[None, None]:
    """Return the bins' seeds and their fallbacks, unless the points themselves are to be seeds."""
    if size == 0:
        return None, None
    # scikit-learn multiplies float32 bins by the size, and NumPy decides the product's type.
    as_float32 = np.result_type(np.float32, size) == np.float32
    seeds, fallbacks = _core.bin_seeds(points, size, least, as_float32)
    if len(seeds) < len(points):
        return seeds, fallbacks
    message = (
        f"Binning data failed: at bin_size={size:g} no two points share a bin, so all are seeds."
    )
    warnings.warn(message, stacklevel=3)
    return None, None


def get_bin_seeds(X: ArrayLike, bin_size: float, min_bin_freq: int = 1) -> ArrayLike:
    """Return the centres of the grid cells that hold enough points.

    Parameters
    ----------
    X : array_like, shape (n, d)
        One row is one point.
    bin_size : float
        The cells' side.
    min_bin_freq : int
        The fewest points that make a seed.

    Returns
    -------
    ndarray, shape (k, d)
        X itself if `bin_size` is zero or, with a warning, if every point would make a seed.

    Examples
    --------
    >>> from votefield.sklearn import get_bin_seeds
    >>> get_bin_seeds([[0.1], [0.2], [3.9]], 2)
    array([[0.],
           [4.]])
    """
    check_scalar(min_bin_freq, "min_bin_freq", Integral, min_val=0)
    seeds, _ = _bins(as_rows(X, "X"), bin_size, min_bin_freq)
    return X if seeds is None else seeds


class MeanShift(cluster.MeanShift):  # type: ignore[misc]
    """scikit-learn's mean shift, with its flat window and nearest-centre labels, run by votefield.

    It is a subclass of :class:`sklearn.cluster.MeanShift`, with the same parameters and attributes.
    A bin's seed that reaches no point starts from a point of its bin instead of being dropped.
    `n_jobs` is ignored; see :func:`votefield.threads`.

    Examples
    --------
    >>> from votefield.sklearn import MeanShift
    >>> model = MeanShift(bandwidth=2).fit([[0], [1], [2], [9]])
    >>> model.labels_, model.cluster_centers_.ravel()
    (array([0, 0, 0, 1]), array([1., 9.]))
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the centres, and label each row of `X`. `y` is ignored."""
        self._validate_params()
        given = _validated(self, X, reset=True)
        points = as_floats(given, "X")
        bandwidth = estimate_bandwidth(points) if self.bandwidth is None else self.bandwidth
        seeds = fallbacks = None
        if self.seeds is not None:
            seeds = as_rows(self.seeds, "seeds")
        elif self.bin_seeding:
            seeds, fallbacks = _bins(points, bandwidth, self.min_bin_freq)
            if seeds is not None and len(seeds) == 0:
                raise ValueError(
                    f"No bin holds min_bin_freq={self.min_bin_freq} points at "
                    f"bandwidth={bandwidth:g}. Lower the first or raise the second."
                )
        centres, self.labels_, self.n_iter_ = _core.flat_mean_shift(
            points, bandwidth, seeds, fallbacks, min(self.max_iter, 2**62), self.cluster_all
        )
        self.cluster_centers_ = centres.astype(given.dtype if given.dtype.kind == "f" else float)
        return self

    def predict(self, X: ArrayLike) -> _Labels:
        """Return the nearest centre to each row of `X`."""
        check_is_fitted(self)
        points = as_floats(_validated(self, X, reset=False), "X")
        return _core.nearest_centres(points, as_rows(self.cluster_centers_, "cluster_centers_"))


def mean_shift(X: ArrayLike, **parameters: Any) -> tuple[NDArray[Any], _Labels]:
    """Return the centres and labels that :class:`MeanShift` finds with these parameters.

    Examples
    --------
    >>> from votefield.sklearn import mean_shift
    >>> mean_shift([[0], [1], [2], [9]], bandwidth=2)[1]
    array([0, 0, 0, 1])
    """
    model = MeanShift(**parameters).fit(X)
    return model.cluster_centers_, model.labels_


class KernelDensity(neighbors.KernelDensity):  # type: ignore[misc]
    """scikit-learn's kernel density estimate, with its Euclidean sums made by votefield.

    It is a subclass of :class:`sklearn.neighbors.KernelDensity`, with the same parameters and
    attributes. Densities are within `rtol` of the exact sum, or 1e-10 if that is more, far tails
    included. Other metrics go to scikit-learn's tree.

    Examples
    --------
    >>> from votefield.sklearn import KernelDensity
    >>> KernelDensity(bandwidth=1).fit([[0.0]]).score_samples([[100]]).round(3)
    array([-5000.919])
    """

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_density"}

    def _is_euclidean(self) -> bool:
        extra = self.metric_params or {}
        if self.metric in ("minkowski", "p"):
            return set(extra) <= {"p", "w"} and extra.get("p", 2) == 2 and extra.get("w") is None
        return self.metric in ("euclidean", "l2") and not extra

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the rows of `X`, each with its non-negative `sample_weight`. `y` is ignored."""
        for name in "tree_", "_density":
            self.__dict__.pop(name, None)
        self._validate_params()
        self._choose_algorithm(self.algorithm, self.metric)
        self._points = as_floats(_validated(self, X, reset=True), "X", copy=True)
        self._weights = None
        if sample_weight is not None:
            refuse_masked(sample_weight, "sample_weight")
            self._weights = _check_sample_weight(
                sample_weight, self._points, dtype=np.float64, copy=True, ensure_non_negative=True
            )
        self.bandwidth_ = self.bandwidth
        if isinstance(self.bandwidth, str):
            count, dim = self._points.shape
            size = count if self.bandwidth == "scott" else count * (dim + 2) / 4
            self.bandwidth_ = size ** (-1 / (dim + 4))
        self._euclidean = self._is_euclidean()
        # Either refuses now what it cannot use.
        _ = self._current_density().field() if self._euclidean else self.tree_
        return self

    @cached_property
    def tree_(self) -> Any:
        """scikit-learn's tree of the points. For the Euclidean metric it is built on first use."""
        check_is_fitted(self)
        kd = self._choose_algorithm(self.algorithm, self.metric) == "kd_tree"
        return (neighbors.KDTree if kd else neighbors.BallTree)(
            self._points,
            leaf_size=self.leaf_size,
            metric=self.metric,
            sample_weight=self._weights,
            **(self.metric_params or {}),
        )

    def _current_density(self) -> ExactDensity:
        # As in scikit-learn, changing these takes effect without a new fit.
        shape = self.bandwidth_, self.kernel
        prepared: tuple[object, ExactDensity] | None = vars(self).get("_density")
        if prepared is None or prepared[0] != shape:
            width = as_floats(self.bandwidth_, "bandwidth")
            prepared = shape, ExactDensity(self._points, width, self.kernel, self._weights)
            self._density = prepared
        return prepared[1]

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return the logarithm of the density at each row of `X`."""
        check_is_fitted(self)
        if not self._euclidean and self.kernel != "cosine":
            refuse_masked(X, "X")
            return np.asarray(super().score_samples(X))
        queries = as_floats(_validated(self, X, reset=False), "X")
        if not self._euclidean:
            return self._score_cosine(queries)
        return self._current_density().at(queries, log=True, rtol=self.rtol)

    def _score_cosine(self, queries: Floats) -> Floats:
        """Sum the tree's distances, as its own normalisation is wrong or NaN in even dimensions."""
        h, origin = self.bandwidth_, np.zeros((1, queries.shape[1]))
        weights = np.ones(len(self._points)) if self._weights is None else self._weights
        sums = [
            weights[rows] @ np.sin(np.pi / 2 * np.maximum(1 - gaps / h, 0))
            for batch in gen_batches(len(queries), 1 + 2**22 // len(weights))
            for rows, gaps in zip(*self.tree_.query_radius(queries[batch], h, True), strict=True)
        ]
        peak = density(origin, bandwidth=h, kernel="cosine", log=True)
        with np.errstate(divide="ignore"):
            return np.asarray(peak + np.log(np.divide(sums, weights.sum())))

    def sample(
        self, n_samples: int = 1, random_state: int | np.random.RandomState | None = None
    ) -> Floats:
        """Draw the points that scikit-learn draws, for the Gaussian and tophat kernels."""
        check_is_fitted(self)
        if self.kernel not in ("gaussian", "tophat"):
            raise NotImplementedError(
                f"sample needs the gaussian or tophat kernel. For {self.kernel!r}, use "
                "votefield.Field.sample."
            )
        random = check_random_state(random_state)
        count, dim = self._points.shape
        shares = random.random_sample(n_samples)
        if self._weights is None:
            rows = (shares * count).astype(np.intp)
        else:
            running = self._weights.cumsum()
            rows = running.searchsorted(shares * running[-1])
        offsets = random.standard_normal((n_samples, dim))
        if self.kernel == "tophat":
            # The share of normal vectors that are shorter is the share of the ball's volume.
            squares = np.square(offsets).sum(axis=1, keepdims=True)
            offsets *= special.chdtr(dim, squares) ** (1 / dim) / np.sqrt(squares)
        drawn: Floats = self._points[rows] + self.bandwidth_ * offsets
        return drawn
