"""Densities between walls, against explicit sums over mirror images."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import votefield as vf
from tests.contract import assert_within
from tests.datasets import bandwidth_matrix
from tests.reference import INFINITE, KERNELS, Exact


def mirrorings(walls, periods):
    """Yield each (signs, shifts) that maps a query to one of its images."""

    def along(low, high):
        if low is None or high is None:
            return [(1, 0)] + [(-1, 2 * wall) for wall in (low, high) if wall is not None]
        steps = 2 * (high - low) * np.arange(-periods, periods + 1)
        return [(1, step) for step in steps] + [(-1, 2 * high + step) for step in steps]

    for choice in itertools.product(*(along(*pair) for pair in walls)):
        yield np.array(choice).T


def draw(walls, count, seed):
    """Points that crowd towards each axis's low end."""
    low, high = np.array([(-1 if a is None else a, 3 if b is None else b) for a, b in walls]).T
    return low + (high - low) * np.random.default_rng(seed).random((count, len(walls))) ** 2


CASES = {
    "one wall": ([(0, None)], 0.3, 0),
    "two walls": ([(1, 2)], 0.1, 3),
    "wide kernel": ([(0, 1)], 1.5, 30),
    "box": ([(0, 2), (-1, 1)], [0.1, 0.15], 2),
    "sheared": ([(0, None), (None, 1)], bandwidth_matrix(2, 0.4, seed=3), 0),
    "some axes": ([(None, None), (0, 2), (None, 2), (None, None)], 0.2, 2),
}


@pytest.mark.parametrize("rtol", [1e-3, 1e-6, 0])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("case", CASES)
def test_sums_are_those_over_all_images(case, kernel, rtol):
    walls, bandwidth, periods = CASES[case]
    points, queries, weights = draw(walls, 60, 0), draw(walls, 12, 1), np.arange(60) % 4
    values = np.c_[np.sin(np.arange(60)), np.arange(60) == 7, np.zeros(60)]
    exact, maps = Exact(points, bandwidth, kernel, weights), np.array([*mirrorings(walls, periods)])
    images = (maps[:, :1] * queries + maps[:, 1:]).reshape(-1, len(walls))

    def folded(sums, signs=1):
        return (signs * sums.reshape(len(maps), len(queries), -1)).sum(axis=0)

    field = vf.Field(
        points, bandwidth=bandwidth, kernel=kernel, weights=weights, rtol=rtol, reflect=walls
    )
    density = folded(exact.density(images))[:, 0]
    edge = 0 if kernel in INFINITE else 1e-13 * exact.peak
    assert_within(field.density(queries), density, density, rtol, edge)
    assert_within(np.exp(field.density(queries, log=True)), density, density, rtol, edge)
    assert_within(field.vote(values, queries), *map(folded, exact.vote(values, images)), rtol, edge)
    gradients, sizes = exact.gradient(images)
    lengths = folded(sizes).sum(axis=1, keepdims=True)
    assert_within(field.gradient(queries), folded(gradients, maps[:, :1]), lengths, rtol, 99 * edge)


@pytest.mark.parametrize("dim", [1, 2])
def test_large_data_and_far_tails_keep_the_contract(dim, engine):
    walls = [(0, 1)] * dim
    points, queries = draw(walls, 5000, 0) / 2, draw(walls, 3000, 1)
    queries[:2] = [[0], [1]]
    exact = Exact(points, 0.01)
    logs = [exact.log_density(sign * queries[:40] + shift) for sign, shift in mirrorings(walls, 1)]
    found = vf.density(points, queries, bandwidth=0.01, reflect=walls, log=True)[:40]
    np.testing.assert_allclose(found, special.logsumexp(logs, axis=0), rtol=0, atol=1e-6)


def test_uniform_data_has_density_one_at_the_walls():
    points = (np.arange(1000) + 0.5) / 1000
    found = vf.density(points, [-1e-9, 0, 0.3, 1, 1.1], reflect=(0, 1))
    np.testing.assert_allclose(found, [0, 1, 1, 1, 0], rtol=1e-6)
    assert vf.density(points, [2], reflect=(0, 1), log=True) == -np.inf
    assert vf.density_gradient(points, [-0.01], reflect=(0, 1)) == 0


@given(st.lists(st.floats(0, 1), min_size=1, max_size=9), st.floats(0.02, 50))
def test_the_density_integrates_to_one_between_the_walls(points, h):
    grid = vf.density_grid(points, 301, bounds=(0, 1), bandwidth=h, reflect=(0, 1))
    assert integrate.trapezoid(grid.values, grid.axes[0]) == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("bounds", [None, [(-1, 1), (-2, 2)], [(-2, -1), (0, 1)]])
def test_a_grid_is_the_density_at_its_nodes(bounds, engine):
    walls = [(0, None), (-1, 1)]
    field = vf.Field(draw(walls, 2000, 0), bandwidth=bandwidth_matrix(2, 0.2), reflect=walls)
    grid = field.grid((31, 24), bounds=bounds)
    nodes = np.stack(np.meshgrid(*grid.axes, indexing="ij"), axis=-1).reshape(-1, 2)
    expected = field.density(nodes).reshape(31, 24)
    assert_within(grid.values, expected, expected.max(), 2e-6)
    if bounds is None:
        assert (grid.axes[0][0], *grid.axes[1][[0, -1]]) == (0, -1, 1)
        assert grid.axes[0][-1] > 3


@pytest.mark.parametrize("walls", [(0, 1), (0, None), (None, 1)])
def test_samples_follow_the_density(walls):
    field = vf.Field([0.1, 0.2, 0.9], bandwidth=0.5, reflect=walls)
    grid = field.grid(2000)
    mass = integrate.cumulative_trapezoid(grid.values, grid.axes[0], initial=0)
    drawn = field.sample(5000, seed=0)[:, 0]
    assert stats.kstest(drawn, lambda x: np.interp(x, grid.axes[0], mass)).pvalue > 1e-3
    assert field.density(drawn).min() > 0


def test_every_way_of_giving_walls_and_a_pickle_agree():
    points = draw([(0, 1)] * 2, 50, 0)
    expected = vf.density(points, reflect=[(0, None), (0, None)])
    for reflect in (0, None), (0, np.inf), np.array([[0, np.inf]] * 2):
        field = pickle.loads(pickle.dumps(vf.Field(points, reflect=reflect)))
        np.testing.assert_allclose(field.density(), expected, rtol=2e-6)
    one_axis = vf.density(points, reflect=[(0, 1), (None, None)])
    np.testing.assert_array_equal(vf.density(points, reflect=[(0, 1), None]), one_axis)


def test_a_weightless_point_may_lie_outside():
    found = vf.density([0, -5], bandwidth=1, weights=[1, 0], reflect=(0, None))
    np.testing.assert_allclose(found, [2 * stats.norm.pdf(0), 0], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vf.density([0, 1, 3], reflect=(0, 2)), r"row 2 has 3 on axis 0, outside \(0, 2\)"),
        (lambda: vf.density([0, 1], reflect=(1, 0)), "low below high"),
        (lambda: vf.density([0, 1], reflect=(np.nan, 1)), "low below high"),
        (lambda: vf.density([0, 1], reflect=[(0, 1)] * 2), "each of the 1 axes, got 2"),
        (lambda: vf.density([0, 1], reflect=0), "reflect must be one"),
        (lambda: vf.density([0, 1], reflect=(0, 1, 2)), "reflect must be one"),
        (lambda: vf.density([0, 1], reflect="ab"), "reflect must be one"),
        (lambda: vf.density([0, 1], reflect=(0, 1), rtol=1.5), "got 1.5"),
        (lambda: vf.density([0, 1], reflect=(0, 1), bandwidth=1e9), "mirror images"),
        (lambda: vf.density(np.eye(40), reflect=(0, 1), bandwidth=1), "mirror images"),
        (lambda: vf.Field([0, 1], reflect=(0, 1)).shift(), "not defined with reflect"),
        (lambda: vf.Field([0, 1], reflect=(0, 1)).paths(), "not defined with reflect"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
