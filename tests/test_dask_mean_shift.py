"""Mean shift of points in chunks, against the result in one piece."""

import pickle

import dask
import dask.array as da
import numpy as np
import pytest

import votefield as vf
import votefield.dask as vfd
from tests.cluster import uneven
from tests.datasets import duplicates, heavy_tails, mixture
from tests.reference import Exact

pytestmark = pytest.mark.usefixtures("in_process")

MANY = 170_000  # more than one task takes, and than the largest survey


@pytest.fixture(autouse=True)
def small_tasks():
    """Leave no room for many points in one task, so that they must be condensed."""
    with dask.config.set({"votefield.task-limit": "1 MB"}):
        yield


def assert_alike(found, expected, agreement=0.999):
    np.testing.assert_allclose(found.bandwidth, expected.bandwidth, rtol=1e-9, atol=1e-15)
    width = np.sqrt(expected.bandwidth.diagonal())
    np.testing.assert_allclose(found.modes / width, expected.modes / width, rtol=0, atol=2e-3)
    np.testing.assert_allclose(found.densities, expected.densities, rtol=1e-4)
    labels = found.labels.compute()
    assert labels.dtype == np.int64
    assert np.mean(labels == expected.labels) >= agreement
    np.testing.assert_array_equal(found.sizes, np.bincount(labels))


def test_on_two_workers_sorted_points_give_the_same_choice_and_clusters(workers):
    points = mixture(MANY, 2)
    points = points[points[:, 0].argsort()]
    found, expected = vfd.mean_shift(uneven(points)), vf.mean_shift(points)
    assert found.labels.chunks == uneven(points).chunks[:1]
    assert len(expected.modes) > 2
    assert_alike(found, expected)
    assert found.prominence == pytest.approx(expected.prominence, rel=0.05)
    assert_alike(found.cut(2), expected.cut(2))
    predicted = found.cut(2).predict(uneven(points[::100])).compute()
    assert np.mean(predicted == expected.cut(2).labels[::100]) > 0.998

    stored = pickle.loads(pickle.dumps(found.compute()))
    assert type(stored) is vf.Clusters
    np.testing.assert_array_equal(stored.cut(2).labels, found.cut(2).labels.compute())
    np.testing.assert_array_equal(stored.predict(found.modes), np.arange(len(found.modes)))


@pytest.mark.parametrize(
    ("make", "dim", "bandwidth"),
    [(mixture, 1, "scott"), (mixture, 2, "silverman"), (mixture, 3, 0.3), (duplicates, 2, 0.25)],
)
def test_modes_are_those_of_the_exact_density(make, dim, bandwidth):
    points = make(MANY, dim) + 1e6
    found = vfd.mean_shift(uneven(points), bandwidth=bandwidth)
    assert_alike(found, vf.mean_shift(points, bandwidth=bandwidth))
    shifts, _ = Exact(points, found.bandwidth).shift(found.modes[:5])
    assert abs(shifts).max() < 1e-4 * np.sqrt(found.bandwidth[0, 0])


def test_weights_count_in_the_choice_and_in_the_prominences():
    points = mixture(2 * MANY, 2, seed=1)
    weights = np.random.default_rng(0).exponential(size=len(points)) * (points[:, 0] > -1)
    found = vfd.mean_shift(uneven(points), weights=weights)
    expected = vf.mean_shift(points, weights=weights)
    assert_alike(found, expected, 0.995)
    highest = [
        np.sort(result.tree.prominences)[-len(found.modes) :] for result in (found, expected)
    ]
    np.testing.assert_allclose(*highest, rtol=0.02)


def test_each_outlier_is_a_mode_until_it_is_merged():
    points = heavy_tails(MANY, 2)
    found, expected = (
        vfd.mean_shift(uneven(points), bandwidth=2),
        vf.mean_shift(points, bandwidth=2),
    )
    assert len(found.modes) == len(expected.modes) > 100
    # Lone points are equally dense, so their order is left to rounding.
    apart = abs(found.modes[found.labels.compute()] - expected.modes[expected.labels]).max(axis=1)
    assert np.mean(apart < 0.01) > 0.9999
    merged = vfd.mean_shift(uneven(points), bandwidth=2, prominence=5)
    assert (merged.prominence, merged.sizes.tolist()) == (5, [MANY])


def test_points_that_hardly_condense_are_clustered_as_they_are_if_there_is_room():
    points = mixture(MANY, 2)
    with dask.config.set({"votefield.task-limit": "99 MB"}):
        found = vfd.mean_shift(uneven(points), bandwidth=0.02)
    np.testing.assert_array_equal(found.modes, vf.mean_shift(points, bandwidth=0.02).modes)


def test_the_modes_do_not_depend_on_the_chunks():
    points = mixture(MANY, 2)
    one, other = (vfd.mean_shift(p, bandwidth=0.3) for p in (points, uneven(points[::-1])))
    np.testing.assert_allclose(one.densities, other.densities, rtol=1e-7)


@pytest.mark.parametrize(
    ("dim", "options"),
    [(2, {}), (5, {"bandwidth": 1}), (2, {"kernel": "epanechnikov"}), (2, {"blurring": True})],
)
def test_what_runs_in_one_task_is_identical(dim, options):
    points = mixture(1500, dim)
    found, expected = vfd.mean_shift(uneven(points), **options), vf.mean_shift(points, **options)
    assert (repr(found), found.prominence) == (repr(expected), expected.prominence)
    for ours, theirs in (found, expected), (found.cut(1), expected.cut(1)):
        for name in "labels", "modes", "densities", "sizes", "bandwidth":
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize(
    ("dim", "options", "message"),
    [
        (4, {}, "over 3 dimensions"),
        (2, {"blurring": True}, "blurring"),
        (2, {"kernel": "biweight"}, "another kernel"),
        (2, {"bandwidth": 1e-5}, "Use a larger bandwidth"),
    ],
)
def test_what_cannot_be_condensed_is_refused_if_too_large(dim, options, message):
    points = da.random.default_rng(0).random((1_100_000, dim), chunks=(1_100_000, dim))
    with pytest.raises(ValueError, match=message):
        vfd.mean_shift(points, **options)


def test_few_points_are_condensed_if_one_task_has_no_room_for_them():
    points = mixture(70_000, 2)
    assert_alike(vfd.mean_shift(uneven(points)), vf.mean_shift(points))


def test_clusters_still_cut_and_predict_after_dask_compute():
    points = mixture(1500, 2)
    [found], expected = dask.compute(vfd.mean_shift(uneven(points))), vf.mean_shift(points)
    np.testing.assert_array_equal(found.labels, expected.labels, strict=True)
    np.testing.assert_array_equal(found.cut(2).labels, expected.cut(2).labels)
    np.testing.assert_array_equal(found.predict(points[:99]), expected.labels[:99])
    np.testing.assert_array_equal(found.compute().labels, expected.labels)
