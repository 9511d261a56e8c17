"""What one pass over all chunks of points finds."""

import itertools
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import Floats, as_rows, as_weights
from .._field import Field
from ._tasks import located

MOST_GRID_DIM = 3
_SAMPLE = 15


def in_chunk(first: int) -> AbstractContextManager[None]:
    """Make a refusal say which chunk its row numbers count in."""
    return located(f"the chunk that starts at row {first}, counting from there")


class Facts(NamedTuple):
    """Of the rows of a chunk that have weight. Weights are in multiples of the largest, `unit`."""

    voters: int
    effective: float
    unit: float
    total: float
    lightest: float
    low: Floats
    high: Floats
    pivot: Floats
    offset: Floats
    covariance: Floats
    sample: Floats


def describe(
    block: ArrayLike, weighing: ArrayLike | None, *, first: int, moments: bool, walls: Any
) -> Facts | None:
    """Check a chunk, and return its facts if it has any weight."""
    with in_chunk(first):
        rows, weights = as_rows(block, "points"), as_weights(weighing)
        if len(rows) == 0:
            return None
        if weights is not None and not weights.any():
            _core.describe_chunk(rows, None, False)  # they must be finite all the same
            return None
        if walls is not None:
            Field._for_one_call(rows, 1, "gaussian", weights, 0, walls)
        sample = rows[np.arange(1, 2 * _SAMPLE, 2) * len(rows) // (2 * _SAMPLE)]
        return Facts(*_core.describe_chunk(rows, weights, moments), sample)


class Summary:
    """The facts of all chunks together. `shares` has each chunk's share of the weight."""

    def __init__(self, *found: Facts | None, count: int) -> None:
        if not any(found):
            raise ValueError("weights are all zero.")
        self.unit = max(facts.unit for facts in found if facts)
        totals = np.array([facts.unit / self.unit * facts.total if facts else 0 for facts in found])
        self.shares: Floats = totals / totals.sum()
        self.weighted: list[int] = np.flatnonzero(self.shares).tolist()
        self._shares = self.shares[self.weighted]
        self._facts = [
            facts for facts, share in zip(found, self.shares, strict=True) if facts and share
        ]
        self.count, self.dim = count, len(self._facts[0].low)
        self.voters = [facts.voters for facts in self._facts]
        self.effective = 1 / float(self._shares**2 @ [1 / facts.effective for facts in self._facts])
        self.lightest = float(min(self._shares * [f.lightest / f.total for f in self._facts]))

    def bandwidth(self, rule: str, kernel: str) -> Floats:
        """Return what Scott's or Silverman's rule chooses."""
        shares, heaviest = self._shares, self._shares.argmax()
        origin = self._facts[heaviest].pivot
        with np.errstate(over="ignore", invalid="ignore"):  # the rule refuses what overflows
            means = np.array([facts.pivot - origin + facts.offset for facts in self._facts])
            means -= shares @ means
            within = np.tensordot(shares, [facts.covariance for facts in self._facts], 1)
            lower = np.tril(within + (means.T * shares) @ means)
        covariance = lower + np.tril(lower, -1).T
        sizes = self.count, sum(self.voters), self.effective
        return _core.rule_from_moments(*sizes, covariance, rule, kernel)

    def outline(self) -> Floats:
        """Return a few points that have the box and the typical point of all that have weight.

        Their field checks the arguments, and has the default bounds and a fit frame for all.
        """
        low = np.min([facts.low for facts in self._facts], axis=0)
        high = np.max([facts.high for facts in self._facts], axis=0)
        sample = np.concatenate([facts.sample for facts in self._facts])
        shares = np.repeat(self._shares / _SAMPLE, _SAMPLE)
        evenly = sample[np.searchsorted(shares.cumsum(), (np.arange(_SAMPLE) + 0.5) / _SAMPLE)]
        typical = np.clip(np.median(evenly, axis=0), low, high)
        few_axes = self.dim <= MOST_GRID_DIM
        corners = list(itertools.product(*zip(low, high, strict=True))) if few_axes else [low, high]
        return np.array([typical] * 3 * len(corners) + corners)
