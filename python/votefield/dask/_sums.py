"""The density of points in chunks: from one shared grid, or as the sum of each chunk's own."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import Floats, as_rows, as_weights
from ._points import Points, Recipe, RecipeMaker, Rows, batches, join_rows, join_weights
from ._summary import MOST_GRID_DIM, Summary, in_chunk
from ._tasks import Task, compute, fold, task, task_limit

_FEW_QUERIES = 2**12


def add(*parts: Floats, log: bool = False) -> Floats:
    """Return the sum of arrays, or of those that they are the logarithms of."""
    return reduce(np.logaddexp if log else np.add, parts)


def _votes(
    rows: Floats,
    weights: Floats | None,
    queries: Floats,
    *,
    recipe: Recipe,
    share: float,
    log: bool,
) -> Floats:
    sums = recipe.field(rows, weights).density(queries, log=log)
    return sums + np.log(share) if log else sums * share


def _leftovers(block: ArrayLike, known: Floats | None, *, recipe: Recipe, first: int) -> Floats:
    with in_chunk(first):
        rows = as_rows(block, "queries")
        if not np.isfinite(rows).all():
            recipe.field().density(rows)  # which refuses them
    return rows if known is None else rows[np.isnan(known)]


def _fill(known: Floats | None, sums: Floats | None, *, begin: int, end: int) -> Floats:
    own = np.empty(0) if sums is None else sums[begin:end]
    if known is None:
        return own.copy()
    filled = known.copy()
    filled[np.isnan(known)] = own
    return filled


def _sum_chunks(
    points: Points,
    queries: Rows,
    recipe: Recipe,
    log: bool,
    known: Sequence[Task | None],
    missing: list[int],
) -> list[Task]:
    """Fill in the `missing` densities of each chunk of queries, with votes from every chunk."""
    # Every batch meets every other. Sums on grids are linear in the points, so those want few.
    parts = 2 if recipe.kernel == "gaussian" and points.dim <= MOST_GRID_DIM else 8
    voters, chunks, shares = [], points.read(), points.summary.shares
    for group in batches((points.rows.sizes * (shares > 0)).tolist(), parts):
        blocks, weights = zip(*(chunks[number] for number in group), strict=True)
        joined = None if weights[0] is None else task(join_weights, *weights)
        voters.append((task(join_rows, *blocks), joined, shares[group].sum()))

    results = [task(_fill, None, None, begin=0, end=0) if part is None else part for part in known]
    starts = queries.starts
    for group in batches(missing, parts, least=2**14):
        left = (
            task(_leftovers, queries.blocks[i], known[i], recipe=recipe, first=starts[i])
            for i in group
        )
        batch = task(join_rows, *left)
        votes = [
            task(_votes, rows, weighing, batch, recipe=recipe, share=share, log=log)
            for rows, weighing, share in voters
        ]
        sums, end = fold(add, votes, log=log), 0
        for i in group:
            results[i] = task(_fill, known[i], sums, begin=end, end=(end := end + missing[i]))
    return results


def _plan(summary: Summary, *, make: RecipeMaker, limit: int) -> _core.SharedPatch:
    voters, typical = sum(summary.voters), float(np.mean(summary.voters))
    most_cells = min(limit / 32, max(2**18, 16 * typical))
    # Each chunk's grid is also sent and added, which makes its cells dearer beside its points.
    demand = voters, typical / 4, summary.lightest, most_cells
    return _core.SharedPatch(make(summary).field()._core, *demand)


_Planner = Callable[[Summary], _core.SharedPatch]


def _spread(
    summary: Summary, block: ArrayLike, weights: ArrayLike | None, *, plan: _Planner, number: int
) -> Floats:
    patch, share = plan(summary), summary.shares[number]
    if share == 0 or not patch.exists:
        return np.zeros(())
    return patch.spread(as_rows(block, "points"), as_weights(weights), share)


def _answer(
    summary: Summary, grid: Floats, block: ArrayLike, *, plan: _Planner, first: int, log: bool
) -> Floats:
    with in_chunk(first):
        return plan(summary).answer(grid, as_rows(block, "queries"), log)


def _count_missing(known: Floats) -> int:
    return int(np.count_nonzero(np.isnan(known)))


def sum_votes(
    points: Points, queries: Rows, make: RecipeMaker, log: bool, gaussian: bool
) -> list[Task]:
    """Return the densities of each chunk of queries, from a shared grid as far as one can serve."""
    plan, sizes = partial(_plan, make=make, limit=task_limit()), list(queries.sizes)
    grid = None
    many = max(sizes) < sum(sizes) > _FEW_QUERIES
    if many and gaussian and points.walls is None and points.dim <= MOST_GRID_DIM:
        grids = [
            task(_spread, points.described, *chunk, plan=plan, number=i)
            for i, chunk in enumerate(points.chunks)
        ]
        grid = points.start_pass(fold(add, grids))
    summary = points.summary
    recipe = make(summary)
    if grid is None or not plan(summary).exists:
        return _sum_chunks(points, queries, recipe, log, [None] * len(sizes), sizes)
    known = [
        task(_answer, points.described, grid, block, plan=plan, first=first, log=log)
        for block, first in zip(queries.blocks, queries.starts, strict=True)
    ]
    if (
        queries is points.rows
        and sum(summary.voters) == points.count
        and plan(summary).covers_voters
    ):
        return known
    missing = compute([task(_count_missing, part) for part in known])
    return _sum_chunks(points, queries, recipe, log, known, missing)
