"""The figure that --plot draws for each verb. No window or display is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .. import plot
from .._arrays import Floats
from .._blobs import Blobs
from .._field import Grid
from .._images import Image
from .._mean_shift import Clusters
from .._motion import Motion


@contextmanager
def _panels(path: Path, number: int = 1, shape: tuple[int, ...] = ()) -> Iterator[list[Axes]]:
    """Yield axes side by side, shaped for an image if there is one, and then save them."""
    aspect = float(np.clip(shape[-2] / shape[-1], 0.3, 1.5)) if len(shape) > 1 else 0.75
    width = 8 if number == 1 else 6
    figure = Figure(figsize=(width * number, width * aspect + 0.3), layout="constrained")
    yield list(figure.subplots(1, number, squeeze=False)[0])
    figure.savefig(path, dpi=150)


def _name_axes(ax: Axes, names: list[str]) -> None:
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=False):
        axis.set_label_text(name, parse_math=False, usetex=False)


def _shown(image: Image) -> NDArray[Any]:
    return image.values[..., :3] if image.color else image.values.mean(axis=-1)


def density(path: Path, names: list[str], grid: Grid) -> None:
    """Draw a density."""
    with _panels(path) as [ax]:
        _name_axes(plot.density(grid, colorbar=True, ax=ax), names)


def clusters(path: Path, names: list[str], points: Floats, found: Clusters) -> None:
    """Draw the clusters over the first two columns."""
    with _panels(path) as [ax]:
        _name_axes(plot.clusters(found, points, ax=ax), names)


def regions(path: Path, labels: NDArray[np.int32], image: Image) -> None:
    """Draw the outlines on the image, or on the middle slice of a volume."""
    with _panels(path, shape=labels.shape) as [ax]:
        plot.regions(labels, _shown(image), ax=ax)


def motion(path: Path, found: Motion, first: Image) -> None:
    """Draw the flow beside the layers."""
    with _panels(path, 2, first.shape) as [left, right]:
        plot.flow(found, ax=left).set_title("flow")
        plot.layers(found, _shown(first), ax=right).set_title("layers")


def blobs(path: Path, found: Blobs, image: NDArray[Any], fitted: Floats) -> None:
    """Draw the blobs on the image, beside their sum."""
    with _panels(path, min(image.ndim, 2), image.shape) as axes:
        plot.blobs(found, image, ax=axes[0]).set_title("blobs")
        if image.ndim > 1:
            plane = fitted if image.ndim == 2 else fitted[len(fitted) // 2]
            axes[1].imshow(plane, cmap="gray", clim=axes[0].images[0].get_clim())
            axes[1].set_title("their sum")
