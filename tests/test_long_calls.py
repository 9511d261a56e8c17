"""Threads, the GIL, Ctrl-C, progress and fork."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import votefield as vf
from tests.datasets import heavy_tails, mixture
from votefield import _core
from votefield.sklearn import MeanShift, estimate_bandwidth


def run_script(script):
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_threads_sets_and_restores_the_count():
    before = _core.thread_count()
    with vf.threads(3):
        assert _core.thread_count() == 3
    assert _core.thread_count() == before


@pytest.mark.parametrize("n", [0, -1, 10**6])
def test_threads_refuses_an_impossible_count(n):
    with pytest.raises(ValueError, match="number of threads"), vf.threads(n):
        pass


def test_threadpoolctl_sets_the_count():
    with vf.threads(5), threadpool_limits(1):
        assert _core.thread_count() == 1


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads through /proc")
def test_only_the_threads_asked_for_are_started():
    script = """
import os, numpy as np, votefield as vf
points = np.random.default_rng(0).normal(size=(50_000, 2))
before = len(os.listdir("/proc/self/task"))
for n in 1, 3:
    with vf.threads(n):
        vf.mean_shift(points)
    print(len(os.listdir("/proc/self/task")) - before)
"""
    assert run_script(script).split() == ["0", "2"]


@pytest.mark.parametrize(
    ("make", "count", "dim", "h"),
    [
        (mixture, 200_000, 1, 0.1),
        (heavy_tails, 50_000, 2, 0.1),
        (mixture, 30_000, 3, 0.3),
        (mixture, 3000, 6, 0.4),
    ],
)
def test_results_are_the_same_bits_on_any_number_of_threads(make, count, dim, h):
    points = make(count, dim)

    def everything(threads):
        with vf.threads(threads):
            plain = vf.mean_shift(points, bandwidth=h)
            blurred = vf.mean_shift(points[:9000], bandwidth=h, blurring=True)
            grid = vf.density_grid(points, round(4000 ** (1 / dim)), bandwidth=h)
            return vf.density(points), plain.labels, plain.modes, blurred.labels, grid.values

    expected = everything(1)
    for threads in 2, 5:
        for found, wanted in zip(everything(threads), expected, strict=True):
            np.testing.assert_array_equal(found, wanted)


def test_python_threads_share_a_field():
    points = heavy_tails(30_000, 2)
    expected, field = vf.Field(points, bandwidth=0.1).gradient(), vf.Field(points, bandwidth=0.1)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: field.gradient(), range(8)):
            np.testing.assert_array_equal(found, expected)


def test_calls_work_after_fork():
    script = """
import multiprocessing, numpy as np, votefield as vf
points = np.random.default_rng(0).normal(size=(50_000, 2))
def total(_):
    with vf.threads(2):
        return vf.density(points).sum()
first = total(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(total, range(2)) == [first, first], total(0) == first)
"""
    assert run_script(script).split() == ["True", "True"]


def wide_blobs(points):
    centers = np.argwhere(points.reshape(1800, -1) > 1)
    return vf.Blobs(centers, np.full(centers.shape, 200), np.ones(len(centers)), 0, (1800, 2000))


# Each would run for many seconds.
LONG_CALLS = {
    "density": lambda points: vf.density(points, bandwidth=2),
    "gradient": lambda points: vf.density_gradient(points, bandwidth=2),
    "grid": lambda points: vf.density_grid(points[:, :3], 100, kernel="exponential"),
    "mean shift": lambda points: vf.mean_shift(points, bandwidth=1),
    "flat mean shift": lambda points: MeanShift(bandwidth=2).fit(points),
    "estimate_bandwidth": estimate_bandwidth,
    "likelihood": lambda points: vf.select_bandwidth(points, "likelihood"),
    "walls": lambda points: vf.density(abs(points[:9000]), reflect=(0, 6), bandwidth=2),
    "automatic": vf.mean_shift,
    "blurring": lambda points: vf.mean_shift(points, bandwidth=1, blurring=True),
    "paths": lambda points: vf.Field(points, bandwidth=1).paths(),
    "support blobs": lambda points: vf.support_blobs(points.reshape(1800, -1), 300, 0.5),
    "osqp": lambda points: vf.support_blobs(points[:80], 3, 0.5, C=1e7, solver="osqp"),
    "scale space": lambda points: vf.sparse_scale_space(points.reshape(1800, -1), 200, 3),
    "select blobs": lambda points: vf.select_blobs(points.reshape(1800, -1), 100_000),
    "refit": lambda points: wide_blobs(points).refit(points.reshape(1800, -1)),
    "render": lambda points: wide_blobs(points).render(5000),
    "smooth": lambda points: vf.smooth(points.reshape(1800, -1), spatial_bandwidth=300),
    "segment": lambda points: vf.segment(points.reshape(1800, -1), range_bandwidth=0.5, min_size=3),
    "match": lambda points: vf.match(*points.reshape(2, 1800, -1), search=60),
    "motion": lambda points: vf.motion(*points.reshape(2, 1800, -1)),
    "tensor vote": lambda points: vf.tensor_vote(points, bandwidth=1),
    "image vote": lambda points: vf.tensor_vote_image(
        points.reshape(100, 200, -1), bandwidth=15, sigma=1
    ),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_stops_a_long_call(call, threads):
    """The timer's thread runs only if the call has released the GIL."""
    points, sent = np.random.default_rng(0).normal(size=(600_000, 6)), []

    def interrupt():
        sent.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    timer = threading.Timer(0.4, interrupt)
    timer.start()
    try:
        with vf.threads(threads), pytest.raises(KeyboardInterrupt):
            LONG_CALLS[call](points)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - sent[0] < 0.5
    assert vf.density([0], bandwidth=1) == pytest.approx(0.398942)


@pytest.mark.parametrize("method", ["density", "mean shift"])
def test_progress_rises_during_a_call(method):
    field, seen = vf.Field(mixture(60_000, 6), bandwidth=0.4), []

    def report(fraction):
        seen.append(fraction)
        if len(set(seen)) == 3:
            raise InterruptedError

    calls = {
        "density": lambda: field._core.gradient(field._points, report),
        "mean shift": lambda: _core.mean_shift(field._core, False, report),
    }
    with vf.threads(1), pytest.raises(InterruptedError):
        calls[method]()
    assert seen == sorted(seen)
    assert 0 <= seen[0] < seen[-1] < 1


def test_a_bar_is_shown_only_when_asked_for(capsys):
    vf.mean_shift([0, 1], bandwidth=1)
    assert capsys.readouterr() == ("", "")
    vf.mean_shift([0, 1], bandwidth=1, progress=True)
    assert re.search(r"mean shift: 100%", capsys.readouterr().err)
