import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import votefield as vf
from tests.datasets import DATASETS, bandwidth_matrix, mixture
from tests.reference import MEAN_SHIFT_KERNELS, Exact


def blobs(count=600, dim=2):
    truth = np.repeat([0, 1, 2], [count // 2, count // 3, count // 6])
    return np.random.default_rng(0).normal(size=(len(truth), dim)) + 12 * truth[:, None], truth


def share_at_exact_mode(clusters, exact, rows, radius=0.01):
    ends = exact.destinations(exact.points[rows], tolerance=1e-6)
    return np.mean(exact.distance(clusters.modes[clusters.labels[rows]], ends) <= radius)


def test_two_near_points_have_one_mode():
    clusters = vf.mean_shift([0, 1.5], bandwidth=1)
    np.testing.assert_allclose(clusters.modes, [[0.75]], atol=1e-6)
    np.testing.assert_allclose(
        clusters.densities, np.exp(-(0.75**2) / 2) / (2 * np.pi) ** 0.5, 1e-6
    )
    assert (list(clusters.labels), list(clusters.sizes)) == ([0, 0], [2])


@pytest.mark.parametrize(("gap", "count"), [(1.99, 1), (2, 1), (2.01, 2)])
def test_a_mode_splits_at_two_bandwidths(gap, count):
    assert len(vf.mean_shift([0, gap], bandwidth=1).modes) == count


def test_a_point_on_a_saddle_is_not_a_mode():
    clusters = vf.mean_shift([[-2, 0], [0, 0], [2, 0]], bandwidth=1, weights=[9, 1, 9])
    assert len(clusters.modes) == 2


@pytest.mark.parametrize("data", DATASETS)
@pytest.mark.parametrize(("dim", "h"), [(1, 0.05), (2, 0.17), (3, 0.3), (4, 0.35), (8, 0.5)])
def test_points_reach_the_modes_of_their_exact_paths(data, dim, h):
    points = DATASETS[data](700, dim)
    clusters = vf.mean_shift(points, bandwidth=h)
    assert share_at_exact_mode(clusters, Exact(points, h), slice(200)) >= 0.995


def test_paths_on_a_grid_with_weights_and_a_matrix(engine):
    points, matrix = mixture(1000, 2), bandwidth_matrix(2, 0.1)
    weights = np.random.default_rng(0).exponential(size=1000)
    clusters = vf.mean_shift(points, bandwidth=matrix, weights=weights)
    exact = Exact(points, matrix, weights=weights)
    assert share_at_exact_mode(clusters, exact, slice(300)) >= 0.995
    np.testing.assert_allclose(clusters.densities, exact.density(clusters.modes), rtol=1e-6)
    assert (np.diff(clusters.densities) <= 0).all()
    np.testing.assert_array_equal(clusters.sizes, np.bincount(clusters.labels))


@pytest.mark.parametrize(("data", "h"), [("uniform", 0.15), ("heavy_tails", 0.1)])
def test_merged_and_lengthened_paths_agree_with_plain_ones_on_large_data(data, h):
    points = DATASETS[data](30_000, 2)
    clusters = vf.mean_shift(points, bandwidth=h)
    ends = [path[-1] for path in vf.Field(points, bandwidth=h).paths(points[:1000])]
    gaps = np.linalg.norm(clusters.modes[clusters.labels[:1000]] - ends, axis=1)
    assert np.mean(gaps < 0.02 * h) >= 0.995


@pytest.mark.parametrize(
    ("kernel", "radius"), [("biweight", 0.01), ("epanechnikov", 0.5001), ("cosine", 0.5001)]
)
def test_finite_kernels_follow_exact_paths(kernel, radius):
    points = mixture(1500, 2)
    clusters = vf.mean_shift(points, bandwidth=0.4, kernel=kernel)
    assert share_at_exact_mode(clusters, Exact(points, 0.4, kernel), slice(400), radius) >= 0.995


def test_the_label_is_the_paths_mode_not_the_nearest():
    clusters = vf.mean_shift([0, 3.2, 5.5], bandwidth=1, weights=[1000, 1e-3, 1])
    assert abs(clusters.modes[1, 0] - 3.2) < abs(clusters.modes[0, 0] - 3.2)
    assert list(clusters.labels) == [0, 0, 1]


@pytest.mark.parametrize("blurring", [False, True])
@pytest.mark.parametrize("kernel", MEAN_SHIFT_KERNELS)
@pytest.mark.parametrize("dim", [1, 2, 5])
def test_separate_blobs_are_found_densest_first(dim, kernel, blurring):
    points, truth = blobs(dim=dim)
    h = 1.5 if kernel == "gaussian" else 3.5 + dim / 3
    clusters = vf.mean_shift(points + 1e9, bandwidth=h, kernel=kernel, blurring=blurring)
    np.testing.assert_array_equal(clusters.labels, truth)
    np.testing.assert_allclose(clusters.modes - 1e9, np.outer([0, 12, 24], np.ones(dim)), atol=0.4)


@pytest.mark.parametrize(("kernel", "h"), [("gaussian", 0.15), ("epanechnikov", 0.3)])
def test_blurring_gives_a_stage_of_the_plain_iteration(kernel, h):
    moved = mixture(300, 2)
    clusters = vf.mean_shift(moved, bandwidth=h, kernel=kernel, blurring=True)
    agreements = []
    for _ in range(80):
        moved = moved + Exact(moved, h, kernel).shift(moved)[0]
        groups = connected_components(cdist(moved, moved) < h / 100)[1]
        agreements.append(adjusted_rand_score(groups, clusters.labels))
    assert 3 < len(clusters.modes) < 30
    assert max(agreements) == 1


def test_blurring_stops_before_collapsed_clusters_drift_together():
    assert len(vf.mean_shift([0, 0.1, 4, 4.1], bandwidth=1, blurring=True).modes) == 2
    joined = vf.mean_shift([0, 1.5], bandwidth=1, blurring=True)
    np.testing.assert_allclose(joined.modes, [[0.75]])


@pytest.mark.parametrize("blurring", [False, True])
def test_weightless_points_follow_but_do_not_vote(blurring):
    options = {"bandwidth": 1, "weights": [1, 1, 0, 0], "blurring": blurring}
    gaussian = vf.mean_shift([0, 0.5, 0.9, 50], **options)
    assert list(gaussian.labels) == [0, 0, 0, 0]
    np.testing.assert_allclose(gaussian.modes, [[0.25]], atol=1e-5)
    flat = vf.mean_shift([0, 0.5, 0.9, 50], kernel="epanechnikov", **options)
    assert (list(flat.labels), list(flat.sizes)) == ([0, 0, 0, -1], [3])


@pytest.mark.parametrize("blurring", [False, True])
@pytest.mark.parametrize("count", [1, 3000])
def test_constant_points_are_one_cluster(count, blurring):
    clusters = vf.mean_shift(np.full((count, 2), 3.0), bandwidth=1, blurring=blurring)
    np.testing.assert_allclose(clusters.modes, [[3, 3]], atol=1e-9)
    assert list(clusters.sizes) == [count]


def test_a_rule_gives_the_textbook_method_and_the_result_says_so():
    points = mixture(500, 2) @ bandwidth_matrix(2, 1)
    clusters = vf.mean_shift(points, bandwidth="scott")
    assert clusters.prominence == 0
    np.testing.assert_array_equal(clusters.bandwidth, vf.select_bandwidth(points))
    again = vf.mean_shift(points, bandwidth=clusters.bandwidth)
    np.testing.assert_array_equal(again.labels, clusters.labels)
    np.testing.assert_array_equal(again.modes, clusters.modes)


@pytest.mark.parametrize("kernel", MEAN_SHIFT_KERNELS)
def test_predict_repeats_the_labels(kernel):
    points = mixture(2000, 2)
    clusters = vf.mean_shift(points, bandwidth=0.12, kernel=kernel)
    np.testing.assert_array_equal(clusters.predict(points), clusters.labels)


def test_predict_follows_new_paths():
    points, queries = mixture(600, 2), np.random.default_rng(0).uniform(-9, 9, (200, 2))
    clusters, exact = vf.mean_shift(points, bandwidth=0.25), Exact(points, 0.25)
    expected = cdist(exact.destinations(queries), clusters.modes).argmin(axis=1)
    assert np.mean(clusters.predict(queries) == expected) >= 0.995


def test_predict_outside_the_support_and_of_nothing():
    clusters = vf.mean_shift([0, 0.5], bandwidth=1, kernel="epanechnikov")
    assert list(clusters.predict([1.2, 1.5, -1.05, 9])) == [0, -1, -1, -1]
    assert clusters.predict([]).shape == (0,)


def test_predict_is_refused_after_blurring():
    with pytest.raises(ValueError, match="blurring"):
        vf.mean_shift([0, 1], bandwidth=1, blurring=True).predict([0])


@pytest.mark.parametrize("kernel", MEAN_SHIFT_KERNELS)
def test_paths_are_plain_steps_uphill(kernel):
    points, matrix = mixture(300, 2), bandwidth_matrix(2, 0.6)
    exact, starts = Exact(points, matrix, kernel), points[[3, 7, 3]]
    paths = vf.Field(points, bandwidth=matrix, kernel=kernel).paths(starts)
    for start, path in zip(starts, paths, strict=True):
        np.testing.assert_array_equal(path[0], start)
        np.testing.assert_allclose(np.diff(path, axis=0), exact.shift(path[:-1])[0], atol=1e-7)
        np.testing.assert_allclose(path[-1:], exact.destinations([start], 1e-9), atol=1e-4)
        assert (np.diff(exact.density(path)) > -1e-12).all()


@pytest.mark.parametrize(("offset", "h"), [(1e9, 1e-3), (1e9, 1e-4), (-1.7e12, 0.5)])
def test_a_large_offset_changes_no_label(offset, h):
    moved = np.random.default_rng(1).uniform(0, 40 * h, 3000) + offset
    far, near = vf.mean_shift(moved, bandwidth=h), vf.mean_shift(moved - offset, bandwidth=h)
    assert len(far.modes) == len(near.modes)
    assert np.mean(far.labels == near.labels) > 0.995
    np.testing.assert_array_equal(far.predict(moved), far.labels)


@pytest.mark.parametrize(
    ("points", "bandwidth"),
    [
        (np.linspace(0, 1, 1000), None),
        (np.linspace(0, 1, 1000), "scott"),
        (np.linspace(0, 1, 100_000), None),
        (np.arange(500), 3),
        (np.indices((80, 80)).reshape(2, -1).T, 2),
    ],
)
def test_a_plateau_is_one_mode_at_its_middle(points, bandwidth):
    clusters = vf.mean_shift(points, bandwidth=bandwidth)
    assert len(clusters.modes) == 1
    np.testing.assert_allclose(clusters.modes[0], points.mean(axis=0), rtol=0.1)
    assert not clusters.predict(points[::7] * 0.999).any()


def test_two_plateaus_of_one_height_stay_apart():
    points = np.r_[np.arange(400), 420 + np.arange(60)]
    clusters = vf.mean_shift(points, bandwidth=3)
    assert adjusted_rand_score(points > 410, clusters.labels) == 1
    assert list(clusters.predict([370.4, 450.2])) == list(clusters.labels[[0, -1]])


def test_points_exactly_one_radius_apart_do_not_move():
    modes = vf.mean_shift([0, 1], bandwidth=1, kernel="biweight").modes
    assert sorted(modes[:, 0]) == [0, 1]
