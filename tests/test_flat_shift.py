"""The drop-ins for scikit-learn's mean shift, against it and against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn import cluster

import votefield as vf
from tests.datasets import DATASETS, duplicates, mixture
from votefield.sklearn import MeanShift, estimate_bandwidth, get_bin_seeds, mean_shift


def plain_mean_shift(points, h, max_iter=300):
    """Return the centres, the labels and the iterations, with every point a seed."""
    going, stops = np.unique(points, axis=0), {}
    for iteration in range(max_iter + 1):
        inside = cdist(going, points, "sqeuclidean") <= h * h
        counts = inside.sum(axis=1)
        means = inside @ points / counts[:, None]
        done = (np.linalg.norm(means - going, axis=1) <= 1e-3 * h) | (iteration == max_iter)
        stops.update(zip(map(tuple, means[done]), counts[done], strict=True))
        going = np.unique(means[~done], axis=0)
        if len(going) == 0:
            break
    centres = []
    for stop in sorted(stops, key=lambda stop: (stops[stop], stop), reverse=True):
        if not centres or cdist([stop], centres, "sqeuclidean").min() > h * h:
            centres.append(stop)
    return np.array(centres), cdist(points, centres, "sqeuclidean").argmin(axis=1), iteration


def assert_same(model, centres, labels, iterations):
    np.testing.assert_allclose(model.cluster_centers_, centres, rtol=0, atol=1e-11)
    np.testing.assert_array_equal(model.labels_, labels)
    assert model.n_iter_ == iterations


@pytest.mark.parametrize(
    ("count", "dim", "options"),
    [
        (80, 2, {}),
        (60, 20, {"bandwidth": 5}),
        (3000, 1, {"bandwidth": 0.2, "bin_seeding": True}),
        (3000, 2, {"bandwidth": 0.5, "bin_seeding": True, "cluster_all": False}),
        (2000, 3, {"bandwidth": np.float64(0.9), "bin_seeding": True, "min_bin_freq": 9}),
        (500, 2, {"bandwidth": 0.5, "seeds": [[0, 0], [1, -1], [-1, 1], [90, 0]], "max_iter": 2}),
        (500, 2, {"bandwidth": 0.7, "bin_seeding": True, "max_iter": 0}),
    ],
)
def test_results_are_scikit_learns(count, dim, options):
    points, queries = mixture(count, dim), mixture(77, dim, seed=1)
    ours, theirs = MeanShift(**options).fit(points), cluster.MeanShift(**options).fit(points)
    assert_same(ours, theirs.cluster_centers_, theirs.labels_, theirs.n_iter_)
    np.testing.assert_array_equal(ours.predict(queries), theirs.predict(queries))
    np.testing.assert_array_equal(mean_shift(points, **options)[1], theirs.labels_)


@pytest.mark.parametrize("name", ["mixture", "heavy_tails", "uniform"])
@pytest.mark.parametrize(("dim", "h"), [(1, 0.1), (2, 0.5), (3, 1), (6, 2), (11, 4)])
def test_every_seed_follows_its_plain_path(name, dim, h):
    points = DATASETS[name](1200, dim)
    assert_same(MeanShift(bandwidth=h).fit(points), *plain_mean_shift(points, h))


@pytest.mark.parametrize("offset", [0, 10**9])
def test_repeated_whole_numbers_give_the_same_bits(offset):
    points = 4 * duplicates(4000, 2) + offset
    model, (centres, labels, _) = MeanShift(bandwidth=2).fit(points), plain_mean_shift(points, 2)
    np.testing.assert_array_equal(model.cluster_centers_, centres)
    np.testing.assert_array_equal(model.labels_, labels)


lattices = arrays(
    float, st.tuples(st.integers(1, 40), st.integers(1, 4)), elements=st.integers(0, 9)
)


@given(lattices, st.sampled_from([1, 2, 2.5, 5]), st.sampled_from([0, 1, 300]))
def test_edges_and_ties_on_a_lattice(points, h, max_iter):
    model = MeanShift(bandwidth=h, max_iter=max_iter).fit(points)
    assert_same(model, *plain_mean_shift(points, h, max_iter))


def plain_bandwidth(points, quantile):
    rank = max(int(len(points) * quantile), 1) - 1
    return np.partition(cdist(points, points), rank)[:, rank].mean()


@pytest.mark.parametrize("name", DATASETS)
@pytest.mark.parametrize("dim", [1, 2, 3, 12])
def test_estimate_bandwidth_is_exact(name, dim):
    points = DATASETS[name](1100, dim)
    for quantile in 0, 0.01, 0.3, 1:
        expected = plain_bandwidth(points, quantile)
        assert estimate_bandwidth(points, quantile=quantile) == pytest.approx(expected, rel=1e-13)


@given(lattices, st.floats(0, 1))
def test_estimate_bandwidth_among_ties(points, quantile):
    expected = plain_bandwidth(points, quantile)
    assert estimate_bandwidth(points, quantile=quantile) == pytest.approx(expected, rel=1e-13)


def test_estimate_bandwidth_draws_scikit_learns_sample():
    points, options = mixture(900, 3), {"n_samples": 100, "random_state": 7, "quantile": 0.2}
    expected = cluster.estimate_bandwidth(points, **options)
    assert estimate_bandwidth(points, **options) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("size", [0.2, np.float64(0.2), 1])
@pytest.mark.parametrize(("name", "dim"), [("mixture", 2), ("heavy_tails", 2), ("duplicates", 4)])
def test_bin_seeds_are_scikit_learns(name, dim, size):
    points = DATASETS[name](2000, dim).round(1)  # many lie on a bin's border
    expected = cluster.get_bin_seeds(points, size, 2)
    np.testing.assert_array_equal(get_bin_seeds(points, size, 2), expected)


def test_a_bin_seed_that_reaches_no_point_still_finds_its_cluster():
    corner = [[0.49] * 8, [0.48] * 8]
    model = MeanShift(bandwidth=1, bin_seeding=True)
    np.testing.assert_allclose(model.fit(corner).cluster_centers_, [[0.485] * 8])
    assert model.fit(corner + [[5] * 8] * 3).labels_.tolist() == [1, 1, 0, 0, 0]


def test_bin_seeds_survive_a_large_offset():
    points, model = mixture(500, 2), MeanShift(bandwidth=0.5, bin_seeding=True)
    np.testing.assert_array_equal(model.fit_predict(points + 2**30), model.fit_predict(points))


def test_a_bandwidth_estimated_as_zero_keeps_each_value():
    points = np.repeat([0.1, 0.7, 1.1], [3, 4, 5])[:, None]
    np.testing.assert_array_equal(MeanShift().fit(points).cluster_centers_, [[1.1], [0.7], [0.1]])


def test_useless_bins_warn_and_use_the_points():
    with pytest.warns(UserWarning, match="Binning data failed"):
        assert MeanShift(bandwidth=1, bin_seeding=True).fit_predict([[0], [9]]).tolist() == [1, 0]


@pytest.mark.parametrize(("dim", "centres"), [(2, 5), (2, 600), (5, 1100), (40, 60)])
def test_predict_gives_the_first_nearest_centre(dim, centres):
    model = MeanShift(bandwidth=1).fit(np.zeros((1, dim)))
    model.cluster_centers_, queries = duplicates(centres, dim, 1), duplicates(2001, dim)
    expected = cdist(queries, model.cluster_centers_, "sqeuclidean").argmin(axis=1)
    np.testing.assert_array_equal(model.predict(queries), expected)


def test_results_are_the_same_bits_on_any_number_of_threads():
    points, found = mixture(6000, 2), []
    for threads in 1, 3:
        with vf.threads(threads):
            found.append(MeanShift().fit(points).cluster_centers_)
    np.testing.assert_array_equal(*found)


POINTS = mixture(50, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MeanShift(seeds=[[0, 0, 0]]).fit(POINTS), "seeds has dimension 3"),
        (lambda: MeanShift(seeds=[[0, np.nan]]).fit(POINTS), "seeds has NaN"),
        (lambda: MeanShift(seeds=np.zeros((0, 2))).fit(POINTS), "seeds is empty"),
        (lambda: MeanShift(seeds=[[99, 0]], bandwidth=1).fit(POINTS), "No point was within"),
        (lambda: MeanShift(bin_seeding=True, min_bin_freq=51).fit(POINTS), "min_bin_freq=51"),
        (lambda: MeanShift(bandwidth=1e-200).fit(POINTS), "bandwidth must be from"),
        (lambda: MeanShift(bandwidth=-1).fit(POINTS), "'bandwidth' parameter"),
        (lambda: MeanShift().fit(POINTS * 1e200), "values beyond"),
        (lambda: MeanShift().fit(np.ma.masked_less(POINTS, 0)), "X has masked entries"),
        (lambda: estimate_bandwidth(POINTS, quantile=2), "quantile"),
        (lambda: estimate_bandwidth(POINTS, quantile=np.nan), "quantile"),
        (lambda: estimate_bandwidth(POINTS, n_samples=0), "n_samples"),
        (lambda: get_bin_seeds(POINTS, -1), "bin size must be from"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
