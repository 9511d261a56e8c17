"""Pictures of single votes, and of the structure that second-order votes find."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from numpy.typing import ArrayLike

from .._arrays import Floats, as_rows
from .._field import Field, Grid
from .._structure import Structure, tensor_vote
from ._canvas import (
    axes_or_current,
    label_colors,
    plane_of,
    require_type,
    some_of,
    two_columns,
)
from ._points import show_grid

_KINDS = {0: "junction or none", 1: "curve", 2: "surface"}


def _sticks(centres: Floats, halves: Floats, **style: Any) -> LineCollection:
    return LineCollection(list(np.stack((centres - halves, centres + halves), axis=1)), **style)


def _nodes(axes: list[Floats]) -> Floats:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)


def voting_field(
    order: int = 0,
    *,
    bandwidth: ArrayLike = 1.0,
    kernel: str = "gaussian",
    cmap: str = "viridis",
    ax: Axes | None = None,
) -> Axes:
    """Draw the votes that one point at the origin casts in the plane, with strength in colour.

    Parameters
    ----------
    order : {0, 1, 2}
        0 is the kernel: figure 2 of Wang, Lu and Liu. 1 is its gradient, with arrows: their
        figure 4. 2 is the vote of a stick along the first axis, with the tangents that it suggests.
    bandwidth : float or array_like
        One number, one an axis, or a 2 x 2 matrix. Order 2 takes one number.
    kernel : str
        As for :class:`votefield.Field`. Order 2 is always Gaussian.
    cmap : str
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from votefield import plot
    >>> ax = plot.voting_field(0, bandwidth=[2, 1])
    """
    if order not in (0, 1, 2):
        raise ValueError(f"order must be 0, 1 or 2, got {order!r}.")
    if order == 2 and (kernel != "gaussian" or np.ndim(bandwidth) != 0):
        raise ValueError("order 2 takes the Gaussian kernel and one number as bandwidth.")
    origin = np.zeros((1, 2))
    field = Field(origin, bandwidth=bandwidth, kernel=kernel)
    width = float(np.sqrt(field.bandwidth.diagonal().max()))
    reach = width * (3 if kernel in ("gaussian", "exponential") else 1.2)
    fine, coarse = np.linspace(-reach, reach, 200), np.linspace(-reach, reach, 41)[1::2]
    nodes, marks, step = _nodes([fine, fine]), _nodes([coarse, coarse]), coarse[1] - coarse[0]
    ax = axes_or_current(ax)
    if order == 0:
        strength = field.density(nodes)
    elif order == 1:
        strength, arrows = np.hypot(*field.gradient(nodes).T), field.gradient(marks)
        style: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "pivot": "middle"}
        ax.quiver(*marks.T, *arrows.T, scale=(strength.max() or 1) / step, color="white", **style)
    else:
        at_nodes, at_marks = (
            tensor_vote(origin, bandwidth=width, normals=[[0, 1]], queries=at, passes=1)
            for at in (nodes, marks)
        )
        strength = at_nodes.saliency[:, 0].astype(np.float64)
        halves = at_marks.directions[:, -1] * np.sqrt(at_marks.saliency[:, :1] / strength.max())
        ax.add_collection(_sticks(marks, halves * step / 2, colors="white", linewidths=1))
    show_grid(ax, Grid(strength.reshape(200, 200), (fine, fine)), cmap=cmap, vmin=0)
    return ax


def _draw_points(
    ax: Axes, found: Structure, rows: Floats, dims: tuple[int, int], most: int
) -> None:
    shown, dim = some_of(len(rows), most, "max_points"), rows.shape[1]
    columns = two_columns(dims, dim)
    at, kinds = rows[shown][:, columns], found.dimension[shown]
    strength = found.saliency[shown, np.where(kinds == 0, dim - 1, dim - 1 - kinds)]
    colors = label_colors(np.array([3, 0, 2, 1, *range(4, dim + 1)])[kinds])
    for kind in np.unique(kinds):
        own = kinds == kind
        # A ball's saliency is not on the scale of a stick's, so each kind has its own.
        colors[own, 3] = 0.12 + 0.88 * (
            strength[own] / (np.quantile(strength[own], 0.9) or 1)
        ).clip(0, 1)
        label = _KINDS.get(kind, f"{kind}-D")
        ax.scatter(at[own, 0], at[own, 1], s=6, c=colors[own], linewidths=0, label=label)
    curves = kinds == 1
    if curves.any():
        halves = found.directions[shown[curves], -1][:, columns] * np.ptp(at, axis=0).max() / 70
        ax.add_collection(_sticks(at[curves], halves, colors=colors[curves], linewidths=1))
    ax.set_aspect("equal")


def structure(
    found: Structure,
    points: ArrayLike | None = None,
    *,
    dims: tuple[int, int] = (0, 1),
    max_points: int = 20_000,
    saliency: int = 0,
    index: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw what tensor voting found.

    Points on curves are blue with their tangents, those on surfaces green and the others red, each
    the fainter the less salient it is. ``ax.legend()`` names them. Of an image, one saliency is
    drawn in colour.

    Parameters
    ----------
    found : Structure
    points : array_like, optional
        The points or queries that received the votes. Not for an image.
    dims : (int, int)
        The points' coordinates to draw across and up.
    max_points : int
        Of more points than this, a fixed random sample is drawn.
    saliency : int
        Which of an image's saliencies to draw: 0 for curves or sheets, 1 for junctions or tubes.
    index : int, optional
        The slice of a volume; by default the middle one.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import votefield as vf
    >>> from votefield import plot
    >>> line = [(t, t / 2) for t in range(20)]
    >>> ax = plot.structure(vf.tensor_vote(line, bandwidth=3), line)
    """
    require_type(found, Structure, "found")
    shape, ax = found.saliency.shape, axes_or_current(ax)
    if found.feature is not None:
        if saliency not in range(shape[-1]):
            raise ValueError(f"saliency must be from 0 to {shape[-1] - 1}, got {saliency!r}.")
        values = found.saliency[..., saliency][plane_of(shape[:-1], index)]
        ax.imshow(values, cmap="magma", norm=Normalize(0, float(values.max()) or 1))
        return ax
    if points is None:
        raise ValueError("a Structure does not keep its points. Pass them, or its queries, too.")
    rows = as_rows(points, "points")
    if rows.shape != shape:
        raise ValueError(f"points has shape {rows.shape}, but the result is {found!r}.")
    _draw_points(ax, found, rows, dims, max_points)
    return ax
