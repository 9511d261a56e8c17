"""A Dask cluster on this machine, and ways to cut arrays for it."""

import contextlib

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster


@contextlib.contextmanager
def two_workers(memory_limit="1GB"):
    """Two worker processes of one thread, on the loopback interface and with no dashboard."""
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=quiet,
            memory_limit=memory_limit,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def uneven(array):
    """Chunks of very different sizes, with one of a single row and some empty ones."""
    count = len(array)
    sizes = np.diff([0, 0, 1, count // 9, count // 9, count // 2, count * 3 // 4, count, count])
    return da.from_array(array, chunks=(tuple(sizes.tolist()), *array.shape[1:]))
