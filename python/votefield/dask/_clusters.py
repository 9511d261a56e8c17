"""The clusters of points in chunks."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import dask
import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _mean_shift
from .._arrays import Floats
from .._images import as_integer
from .._mean_shift import Labels, ModeTree
from ._points import as_chunks
from ._summary import in_chunk
from ._tasks import Array, Task, array_of, compute, task

Joins = tuple[Labels, Floats, Floats, Floats]


def _find_joins(model: _mean_shift.Clusters, crowds: Floats | None) -> Joins:
    if crowds is None:
        tree = model.tree
        return tree.parents, tree.prominences, tree.saddles, tree.depths
    assert model._field is not None
    labels = model.predict(model._field._points)
    return _core.mode_tree(model._field._core, labels, model.modes, None, crowds)


def _predict(model: _mean_shift.Clusters, block: ArrayLike, *, first: int) -> Labels:
    with in_chunk(first):
        return model.predict(block)


def _look_up(labels: Labels, *, table: Labels) -> Labels:
    return table.take(labels)


def _relabel(labels: Array, table: Labels) -> Array:
    if np.array_equal(table, np.arange(len(table))):
        return labels
    keeping_none = np.append(table, -1)
    blocks = labels.to_delayed(optimize_graph=False)
    return array_of(
        [task(_look_up, block, table=keeping_none) for block in blocks], labels.chunks, np.int64
    )


class Leaves:
    """Every mode. `model` is their plain Clusters, of the points or of delegates for `crowds`.

    It is no dataclass, because `dask.compute` would replace such a one's tasks by their results.
    """

    def __init__(self, model: Task, crowds: Task | None, labels: Array, *small: Any) -> None:
        self.model, self.crowds, self.labels = model, crowds, labels
        self.modes, self.densities, self.sizes, self.bandwidth = small

    @cached_property
    def tree(self) -> ModeTree:
        """The modes with their saddles, found on first use."""
        [joins] = compute([task(_find_joins, self.model, self.crowds)])
        return ModeTree(self.labels, self.modes, self.densities, *joins)

    def unmerged(self) -> "Clusters":
        """Return each mode as a cluster of its own."""
        public = self.labels, self.modes, self.densities, self.sizes, self.bandwidth
        return Clusters(*public, 0.0, self, np.arange(len(self.modes)))

    def merged(self, merge: Any, bar: float) -> "Clusters":
        """Return the level that the core's `merge_modes` or `cut_modes` finds for `bar`."""
        tree, each = self.tree, np.arange(len(self.modes))
        _, kept, _, table, prominence = merge(tree.parents, tree.prominences, each, bar)
        sizes = np.bincount(table, self.sizes).astype(np.int64)
        public = _relabel(self.labels, table), self.modes[kept], self.densities[kept], sizes
        return Clusters(*public, self.bandwidth, prominence, self, table)


@dataclass(frozen=True, eq=False)
class Clusters:
    """As :class:`votefield.Clusters`, with labels that stay on the workers.

    Attributes
    ----------
    labels : dask.array.Array of int, shape (n,)
        In the points' chunks.
    modes, densities, sizes, bandwidth, prominence
        As in :class:`votefield.Clusters`.
    """

    labels: Array
    modes: Floats
    densities: Floats
    sizes: Labels
    bandwidth: Floats
    prominence: float
    _leaves: Leaves
    _label_of_leaf: Labels

    __repr__ = _mean_shift.Clusters.__repr__

    @property
    def tree(self) -> ModeTree:
        """All modes, merged or not, and their saddles. Its `labels` are a Dask array."""
        return self._leaves.tree

    def cut(self, n_clusters: int) -> "Clusters":
        """Keep the most prominent modes, as :meth:`votefield.Clusters.cut` does.

        Examples
        --------
        >>> import votefield.dask as vfd
        >>> vfd.mean_shift([0, 0, 0, 3.5, 3.5, 20, 20], bandwidth=1).cut(2).sizes
        array([5, 2])
        """
        return self._leaves.merged(_core.cut_modes, as_integer(n_clusters, "n_clusters"))

    def predict(self, queries: Any) -> Array:
        """Label new points lazily, as :meth:`votefield.Clusters.predict` does.

        Examples
        --------
        >>> import votefield.dask as vfd
        >>> vfd.mean_shift([0, 0.5, 1, 10], bandwidth=1).predict([-3, 12]).compute()
        array([0, 1])
        """
        rows = as_chunks(queries, "queries")
        blocks = [
            task(_predict, self._leaves.model, block, first=first)
            for block, first in zip(rows.blocks, rows.starts, strict=True)
        ]
        return _relabel(array_of(blocks, [rows.sizes], np.int64), self._label_of_leaf)

    def compute(self) -> _mean_shift.Clusters:
        """Return :class:`votefield.Clusters`, which need no workers and can be stored.

        Examples
        --------
        >>> import votefield.dask as vfd
        >>> vfd.mean_shift([0, 1.5, 10], bandwidth=1).compute().labels
        array([0, 0, 1])
        """
        tree = self.tree
        [model], [leaves] = compute([self._leaves.model]), dask.compute(tree.labels)
        whole: _mean_shift.Clusters = replace(
            model,
            labels=np.append(self._label_of_leaf, -1)[leaves],
            modes=self.modes,
            densities=self.densities,
            sizes=self.sizes,
            prominence=self.prominence,
            _label_of_leaf=self._label_of_leaf,
            _tree=replace(tree, labels=leaves),
        )
        return whole
