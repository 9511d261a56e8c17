import pytest

import votefield as vf
from votefield import _core


def test_threads_sets_and_restores_the_count():
    before = _core.thread_count()
    with vf.threads(3):
        assert _core.thread_count() == 3
    assert _core.thread_count() == before


@pytest.mark.parametrize("n", [0, -1, 10**6])
def test_threads_refuses_an_impossible_count(n):
    with pytest.raises(ValueError, match="number of threads"), vf.threads(n):
        pass
