"""What the drop-in density estimators share."""

import numpy as np

from . import _core
from ._arrays import Floats

# With rounding on top, this keeps every density within 1e-10 of the exact sum.
_FINEST_RTOL = 5e-11
_FEW_QUERIES, _FEW_PAIRS = 32, 1 << 20


class ExactDensity:
    """A density whose small calls err by rounding only, and whose large ones by at most `rtol`.

    It borrows its arrays.
    """

    def __init__(
        self,
        points: Floats,
        bandwidth: Floats | _core.CholeskyFactor,
        kernel: str,
        weights: Floats | None,
    ) -> None:
        self.points = points
        self._given = points, bandwidth, kernel, weights
        self._fields: dict[float, _core.Field] = {}

    def field(self, rtol: float = 0.0) -> _core.Field:
        """Return the field of this accuracy. The exact one keeps its tree for more small calls."""
        if rtol not in self._fields:
            self._fields[rtol] = _core.Field(*self._given, rtol, rtol == 0)
        return self._fields[rtol]

    def at(self, queries: Floats, *, log: bool, rtol: float = 0.0) -> Floats:
        """Return the density at each row of `queries`."""
        if len(queries) <= max(_FEW_QUERIES, _FEW_PAIRS // len(self.points)):
            field = self.field()
        else:
            field = self.field(min(max(rtol, _FINEST_RTOL), 0.01))
            if np.array_equal(queries, self.points):
                queries = self.points  # the core then sums each pair once
        return field.log_density(queries, None) if log else field.density(queries, None)
