"""Clustering by mean shift."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Floats, as_floats, as_rows, as_weights
from ._field import Field
from ._images import as_integer
from ._runtime import with_progress

Labels = NDArray[np.int64]

_FORMAT = 2


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + "s" * (number != 1)


@dataclass(frozen=True, eq=False)
class ModeTree:
    """Every mode of a density, and the saddle over which each joins a denser one.

    Row 0, the densest, joins none: its parent is -1, its prominence infinite, and its saddle and
    depth are NaN.

    Attributes
    ----------
    labels : ndarray of int, shape (n,)
        Each point's row in `modes`.
    modes : ndarray, shape (m, d)
        Densest first.
    densities : ndarray, shape (m,)
    parents : ndarray of int, shape (m,)
        The row that each mode is merged into.
    prominences : ndarray, shape (m,)
        Each mode's rise above its saddle, in standard deviations of sampling noise. It is the
        largest `prominence` that keeps the mode.
    saddles : ndarray, shape (m, d)
        The lowest place on the highest way to a denser mode.
    depths : ndarray, shape (m,)
        The share of the mode's density that is lost at its saddle; 1 across empty space.
    """

    labels: Labels
    modes: Floats
    densities: Floats
    parents: Labels
    prominences: Floats
    saddles: Floats
    depths: Floats

    def __repr__(self) -> str:
        return f"ModeTree({_count(len(self.modes), 'mode')} in {self.modes.shape[1]}-D)"


@dataclass(frozen=True, eq=False)
class Clusters:
    """The clusters of a density, and the one that each point belongs to.

    Attributes
    ----------
    labels : ndarray of int, shape (n,)
        Each point's row in `modes`. It is -1 for a weightless point that no kernel reaches.
    modes : ndarray, shape (k, d)
        Each cluster's highest, densest first. After blurring, the places where they collapsed.
    densities : ndarray, shape (k,)
        The density of the points at each mode; infinite if that overflows float64.
    sizes : ndarray of int, shape (k,)
        Points in each cluster, whatever their weights.
    bandwidth : ndarray, shape (d, d)
        The matrix H that was used.
    prominence : float
        Modes less prominent than this were merged. Passing it back with `bandwidth` gives the same
        result.
    """

    labels: Labels
    modes: Floats
    densities: Floats
    sizes: Labels
    bandwidth: Floats
    prominence: float
    _field: Field | None
    _plateaus: tuple[Floats, Labels]
    _blurred: bool
    _label_of_leaf: Labels
    _tree: ModeTree | None  # while there is none, nothing has been merged

    def __repr__(self) -> str:
        count, dim = self.modes.shape
        return f"Clusters({_count(count, 'mode')} of {len(self.labels)} points in {dim}-D)"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "format": _FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = state.get("format", 1)
        if stored > _FORMAT:
            raise ValueError(
                f"These Clusters were stored in format {stored}, but this votefield reads up to "
                f"{_FORMAT}. Upgrade it."
            )
        if stored == 1:
            vars(self).update(
                prominence=0.0,
                _blurred=state["_field"] is None,
                _label_of_leaf=np.arange(len(state["modes"])),
                _tree=None,
            )
        vars(self).update({name: value for name, value in state.items() if name != "format"})

    @property
    def tree(self) -> ModeTree:
        """All modes, merged or not, and their saddles.

        If nothing had to be merged, the saddles are found on first use.

        Examples
        --------
        >>> import votefield as vf
        >>> tree = vf.mean_shift([0, 0, 0, 4, 4], bandwidth=1).tree
        >>> tree.parents, tree.saddles[1].round(1)
        (array([-1,  0]), array([2.1]))
        """
        return self._find_tree(progress=False)

    def _find_tree(self, progress: bool) -> ModeTree:
        if self._tree is not None:
            return self._tree
        if self._field is None:
            raise ValueError(
                "These blurred Clusters were stored without their points, so their saddles cannot "
                "be found. Call mean_shift again."
            )
        call = partial(_core.mode_tree, self._field._core, self.labels, self.modes)
        joins = with_progress(progress, "saddles", call)
        tree = ModeTree(self.labels, self.modes, self.densities, *joins)
        vars(self)["_tree"] = tree
        return tree

    def _at(self, tree: ModeTree, level: "_core._Level") -> "Clusters":
        labels, leaves, sizes, label_of_leaf, prominence = level
        return replace(
            self,
            labels=labels,
            modes=tree.modes[leaves],
            densities=tree.densities[leaves],
            sizes=sizes,
            prominence=prominence,
            _label_of_leaf=label_of_leaf,
            _tree=tree,
        )

    def cut(self, n_clusters: int) -> "Clusters":
        """Keep the most prominent modes of the tree, and merge the others into them.

        Parameters
        ----------
        n_clusters : int
            At most ``len(tree.modes)``.

        Returns
        -------
        Clusters
            It shares this one's tree, so it can be cut again, finer or coarser.

        Examples
        --------
        >>> import votefield as vf
        >>> vf.mean_shift([0, 0, 0, 3.5, 3.5, 20, 20], bandwidth=1).cut(2).labels
        array([0, 0, 0, 0, 0, 1, 1])
        """
        count, tree = as_integer(n_clusters, "n_clusters"), self.tree
        return self._at(tree, _core.cut_modes(tree.parents, tree.prominences, tree.labels, count))

    def predict(self, queries: ArrayLike, *, progress: bool = False) -> Labels:
        """Label new points by the cluster of the mode that each one's own path reaches.

        Parameters
        ----------
        queries : array_like, shape (m, d)
            One row is one point.
        progress : bool
            Show a progress bar.

        Returns
        -------
        ndarray of int, shape (m,)
            -1 where a path reaches no mode of the tree, as outside a finite kernel's support.

        Examples
        --------
        >>> import votefield as vf
        >>> vf.mean_shift([0, 0.5, 1, 10], bandwidth=1).predict([-3, 12])
        array([0, 1])
        """
        if self._blurred or self._field is None:
            raise ValueError(
                "predict is not defined after blurring=True: the points moved, so no fixed density "
                "is left to climb. Use blurring=False."
            )
        rows = as_rows(queries, "queries")
        modes = self.modes if self._tree is None else self._tree.modes
        call = partial(_core.predict, self._field._core, modes, *self._plateaus, rows)
        return np.append(self._label_of_leaf, -1)[with_progress(progress, "predict", call)]


def _unmerged(field: Field, blurring: bool, leaves: "_core._Leaves") -> Clusters:
    each_its_own = np.arange(len(leaves[1]))
    return Clusters(
        *leaves[:4], field.bandwidth, 0.0, field, leaves[4:], blurring, each_its_own, None
    )


def _as_prominence(given: float) -> float:
    number = as_floats(given, "prominence")
    # The core would refuse it too, but only after all the paths had been followed.
    if number.ndim != 0 or not number >= 0:
        raise ValueError(f"prominence must be one number, at least 0, got {given!r}.")
    return float(number)


def mean_shift(
    points: ArrayLike,
    *,
    bandwidth: ArrayLike | str | None = None,
    kernel: str = "gaussian",
    weights: ArrayLike | None = None,
    blurring: bool = False,
    prominence: float | None = None,
    progress: bool = False,
) -> Clusters:
    """Cluster points by the mode of their density that each one's own path reaches.

    With no parameters, the bandwidth is chosen and modes that are not significant are merged, so
    the number and shape of the clusters come from the data. With a `bandwidth` you get textbook
    mean shift, in which every mode is a cluster.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        One row is one point.
    bandwidth : float, array_like or str, optional
        As for :class:`Field`. The default is the one at which the clusters are most stable.
    kernel : {"gaussian", "epanechnikov", "biweight", "cosine"}
        The density's kernel. "epanechnikov" gives the flat window, of radius `bandwidth`. With it
        and with "cosine", maxima within half a bandwidth of a denser one count as that one.
    weights : array_like, shape (n,), optional
        Non-negative. Points of weight zero cast no votes but get labels.
    blurring : bool
        Let the points vote from where they have moved to, until they have collapsed into clusters.
    prominence : float, optional
        Merge each mode that rises less than this above its saddle, in standard deviations of
        sampling noise. Chance gives up to about 4, or 7 along a curve. By default it is chosen
        with the bandwidth, and is 0 if there is a `bandwidth`.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Clusters

    Examples
    --------
    >>> import votefield as vf
    >>> vf.mean_shift([1.0, 1.3, 1.1, 1.7, 20.0, 20.4, 20.9]).labels
    array([0, 0, 0, 0, 1, 1, 1])
    >>> clusters = vf.mean_shift([0, 1.5, 10], bandwidth=1)
    >>> clusters.labels, clusters.modes.round(3).ravel()
    (array([0, 0, 1]), array([ 0.75, 10.  ]))
    """
    least = None if prominence is None else _as_prominence(prominence)
    blurring = bool(blurring)
    if bandwidth is None:
        points, weights = as_rows(points, "points"), as_weights(weights)
        choose = partial(_core.auto_mean_shift, points, str(kernel), weights, blurring)
        chosen, leaves, joins, level = with_progress(progress, "mean shift", choose)
        field = Field(points, bandwidth=chosen, kernel=kernel, weights=weights)
        labels, modes, densities = leaves[:3]
        tree = ModeTree(labels, modes, densities, *joins)
        clusters = _unmerged(field, blurring, leaves)._at(tree, level)
    else:
        field = Field(points, bandwidth=bandwidth, kernel=kernel, weights=weights)
        call = partial(_core.mean_shift, field._core, blurring)
        clusters = _unmerged(field, blurring, with_progress(progress, "mean shift", call))
    if least is None or least == clusters.prominence:
        return clusters
    tree = clusters._find_tree(progress)
    return clusters._at(tree, _core.merge_modes(tree.parents, tree.prominences, tree.labels, least))
