"""Image segmentation."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Floats, as_floats
from ._images import ChannelAxis, ColorName, as_image, as_integer
from ._runtime import with_progress
from ._smooth import filter_options


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Connected regions of an image, and the whole hierarchy that they are a level of.

    Passing the last five attributes back to :func:`segment` gives the same result. After
    :meth:`cut` they still describe the call that built the hierarchy.

    Attributes
    ----------
    labels : ndarray of int32
        Each pixel's region, numbered from 0 in the order of first pixels; -1 if it was left out.
    means : ndarray, shape (k,) or (k, channels)
        Each region's mean in the image's own units, so ``means[labels]`` paints the regions.
    sizes : ndarray of int, shape (k,)
        Pixels in each region.
    leaves : ndarray of int32
        The labels of the finest regions.
    merges : ndarray of int32, shape (m, 2)
        In order, a leaf from each side of every merge.
    costs : ndarray, shape (m,)
        The least `merge` that makes each of them. They never fall.
    spatial_bandwidth : tuple of float
        One an axis.
    range_bandwidth : float or tuple of float
        One a band if there are several plain bands.
    value_range : (low, high), or a tuple of such pairs
        Likewise.
    min_size : int
    merge : float
    """

    labels: NDArray[np.int32]
    means: Floats
    sizes: NDArray[np.int64]
    leaves: NDArray[np.int32]
    merges: NDArray[np.int32]
    costs: Floats
    spatial_bandwidth: tuple[float, ...]
    range_bandwidth: float | tuple[float, ...]
    value_range: tuple[float, float] | tuple[tuple[float, float], ...]
    min_size: int
    merge: float
    _leaf_sizes: NDArray[np.int64]
    _leaf_means: Floats

    @property
    def n_regions(self) -> int:
        """The number of regions."""
        return len(self.sizes)

    @property
    def n_leaves(self) -> int:
        """The number of finest regions, which is the most that :meth:`cut` can give."""
        return len(self._leaf_sizes)

    def __repr__(self) -> str:
        regions = "1 region" if self.n_regions == 1 else f"{self.n_regions} regions"
        shape = "x".join(map(str, self.labels.shape))
        return f"Segmentation({regions} of {shape} pixels, {self.n_leaves} at the finest)"

    def cut(self, n_regions: int) -> "Segmentation":
        """Return the level of the hierarchy that has exactly this many regions.

        Parameters
        ----------
        n_regions : int
            At most `n_leaves`, and at least the number of parts that invalid pixels separate.

        Returns
        -------
        Segmentation
            It shares this one's hierarchy, so it can be cut again, finer or coarser.

        Examples
        --------
        >>> import votefield as vf
        >>> vf.segment([[0, 0, 10, 10, 90, 90]], range_bandwidth=5).cut(2).means
        array([ 5., 90.])
        """
        count = as_integer(n_regions, "n_regions")
        labels, sizes, means = _core.cut(
            self.leaves, self._leaf_sizes, self._leaf_means, self.merges, count
        )
        return replace(
            self,
            labels=labels.reshape(self.labels.shape),
            means=means.reshape(count, *self.means.shape[1:]),
            sizes=sizes,
        )


def _as_number(given: float, name: str) -> float:
    number = as_floats(given, name)
    if number.ndim != 0:
        raise ValueError(f"{name} must be one number, got {given!r}.")
    return float(number)


def segment(
    image: ArrayLike,
    *,
    spatial_bandwidth: ArrayLike | None = None,
    range_bandwidth: ArrayLike | None = None,
    min_size: int | None = None,
    merge: float | None = None,
    kernel: str = "epanechnikov",
    blurring: bool = False,
    max_iterations: int | None = None,
    valid: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    color: ColorName = "auto",
    value_range: ArrayLike | None = None,
    progress: bool = False,
) -> Segmentation:
    """Divide an image or a volume into connected regions.

    With no parameters, small mean-shift regions are merged by colour, texture and outline until
    the main parts of the scene are left. With a `range_bandwidth` you get plain mean-shift regions:
    neighbouring pixels whose modes are within a quarter of it. Either can be cut at any level.

    Parameters
    ----------
    image : array_like
        As for :func:`smooth`.
    spatial_bandwidth : float or sequence of float, optional
        In pixels: one number, or one an axis in index order. When merging, the default grows with
        the image, so that a picture gives about the same regions at any resolution.
    range_bandwidth : float or sequence of float, optional
        In Lab units for colour; otherwise in the image's own, and it may be one a band.
    min_size : int, optional
        Pixels in the smallest region, at every level. Only a part that invalid pixels cut off, or
        the whole image, can have fewer. The default is 12 for a spatial bandwidth of 4.
    merge : float, optional
        Merge neighbours while that costs at most this: 0.1 keeps more regions, 10 fewer. The
        default is 1, or 0 if there is a `range_bandwidth`. Zero gives plain mean-shift regions.
    kernel, blurring, valid, channel_axis, color, value_range
        As for :func:`smooth`.
    max_iterations : int, optional
        The most steps that a pixel takes: 3 by default when merging, and otherwise 100.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Segmentation

    Examples
    --------
    >>> import numpy as np
    >>> import votefield as vf
    >>> image = np.random.default_rng(0).normal(100, 5, (60, 80))
    >>> image[20:40, 30:60] += 80
    >>> result = vf.segment(image)
    >>> result.sizes, result.means.round()
    (array([4200,  600]), array([100., 180.]))
    """
    source = as_image(image, valid, channel_axis, color)
    call = partial(
        _core.segment,
        source.values,
        source.color,
        source.valid,
        filter_options(
            spatial_bandwidth, range_bandwidth, value_range, kernel, blurring, max_iterations
        ),
        None if min_size is None else as_integer(min_size, "min_size"),
        None if merge is None else _as_number(merge, "merge"),
    )
    regions, leaves, merges, costs, used, min_size, merge = with_progress(progress, "segment", call)
    labels, sizes, means = regions
    leaf_labels, leaf_sizes, leaf_means = leaves
    per_band = len(used.range_bandwidth) > 1
    return Segmentation(
        labels=labels.reshape(source.shape),
        means=means[:, 0] if source.channel_axis is None else means,
        sizes=sizes,
        leaves=leaf_labels.reshape(source.shape),
        merges=merges.reshape(-1, 2),
        costs=costs,
        spatial_bandwidth=tuple(used.spatial_bandwidth),
        range_bandwidth=tuple(used.range_bandwidth) if per_band else used.range_bandwidth[0],
        value_range=tuple(used.value_range) if per_band else used.value_range[0],
        min_size=min_size,
        merge=merge,
        _leaf_sizes=leaf_sizes,
        _leaf_means=leaf_means,
    )
