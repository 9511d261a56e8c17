"""Pictures of densities and clusters."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, Normalize
from numpy.typing import ArrayLike

from .._arrays import Floats, as_rows
from .._field import Field, Grid
from .._images import as_integer
from .._mean_shift import Clusters
from ._canvas import axes_or_current, label_colors, require_type, some_of, two_columns


def _as_grid(source: Grid | Field | ArrayLike, options: dict[str, Any]) -> Grid:
    if isinstance(source, Grid | Field) and options:
        raise ValueError(f"{', '.join(options)} can be given only with points.")
    if not isinstance(source, Grid | Field):
        source = Field(source, **options)
    dim = source.values.ndim if isinstance(source, Grid) else len(source.bandwidth)
    if dim > 2:
        raise ValueError(f"a density in {dim}-D cannot be drawn. Pass one or two of the columns.")
    return source if isinstance(source, Grid) else source.grid(1024 if dim == 1 else 256)


def show_grid(ax: Axes, grid: Grid, **style: Any) -> Any:
    """Draw a 2-D grid with its first axis across, and each node in the middle of its cell."""
    ends = []
    for axis in grid.axes:
        half = (axis[-1] - axis[0]) / max(len(axis) - 1, 1) / 2 or 0.5
        ends += [axis[0] - half, axis[-1] + half]
    left, right, bottom, top = ends
    return ax.imshow(grid.values.T, origin="lower", extent=(left, right, bottom, top), **style)


def density(
    source: Grid | Field | ArrayLike,
    *,
    levels: int | ArrayLike = 6,
    log: bool = False,
    cmap: str = "viridis",
    colorbar: bool = False,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw a density: as a curve in 1-D, and in colour with contours in 2-D.

    Parameters
    ----------
    source : Grid, Field or array_like of shape (n, 2) or (n,)
        A density, or the points to estimate it from.
    levels : int or array_like
        The number of contours, or their densities.
    log : bool
        Use a logarithmic scale, over the top five decades.
    cmap : str
    colorbar : bool
    ax : Axes, optional
    **options
        For points: the keywords of :class:`votefield.Field`, such as `bandwidth`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from votefield import plot
    >>> ax = plot.density([[0, 0], [1, 2], [4, 1]], bandwidth=1)
    """
    grid, ax = _as_grid(source, options), axes_or_current(ax)
    top = float(grid.values.max()) or 1.0
    if grid.values.ndim == 1:
        [line] = ax.plot(grid.axes[0], grid.values)
        ax.fill_between(grid.axes[0], grid.values, color=line.get_color(), alpha=0.2, linewidth=0)
        ax.set(ylabel="density", yscale="log" if log else "linear")
        ax.set_ylim(bottom=top * 1e-5 if log else 0, auto=None)
        return ax
    norm = LogNorm(top * 1e-5, top, clip=True) if log else Normalize(0, top)
    floored = Grid(np.maximum(grid.values, top * 1e-5), grid.axes) if log else grid
    image = show_grid(ax, floored, cmap=cmap, norm=norm, aspect="auto")
    heights: Any = levels
    if np.ndim(levels) == 0:
        heights = norm.inverse(np.linspace(0, 1, max(as_integer(levels, "levels"), 0) + 2)[1:-1])
    if len(heights) and min(grid.values.shape) > 1:
        ax.contour(*grid.axes, grid.values.T, np.sort(heights), colors="white", linewidths=0.6)
    if colorbar:
        ax.figure.colorbar(image, ax=ax, label="density")
    return ax


def _points_of(found: Clusters, points: ArrayLike | None) -> Floats:
    if points is None:
        if found._field is None:
            raise ValueError("these Clusters were stored without their points. Pass them too.")
        return found._field._points
    rows = as_rows(points, "points")
    if rows.shape != (len(found.labels), found.modes.shape[1]):
        raise ValueError(f"points has shape {rows.shape}, but the result is {found!r}.")
    return rows


def clusters(
    found: Clusters,
    points: ArrayLike | None = None,
    *,
    paths: int = 40,
    dims: tuple[int, int] = (0, 1),
    max_points: int = 50_000,
    ax: Axes | None = None,
) -> Axes:
    """Draw points in the colours of their clusters, some of their paths, and the modes.

    Points on a line are drawn at the height of their density.

    Parameters
    ----------
    found : Clusters
    points : array_like, optional
        By default those that were clustered.
    paths : int
        How many points' paths to draw. There are none on a line or after blurring.
    dims : (int, int)
        The coordinates to draw across and up.
    max_points : int
        Of more points than this, a fixed random sample is drawn.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import votefield as vf
    >>> from votefield import plot
    >>> ax = plot.clusters(vf.mean_shift([[0, 0], [1, 0], [9, 9]], bandwidth=1))
    """
    require_type(found, Clusters, "found")
    rows, field = _points_of(found, points), found._field
    shown = some_of(len(rows), max_points, "max_points")
    starts = rows[some_of(len(rows), paths, "paths")]
    ax = axes_or_current(ax)
    if rows.shape[1] == 1:
        field = field or Field(rows, bandwidth=found.bandwidth)
        dots, modes = (np.c_[at, field.density(at)] for at in (rows[shown], found.modes))
        ax.set_ylabel("density")
    else:
        columns = two_columns(dims, rows.shape[1])
        dots, modes = rows[shown][:, columns], found.modes[:, columns]
        if field and not found._blurred and len(starts):
            lines = [path[:, columns] for path in field.paths(starts)]
            ax.add_collection(LineCollection(lines, colors="0.15", linewidths=0.6, zorder=2))
    ax.scatter(
        dots[:, 0],
        dots[:, 1],
        s=float(np.clip(20_000 / max(len(dots), 1), 1.5, 25)),
        c=label_colors(found.labels[shown]),
        linewidths=0,
        rasterized=len(dots) > 5000,
    )
    ax.scatter(
        modes[:, 0],
        modes[:, 1],
        s=float(np.clip(4000 / len(modes), 8, 90)),
        c=label_colors(np.arange(len(modes))),
        marker="X",
        edgecolors="black",
        zorder=3,
        label="modes",
    )
    return ax
