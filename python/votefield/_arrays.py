"""Turning what users pass into the float64 arrays that the core reads."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def keep_masks(given: ArrayLike) -> ArrayLike:
    """Stack a list that has masked rows, whose masks `numpy.asarray` would drop."""
    kinds = set(map(type, given)) if isinstance(given, list | tuple) else set()
    return np.ma.asarray(given) if any(issubclass(k, np.ma.MaskedArray) for k in kinds) else given


def refuse_masked(given: ArrayLike | None, name: str) -> None:
    """Raise if `given` has masked entries, which `numpy.asarray` would read as data."""
    if given is None or type(given) is np.ndarray:
        return
    given = keep_masks(given)
    if np.ma.is_masked(given):
        row = np.argwhere(np.atleast_1d(np.ma.asarray(given).mask))[0, 0]
        raise ValueError(f"{name} has masked entries (first: row {row}). Drop or fill them first.")


def as_floats(given: ArrayLike, name: str, *, copy: bool = False) -> Floats:
    """Return `given` as an aligned, C-ordered float64 array."""
    refuse_masked(given, name)
    try:
        array = np.asarray(given)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        return array.astype(np.float64, order="C", copy=copy or not array.flags.aligned)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from error


def as_rows(given: ArrayLike, name: str, *, copy: bool = False) -> Floats:
    """Return `given` with one row a point; a 1-D array is points on a line."""
    array = as_floats(given, name, copy=copy)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{name} has shape {array.shape}, but must be (n, d) with one row a point, or (n,)."
        )
    return array[:, None] if array.ndim == 1 else array


def as_weights(given: ArrayLike | None, *, copy: bool = False) -> Floats | None:
    """Return the weights as a 1-D array, if there are any."""
    if given is None:
        return None
    weights = as_floats(given, "weights", copy=copy)
    if weights.ndim != 1:
        raise ValueError(f"weights has shape {weights.shape}, but must have one number a point.")
    return weights


def as_bandwidth(given: ArrayLike | str) -> str | Floats:
    """Return a rule's name, or an array of at most two dimensions."""
    if isinstance(given, str):
        return given
    if given is not None:
        bandwidth = as_floats(given, "bandwidth", copy=True)
        if bandwidth.ndim <= 2:
            return bandwidth
    raise ValueError(
        f"bandwidth must be a number, one number an axis, a matrix or a rule's name, got {given!r}."
    )
