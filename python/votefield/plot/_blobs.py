"""Pictures of blobs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from numpy.typing import ArrayLike

from .._blobs import Blobs
from .._images import as_integer
from ._canvas import axes_or_current, plane_of, require_type, show_image

_BRIGHT, _DARK = "#ff5a36", "#2fa8ff"


def blobs(
    found: Blobs,
    image: ArrayLike | None = None,
    *,
    max_blobs: int = 2000,
    index: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each blob as an ellipse of one sigma: red if it is bright, and blue if dark.

    For a signal, the blobs' sum is a curve and each blob a stem of its weight.

    Parameters
    ----------
    found : Blobs
    image : array_like, optional
        What to draw on; by default the blobs' sum.
    max_blobs : int
        Of more blobs than this, those of most energy are drawn.
    index : int, optional
        The slice of a volume; by default the middle one. The blobs are cut by it.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, votefield as vf
    >>> from votefield import plot
    >>> ax = plot.blobs(vf.select_blobs(np.pad(np.ones((4, 4)), 10), 3))
    """
    require_type(found, Blobs, "found")
    ax, centers, radii, weights = axes_or_current(ax), found.centers, found.sigmas, found.weights
    order = np.argsort(-np.abs(weights) * np.sqrt(radii.prod(axis=1)), kind="stable")
    plane = 0 if len(found.shape) == 1 else plane_of(found.shape, index)
    if len(found.shape) == 3:
        left = 1 - ((centers[:, 0] - plane) / radii[:, 0]) ** 2
        centers, radii = centers[:, 1:], radii[:, 1:] * np.sqrt(left.clip(0))[:, None]
        order = order[left[order] > 0]
    order = order[: max(as_integer(max_blobs, "max_blobs"), 0)]
    centers, radii, weights = centers[order], radii[order], weights[order]
    colors = np.where(weights > 0, _BRIGHT, _DARK).tolist()
    if len(found.shape) == 1:
        if image is not None:
            ax.plot(np.asarray(image), color="0.7", label="signal")
        ax.plot(found.render(), color="black", label="sum")
        ax.vlines(centers[:, 0], found.offset, found.offset + weights, colors=colors)
        return ax
    show_image(ax, found.render() if image is None else image, found.shape, plane)
    ellipses = EllipseCollection(
        2 * radii[:, 1],
        2 * radii[:, 0],
        np.zeros(len(radii)),
        units="xy",
        offsets=centers[:, ::-1],
        offset_transform=ax.transData,
        facecolors="none",
        edgecolors=colors,
        linewidths=0.7,
    )
    ax.add_collection(ellipses, autolim=False)
    return ax
