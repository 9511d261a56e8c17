"""The voting field of a set of points, prepared once for many calls."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Floats, as_bandwidth, as_floats, as_rows, as_weights
from ._runtime import with_progress
from ._walls import Walls, as_walls


@dataclass(frozen=True, eq=False)
class Grid:
    """A density on evenly spaced nodes.

    Attributes
    ----------
    values : ndarray
        ``values[i, j]`` is the density at ``(axes[0][i], axes[1][j])``. To show a 2-D grid with
        the first axis across, plot ``values.T``.
    axes : tuple of ndarray
        The nodes' coordinates along each axis.
    """

    values: Floats
    axes: tuple[Floats, ...]

    def __repr__(self) -> str:
        bounds = ", ".join(f"({axis[0]:.4g}, {axis[-1]:.4g})" for axis in self.axes)
        return f"Grid(shape={self.values.shape}, bounds=[{bounds}])"


class Field:
    """The kernel density of a set of points, prepared once for many calls.

    It keeps its own copy of the points, can be used from several threads, and can be pickled.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point.
    bandwidth : float, array_like or str
        A number h, one number an axis, a (d, d) matrix H (h² times the identity is the same as h),
        or a rule of :func:`select_bandwidth`. It is the Gaussian's standard deviation, and the
        radius of a finite kernel.
    kernel : str
        "gaussian", "epanechnikov", "biweight", "tophat", "linear", "cosine" or "exponential".
    weights : array_like, shape (n,), optional
        Non-negative; only their ratios matter.
    rtol : float
        Every density is within `rtol` of the exact sum, relative, far tails included. Signed sums
        are within `rtol` of the sum of their terms' sizes. Zero leaves rounding error only.
    reflect : (low, high), or one such pair an axis, optional
        Walls that the points cannot cross, with None where there is none. Kernels are folded back
        at them, and the density beyond is zero. `shift` and `paths` are then not available.

    Examples
    --------
    >>> import votefield as vf
    >>> field = vf.Field([0.0, 1.5], bandwidth=1)
    >>> field.density([0.75]).round(4)
    array([0.3011])
    """

    def __init__(
        self,
        points: ArrayLike,
        *,
        bandwidth: ArrayLike | str = "scott",
        kernel: str = "gaussian",
        weights: ArrayLike | None = None,
        rtol: float = 1e-6,
        reflect: Walls | None = None,
    ) -> None:
        self._prepare(points, bandwidth, kernel, weights, rtol, True, reflect)

    @classmethod
    def _for_one_call(
        cls,
        points: ArrayLike,
        bandwidth: ArrayLike | str,
        kernel: str,
        weights: ArrayLike | None,
        rtol: float,
        reflect: Walls | None = None,
    ) -> Self:
        """Make a field that borrows its arrays and prepares nothing for later calls."""
        field = cls.__new__(cls)
        field._prepare(points, bandwidth, kernel, weights, rtol, False, reflect)
        return field

    def _prepare(
        self,
        points: ArrayLike,
        bandwidth: ArrayLike | str,
        kernel: str,
        weights: ArrayLike | None,
        rtol: float,
        reuse: bool,
        reflect: Walls | None = None,
    ) -> None:
        self._points = as_rows(points, "points", copy=reuse)
        self._bandwidth = as_bandwidth(bandwidth)
        self._kernel = str(kernel)
        self._weights = as_weights(weights, copy=reuse)
        try:
            self._rtol = float(rtol)
        except (TypeError, ValueError):
            raise ValueError(f"rtol must be a number, got {rtol!r}.") from None
        self._walls = as_walls(reflect, self._points.shape[1])
        given = self._points, self._bandwidth, self._kernel, self._weights, self._rtol, reuse
        self._sums = (
            _core.Field(*given)
            if self._walls is None
            else _core.ReflectedField(*given, self._walls)
        )

    @property
    def _core(self) -> _core.Field:
        """The field that mean shift climbs."""
        if not isinstance(self._sums, _core.Field):
            raise ValueError("mean shift is not defined with reflect. Use a Field without it.")
        return self._sums

    def __getstate__(self) -> dict[str, Any]:
        return {
            "points": self._points,
            # Some rules are slow, and all may be refined: the field must stay the same.
            "bandwidth": self.bandwidth if isinstance(self._bandwidth, str) else self._bandwidth,
            "kernel": self._kernel,
            "weights": self._weights,
            "rtol": self._rtol,
            "reflect": self._walls,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._prepare(**state, reuse=True)

    def __repr__(self) -> str:
        count, dim = self._points.shape
        return f"Field({count} points in {dim}-D, kernel={self._kernel!r})"

    @property
    def bandwidth(self) -> Floats:
        """The (d, d) bandwidth matrix H."""
        return self._sums.bandwidth()

    @property
    def kernel(self) -> str:
        """The kernel's name."""
        return self._kernel

    def _queries(self, queries: ArrayLike | None, name: str = "queries") -> Floats:
        return self._points if queries is None else as_rows(queries, name)

    def density(
        self, queries: ArrayLike | None = None, *, log: bool = False, progress: bool = False
    ) -> Floats:
        """Return the density at each query, as :func:`votefield.density` does.

        Examples
        --------
        >>> import votefield as vf
        >>> vf.Field([0.0], bandwidth=1).density([100.0], log=True).round(3)
        array([-5000.919])
        """
        method = self._sums.log_density if log else self._sums.density
        return with_progress(progress, "density", partial(method, self._queries(queries)))

    def grid(
        self,
        shape: int | Sequence[int] = 256,
        *,
        bounds: ArrayLike | None = None,
        progress: bool = False,
    ) -> Grid:
        """Return the density on evenly spaced nodes, as :func:`votefield.density_grid` does.

        Examples
        --------
        >>> import votefield as vf
        >>> vf.Field([[0.0, 0.0]], bandwidth=1).grid((64, 32))
        Grid(shape=(64, 32), bounds=[(-4, 4), (-4, 4)])
        """
        counts = np.atleast_1d(shape)
        if counts.ndim != 1 or counts.dtype.kind not in "iu" or (counts >= 2**63).any():
            raise ValueError(f"shape must be a whole number, or one an axis, got {shape!r}.")
        pairs = None if bounds is None else np.atleast_2d(as_floats(bounds, "bounds"))
        if pairs is not None and pairs.shape[1:] != (2,):
            raise ValueError(
                f"bounds has shape {pairs.shape}, but must be one (low, high) an axis."
            )
        call = partial(self._sums.grid, counts.tolist(), None if pairs is None else pairs.tolist())
        return Grid(*with_progress(progress, "density grid", call))

    def gradient(self, queries: ArrayLike | None = None, *, progress: bool = False) -> Floats:
        """Return the density's gradient at each query, as :func:`votefield.density_gradient` does.

        Examples
        --------
        >>> import votefield as vf
        >>> vf.Field([0.0], bandwidth=1).gradient([1.0]).round(3)
        array([[-0.242]])
        """
        call = partial(self._sums.gradient, self._queries(queries))
        return with_progress(progress, "gradient", call)

    def shift(self, queries: ArrayLike | None = None, *, progress: bool = False) -> Floats:
        """Return each query's mean-shift vector, as :func:`votefield.mean_shift_vectors` does.

        Examples
        --------
        >>> import votefield as vf
        >>> vf.Field([0.0], bandwidth=1).shift([3.0]).round(3)
        array([[-3.]])
        """
        call = partial(self._core.shift, self._queries(queries))
        return with_progress(progress, "mean-shift vectors", call)

    def vote(
        self, values: ArrayLike, queries: ArrayLike | None = None, *, progress: bool = False
    ) -> Floats:
        """Return the kernel sum of `values` at each query, as :func:`votefield.vote` does.

        Examples
        --------
        >>> import votefield as vf
        >>> vf.Field([0.0], bandwidth=1).vote([[1.0, -2.0]]).round(3)
        array([[ 0.399, -0.798]])
        """
        call = partial(self._sums.vote, as_rows(values, "values"), self._queries(queries))
        return with_progress(progress, "vote", call)

    def paths(self, starts: ArrayLike | None = None, *, progress: bool = False) -> list[Floats]:
        """Follow plain mean shift from each start to its mode.

        Parameters
        ----------
        starts : array_like, shape (m, d), optional
            The points themselves by default.
        progress : bool
            Show a progress bar.

        Returns
        -------
        list of ndarray, each of shape (steps + 1, d)
            The start, then the position after each step, up to 20,000 steps.

        Examples
        --------
        >>> import votefield as vf
        >>> [path] = vf.Field([0.0, 1.5], bandwidth=1).paths([0.0])
        >>> path[[0, 1, -1], 0].round(3)
        array([0.   , 0.368, 0.75 ])
        """
        call = partial(_core.paths, self._core, self._queries(starts, "starts"))
        return with_progress(progress, "paths", call)

    # The quotes keep numpy.random, which takes longer to import than votefield, from loading.
    def sample(self, count: int = 1, seed: "int | np.random.Generator | None" = None) -> Floats:
        """Draw random points from the density.

        Parameters
        ----------
        count : int
            Number of points.
        seed : int or numpy.random.Generator, optional
            Anything that :func:`numpy.random.default_rng` takes.

        Returns
        -------
        ndarray, shape (count, d)

        Examples
        --------
        >>> import votefield as vf
        >>> drawn = vf.Field([10.0], bandwidth=1, kernel="tophat").sample(500, seed=0)
        >>> drawn.shape, bool(abs(drawn - 10).max() < 1)
        ((500, 1), True)
        """
        if not 0 <= operator.index(count) < 2**63:
            raise ValueError(f"count must be a non-negative 64-bit integer, got {count}.")
        return self._sums.sample(count, int(np.random.default_rng(seed).integers(2**63)))
