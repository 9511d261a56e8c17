import contextlib

import pytest
from hypothesis import settings

from votefield import _core

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@contextlib.contextmanager
def forced(engine):
    _core.force_engine(engine)
    try:
        yield engine
    finally:
        _core.force_engine(None)


@pytest.fixture(params=["tiles", "grid"])
def engine(request):
    """Overrule the cost model. Forcing the grid still leaves to the tiles what it cannot do."""
    with forced(request.param):
        yield request.param


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def dask_client():
    from tests.cluster import two_workers  # slow to import

    with two_workers() as client:
        yield client


@pytest.fixture
def workers(dask_client):
    """Run Dask graphs on two worker processes."""
    import dask

    with dask.config.set(scheduler=dask_client), dask_client.as_current():
        yield dask_client


@pytest.fixture
def in_process():
    """Run Dask graphs in this thread, which is quicker for many small cases."""
    import dask

    with dask.config.set(scheduler="synchronous"):
        yield
