"""`mean_shift` with no bandwidth."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

import votefield as vf
from tests.reference import MEAN_SHIFT_KERNELS
from tests.shapes import SHAPES, agreement, blobs, make_shape, moons, single_blob, wide_blobs


@pytest.fixture
def rng():
    return np.random.default_rng(20)


def assert_found(clusters, truth, least=0.98):
    assert len(clusters.modes) == truth.max()
    assert agreement(truth, clusters.labels) >= least


def test_clusters_of_many_shapes_are_found():
    sets = [make_shape(name, seed=20) for name in SHAPES]
    sets = [(points, truth) for points, truth in sets if points.size < 4000]
    scores = [agreement(truth, vf.mean_shift(points).labels) for points, truth in sets]
    assert np.mean(scores) > 0.92
    assert np.median(scores) > 0.99


@pytest.mark.parametrize("kind", ["gaussian", "uniform"])
@pytest.mark.parametrize(
    ("count", "dim", "draws"),
    [
        (200, 2, 20),
        (3000, 2, 2),
        (200_000, 2, 1),
        (1000, 1, 3),
        (200, 10, 3),
        (5000, 10, 1),
        (60, 300, 3),
    ],
)
def test_one_blob_is_one_cluster(rng, kind, count, dim, draws):
    for _ in range(draws):
        assert list(vf.mean_shift(single_blob(rng, kind, count, dim)).sizes) == [count]


@pytest.mark.parametrize(
    "change",
    [
        lambda points: np.round(points),
        lambda points: np.round(points[:, 0] * 5),
        lambda points: np.repeat(points[:300], 10, axis=0),
        lambda points: points @ [[1, 1], [0.03, -0.03]],
        lambda points: points[:, :1] * [1, 2],
        lambda points: points * [1, 0],
        lambda points: points * 0,
        lambda points: np.r_[points, [[1e9, 0], [1e9, 0.01]]],
        lambda points: points[:1, 0],
    ],
)
def test_one_blob_stays_one_when_rounded_repeated_or_flat(rng, change):
    assert len(vf.mean_shift(change(rng.normal(size=(2000, 2)))).modes) == 1


@pytest.mark.parametrize(("unit", "origin"), [(1e-90, 0), (1e90, 0), (3.7, -1e9), (-1, 5)])
@pytest.mark.parametrize("shape", ["face", "5 blobs, 5-D", "idle columns"])
def test_unit_and_origin_change_nothing(shape, unit, origin):
    points = make_shape(shape)[0]
    plain, moved = vf.mean_shift(points), vf.mean_shift(points * unit + origin)
    np.testing.assert_array_equal(moved.labels, plain.labels)
    np.testing.assert_allclose(moved.bandwidth, plain.bandwidth * unit**2, rtol=1e-5)
    assert moved.prominence == pytest.approx(plain.prominence, rel=0.01)


@pytest.mark.parametrize("unit", [1e-6, 5, 30, 1e6])
def test_no_column_decides_by_its_unit(rng, unit):
    truth = np.repeat([1, 2, 3, 4], 200)
    points = rng.normal(size=(800, 3)) + 8 * np.c_[truth % 2, truth > 2, 0 * truth]
    for column in 0, 2:
        assert_found(vf.mean_shift(points * np.where(np.arange(3) == column, unit, 1)), truth)


def test_nearly_constant_columns_are_not_magnified():
    digits = load_digits()
    chosen = np.isin(digits.target, [0, 4, 7])
    assert agreement(digits.target[chosen] + 1, vf.mean_shift(digits.data[chosen]).labels) > 0.9


@pytest.mark.parametrize("kernel", MEAN_SHIFT_KERNELS)
@pytest.mark.parametrize(("count", "dim"), [(2, 60), (3, 400), (6, 100)])
def test_noise_in_many_dimensions_does_not_hide_the_clusters(rng, count, dim, kernel):
    points, truth = wide_blobs(rng, count, dim)
    options = {"kernel": kernel, "weights": rng.uniform(1, 2, len(points))}
    first = vf.mean_shift(points, **options)
    assert_found(first, truth)
    np.testing.assert_array_equal(first.predict(points), first.labels)
    again = vf.mean_shift(points, bandwidth=first.bandwidth, prominence=first.prominence, **options)
    np.testing.assert_array_equal(again.labels, first.labels)


@pytest.mark.parametrize(
    "change",
    [
        lambda points: points * 1e-90,
        lambda points: points * -1e90,
        lambda points: points + 1e9,
        lambda points: points * np.r_[1e6, np.ones(99)],
        lambda points: np.round(points),
        lambda points: np.c_[points, points, np.ones(len(points))],
    ],
)
def test_principal_axes_do_not_depend_on_units(rng, change):
    points, truth = wide_blobs(rng, 3, 100)
    assert_found(vf.mean_shift(change(points)), truth)


def test_the_three_wines_are_found():
    wine = load_wine()
    assert_found(vf.mean_shift(wine.data), wine.target + 1, least=0.8)


@pytest.mark.parametrize("shape", ["face", "5 blobs, 5-D", "large and small"])
def test_the_order_of_the_rows_does_not_change_clear_clusters(rng, shape):
    points = make_shape(shape)[0]
    order = rng.permutation(len(points))
    labels = vf.mean_shift(points).labels[order]
    assert agreement(labels + 1, vf.mean_shift(points[order]).labels) > 0.999


@pytest.mark.parametrize("blurring", [False, True])
@pytest.mark.parametrize("kernel", MEAN_SHIFT_KERNELS)
def test_what_was_chosen_repeats_the_result(rng, kernel, blurring):
    points, truth = moons(rng, 400, 0.06)
    options = {"kernel": kernel, "blurring": blurring, "weights": rng.uniform(1, 2, 800)}
    first = vf.mean_shift(points, **options)
    assert_found(first, truth)
    again = vf.mean_shift(points, bandwidth=first.bandwidth, prominence=first.prominence, **options)
    for name in "labels", "modes", "densities", "sizes", "bandwidth", "prominence":
        np.testing.assert_array_equal(getattr(again, name), getattr(first, name))
    np.testing.assert_array_equal(first.cut(2).labels, first.labels)
    if not blurring:
        np.testing.assert_array_equal(first.predict(points), first.labels)


def test_a_prominence_alone_keeps_the_chosen_bandwidth():
    points = make_shape("wide moons")[0]
    chosen, unmerged = vf.mean_shift(points), vf.mean_shift(points, prominence=0)
    np.testing.assert_array_equal(unmerged.bandwidth, chosen.bandwidth)
    textbook = vf.mean_shift(points, bandwidth=chosen.bandwidth)
    np.testing.assert_array_equal(unmerged.labels, textbook.labels)
    assert len(unmerged.modes) > len(chosen.modes) == 2


def test_weights_decide_where_the_clusters_are(rng):
    cells = np.indices((50, 50)).reshape(2, -1).T
    counts = sum(np.exp(-((cells - centre) ** 2).sum(axis=1) / 50) for centre in (15, 35))
    clusters = vf.mean_shift(cells, weights=counts * 1e-40)
    np.testing.assert_allclose(np.sort(clusters.modes, axis=0), [[15, 15], [35, 35]], atol=0.1)

    points, truth = blobs(rng, 3, 8000, 2, 8)
    assert len(vf.mean_shift(points, weights=truth < 3).modes) == 2
    assert_found(vf.mean_shift(points, weights=rng.exponential(size=len(points))), truth)


@pytest.mark.parametrize("strays", [1, 2, 4])
def test_far_outliers_do_not_hide_the_clusters(rng, strays):
    points, truth = blobs(rng, 3, 300, 2, 8)
    labels = vf.mean_shift(np.r_[points, rng.normal(1e8, 0.1, (strays, 2))]).labels
    assert agreement(truth, labels[:-strays]) > 0.99


def test_rounded_repeated_and_tiny_clusters_are_found(rng):
    points, truth = blobs(rng, 3, 300, 2, 8)
    assert_found(vf.mean_shift(np.round(points)), truth)
    assert_found(vf.mean_shift(np.repeat(points, 7, axis=0)), np.repeat(truth, 7))
    assert list(vf.mean_shift([0] * 50 + [10] * 40 + [20] * 30).sizes) == [50, 40, 30]
    assert list(vf.mean_shift([0, 0.1, 0.3, 10, 10.1, 10.2]).sizes) == [3, 3]


@pytest.mark.parametrize("dim", [2, 3])
def test_many_clusters_of_a_few_points_are_found(rng, dim):
    counts = [len(vf.mean_shift(blobs(rng, 40, 6, dim, 12)[0]).modes) for _ in range(100)]
    assert np.mean(counts) > 37
    assert np.median(counts) == 40


def test_a_cluster_too_small_for_the_sample_is_found(rng):
    points = np.r_[rng.normal(size=(200_000, 2)), rng.normal(12, 0.3, (40, 2))]
    assert list(vf.mean_shift(points).sizes) == [200_000, 40]


def test_very_many_clusters_get_a_larger_sample(rng):
    centres = 8 * np.indices((20, 20)).reshape(2, -1).T
    points = np.repeat(centres, 50, axis=0) + rng.normal(size=(20_000, 2))
    assert_found(vf.mean_shift(points), np.repeat(np.arange(400) + 1, 50))


def test_threads_change_nothing(rng):
    points = moons(rng, 8000, 0.1, 0.1)[0]
    results = []
    for count in 1, 3:
        with vf.threads(count):
            results.append(vf.mean_shift(points))
    for name in "labels", "parents", "prominences", "saddles":
        np.testing.assert_array_equal(*(getattr(result.tree, name) for result in results))
    assert results[0].prominence == results[1].prominence


def test_points_too_close_for_a_bandwidth_are_refused(rng):
    with pytest.raises(ValueError, match="too little spread along axis 0"):
        vf.mean_shift(rng.normal(size=50) * 1e-200)
