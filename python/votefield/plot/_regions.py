"""Pictures of labelled pixels: regions and layers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike, NDArray

from .._arrays import Floats
from .._motion import Motion
from .._segment import Segmentation
from ._canvas import axes_or_current, label_colors, plane_of, show_image


def _as_labels(given: ArrayLike) -> NDArray[Any]:
    labels = np.asarray(given)
    if labels.dtype.kind not in "biu":
        raise ValueError(f"labels must be whole numbers, but their dtype is {labels.dtype}.")
    return labels.astype(np.int64)


def _labelled(labels: NDArray[Any]) -> Any:
    """Return what picks the pixels that have a label, or all if none has."""
    return labels >= 0 if (labels >= 0).any() else ...


def _level_edges(labels: NDArray[Any]) -> Floats:
    """Return the straight runs of boundary between rows, as pairs of (x, y)."""
    steps = np.diff(np.pad(labels[1:] != labels[:-1], ((0, 0), (1, 1))).astype(np.int8))
    (rows, starts), (_, ends) = np.nonzero(steps == 1), np.nonzero(steps == -1)
    return np.stack((np.c_[starts - 0.5, rows + 0.5], np.c_[ends - 0.5, rows + 0.5]), axis=1)


def _outline(ax: Axes, labels: NDArray[Any], color: ColorType, linewidth: float) -> None:
    edges = np.concatenate((_level_edges(labels), _level_edges(labels.T)[..., ::-1]))
    # A line a run is slow, and one line for all overflows the renderer. NaN lifts the pen.
    strokes = np.pad(edges, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
    lines = [strokes[start : start + 3000] for start in range(0, len(strokes), 3000)]
    outlines = LineCollection(lines, colors=color, linewidths=linewidth, capstyle="projecting")
    ax.add_collection(outlines, autolim=False)


def _paint(ax: Axes, labels: NDArray[Any], opacity: float) -> None:
    colors = label_colors(labels)
    colors[..., 3] = np.where(labels < 0, 0, opacity)
    ax.imshow(colors, interpolation="nearest")


def regions(
    found: Segmentation | ArrayLike,
    image: ArrayLike | None = None,
    *,
    color: ColorType | None = None,
    linewidth: float = 1.0,
    index: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the outlines of regions, exactly along the edges of their pixels.

    Parameters
    ----------
    found : Segmentation or array_like of int
        A result, or labels.
    image : array_like, optional
        What to draw on, with any channels last. Without it the regions are coloured in.
    color : color, optional
        Of the outlines: yellow on an image, and otherwise black.
    linewidth : float
    index : int, optional
        The slice of a volume; by default the middle one.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, votefield as vf
    >>> from votefield import plot
    >>> image = np.kron(np.eye(2), np.ones((30, 40)))
    >>> ax = plot.regions(vf.segment(image), image)
    """
    labels = _as_labels(found.labels if isinstance(found, Segmentation) else found)
    plane, ax = plane_of(labels.shape, index), axes_or_current(ax)
    if image is None:
        _paint(ax, labels[plane], 1)
    else:
        show_image(ax, image, labels.shape, plane, _labelled(labels[plane]))
    _outline(ax, labels[plane], color or ("black" if image is None else "yellow"), linewidth)
    return ax


def layers(
    found: Motion | ArrayLike,
    image: ArrayLike | None = None,
    *,
    occluded: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Colour in the layers of a motion.

    Parameters
    ----------
    found : Motion or array_like of int, shape (H, W)
        A result, or labels.
    image : array_like, optional
        The first frame, which then shows through.
    occluded : bool
        Darken the pixels that the second frame does not show.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from votefield import plot
    >>> ax = plot.layers([[0, 0, 1], [0, 1, 1]])
    """
    labels = _as_labels(found.layers if isinstance(found, Motion) else found)
    if labels.ndim != 2:
        raise ValueError(f"layers must have shape (H, W), got {labels.shape}.")
    ax = axes_or_current(ax)
    if image is not None:
        show_image(ax, image, labels.shape, used=_labelled(labels))
    _paint(ax, labels, 1 if image is None else 0.55)
    if occluded and isinstance(found, Motion):
        ax.imshow(found.occluded[..., None] * np.array([0, 0, 0, 0.6]), interpolation="nearest")
    _outline(ax, labels, "white", 0.8)
    return ax
