"""Pictures of velocities."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from numpy.typing import ArrayLike

from .._arrays import Floats, as_floats
from .._images import as_integer
from .._match import Matches
from .._motion import Motion
from ._canvas import axes_or_current, show_image


def _as_flow(given: Motion | ArrayLike) -> Floats:
    vectors = as_floats(given.flow if isinstance(given, Motion) else given, "flow")
    if vectors.ndim != 3 or vectors.shape[-1] != 2:
        raise ValueError(f"flow has shape {vectors.shape}, but must be (H, W, 2).")
    return np.where((np.abs(vectors) < 1e9).all(axis=-1, keepdims=True), vectors, np.nan)


def _top_speed(vectors: Floats, given: float | None) -> float:
    if given is not None:
        if not 0 < given < math.inf:
            raise ValueError(f"max_speed must be positive and finite, got {given!r}.")
        return given
    speeds = np.hypot(vectors[..., 0], vectors[..., 1])
    speeds = speeds[np.isfinite(speeds)]
    if not speeds.any():
        return 1.0
    # Stray vectors must not pale the rest, nor a still scene blow its noise up around one mover.
    return float(max(np.quantile(speeds, 0.99), speeds.max() / 4))


def flow_colors(found: Motion | ArrayLike, *, max_speed: float | None = None) -> Floats:
    """Return a flow as an RGB image: hue for direction, and saturation for speed.

    Right is red, and the hues run clockwise on the screen. Still is white and unknown is black.

    Parameters
    ----------
    found : Motion or array_like, shape (H, W, 2)
        A result, or ``(vx, vy)``. NaN and values from 1e9 on, as in a .flo file, are unknown.
    max_speed : float, optional
        The speed of full colour. The default is the 99th percentile, and at least a quarter of
        the top speed.

    Returns
    -------
    ndarray, shape (H, W, 3)
        From 0 to 1.

    Examples
    --------
    >>> from votefield import plot
    >>> plot.flow_colors([[[2, 0], [0, 0]]], max_speed=2)
    array([[[1., 0., 0.],
            [1., 1., 1.]]])
    """
    vectors = _as_flow(found)
    vx, vy = np.moveaxis(np.nan_to_num(vectors), -1, 0)
    hue = np.arctan2(vy, vx) / (2 * np.pi) % 1
    saturation = np.minimum(np.hypot(vx, vy) / _top_speed(vectors, max_speed), 1)
    return hsv_to_rgb(np.dstack((hue, saturation, np.isfinite(vectors[..., 0]))))


def _draw_wheel(ax: Axes, speed: float) -> None:
    y, x = np.mgrid[-1:1:101j, -1:1:101j]
    colors = np.dstack((flow_colors(np.dstack((x, y)), max_speed=1), np.hypot(x, y) <= 1))
    key = ax.inset_axes((0.83, 0.02, 0.16, 0.16), anchor="SE")
    key.imshow(colors, extent=(-1, 1, 1, -1))
    key.fill(*_circle(), fill=False, linewidth=0.6, clip_on=False)
    box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
    key.set_title(f"{speed:.3g} px", fontsize=8, pad=3, bbox=box)
    key.set_axis_off()


def _circle() -> tuple[Floats, Floats]:
    angles = np.linspace(0, 2 * np.pi, 65)
    return np.cos(angles), np.sin(angles)


def _draw_arrows(ax: Axes, x: Floats, y: Floats, vectors: Floats, scale: float, color: str) -> None:
    vx, vy = np.ma.masked_invalid(np.moveaxis(vectors, -1, 0))
    ax.quiver(x, y, vx, vy, angles="xy", scale_units="xy", scale=scale, color=color, width=0.003)


def flow(
    found: Motion | Matches | ArrayLike,
    image: ArrayLike | None = None,
    *,
    arrows: int = 24,
    max_speed: float | None = None,
    wheel: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a flow in the colours of :func:`flow_colors`, with arrows and a colour wheel as key.

    Parameters
    ----------
    found : Motion, Matches or array_like of shape (H, W, 2)
        Of `Matches`, each window's best peak is drawn as an arrow.
    image : array_like, optional
        The first frame, to draw the arrows on in place of the colours.
    arrows : int
        Arrows along the longer side of a dense flow; 0 for none.
    max_speed : float, optional
        The speed of full colour, and of an arrow that reaches the next one.
    wheel : bool
        Draw the key.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np
    >>> from votefield import plot
    >>> y, x = np.mgrid[-20:20, -30:30]
    >>> ax = plot.flow(np.dstack((-y, x)))
    """
    ax, color = axes_or_current(ax), "black" if image is None else "yellow"
    if isinstance(found, Matches):
        best = found.displacements[..., 0, :].astype(np.float64)
        x, y = np.meshgrid(found.x, found.y) if best.ndim == 3 else (found.x, found.y)
        if image is not None:
            show_image(ax, image, np.shape(image)[:2])
        spacing = max(np.ptp(x), np.ptp(y), 1) / (max(x.shape) if x.ndim == 2 else x.size**0.5)
        _draw_arrows(ax, x, y, best, _top_speed(best, max_speed) / spacing, color)
        ax.set_aspect("equal")
        ax.yaxis.set_inverted(True)
        return ax
    vectors = _as_flow(found)
    shape, speed = vectors.shape[:2], _top_speed(vectors, max_speed)
    if image is not None:
        show_image(ax, image, shape)
    else:
        ax.imshow(flow_colors(vectors, max_speed=speed))
        if wheel:
            _draw_wheel(ax, speed)
    if as_integer(arrows, "arrows") > 0:
        step = math.ceil(max(shape) / arrows)
        rows, columns = (np.arange((n - 1) % step // 2, n, step) for n in shape)
        x, y = np.meshgrid(columns, rows)
        _draw_arrows(ax, x, y, vectors[rows][:, columns], speed / step, color)
    return ax
