"""Seeded property-based tests."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import votefield as vf
from tests.conftest import forced
from tests.contract import assert_all_sums, assert_grid
from tests.datasets import DATASETS, queries_around
from tests.reference import KERNELS, MEAN_SHIFT_KERNELS, Exact

kernels = st.sampled_from(KERNELS)
seeds = st.integers(0, 2**16)
# Not round, so that no point of a lattice lies on a kernel's edge.
widths = st.sampled_from([0.0513, 0.3171, 1.0931, 7.7713])


@st.composite
def point_sets(draw, most_dims=6):
    dim = draw(st.integers(1, most_dims))
    if draw(st.booleans()):
        shape = (draw(st.integers(1, 200)), dim)
        return draw(arrays(float, shape, elements=st.integers(-40, 40).map(lambda k: k / 8)))
    make = DATASETS[draw(st.sampled_from(list(DATASETS)))]
    return make(draw(st.integers(20, 1300)), dim, draw(seeds))


@given(point_sets(), widths, kernels, st.integers(1, 12), seeds, st.sampled_from([None, "grid"]))
def test_the_contract_holds(points, h, kernel, digits, seed, engine):
    weights = np.random.default_rng(seed).lognormal(0, seed % 8, len(points))
    queries = queries_around(points, h, 1 + seed % 70, seed) if seed % 3 else None
    with forced(engine if points.shape[1] < 3 else None):
        assert_all_sums(points, queries, h, kernel=kernel, weights=weights, rtol=10.0**-digits)


@given(
    point_sets(most_dims=2), widths, kernels, st.integers(1, 30), st.sampled_from([None, "grid"])
)
def test_the_grid_contract_holds(points, h, kernel, nodes, engine):
    with forced(engine):
        assert_grid(points, nodes, h, bounds=[(-2.01, 3.03)] * points.shape[1], kernel=kernel)


@given(point_sets(), widths, kernels, seeds)
def test_a_whole_weight_is_a_repeated_point(points, h, kernel, seed):
    repeats = np.random.default_rng(seed).integers(1, 5, len(points))
    np.testing.assert_allclose(
        vf.density(points, bandwidth=h, kernel=kernel, weights=repeats),
        vf.density(np.repeat(points, repeats, axis=0), points, bandwidth=h, kernel=kernel),
        rtol=2e-6,
    )


@given(point_sets(), widths, kernels, st.integers(-100, 100))
def test_units_do_not_matter(points, h, kernel, exponent):
    unit = 2.0**exponent
    scaled = vf.density(points * unit, bandwidth=h * unit, kernel=kernel, log=True)
    plain = vf.density(points, bandwidth=h, kernel=kernel, log=True)
    np.testing.assert_allclose(scaled + points.shape[1] * np.log(unit), plain, atol=2e-6)


@given(point_sets(), widths, kernels)
def test_ones_vote_for_the_density(points, h, kernel):
    votes = vf.vote(points, np.ones(len(points)), bandwidth=h, kernel=kernel)
    np.testing.assert_allclose(votes[:, 0], vf.density(points, bandwidth=h, kernel=kernel), 2e-6)


@given(point_sets(), widths, st.sampled_from(MEAN_SHIFT_KERNELS))
def test_modes_are_stationary_and_no_lower_than_their_points(points, h, kernel):
    clusters, exact = vf.mean_shift(points, bandwidth=h, kernel=kernel), Exact(points, h, kernel)
    assert clusters.sizes.sum() == len(points)
    assert clusters.sizes.min() > 0
    assert abs(exact.shift(clusters.modes)[0]).max() < 1e-4 * h
    assert (
        np.mean(clusters.densities[clusters.labels] < exact.density(points) * (1 - 1e-5)) <= 0.005
    )
