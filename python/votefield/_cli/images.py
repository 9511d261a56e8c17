"""Reading images with what their files say about their channels, and writing labels and flow."""

import logging
import math
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ImageOps, JpegImagePlugin, PngImagePlugin

from .._images import ChannelAxis, ColorName
from .files import IMAGES, JPEGS, TIFFS, check_values, read_npy, reading, suffix_of
from .wording import size


@dataclass(frozen=True)
class Picture:
    """An image's values, and the keywords that tell the library what they are."""

    values: NDArray[Any]
    channel_axis: ChannelAxis = "auto"
    color: ColorName = "auto"
    valid: NDArray[np.bool_] | None = None
    notes: tuple[str, ...] = ()


def _from_samples(values: NDArray[Any], is_rgb: bool, has_alpha: bool) -> Picture:
    """Take the last axis for channels, and leave out the pixels that are fully transparent."""
    valid = values[..., -1] != 0 if has_alpha else None
    values = values[..., :-1] if has_alpha else values
    if values.shape[-1] == 1:
        return Picture(values[..., 0], None, None, valid)
    return Picture(values, -1, "rgb" if is_rgb and values.shape[-1] == 3 else None, valid)


def _read_png(path: Path) -> Picture:
    with PngImagePlugin.PngImageFile(path) as header:
        check_values(math.prod(header.size) * len(header.getbands()))
        if header.n_frames > 1:
            raise ValueError("it is animated. Save its frames apart, or as the pages of a TIFF.")
    # Pillow would cut 16-bit colour to 8 bits.
    values = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
    return _from_samples(values, True, values.shape[-1] in (2, 4))


def _read_jpeg(path: Path) -> Picture:
    with JpegImagePlugin.JpegImageFile(path) as image:
        check_values(math.prod(image.size) * len(image.getbands()))
        turned = image.getexif().get(0x0112, 1) in range(2, 9)
        upright = ImageOps.exif_transpose(image).convert("L" if image.mode == "L" else "RGB")
    picture = _from_samples(np.atleast_3d(np.asarray(upright)), True, False)
    return replace(picture, notes=("turned upright by its EXIF tag",) * turned)


@contextmanager
def _strict_tifffile() -> Iterator[None]:
    """Raise the damage that tifffile only logs, as it then returns just the pages before it."""
    log, logger = BufferingHandler(10**6), logging.getLogger("tifffile")
    logger.addHandler(log)
    try:
        yield
    finally:
        logger.removeHandler(log)
    for record in log.buffer:
        if record.levelno >= logging.ERROR:
            raise ValueError(f"it is damaged or cut short ({record.getMessage()})")


def _read_tiff(path: Path) -> Picture:
    with _strict_tifffile(), tifffile.TiffFile(path) as file:
        series = [one for one in file.series if not one.keyframe.is_reduced] or file.series
        if len({(one.shape, one.dtype) for one in series}) != 1:
            raise ValueError("it must hold one image, or pages of one size and type.")
        check_values(len(series) * math.prod(series[0].shape))
        page, axes = series[0].keyframe, "I" + series[0].axes
        values = np.stack([one.asarray() for one in series])
        # ImageJ's palettes only tint measured values.
        palette = page.colormap if page.photometric == 3 and not file.is_imagej else None
        no_data = page.tags.valueof("GDAL_NODATA")
    kept = [index for index, axis in enumerate(axes) if axis in "YX" or values.shape[index] > 1]
    values, axes = values.reshape([values.shape[i] for i in kept]), "".join(axes[i] for i in kept)
    if palette is not None:
        return Picture(palette.T[values.astype(np.intp)], -1, "rgb")
    channels = [index for index, axis in enumerate(axes) if axis in "SC"]
    if len(axes) - len(channels) > 3 or len(channels) > 1:
        raise ValueError(
            f"its axes are {axes} ({size(values.shape)}), which is more than a volume."
        )
    if not channels:
        # Bands that were saved last without a word on them come back as a stack of narrow pages.
        unclear = values.ndim == 3 and values.shape[2] <= 16 < values.shape[0]
        picture = Picture(values, "auto" if unclear else None)
    else:
        is_rgb = page.photometric in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
        values = np.moveaxis(values, channels[0], -1)
        # Writers call any fourth band alpha, near-infrared too. A true one has opaque pixels.
        alpha = page.extrasamples[-1:] in ((1,), (2,))
        opaque = np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 1
        alpha = alpha and np.isin(values[..., -1], (0, opaque)).mean() > 0.5
        picture = _from_samples(values, is_rgb, alpha)
    if no_data is None:
        return picture
    valid = picture.values != float(no_data)
    valid = valid.any(axis=-1) if picture.channel_axis == -1 else valid
    return replace(picture, valid=valid if picture.valid is None else valid & picture.valid)


def read_image(path: Path) -> Picture:
    """Read an image in the format that its name tells."""
    suffix = suffix_of(path, IMAGES, "an image")
    if suffix == ".npy":
        return Picture(read_npy(path))
    if suffix in TIFFS:
        with reading(path, "TIFF"):
            return _read_tiff(path)
    with reading(path, "JPEG" if suffix in JPEGS else "PNG"):
        return _read_jpeg(path) if suffix in JPEGS else _read_png(path)


def with_options(picture: Picture, options: Namespace) -> Picture:
    """Let --channel-axis, --color and --valid overrule or add to what the file says."""
    given = vars(options)
    if given.get("channel_axis", picture.channel_axis) != picture.channel_axis:
        picture = replace(picture, channel_axis=given["channel_axis"], color=None)
    if color := given.get("color"):
        # A file's own alpha channel has already become `valid`.
        opaque = color == "rgba" and picture.color == "rgb"
        picture = replace(picture, color=None if color == "none" else "rgb" if opaque else color)
    if given.get("valid") is None:
        return picture
    mask = read_image(options.valid)
    valid = (mask.values != 0).any(axis=-1) if mask.channel_axis == -1 else mask.values != 0
    for other in (mask.valid, picture.valid):
        if other is not None and other.shape == valid.shape:
            valid = valid & other
    return replace(picture, valid=valid)


def write_tiff(values: NDArray[Any], path: Path) -> None:
    """Write a plane, or a volume as pages."""
    tifffile.imwrite(path, values, photometric="minisblack", compression="zlib")


def write_labels(labels: NDArray[np.int32], path: Path) -> None:
    """Write labels unchanged, or refuse a format that cannot hold them."""
    if path.suffix == ".npy":
        np.save(path, labels)
    elif path.suffix in TIFFS:
        write_tiff(labels, path)
    elif labels.ndim != 2:
        raise ValueError("a PNG cannot hold the labels of a volume. Write .tif or .npy.")
    elif labels.min() < 0 or labels.max() > 65535:
        cause = "pixels left out have -1" if labels.min() < 0 else f"these reach {labels.max():,}"
        raise ValueError(f"a PNG holds labels from 0 to 65,535, but {cause}. Write .tif or .npy.")
    else:
        path.write_bytes(imagecodecs.png_encode(labels.astype(np.uint16)))


def write_flo(flow: NDArray[np.float32], path: Path) -> None:
    """Write Middlebury's format, in which a value over 1e9 is unknown."""
    with path.open("wb") as file:
        file.write(b"PIEH" + np.array(flow.shape[1::-1], "<i4").tobytes())
        file.write(np.nan_to_num(flow, nan=1e10).astype("<f4").tobytes())
