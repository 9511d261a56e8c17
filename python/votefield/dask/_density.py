"""Densities of points in chunks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._field import Grid
from .._runtime import Report, with_progress
from .._walls import Walls
from ._points import Points, RecipeMaker, as_chunks
from ._summary import Summary
from ._sums import add, sum_votes
from ._tasks import Array, advance, array_of, compute, fold, task


def density(
    points: Any,
    queries: Any = None,
    *,
    log: bool = False,
    bandwidth: ArrayLike | str = "scott",
    kernel: str = "gaussian",
    weights: Any = None,
    rtol: float = 1e-6,
    reflect: Walls | None = None,
    progress: bool = False,
) -> Array:
    """Estimate the density of points in chunks, as :func:`votefield.density` does.

    Parameters
    ----------
    points, queries, weights : dask.array.Array or array_like
        In any chunks. The call reads the points, for the bandwidth and to check them.
    log, bandwidth, kernel, rtol, reflect
        As for :func:`votefield.density`.
    progress : bool
        Show a bar of the passes that the call itself makes.

    Returns
    -------
    dask.array.Array, shape (m,)
        Lazy, in the queries' chunks. Within `rtol` of the exact sum at every query.

    Examples
    --------
    >>> import dask.array as da
    >>> import votefield.dask as vfd
    >>> points = da.from_array([[0, 0], [1, 2], [2, 4]], chunks=(2, 2))
    >>> vfd.density(points, [[1, 2]], bandwidth=1).compute().round(5)
    array([0.06176])
    """

    def run(report: Report) -> Array:
        voters = Points(points, weights, bandwidth, reflect)
        places = voters.rows if queries is None else as_chunks(queries, "queries")
        if places.dim != voters.dim:
            raise ValueError(
                f"queries has shape ({sum(places.sizes)}, {places.dim}), but the points have "
                f"dimension {voters.dim}. One row is one point."
            )
        recipe = voters.recipe(bandwidth, kernel, rtol)
        advance(report, 0.3)
        blocks = sum_votes(voters, places, recipe, bool(log), kernel == "gaussian")
        return array_of(blocks, [places.sizes], np.float64)

    return with_progress(progress, "density", run)


# A grid, and the sum of the peaks of those that were added to make it.
_Part = tuple[Grid, float] | None


def _grid(
    summary: Summary,
    block: ArrayLike,
    weights: ArrayLike | None,
    *,
    make: RecipeMaker,
    number: int,
    finer: int,
    shape: Any,
    bounds: Any,
) -> _Part:
    if (share := summary.shares[number]) == 0:
        return None
    recipe = make(summary)
    if bounds is None:
        bounds = np.array(_core.default_bounds(replace(recipe, walls=None).field()._core))
        if recipe.walls is not None:
            bounds = bounds.clip(*np.hsplit(np.array(recipe.walls), 2))
    field = replace(recipe, rtol=float(recipe.rtol) / finer).field(block, weights)
    grid = field.grid(shape, bounds=bounds)
    grid.values[...] *= share
    return grid, grid.values.max()


def _add_grids(*parts: _Part) -> _Part:
    if not any(parts):
        return None
    grids, peaks = zip(*filter(None, parts), strict=True)
    return Grid(add(*(grid.values for grid in grids)), grids[0].axes), sum(peaks)


def density_grid(
    points: Any,
    shape: int | Sequence[int] = 256,
    *,
    bounds: ArrayLike | None = None,
    bandwidth: ArrayLike | str = "scott",
    kernel: str = "gaussian",
    weights: Any = None,
    rtol: float = 1e-6,
    reflect: Walls | None = None,
    progress: bool = False,
) -> Grid:
    """Estimate the density of points in chunks on nodes, as :func:`votefield.density_grid` does.

    Parameters
    ----------
    points, weights : dask.array.Array or array_like
        In any chunks.
    shape, bounds, bandwidth, kernel, rtol, reflect
        As for :func:`votefield.density_grid`. A worker must have room for a few such grids.
    progress : bool
        Show a bar of the passes over the points.

    Returns
    -------
    Grid
        Of NumPy arrays. Within `rtol` of the largest value, and never negative.

    Examples
    --------
    >>> import dask.array as da
    >>> import votefield.dask as vfd
    >>> vfd.density_grid(da.arange(10, chunks=3), 64, bandwidth=1)
    Grid(shape=(64,), bounds=[(-4, 13)])
    """

    def run(report: Report) -> Grid:
        voters = Points(points, weights, bandwidth, reflect)
        make = voters.recipe(bandwidth, kernel, rtol)
        advance(report, 0.3)
        # Each chunk errs by a share of its own peak. Those add up to more than the whole's peak if
        # they lie apart, as in sorted data, but never to more than that for each chunk.
        for finer in min(4, len(voters.chunks)), len(voters.chunks):
            parts = [
                task(
                    _grid,
                    voters.described,
                    *chunk,
                    make=make,
                    number=i,
                    finer=finer,
                    shape=shape,
                    bounds=bounds,
                )
                for i, chunk in enumerate(voters.chunks)
            ]
            grid: Grid
            [(grid, peaks)] = compute([fold(_add_grids, parts)])
            if peaks <= finer * grid.values.max():
                break
        return grid

    return with_progress(progress, "density grid", run)
