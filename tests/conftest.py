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
