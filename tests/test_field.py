"""Field, and results as objects."""

import dataclasses
import pickle
import pickletools

import numpy as np
import pytest
from scipy import stats

import votefield as vf
from tests.contract import assert_within
from tests.datasets import bandwidth_matrix, mixture, queries_around
from tests.reference import INFINITE, KERNELS, Exact


def test_a_field_answers_the_same_whatever_came_before(engine):
    points = mixture(5000, 2)
    queries, exact = queries_around(points, 0.2, 100), Exact(points, 0.2)
    field = vf.Field(points, bandwidth=0.2)
    first = field.density(queries)
    assert_within(first, exact.density(queries), exact.density(queries), 1e-6)
    assert_within(field.gradient(queries), *exact.gradient(queries), 1e-6)
    assert_within(field.shift(queries), *exact.shift(queries), 1e-6)
    assert_within(field.vote(points, queries), *exact.vote(points, queries), 1e-6)
    np.testing.assert_allclose(field.density(queries, log=True), np.log(first), atol=2e-6)
    field.density()
    np.testing.assert_array_equal(field.density(queries), first)


def test_a_field_keeps_its_own_copies():
    points, weights = mixture(100, 2), np.arange(100.0)
    field = vf.Field(points, bandwidth=0.5, weights=weights)
    expected = vf.density(points, bandwidth=0.5, weights=weights)
    points[:], weights[:] = 0, 1
    np.testing.assert_allclose(field.density(), expected, rtol=2e-6)


def test_pickles_hold_arrays_and_parameters_only():
    points = mixture(3000, 2)
    field = vf.Field(points, kernel="biweight", weights=np.arange(3000), rtol=1e-9)
    clusters, grid = vf.mean_shift(points), field.grid(9)
    stored = pickle.dumps((field, clusters, grid))
    names = {arg for _, arg, _ in pickletools.genops(stored) if isinstance(arg, str)}
    assert {name for name in names if "votefield" in name} == {"votefield"}

    field_again, clusters_again, grid_again = pickle.loads(stored)
    np.testing.assert_array_equal(field_again.density(points[:9]), field.density(points[:9]))
    np.testing.assert_array_equal(clusters_again.predict(points), clusters.labels)
    np.testing.assert_array_equal(grid_again.values, grid.values)


def test_a_field_stored_by_version_0_1_opens():
    """Its state names the rule, and has no walls."""
    points = mixture(100, 2)
    options = {"bandwidth": "silverman", "kernel": "biweight", "weights": None, "rtol": 1e-9}
    field = vf.Field.__new__(vf.Field)
    field.__setstate__({"points": points, **options})
    np.testing.assert_array_equal(field.density(), vf.Field(points, **options).density())


def test_results_are_frozen_and_print_briefly():
    points = mixture(1000, 2)
    for result in vf.mean_shift(points), vf.density_grid(points):
        assert len(repr(result)) < 100
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(result, dataclasses.fields(result)[0].name, None)


@pytest.mark.parametrize("kernel", KERNELS)
def test_samples_follow_the_density(kernel):
    matrix = bandwidth_matrix(3, 0.7)
    drawn = vf.Field([[5, 6, 7]], bandwidth=matrix, kernel=kernel).sample(20_000, seed=1)
    whitened = (drawn - [5, 6, 7]) @ Exact([[0, 0, 0]], matrix).inverse.T
    radii = np.linspace(0, 30 if kernel in INFINITE else 1, 20_000)
    mass = np.cumsum(Exact([[0, 0, 0]], 1, kernel).density(np.outer(radii, [1, 0, 0])) * radii**2)
    lengths = np.linalg.norm(whitened, axis=1)
    assert stats.kstest(lengths, lambda r: np.interp(r, radii, mass / mass[-1])).pvalue > 1e-3
    assert stats.kstest(whitened[:, 2] / lengths, stats.uniform(-1, 2).cdf).pvalue > 1e-3


def test_samples_follow_the_weights_and_the_seed():
    field = vf.Field([0, 100, 200], bandwidth=1, weights=[1, 0, 3])
    drawn = field.sample(8000, seed=0)
    shares = np.bincount(np.round(drawn[:, 0] / 100).astype(int)) / 8000
    np.testing.assert_allclose(shares, [0.25, 0, 0.75], atol=0.02)
    np.testing.assert_array_equal(field.sample(8000, seed=0), drawn)
    assert not np.array_equal(field.sample(8000, seed=1), drawn)
