"""Points in chunks, and the field that they make."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Floats, as_bandwidth, as_rows
from .._field import Field
from .._walls import Walls, as_walls
from ._summary import Summary, describe
from ._tasks import (
    Array,
    Task,
    as_array,
    blocks_of,
    compute,
    persist,
    require_room,
    task,
    task_limit,
)

_RULES_OF_MOMENTS = ("scott", "silverman")


def join_rows(*blocks: ArrayLike) -> Floats:
    """Return the blocks as one array of points."""
    rows = [as_rows(block, "points") for block in blocks]
    return np.concatenate(rows) if rows[1:] else rows[0]


def join_weights(*blocks: ArrayLike) -> Floats:
    """Return the blocks as one array of weights."""
    return join_rows(*blocks)[:, 0]


@dataclass(frozen=True)
class Rows:
    """An array's chunks of whole rows."""

    array: Array
    sizes: tuple[int, ...]
    dim: int

    @cached_property
    def blocks(self) -> list[Task]:
        """The tasks that make the chunks. Each copy of the rows has tasks of its own."""
        return blocks_of(self.array)

    @property
    def starts(self) -> list[int]:
        """Each chunk's first row."""
        return [0, *itertools.accumulate(self.sizes[:-1])]


def as_chunks(given: Any, name: str) -> Rows:
    """Return `given` with one row a point; a 1-D array is points on a line."""
    array = as_array(given, name)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{name} has shape {array.shape}, but must be (n, d) with one row a point, or (n,)."
        )
    if array.numblocks[1:] > (1,):
        array = array.rechunk({1: -1})
    dim = array.shape[1] if array.ndim == 2 else 1
    return Rows(array, array.chunks[0], dim)


def _cut_weights(given: Any, sizes: tuple[int, ...]) -> Rows | None:
    if given is None:
        return None
    array = as_array(given, "weights")
    if array.ndim != 1:
        raise ValueError(f"weights has shape {array.shape}, but must have one number a point.")
    if len(array) != sum(sizes):
        raise ValueError(f"weights has {len(array)} entries, but there are {sum(sizes)} points.")
    return Rows(array.rechunk((sizes,)), sizes, 1)


@dataclass(frozen=True)
class Recipe:
    """What makes a field out of points. `outline` stands in for all of them."""

    outline: Floats
    bandwidth: Floats
    kernel: str
    rtol: float
    walls: Any

    def field(self, rows: ArrayLike | None = None, weights: ArrayLike | None = None) -> Field:
        """Return the field of some points, or of the outline."""
        rows = self.outline if rows is None else rows
        return Field._for_one_call(
            rows, self.bandwidth, self.kernel, weights, self.rtol, self.walls
        )


# Each task calls this itself, since a task in between would cost a round of messages.
RecipeMaker = Callable[[Summary], Recipe]


def _make_recipe(
    summary: Summary, *, bandwidth: Floats | str, kernel: str, **others: Any
) -> Recipe:
    chosen = summary.bandwidth(bandwidth, kernel) if isinstance(bandwidth, str) else bandwidth
    recipe = Recipe(summary.outline(), chosen, kernel, **others)
    recipe.field()  # checks the arguments
    return recipe


def _fit(rows: Floats, weights: Floats | None, *, rule: str, kernel: str, walls: Any) -> Floats:
    return Field._for_one_call(rows, rule, kernel, weights, 0, walls).bandwidth


def _discard(result: object) -> None:
    pass


class Points:
    """Points in chunks. Making them starts the pass that checks and describes them."""

    def __init__(
        self, points: Any, weights: Any, bandwidth: Any, reflect: Walls | None = None
    ) -> None:
        self.rows = rows = as_chunks(points, "points")
        self.count, self.dim = sum(rows.sizes), rows.dim
        if self.count == 0 or self.dim == 0:
            raise ValueError(f"points is empty: it has shape ({self.count}, {self.dim}).")
        self.weights = _cut_weights(weights, rows.sizes)
        self.chunks = self.read()
        self.walls = as_walls(reflect, self.dim)
        self.bytes = 8 * self.count * (self.dim + (weights is not None))
        moments = isinstance(bandwidth, str) and bandwidth in _RULES_OF_MOMENTS
        facts = [
            task(describe, *chunk, first=first, moments=moments, walls=self.walls)
            for chunk, first in zip(self.chunks, rows.starts, strict=True)
        ]
        self.described = self.start_pass(task(Summary, *facts, count=self.count))

    def read(self) -> list[tuple[Task, Task | None]]:
        """Return new tasks that make each chunk's points and weights.

        A lazy result needs its own: Dask warns if it fuses a task that a kept result came from.
        """
        blocks = replace(self.rows).blocks
        weights = [None] * len(blocks) if self.weights is None else replace(self.weights).blocks
        return list(zip(blocks, weights, strict=True))

    def start_pass(self, result: Task) -> Task:
        """Start a task that reads every chunk, and keep its result on the workers."""
        [started] = persist([result])
        # Dask holds on to a chunk that a later pass is known to need. So only if they are few may
        # the next be sent off before this one ends, which hides the scheduler's delays.
        if self.bytes > task_limit():
            compute([task(_discard, started)])
        return started

    @cached_property
    def summary(self) -> Summary:
        """The result of `described`."""
        summary: Summary = compute([self.described])[0]
        return summary

    def whole(self, need: str, remedy: str) -> tuple[Task, Task | None]:
        """Return all the points and weights as one task each, unless they are too large."""
        _ = self.summary  # bad values are the first thing to hear of
        require_room(self.bytes, f"{need} needs all the points", remedy)
        weights = None if self.weights is None else task(join_weights, *self.weights.blocks)
        return task(join_rows, *self.rows.blocks), weights

    def recipe(self, given: ArrayLike | str, kernel: str, rtol: float) -> RecipeMaker:
        """Return what makes the Recipe, with what a rule chooses for all the points."""
        bandwidth, kernel = as_bandwidth(given), str(kernel)
        if isinstance(bandwidth, str) and bandwidth not in _RULES_OF_MOMENTS:
            Field([0, 1, 3, 7], bandwidth=bandwidth, kernel=kernel)  # refuses a misspelt name
            whole = self.whole(f'The rule "{bandwidth}"', "Give a bandwidth")
            fit = task(_fit, *whole, rule=bandwidth, kernel=kernel, walls=self.walls)
            [bandwidth] = compute([fit])
        return partial(
            _make_recipe,
            bandwidth=bandwidth,
            kernel=kernel,
            rtol=rtol,
            walls=self.walls,
        )


def batches(sizes: list[int], parts: int, least: int = 0) -> Iterator[list[int]]:
    """Group the numbers of chunks that have rows, into about `parts` if those are small enough."""
    most = min(max(sum(sizes) // parts, least), 2**21)
    group: list[int] = []
    rows = 0
    for number, size in enumerate(sizes):
        if group and size and rows + size > most:
            yield group
            group, rows = [], 0
        if size:
            group.append(number)
            rows += size
    if group:
        yield group
