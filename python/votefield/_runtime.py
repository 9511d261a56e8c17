"""Threads and progress bars."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from . import _core

Result = TypeVar("Result")
Report = Callable[[float], None] | None


@contextmanager
def threads(n: int) -> Iterator[None]:
    """Limit the threads of calls made from this Python thread inside a ``with`` block.

    Outside one, votefield follows OpenMP: ``OMP_NUM_THREADS`` and threadpoolctl both apply.

    Parameters
    ----------
    n : int
        Number of threads, at least 1. Results do not depend on it.

    Examples
    --------
    >>> import votefield as vf
    >>> with vf.threads(1):
    ...     vf.density([0.0], bandwidth=1).round(4)
    array([0.3989])
    """
    before = _core.thread_count()
    _core.set_thread_count(operator.index(n))
    try:
        yield
    finally:
        _core.set_thread_count(before)


def with_progress(progress: bool, label: str, call: Callable[[Report], Result]) -> Result:
    """Return ``call(report)``, where `report` moves a bar if `progress` and is otherwise None."""
    if not progress:
        return call(None)
    from tqdm.auto import tqdm  # slow to import, and rarely needed

    with tqdm(total=1.0, desc=label, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:

        def report(fraction: float) -> None:
            bar.update(fraction - bar.n)

        result = call(report)
        report(1.0)
    return result
