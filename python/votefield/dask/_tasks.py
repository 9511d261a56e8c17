"""Building Dask graphs, and arrays out of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias
from dask.utils import format_bytes, parse_bytes

from .._arrays import keep_masks
from .._runtime import Report, threads

Task: TypeAlias = Delayed
Array: TypeAlias = da.Array

_LIMIT = "votefield.task-limit"


def _on_one_thread(work: Callable[..., Any], *inputs: Any) -> Any:
    with threads(1):  # Dask runs a task on every core
        return work(*inputs)


def task(work: Callable[..., Any], *inputs: Task | None, **constants: Any) -> Task:
    """Return the task ``work(*inputs, **constants)``. Dask never looks into `constants`."""
    call = partial(_on_one_thread, partial(work, **constants))
    name = work.__name__.strip("_")
    return dask.delayed(call, name=name)(*inputs, dask_key_name=f"{name}-{uuid4().hex}")


def _item(whole: Sequence[Any], *, index: int) -> Any:
    return whole[index]


def item(whole: Task, index: int) -> Task:
    """Return a task for one item of another's result."""
    return task(_item, whole, index=index)


def fold(work: Callable[..., Any], parts: Sequence[Task], **constants: Any) -> Task:
    """Reduce the parts to one, four at a time, so that few are ever in memory together."""
    while len(parts) > 1:
        groups = [parts[first : first + 4] for first in range(0, len(parts), 4)]
        parts = [task(work, *group, **constants) if group[1:] else group[0] for group in groups]
    return parts[0]


def compute(tasks: Sequence[Task]) -> list[Any]:
    """Run the tasks, and return their results."""
    return list(dask.compute(*tasks, optimize_graph=False))


def persist(tasks: Sequence[Task]) -> list[Task]:
    """Start the tasks, and keep their results on the workers."""
    return list(dask.persist(*tasks, optimize_graph=False))


def array_of(blocks: Sequence[Task], chunks: Sequence[Sequence[int]], dtype: Any) -> Array:
    """Return the array whose blocks, in row-major order, these tasks make."""
    name = f"votefield-{uuid4().hex}"
    keys = [(name, *index) for index in np.ndindex(*map(len, chunks))]
    layer = {key: Alias(key, block.key) for key, block in zip(keys, blocks, strict=True)}
    graph = HighLevelGraph.from_collections(name, layer, dependencies=blocks)
    return da.Array(graph, name, tuple(tuple(map(int, sizes)) for sizes in chunks), dtype=dtype)


def as_array(given: Any, name: str) -> Array:
    """Return a Dask array whose chunks have known sizes. Finding those may take a pass."""
    if hasattr(type(given), "to_dask_array"):
        return given.to_dask_array(lengths=True)
    if hasattr(type(given), "dims"):  # xarray's wrapper
        given = given.data
    if not isinstance(given, da.Array):
        # As by Zarr or HDF5, and read piece by piece.
        stored = hasattr(type(given), "chunks") and hasattr(given, "dtype")
        try:
            array = given if stored else np.asanyarray(keep_masks(given))
        except ValueError as error:
            raise ValueError(f"{name} must be an array of real numbers: {error}") from error
        size = -1 if array.dtype.hasobject or array.size == 0 else "16 MiB"
        return da.from_array(array, chunks=size, name=False, asarray=stored)
    return given.copy().compute_chunk_sizes() if np.isnan(given.shape).any() else given


def _same(block: Any) -> Any:
    return block


def blocks_of(array: Array) -> list[Task]:
    """Return the tasks that make an array's blocks, in row-major order."""
    if len(array.dask.layers) > 1:
        # The steps that make a block are fused under a new name. Under theirs, the scheduler would
        # warn when the caller's next graph fuses them in another way.
        array = array.map_blocks(_same, name=f"block-{uuid4().hex}", meta=array._meta)
    return list(array.to_delayed().flat)


def task_limit() -> int:
    """Return the most bytes of input that one task may gather."""
    return int(parse_bytes(dask.config.get(_LIMIT, "256 MiB")))


def require_room(size: float, need: str, remedy: str) -> None:
    """Refuse if one task would have to gather `size` bytes, and that is too many."""
    if size > task_limit():
        raise ValueError(
            f"{need} in one task. That is {format_bytes(int(size))}, and the limit is "
            f'{format_bytes(task_limit())}. {remedy}, or raise "{_LIMIT}" with dask.config.set.'
        )


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in the whole array the refusal of a piece of it belongs."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {place}: {error}") from None


def advance(report: Report, fraction: float) -> None:
    """Move the progress bar, if there is one."""
    if report is not None:
        report(fraction)
