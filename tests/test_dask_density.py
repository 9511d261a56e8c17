"""Densities of points in chunks, against the exact sum and the result in one piece."""

import doctest
import inspect

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import votefield as vf
import votefield.dask as vfd
from tests.cluster import uneven
from tests.contract import assert_within
from tests.datasets import DATASETS, heavy_tails, mixture, queries_around
from tests.reference import KERNELS, Exact

pytestmark = pytest.mark.usefixtures("in_process")


def by_first_axis(points):
    return points[points[:, 0].argsort()]


def assert_same_grid(found, expected):
    for axis, other in zip(found.axes, expected.axes, strict=True):
        np.testing.assert_allclose(axis, other, rtol=0, atol=1e-12 * abs(other).max())
    assert_within(found.values, expected.values, expected.values.max(), 1e-6)


@pytest.mark.parametrize("name", ["mixture", "heavy_tails"])
def test_on_two_workers_sorted_points_give_the_exact_sum(workers, name):
    points = by_first_axis(DATASETS[name](30_000, 2))
    found = vfd.density(uneven(points))
    assert found.chunks == uneven(points).chunks[:1]
    exact = Exact(points, vf.select_bandwidth(points)).density(points[::150])
    assert_within(found.compute()[::150], exact, exact, 1e-6)
    assert_same_grid(vfd.density_grid(uneven(points), 40), vf.density_grid(points, 40, rtol=1e-9))


def test_compact_points_need_no_sum_between_chunks():
    points = mixture(40_000, 2)
    found = vfd.density(da.from_array(points, chunks=(1000, 2)))
    assert len(found.dask) < 5 * found.npartitions
    np.testing.assert_allclose(found.compute(), vf.density(points, rtol=1e-10), rtol=1e-6)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("log", [False, True])
def test_a_grid_too_small_for_the_tails_leaves_them_to_direct_sums(dim, log):
    points = heavy_tails(9000, dim)
    queries = queries_around(points, 0.2, 9000)
    weights = np.random.default_rng(0).lognormal(0, 3, 9000) * (np.arange(9000) > 2000)
    options = {"bandwidth": 0.2, "log": log}
    for at in None, queries:
        chunked = None if at is None else uneven(at)
        found = vfd.density(uneven(points), chunked, weights=weights, **options).compute()
        expected = vf.density(points, at, weights=weights, rtol=1e-10, **options)
        assert_within(found, expected, 1 + 1e-9 * abs(expected) if log else expected, 1.001e-6)


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_in_five_dimensions(kernel):
    points = by_first_axis(mixture(600, 5))
    expected = vf.density(points, kernel=kernel, rtol=0)
    assert_within(vfd.density(uneven(points), kernel=kernel).compute(), expected, expected, 1e-6)


@pytest.mark.parametrize("rule", ["scott", "silverman", "plugin", "likelihood"])
def test_rules_and_walls_read_all_the_points(rule):
    points = np.sort(np.random.default_rng(0).beta(0.8, 3, 3000))
    options = {"bandwidth": rule, "reflect": (0, 1), "weights": np.arange(3000) // 1000}
    expected = vf.density(points, rtol=1e-9, **options)
    assert_within(vfd.density(uneven(points), **options).compute(), expected, expected, 1e-6)
    found = vfd.density_grid(uneven(points), **options)
    assert_same_grid(found, vf.density_grid(points, rtol=1e-9, **options))


def test_a_large_offset_and_extreme_weights_cost_nothing():
    points = by_first_axis(mixture(9000, 2)) + 1e9
    weights = np.repeat([1e300, 1e305, 0], 3000)
    found = vfd.density(uneven(points), weights=da.from_array(weights, chunks=1000), rtol=1e-9)
    expected = vf.density(points, weights=weights, rtol=0)
    assert_within(found.compute(), expected, expected, 1e-9)


def test_a_grid_of_chunks_whose_peaks_lie_apart_keeps_its_tolerance():
    points = np.sort(np.random.default_rng(0).uniform(0, 30, 30_000))
    found = vfd.density_grid(da.from_array(points, chunks=1000), 500, bandwidth=0.2)
    assert_same_grid(found, vf.density_grid(points, 500, bandwidth=0.2, rtol=1e-10))


def test_default_bounds_cost_nothing_in_many_dimensions():
    points, shape = mixture(50, 40), [9] + [1] * 39
    found = vfd.density_grid(uneven(points), shape, bandwidth=5)
    assert_same_grid(found, vf.density_grid(points, shape, bandwidth=5))


def test_chunks_of_unknown_size_and_split_columns():
    points = mixture(5000, 2).astype(np.float32)
    whole = da.from_array(points, chunks=(700, 1))
    chosen, kept = whole[whole[:, 0] > 0], points[points[:, 0] > 0]
    found = vfd.density(chosen, weights=chosen[:, 0]).compute()
    np.testing.assert_allclose(found, vf.density(kept, weights=kept[:, 0]), rtol=2e-6)
    assert np.isnan(chosen.shape[0])
    assert vfd.density(points, np.empty((0, 2))).compute().shape == (0,)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=6), st.integers(1, 3), st.integers(0, 99))
def test_any_chunks_give_the_same_density(sizes, dim, seed):
    points = np.random.default_rng(seed).normal(size=(sum(sizes) + 5, dim))
    found = vfd.density(da.from_array(points, chunks=((*sizes, 5), dim)), rtol=0)
    np.testing.assert_allclose(found.compute(), vf.density(points, rtol=0), rtol=1e-10)


POINTS = mixture(100, 2)
WITH_NAN = np.where(np.arange(100)[:, None] == 57, np.nan, POINTS)


@pytest.mark.parametrize("function", [vfd.density, vfd.density_grid, vfd.mean_shift])
@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (WITH_NAN, {}, r"starts at row 50.*points has NaN in 1 row \(first: row 7\)"),
        (WITH_NAN, {"weights": np.arange(100) < 50}, "points has NaN"),
        (np.ma.masked_invalid(WITH_NAN), {}, "points has masked entries"),
        (POINTS[:0], {}, "points is empty"),
        (POINTS[..., None], {}, r"must be \(n, d\)"),
        (POINTS + 1j, {}, "real numbers"),
        (POINTS * [1, 0] + 0.1, {"bandwidth": "scott"}, "no spread along axis 1"),
        (POINTS, {"weights": np.zeros(100)}, "weights are all zero"),
        (POINTS, {"weights": np.ones(99)}, "weights has 99 entries"),
        (POINTS, {"weights": -np.ones(100)}, "must not be negative"),
        (POINTS, {"bandwidth": "scot"}, "is unknown"),
        (POINTS, {"bandwidth": -1}, "must be positive"),
        (POINTS, {"kernel": "box"}, "kernel"),
    ],
)
def test_bad_points_are_refused_by_the_call(function, points, options, message):
    with pytest.raises(ValueError, match=message):
        function(da.from_array(points, chunks=25, asarray=False), **options)


def test_bad_queries_and_walls_are_refused():
    with pytest.raises(ValueError, match=r"starts at row 50.*queries has NaN"):
        vfd.density(POINTS, da.from_array(WITH_NAN, chunks=25)).compute()
    with pytest.raises(ValueError, match=r"queries has shape \(3, 1\)"):
        vfd.density(POINTS, [1, 2, 3])
    with pytest.raises(ValueError, match="must lie within reflect"):
        vfd.density(uneven(POINTS), reflect=(0, 1))


def test_an_arrow_column_is_read_although_it_has_chunks_of_its_own():
    column = pytest.importorskip("pyarrow").chunked_array(list(POINTS.T))
    np.testing.assert_allclose(vfd.density(column).compute(), vf.density(column), rtol=2e-6)


def test_ragged_input_is_refused_by_name():
    with pytest.raises(ValueError, match="queries must be an array of real numbers"):
        vfd.density(POINTS, [[1, 2], [3]])


def test_a_rule_that_needs_all_the_points_refuses_too_many():
    with (
        dask.config.set({"votefield.task-limit": "1 kB"}),
        pytest.raises(ValueError, match=r'"plugin" needs all the points in one task'),
    ):
        vfd.density(uneven(POINTS), bandwidth="plugin")


def test_progress_shows_a_bar(capsys):
    vfd.density_grid(uneven(POINTS), 8, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("name", vfd.__all__)
def test_docstring_examples_run(name):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(getattr(vfd, name), name, module=False, globs={}):
        runner.run(example)
    assert runner.failures == 0 < runner.tries


@pytest.mark.parametrize("name", sorted(set(vfd.__all__) - {"Clusters"}))
def test_the_arguments_are_those_on_one_machine(name):
    def arguments(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(parameter.name, parameter.kind, parameter.default) for parameter in parameters]

    assert arguments(vfd) == arguments(vf)
