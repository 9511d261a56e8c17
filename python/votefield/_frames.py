"""Reading the arguments that functions of two frames share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._images import ChannelAxis, ColorName, as_image, as_integer

Frame = tuple[NDArray[Any], str | None, NDArray[np.bool_] | None]
ValidPair = ArrayLike | tuple[ArrayLike | None, ArrayLike | None] | None
PerAxis = int | tuple[int, int]


def as_frames(
    first: ArrayLike,
    second: ArrayLike,
    valid: ValidPair,
    channel_axis: ChannelAxis,
    color: ColorName,
) -> tuple[Frame, Frame]:
    """Return each frame's values with the channels last, its colour and its mask."""
    masks = split_valid(valid)
    one = as_image(first, masks[0], channel_axis, color, "first")
    other = as_image(second, masks[1], channel_axis, color, "second")
    return (one.values, one.color, one.valid), (other.values, other.color, other.valid)


def split_valid(valid: Any) -> tuple[ArrayLike | None, ArrayLike | None]:
    """One mask serves both frames; two are told by having a third axis or a None among them."""
    is_sequence = isinstance(valid, list | tuple) or np.ndim(valid) == 3
    if is_sequence and len(valid) == 2 and all(m is None or np.ndim(m) == 2 for m in valid):
        return valid[0], valid[1]
    return valid, valid


def as_per_axis(given: Any, name: str) -> tuple[int, int]:
    """Return a whole number for the rows and one for the columns."""
    if np.ndim(given) == 0:
        given = (given, given)
    if len(given) != 2:
        raise ValueError(f"{name} must be one whole number, or (rows, columns), got {given!r}.")
    return as_integer(given[0], name), as_integer(given[1], name)
