"""The drop-in density estimators, and what all drop-ins share."""

import doctest
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import votefield as vf
import votefield.scipy
import votefield.sklearn
from tests.conftest import forced
from tests.datasets import bandwidth_matrix, heavy_tails, mixture, queries_around
from tests.reference import KERNELS, Exact
from votefield import _core
from votefield.scipy import gaussian_kde
from votefield.sklearn import KernelDensity, MeanShift


def assert_close(found, expected, rtol=0.0, atol=0.0):
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol, strict=True)


@pytest.mark.parametrize("estimator", [MeanShift(), KernelDensity()], ids=repr)
def test_check_estimator(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("module", [votefield.scipy, votefield.sklearn], ids=["scipy", "sklearn"])
def test_docstring_examples_run(module):
    failed, tried = doctest.testmod(module)
    assert failed == 0
    assert tried > 0


SWAP_AND_TEST = """
import sys, pytest, scipy.stats, sklearn.cluster, sklearn.neighbors
import votefield.scipy, votefield.sklearn
scipy.stats.gaussian_kde = votefield.scipy.gaussian_kde
for name in votefield.sklearn.__all__:
    home = sklearn.neighbors if name == "KernelDensity" else sklearn.cluster
    setattr(home, name, getattr(votefield.sklearn, name))
sys.exit(pytest.main(["-q", "--pyargs", *sys.argv[1:]]))
"""


def test_the_originals_own_tests_pass(tmp_path):
    files = [
        "scipy.stats.tests.test_kdeoth",
        "sklearn.cluster.tests.test_mean_shift",
        "sklearn.neighbors.tests.test_kde",
    ]
    command = [sys.executable, "-c", SWAP_AND_TEST, *files]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]


def test_the_package_imports_neither_extra():
    script = "import sys, votefield; sys.exit(bool({'scipy', 'sklearn'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("make", [mixture, heavy_tails])
@pytest.mark.parametrize(("count", "dim"), [(7, 2), (20_000, 1), (20_000, 2), (8000, 3), (2000, 8)])
def test_defaults_agree_with_the_exact_sum(make, count, dim):
    points = make(count, dim)
    ours, theirs = KernelDensity().fit(points), gaussian_kde(points.T)
    for queries in points, queries_around(points, 1, count):
        expected = Exact(points, 1).log_density(queries[:40])
        assert_close(ours.score_samples(queries)[:40], expected, atol=1e-10)
        expected = Exact(points, theirs.covariance).log_density(queries[:40])
        assert_close(theirs.logpdf(queries.T)[:40], expected, rtol=1e-13, atol=1e-10)
        assert_close(theirs(queries.T)[:40], np.exp(expected), rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize("dim", [1, 2])
def test_a_grid_serves_many_equal_points_at_a_fine_rtol(dim):
    """Their votes add up in one cell, where rounding drifts one way."""
    values, counts = np.array([[0.1, 0.2], [0.7, 0.3]])[:, :dim], [1_500_000, 500_000]
    queries = mixture(50, dim) / 2
    with forced("grid"):
        before = _core.grid_answers()
        found = vf.density(values.repeat(counts, axis=0), queries, bandwidth=1, rtol=5e-12)
        assert _core.grid_answers() - before == 50
    assert_close(found, Exact(values, 1, weights=counts).density(queries), rtol=5e-12)


@pytest.mark.parametrize("kernel", sorted(set(KERNELS) - {"biweight"}))
@pytest.mark.parametrize("dim", [1, 2, 3, 4])
def test_kernel_density_is_normalised_in_every_dimension(kernel, dim):
    points, weights = mixture(300, dim), np.arange(300) % 5
    model = KernelDensity(kernel=kernel, bandwidth=1.5).fit(points, sample_weight=weights)
    expected = Exact(points, 1.5, kernel, weights).density(points + 0.1)
    assert_close(np.exp(model.score_samples(points + 0.1)), expected, rtol=1e-11)


@pytest.mark.parametrize(
    "options",
    [
        {"bandwidth": "scott"},
        {"bandwidth": "silverman", "kernel": "tophat"},
        {"metric": "minkowski", "metric_params": {"p": 2}},
        {"metric": "minkowski", "metric_params": {"p": 3}},
        {"metric": "minkowski", "metric_params": {"w": np.array([1.0, 9.0])}},
        {"metric": "haversine"},
    ],
)
@pytest.mark.parametrize("weights", [None, np.arange(1.0, 201)])
def test_kernel_density_is_scikit_learns(options, weights):
    points = mixture(200, 2)
    ours = KernelDensity(**options).fit(points, sample_weight=weights)
    theirs = neighbors.KernelDensity(**options).fit(points, sample_weight=weights)
    for model in ours, pickle.loads(pickle.dumps(ours)):
        assert model.bandwidth_ == theirs.bandwidth_
        assert_close(model.score_samples(points), theirs.score_samples(points), atol=1e-9)
        assert_close(model.sample(9, random_state=3), theirs.sample(9, random_state=3), atol=1e-13)
        assert type(model.tree_) is type(theirs.tree_)
        np.testing.assert_array_equal(model.tree_.data, points)


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_the_cosine_kernel_is_normalised_for_other_metrics_too(dim):
    points, weights, options = mixture(99, dim), np.arange(99), {"kernel": "cosine", "bandwidth": 2}
    model = KernelDensity(metric="seuclidean", metric_params={"V": np.ones(dim)}, **options)
    queries = np.r_[points, points[:1] + 99]
    found = np.exp(model.fit(points, sample_weight=weights).score_samples(queries))
    assert_close(found, Exact(points, weights=weights, **options).density(queries), rtol=1e-11)


def test_kernel_density_builds_no_tree_and_forgets_an_earlier_fit():
    points = mixture(100, 2)
    model = KernelDensity(metric="manhattan").fit(points + 1)
    model.set_params(metric="l2").fit(points)
    expected = Exact(points, 1).log_density(points[:5])
    queries, points[:] = points[:5].copy(), 0
    assert_close(model.score_samples(queries), expected, atol=1e-13)
    model.sample()
    assert "tree_" not in vars(model)
    assert b"_dropin" not in pickle.dumps(model)


def test_grid_search_finds_scikit_learns_bandwidth():
    points, grid = mixture(150, 2), {"bandwidth": [0.1, 0.2, 0.4, 0.8]}
    ours, theirs = (
        GridSearchCV(kind(), grid).fit(points) for kind in (KernelDensity, neighbors.KernelDensity)
    )
    assert ours.best_params_ == theirs.best_params_


@pytest.mark.parametrize("bw_method", [None, "silverman", 0.7, lambda kde: kde.n**-0.3])
@pytest.mark.parametrize("weights", [None, np.arange(1, 91) % 4])
@pytest.mark.parametrize("dim", [1, 3])
def test_gaussian_kde_is_scipys(dim, weights, bw_method):
    data, other = (mixture(90, dim) @ bandwidth_matrix(dim, 2)).T, mixture(30, dim, 1).T
    ours, theirs = (kind(data, bw_method, weights) for kind in (gaussian_kde, stats.gaussian_kde))
    for points in data, data[:, 0], data[:, :0], data.astype(np.float32), data.astype(int).tolist():
        assert_close(ours.pdf(points), theirs.pdf(points), rtol=1e-12)
        assert_close(ours.logpdf(points), theirs.logpdf(points), atol=1e-12)
    expected = theirs.integrate_kde(stats.gaussian_kde(other))
    assert_close(ours.integrate_kde(gaussian_kde(other)), expected, rtol=1e-12)
    assert type(ours.marginal(0)) is gaussian_kde
    assert_close(ours.marginal(0)(data[0]), theirs.marginal(0)(data[0]), rtol=1e-12)


def test_gaussian_kde_follows_changes_to_its_attributes():
    ours, theirs = (kind(mixture(50, 2).T) for kind in (gaussian_kde, stats.gaussian_kde))
    for change in (
        lambda kde: None,
        lambda kde: kde.set_bandwidth(0.2),
        lambda kde: kde.dataset.__iadd__(0.5),
        lambda kde: kde.weights.__setitem__(slice(2), [0, 2 / 50]),
    ):
        change(ours), change(theirs)
        assert_close(ours(ours.dataset), theirs(ours.dataset), rtol=1e-12)


def test_logpdf_takes_a_first_weight_of_zero():
    found = gaussian_kde([5, 0, 1, 3], weights=[0, 1, 1, 1]).logpdf([0, 2])
    assert_close(found, stats.gaussian_kde([0, 1, 3]).logpdf([0, 2]), atol=1e-14)


def test_gaussian_kde_pickles_without_its_engine():
    kde = gaussian_kde(mixture(50, 2).T)
    expected, stored = kde([0, 0]), pickle.dumps(kde)
    assert b"_dropin" not in stored
    assert pickle.loads(stored)([0, 0]) == expected


def test_gaussian_kde_keeps_the_digits_of_nearly_collinear_data():
    x, noise = mixture(400, 2).T
    data = np.array([x, x + 1e-6 * noise])
    assert_close(gaussian_kde(data)(data), stats.gaussian_kde(data)(data), rtol=1e-8)


def test_few_pairs_keep_their_last_digits_in_the_tail():
    """With this factor L, the query is (20, 30) bandwidths from the point that counts."""
    kde = gaussian_kde([[0.1, -900, -901], [0.3, 5, 2000]])
    kde.cho_cov, kde.dataset[:, 0] = np.array([[3.0, 0], [7, 11]]), [0.5, 0.25]
    expected = np.exp(-650) / (3 * 2 * np.pi * 33)
    assert_close(kde([60.5, 470.25]), np.array([expected]), rtol=2e-15)


KDE = gaussian_kde(mixture(50, 2).T)
MASKED = np.ma.masked_less(mixture(50, 2), -1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KDE(np.zeros((3, 4))), "points have dimension 3, dataset has dimension 2"),
        (lambda: KDE(np.zeros((2, 4, 4))), r"must be \(d, m\)"),
        (lambda: KDE([0, np.nan]), "NaN"),
        (lambda: KDE([0, 1j]), "real numbers"),
        (lambda: KDE(MASKED.T), "points has masked entries"),
        (lambda: KDE.integrate_kde(KDE.marginal(0)), "other has dimension 1"),
        (lambda: gaussian_kde(MASKED.T), "dataset has masked entries"),
        (lambda: np.errstate(invalid="ignore")(gaussian_kde)([0, 1], -0.5)(0), "bw_method must"),
        (lambda: KernelDensity().fit(MASKED), "X has masked entries"),
        (lambda: KernelDensity(bandwidth=1e-200).fit([[0]]), "bandwidth must be from"),
        (lambda: KernelDensity().fit([[0], [1]], sample_weight=[0, 0]), "zero"),
        (lambda: KernelDensity(metric="haversine", algorithm="kd_tree").fit([[0, 0]]), "metric"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
