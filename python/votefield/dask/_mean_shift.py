"""Clustering points in chunks by mean shift."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import Floats, as_rows, as_weights
from .._field import Field
from .._mean_shift import Clusters as WholeClusters
from .._mean_shift import Labels, _as_prominence, _unmerged
from .._mean_shift import mean_shift as mean_shift_whole
from .._runtime import Report, with_progress
from ._clusters import Clusters, Leaves
from ._points import Points, Recipe
from ._summary import MOST_GRID_DIM
from ._survey import choose
from ._tasks import Task, advance, array_of, compute, fold, item, persist, task, task_limit

# Up to this many points are clustered in one task, which is as quick as any other way.
_FEW_POINTS = 2**17

Cells = tuple[int, Floats] | None


def _cluster_whole(
    rows: Floats, weights: Floats | None, **options: Any
) -> tuple[WholeClusters, float]:
    found = mean_shift_whole(rows, weights=weights, **options)
    return found.cut(len(found.tree.modes)) if found.prominence else found, found.prominence


def _small_parts(model: WholeClusters) -> tuple[Any, ...]:
    return model.modes, model.densities, model.sizes, model.bandwidth


def _labels_of(model: WholeClusters) -> Labels:
    return model.labels


def _in_one_task(points: Points, need: str, remedy: str, **options: Any) -> tuple[Leaves, float]:
    found = task(_cluster_whole, *points.whole(need, remedy), **options)
    model, chosen = persist([item(found, 0), item(found, 1)])
    parts, prominence = compute([task(_small_parts, model), chosen])
    labels = array_of([task(_labels_of, model)], [[points.count]], np.int64)
    return Leaves(model, None, labels.rechunk((points.rows.sizes,)), *parts), prominence


def _condense(block: ArrayLike, weights: ArrayLike | None, *, recipe: Recipe, unit: float) -> Cells:
    return _core.condense(recipe.field()._core, as_rows(block, "points"), as_weights(weights), unit)


def _merge(*parts: Cells, dim: int) -> Cells:
    whole = [part for part in parts if part is not None]
    return _core.merge_cells(whole, dim) if len(whole) == len(parts) else None


def _delegate(cells: Cells, *, recipe: Recipe, most: float) -> tuple[Field | None, Floats | None]:
    if cells is None:
        return None, None
    rows, weights, crowds = _core.delegates(recipe.field()._core, cells)
    if len(rows) > most:
        return None, None
    return Field(rows, bandwidth=recipe.bandwidth, weights=weights), crowds


def _climb(field: Field, block: ArrayLike) -> tuple[NDArray[Any], tuple[Floats, Labels]]:
    """Return a chunk's own labels, and the places where its paths ended with each one's count."""
    rows = as_rows(block, "points")
    if len(rows) == 0:
        return np.empty(0, np.uint8), (rows, np.empty(0, np.int64))
    labels, modes, _, sizes, plateaus, _ = _core.mean_shift_from(field._core, rows)
    ends = np.concatenate([modes, plateaus]), np.pad(sizes, (0, len(plateaus)))
    return labels.astype(np.min_scalar_type(len(modes))), ends


def _unite(field: Field, *ends: tuple[Floats, Labels]) -> tuple[WholeClusters, list[Labels]]:
    """Return the clusters of all chunks' ends, and what each chunk's labels are among those."""
    places, counts = map(np.concatenate, zip(*ends, strict=True))
    labels, modes, densities, _, level, level_labels = _core.mean_shift_from(field._core, places)
    sizes = np.bincount(labels, counts).astype(np.int64)
    model = _unmerged(field, False, (labels[:0], modes, densities, sizes, level, level_labels))
    return model, np.split(labels, np.cumsum([len(own) for _, own in ends]))


def _translate(labels: NDArray[Any], tables: list[Labels], *, number: int) -> Labels:
    return tables[number].take(labels)


def _by_delegates(points: Points, recipe: Recipe, report: Report) -> Leaves | None:
    """Follow every point's path through the field of a few that stand for all, if a few can."""
    summary = points.summary
    parts = [
        task(_condense, *points.chunks[number], recipe=recipe, unit=summary.unit)
        for number in summary.weighted
    ]
    # Delegates that are hardly fewer than the points are no gain while one task has ample room.
    most = points.count / 2 if 4 * points.bytes <= task_limit() else np.inf
    found = task(_delegate, fold(_merge, parts, dim=points.dim), recipe=recipe, most=most)
    field, crowds = persist([item(found, 0), item(found, 1)])
    if not compute([task(bool, field)])[0]:
        return None
    advance(report, 0.3)
    climbs = [task(_climb, field, block) for block in points.rows.blocks]
    united: Task = task(_unite, field, *(item(climb, 1) for climb in climbs))
    model, tables, *own = persist(
        [item(united, 0), item(united, 1), *(item(climb, 0) for climb in climbs)]
    )
    blocks = [task(_translate, labels, tables, number=i) for i, labels in enumerate(own)]
    [small] = compute([task(_small_parts, model)])
    return Leaves(model, crowds, array_of(blocks, [points.rows.sizes], np.int64), *small)


def _find_leaves(
    points: Points, bandwidth: ArrayLike | str | None, kernel: str, blurring: bool, report: Report
) -> tuple[Leaves, float]:
    options = {"bandwidth": bandwidth, "kernel": kernel, "blurring": blurring}
    mean_shift_whole([0], bandwidth=1, kernel=kernel)  # refuses a kernel with no gradient at once
    few = points.count <= _FEW_POINTS and points.bytes <= task_limit()
    if few or blurring or kernel != "gaussian" or points.dim > MOST_GRID_DIM:
        need = "Mean shift with blurring, another kernel than the Gaussian or over 3 dimensions"
        return _in_one_task(points, need, "Cluster a sample", **options)
    choice = None
    if bandwidth is None:
        choice = choose(points)
        bandwidth = choice.bandwidth()
    recipe = points.recipe(bandwidth, kernel, 1e-6)(points.summary)
    leaves = _by_delegates(points, recipe, report)
    if leaves is None:
        need = "At a bandwidth so small for the points' spread, mean shift"
        return _in_one_task(points, need, "Use a larger bandwidth", **options)
    if choice is None:
        return leaves, 0
    return leaves, choice.prominence(
        leaves.tree.parents, leaves.tree.prominences, leaves.tree.depths
    )


def mean_shift(
    points: Any,
    *,
    bandwidth: ArrayLike | str | None = None,
    kernel: str = "gaussian",
    weights: Any = None,
    blurring: bool = False,
    prominence: float | None = None,
    progress: bool = False,
) -> Clusters:
    """Cluster points in chunks, as :func:`votefield.mean_shift` does.

    Plain Gaussian mean shift in up to three dimensions takes any number of points. Each follows
    its own path through a condensed form of the density. Every other kind needs all the points in
    one task, and is refused if they are too many.

    Parameters
    ----------
    points, weights : dask.array.Array or array_like
        In any chunks.
    bandwidth, kernel, blurring, prominence
        As for :func:`votefield.mean_shift`.
    progress : bool
        Show a bar of the passes over the points.

    Returns
    -------
    Clusters
        The work is done, and the labels are kept on the workers.

    Examples
    --------
    >>> import dask.array as da
    >>> import votefield.dask as vfd
    >>> clusters = vfd.mean_shift(da.from_array([0, 1.5, 10], chunks=2), bandwidth=1)
    >>> clusters.labels.compute(), clusters.modes.round(3).ravel()
    (array([0, 0, 1]), array([ 0.75, 10.  ]))
    """
    least = None if prominence is None else _as_prominence(prominence)

    def run(report: Report) -> Clusters:
        voters = Points(points, weights, bandwidth)
        advance(report, 0.1)
        leaves, chosen = _find_leaves(voters, bandwidth, str(kernel), bool(blurring), report)
        bar = chosen if least is None else least
        return leaves.merged(_core.merge_modes, bar) if bar else leaves.unmerged()

    return with_progress(progress, "mean shift", run)
