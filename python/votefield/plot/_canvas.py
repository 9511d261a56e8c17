"""What the pictures share: axes, colours of labels, and an image to draw on."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from .._arrays import Floats
from .._images import as_integer

# tab20's strong colours and then its pale ones, without the greys, which mean "left out".
_PALETTE = colormaps["tab20"]([i for i in (*range(0, 20, 2), *range(1, 20, 2)) if i // 2 != 7])


def axes_or_current(ax: Axes | None) -> Axes:
    """Return `ax`, and touch pyplot only if there is none."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.gca()


def require_type(given: object, kind: type, name: str) -> None:
    """Refuse what is not the result that a picture is of."""
    if not isinstance(given, kind):
        raise ValueError(f"{name} must be a {kind.__name__}, got a {type(given).__name__}.")


def label_colors(labels: NDArray[Any]) -> Floats:
    """Return RGBA for each label, and grey for -1."""
    return np.vstack((_PALETTE, (0.6, 0.6, 0.6, 1)))[
        np.where(labels < 0, -1, labels % len(_PALETTE))
    ]


def some_of(count: int, most: int, name: str) -> NDArray[np.int64]:
    """Return up to `most` indices below `count`, in an order that is random but always the same."""
    if as_integer(most, name) < 0:
        raise ValueError(f"{name} must be at least 0, got {most}.")
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def two_columns(dims: tuple[int, int], dim: int) -> list[int]:
    """Return the coordinates to draw across and up."""
    columns = [as_integer(column, "dims") for column in np.ravel(dims)]
    if len(columns) != 2 or not all(-dim <= column < dim for column in columns):
        raise ValueError(f"dims must be two of the points' {dim} axes, got {dims!r}.")
    return columns


def plane_of(shape: tuple[int, ...], index: int | None) -> Any:
    """Return what picks the drawn plane: a slice of a volume, by default the middle one."""
    if len(shape) == 2:
        return ...
    if len(shape) != 3:
        raise ValueError(f"only images and volumes can be drawn, but the shape is {shape}.")
    index = shape[0] // 2 if index is None else as_integer(index, "index")
    if not -shape[0] <= index < shape[0]:
        raise ValueError(f"index is {index}, but the volume has {shape[0]} slices.")
    return index % shape[0]


def show_image(
    ax: Axes, image: ArrayLike, shape: tuple[int, ...], plane: Any = ..., used: Any = ...
) -> None:
    """Draw a grey or colour image of any dtype and range, whose pixels must have `shape`.

    Only the `used` pixels of the plane set the contrast, as the others may hold a no-data value.
    """
    values: Any = np.ma.asarray(image)
    if values.shape[: len(shape)] != shape or values.ndim > len(shape) + 1:
        raise ValueError(f"image has shape {values.shape}, but the result has {shape}.")
    is_bytes, values = values.dtype == np.uint8, values[plane]
    if values.ndim == 3 and values.shape[-1] not in (3, 4):
        values = values.mean(axis=-1)
    values = values[..., :3] if values.ndim == 3 else values
    if is_bytes and values.ndim == 3:
        ax.imshow(values)
        return
    values = np.ma.masked_invalid(values.astype(np.float64))
    known = values[used].compressed()
    # A few hot pixels must not turn the rest black.
    low, high = np.quantile(known, (0.001, 0.999)) if known.size else (0, 1)
    if low == high:
        low, high = known.min(), known.max()
    if values.ndim == 2:
        ax.imshow(values, cmap="gray", vmin=low, vmax=high)
    else:
        ax.imshow(((values - low) / (high - low or 1)).clip(0, 1).filled(1))
