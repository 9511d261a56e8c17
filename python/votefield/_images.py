"""Telling an array's channels from its axes, and turning it into what the core reads."""

import operator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import keep_masks

ChannelAxis = int | Literal["auto"] | None
ColorName = Literal["auto", "rgb", "rgba"] | None

# The core reads the first of these that holds the image's dtype.
_READABLE = (np.uint8, np.uint16, np.int16, np.float32, np.int32, np.int64, np.float64)


@dataclass(frozen=True)
class Image:
    """An image with its channels last, and where they were in the user's array."""

    values: NDArray[Any]
    color: Literal["rgb", "rgba"] | None
    valid: NDArray[np.bool_] | None
    channel_axis: int | None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without the channels."""
        return self.values.shape[:-1]


def as_image(
    given: ArrayLike,
    valid: ArrayLike | None,
    channel_axis: ChannelAxis,
    color: ColorName,
    name: str = "image",
) -> Image:
    """Return the image as a view where possible. Masked entries make their pixel invalid."""
    if not (color is None or (isinstance(color, str) and color in ("auto", "rgb", "rgba"))):
        raise ValueError(f'color must be "auto", "rgb", "rgba" or None, got {color!r}.')
    given = keep_masks(given)
    array = _as_readable(given, name)
    axis = _find_channel_axis(array.shape, channel_axis, color, name)

    def channels_last(values: NDArray[Any]) -> NDArray[Any]:
        return values[..., None] if axis is None else np.moveaxis(values, axis, -1)

    values = channels_last(array)
    usable = None if valid is None else _as_valid(valid, values.shape[:-1])
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        unmasked = np.ascontiguousarray(~channels_last(np.ma.getmaskarray(given)).any(axis=-1))
        usable = unmasked if usable is None else usable & unmasked
    if color == "auto":
        return Image(
            values, _find_color(values, usable, axis == array.ndim - 1, name), usable, axis
        )
    return Image(values, color, usable, axis)


def _as_readable(given: ArrayLike, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(given)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        dtype = next((kind for kind in _READABLE if np.can_cast(array.dtype, kind)), np.float64)
        return array.astype(dtype, copy=not array.flags.aligned)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from error


def _find_channel_axis(
    shape: tuple[int, ...], given: ChannelAxis, color: ColorName, name: str
) -> int | None:
    rank = len(shape)
    if not 2 <= rank <= 4:
        raise ValueError(
            f"{name} has shape {shape}, but must have 2 or 3 dimensions, and at most one more for "
            "its channels."
        )
    if given is None:
        return None
    if isinstance(given, str) and given == "auto":
        if rank == 2:
            return None
        if (rank == 3 and shape[-1] in (3, 4)) or color in ("rgb", "rgba"):
            return rank - 1
        raise ValueError(
            f"{name} has shape {shape}, which does not tell where its channels are. Give "
            'channel_axis (None for a volume) and color ("rgb", "rgba", or None for plain bands).'
        )
    axis = as_integer(given, "channel_axis")
    if not -rank <= axis < rank:
        raise ValueError(f"channel_axis is {axis}, but {name} has shape {shape}.")
    return axis % rank


def _find_color(
    values: NDArray[Any], valid: NDArray[np.bool_] | None, channels_were_last: bool, name: str
) -> Literal["rgb", "rgba"] | None:
    channels = values.shape[-1]
    if channels not in (3, 4):
        return None
    if channels_were_last and channels == 3:
        return "rgb"
    if channels_were_last and _ends_in_alpha(values, valid):
        return "rgba"
    raise ValueError(
        f"{name} has {channels} channels, which may be colour or plain bands such as "
        f'near-infrared. Give color ("{"rgba"[:channels]}", or None for plain bands), and '
        "channel_axis=None if it is a volume."
    )


def shown_pixels(values: NDArray[Any], valid: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
    """Return where pixels are valid and, were the fourth channel alpha, not transparent."""
    shown: NDArray[np.bool_] = (values[..., 3] != 0) & np.isfinite(values[..., 3])
    return shown if valid is None else shown & valid


def _ends_in_alpha(values: NDArray[Any], valid: NDArray[np.bool_] | None) -> bool:
    """Whether the fourth channel holds only zero and one value that can stand for opaque."""
    shown = shown_pixels(values, valid)
    levels = values[..., 3][shown]
    if levels.size == 0:
        return True
    opaque = levels[0]
    if (levels != opaque).any():
        return False
    return opaque in (1, 255) or not ((values[..., :3] > opaque) & shown[..., None]).any()


def _as_valid(given: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    valid = np.asarray(np.ma.filled(given, False) if np.ma.isMaskedArray(given) else given)
    if valid.shape != shape:
        raise ValueError(f"valid has shape {valid.shape}, but the image's pixels have {shape}.")
    if valid.dtype.kind not in "biu":
        raise ValueError(f"valid must hold booleans or integers, but its dtype is {valid.dtype}.")
    return np.ascontiguousarray(valid, dtype=bool)


def as_integer(given: object, name: str) -> int:
    """Return `given` as an int, held to the range of 64 bits."""
    try:
        return max(-(2**63), min(operator.index(given), 2**63 - 1))  # type: ignore[arg-type]
    except TypeError:
        raise ValueError(f"{name} must be a whole number, got {given!r}.") from None
