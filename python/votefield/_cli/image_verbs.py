"""The verbs that read images. Each writes its outputs and returns the facts of the summary."""

import math
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _motion, _segment
from .._blobs import Blobs
from .._images import Image, as_image
from .._support_blobs import select_blobs, support_blobs
from .arguments import keywords
from .files import Outputs
from .images import Picture, read_image, with_options, write_flo, write_labels
from .wording import count, listed, option, size

_LUMA = np.array([0.2126, 0.7152, 0.0722])  # ITU-R BT.709


def _resolve(picture: Picture, path: Path) -> Image:
    """Return the image with its channels last, as the library would read it."""
    return as_image(picture.values, picture.valid, picture.channel_axis, picture.color, str(path))


def _layout(image: Image) -> dict[str, Any]:
    return {"channel_axis": -1, "color": image.color}


def _describe(image: Image) -> str:
    bands = image.values.shape[-1]
    kind = image.color.upper() if image.color else "grey" if bands == 1 else f"{bands}-band"
    return f"{size(image.shape)} {kind} {'voxels' if len(image.shape) == 3 else 'pixels'}"


def _left_out(labels: NDArray[np.int32]) -> list[str]:
    number = int(np.count_nonzero(labels < 0))
    if number == labels.size:
        raise ValueError("every pixel is transparent, NaN or left out by --valid.")
    return [f"{count(number, 'pixel')} left out"] if number else []


def segment(options: Namespace, outputs: Outputs) -> list[str]:
    """Write each pixel's region."""
    picture = with_options(read_image(options.inputs[0]), options)
    image = _resolve(picture, options.inputs[0])
    given = keywords(options, "spatial_bandwidth", "range_bandwidth", "value_range", "min_size")
    given |= keywords(options, "merge", "kernel", "blurring", "max_iterations", "progress")
    regions = _segment.segment(image.values, valid=image.valid, **_layout(image), **given)
    if options.n_regions:
        regions = regions.cut(options.n_regions)
    if outputs["output"].suffix == ".npz":
        np.savez(outputs["output"], labels=regions.labels, means=regions.means, sizes=regions.sizes)
    else:
        write_labels(regions.labels, outputs["output"])
    if options.plot:
        from . import figures

        figures.regions(outputs["plot"], regions.labels, image)
    return [
        f"{count(regions.n_regions, 'region')} in {_describe(image)}",
        f"spatial bandwidth {listed(dict.fromkeys(regions.spatial_bandwidth))}",
        f"range bandwidth {listed(np.ravel(regions.range_bandwidth).tolist())}",
        *_left_out(regions.labels),
        *picture.notes,
    ]


def _read_frames(options: Namespace) -> tuple[list[Image], tuple[str, ...]]:
    paths = options.inputs
    pictures = [read_image(path) for path in paths]
    if len(pictures) == 1:
        [stack] = pictures
        if len(stack.values) != 2 or stack.values.ndim < 3 + (stack.channel_axis == -1):
            raise ValueError(f"give two frames, or one file of two pages; {paths[0]} is not that.")
        masks = [None, None] if stack.valid is None else list(stack.valid)
        pictures = [replace(stack, values=stack.values[i], valid=masks[i]) for i in (0, 1)]
    frames = [_resolve(with_options(pictures[i], options), paths[i]) for i in (0, -1)]
    if frames[0].values.shape != frames[1].values.shape:
        raise ValueError(
            f"the frames must be alike, but {paths[0]} has {_describe(frames[0])} and {paths[-1]} "
            f"has {_describe(frames[1])}."
        )
    return frames, tuple(dict.fromkeys(pictures[0].notes + pictures[1].notes))


def motion(options: Namespace, outputs: Outputs) -> list[str]:
    """Write the flow from the first frame to the second."""
    (first, second), notes = _read_frames(options)
    given = keywords(options, "search", "method", "progress") | _layout(first)
    found = _motion.motion(first.values, second.values, valid=(first.valid, second.valid), **given)
    if outputs["output"].suffix == ".flo":
        write_flo(found.flow, outputs["output"])
    else:
        names = "flow", "confidence", "occluded", "layers"
        np.savez(outputs["output"], **{name: getattr(found, name) for name in names})
    if options.layers:
        write_labels(found.layers, outputs["layers"])
    if options.plot:
        from . import figures

        figures.motion(outputs["plot"], found, first)
    speeds = np.hypot(found.flow[..., 0], found.flow[..., 1])
    return [
        f"{count(found.n_layers, 'layer')} in {_describe(first)}",
        f"median speed {np.nanmedian(speeds):.3g} and top speed {np.nanmax(speeds):.3g} pixels",
        f"{found.occluded.mean():.1%} occluded",
        *_left_out(found.layers),
        *notes,
    ]


def _one_channel(picture: Picture, options: Namespace) -> tuple[NDArray[Any], str]:
    """Return what the blobs are fitted to, and its description."""
    path, channel = options.inputs[0], options.channel
    if picture.values.ndim == 1:
        return picture.values, count(len(picture.values), "sample")
    image = _resolve(picture, path)
    bands, described = image.values.shape[-1], _describe(image)
    if image.valid is not None and not image.valid.all():
        raise ValueError(f"{path} has transparent or no-data pixels, but blobs need every pixel.")
    if channel is None and image.color:
        return image.values[..., :3] @ _LUMA, f"the luma of {described}"
    if (channel or 0) >= bands or (channel is None and bands > 1):
        raise ValueError(f"{path} has {count(bands, 'band')}. Give a --channel below {bands}.")
    return image.values[..., channel or 0], f"band {channel} of " * (bands > 1) + described


def _fit_blobs(values: NDArray[Any], options: Namespace) -> Blobs:
    of_one_scale = keywords(options, "sigma", "epsilon", "C", "solver", "rtol", "max_iterations")
    of_all_scales = keywords(options, "count", "sigmas")
    common: dict[str, Any] = {"channel_axis": None, "progress": options.progress}
    if not of_one_scale:
        default: dict[str, Any] = {"count": min(math.ceil(values.size / 100), 1000)}
        return select_blobs(values, **default | of_all_scales, **common)
    if of_all_scales:
        one, other = (option(next(iter(given))) for given in (of_one_scale, of_all_scales))
        raise ValueError(f"{one} is for blobs of one scale and {other} for all scales. Give one.")
    if not {"sigma", "epsilon"} <= of_one_scale.keys():
        raise ValueError("blobs of one scale need both --sigma and --epsilon.")
    found = support_blobs(values, **of_one_scale, **common)
    return found.refit(values, progress=options.progress) if options.refit else found


def _write_blobs(found: Blobs, path: Path) -> None:
    if path.suffix == ".npz":
        names = "centers", "sigmas", "weights", "offset", "shape"
        np.savez(path, **{name: getattr(found, name) for name in names})
        return
    from .tables import Table, write_table

    axes = ["z", "y", "x"][-len(found.shape) :]
    offsets = np.full(len(found.weights), found.offset)
    columns = [*found.centers.T, *found.sigmas.T, found.weights, offsets]
    header = [*axes, *(f"sigma_{axis}" for axis in axes), "weight", "offset"]
    write_table(Table(path, [], []).with_columns(header, columns), path)


def blobs(options: Namespace, outputs: Outputs) -> list[str]:
    """Write the blobs whose sum is closest to the image."""
    picture = with_options(read_image(options.inputs[0]), options)
    values, described = _one_channel(picture, options)
    found = _fit_blobs(values, options)
    _write_blobs(found, outputs["output"])
    fitted = found.render()
    if options.plot:
        from . import figures

        figures.blobs(outputs["plot"], found, values, fitted)
    return [
        f"{count(len(found.weights), 'blob')} for {described}",
        f"offset {found.offset:.6g}",
        f"rms error {np.sqrt(np.mean((fitted - values) ** 2)):.4g}",
        *picture.notes,
    ]
