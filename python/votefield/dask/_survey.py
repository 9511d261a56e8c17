"""The sample that automatic clustering chooses its bandwidth on, drawn from all chunks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import Floats, as_rows, as_weights
from ._points import Points
from ._tasks import compute, fold, task


class _Drawn(NamedTuple):
    rows: Floats
    weights: Floats
    numbers: NDArray[np.int64]  # among all rows that have weight
    priorities: Floats


def _highest(priorities: Floats, size: int) -> NDArray[np.intp]:
    bar = np.partition(priorities, -size)[-size] if len(priorities) > size else 0
    return np.flatnonzero(priorities >= bar)


def _draw(
    block: ArrayLike, weighing: ArrayLike | None, *, first: int, unit: float, size: int
) -> _Drawn:
    rows, given = as_rows(block, "points"), as_weights(weighing)
    weights = np.broadcast_to(1.0, len(rows))
    if given is not None:
        rows, weights = rows[given > 0], given[given > 0] / unit
    priorities = _core.priorities(first, len(rows), None if given is None else weights)
    kept = _highest(priorities, size)
    return _Drawn(rows[kept], weights[kept], first + kept, priorities[kept])


def _pool(*parts: _Drawn, size: int) -> _Drawn:
    pooled = _Drawn(*map(np.concatenate, zip(*parts, strict=True)))
    kept = _highest(pooled.priorities, size)
    return _Drawn._make(column[kept] for column in pooled)


def choose(points: Points) -> _core.Choice:
    """Return what automatic clustering chooses for these points, as it would in one piece."""
    summary = points.summary
    firsts = np.cumsum([0, *summary.voters]).tolist()
    size = _core.LARGEST_SURVEY + 1
    parts = [
        task(_draw, *points.chunks[number], first=first, unit=summary.unit, size=size)
        for number, first in zip(summary.weighted, firsts, strict=False)
    ]
    [drawn] = compute([fold(_pool, parts, size=size)])
    weights = None if points.weights is None else drawn.weights
    return _core.Choice(drawn.rows, weights, drawn.numbers, summary.effective)
