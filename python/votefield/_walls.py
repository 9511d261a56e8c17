"""Reading the `reflect` argument."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import as_floats

_Pair = Sequence[float | None]
Walls = ArrayLike | _Pair | Sequence[_Pair | None]


def _ends(pair: Any) -> list[float]:
    low, high = (None, None) if pair is None else pair
    ends = [-np.inf if low is None else low, np.inf if high is None else high]
    return [float(end) for end in as_floats(ends, "reflect").reshape(2)]


def as_walls(given: Any, dim: int) -> list[list[float]] | None:
    """Return one [low, high] an axis, infinite where there is no wall."""
    if given is None:
        return None
    try:
        if all(entry is None for entry in given) and len(given) == dim:
            return [_ends(None)] * dim
        if all(np.ndim(entry) == 0 for entry in given):
            return [_ends(given)] * dim
        return [_ends(pair) for pair in given]
    except (TypeError, ValueError) as error:
        message = f"reflect must be one (low, high), or one an axis, got {given!r}."
        raise ValueError(message) from error
