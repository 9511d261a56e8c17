"""The tree of modes and saddles, `prominence` and `cut`."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.morphology import reconstruction

import votefield as vf
from tests.datasets import bandwidth_matrix, mixture
from tests.reference import MEAN_SHIFT_KERNELS, Exact
from tests.shapes import agreement, make_shape

PROFILES = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "epanechnikov": lambda r: (1 - r**2).clip(0),
    "biweight": lambda r: (1 - r**2).clip(0) ** 2,
    "cosine": lambda r: np.cos(np.pi / 2 * r.clip(max=1)),
}


@pytest.mark.parametrize("kernel", MEAN_SHIFT_KERNELS)
def test_prominence_follows_its_formula(kernel):
    rng = np.random.default_rng(0)
    points = np.r_[rng.normal(0, 1, 300), rng.normal(5, 1, 100)]
    weights, h = rng.uniform(0.2, 2, 400), 0.8 if kernel == "gaussian" else 2
    clusters = vf.mean_shift(points, bandwidth=h, kernel=kernel, weights=weights)
    tree, row = clusters.tree, np.argsort(clusters.tree.prominences)[-2]
    line = np.linspace(tree.modes[row, 0], tree.modes[0, 0], 2000)
    votes = weights * PROFILES[kernel](abs(line[:, None] - points) / h)
    heights = votes.sum(axis=1)
    voters, ratio = heights[0] ** 2 / (votes[0] ** 2).sum(), heights.min() / heights[0]
    assert tree.parents[row] == 0
    assert tree.depths[row] == pytest.approx(1 - ratio, abs=0.01)
    assert tree.prominences[row] == pytest.approx(2 * voters**0.5 * (1 - ratio**0.5), rel=0.03)
    assert tree.saddles[row, 0] == pytest.approx(line[heights.argmin()], abs=0.1)


@pytest.mark.parametrize("shape", ["small moons", "3 blobs of 30", "ball in cup"])
def test_saddles_are_those_of_a_flooded_grid(shape):
    points = make_shape(shape)[0]
    h = 0.12 * points.std(axis=0).mean()
    tree, grid = vf.mean_shift(points, bandwidth=h).tree, vf.density_grid(points, 300, bandwidth=h)
    nodes = [
        abs(axis[:, None] - tree.modes[:, k]).argmin(axis=0) for k, axis in enumerate(grid.axes)
    ]
    errors = []
    for row in np.argsort(tree.prominences)[-7:-1]:
        denser = nodes[0][:row], nodes[1][:row]
        seeds = np.zeros_like(grid.values)
        seeds[denser] = grid.values[denser]
        saddle = reconstruction(seeds, grid.values)[nodes[0][row], nodes[1][row]]
        errors.append(tree.depths[row] - (1 - saddle / tree.densities[row]))
    assert -0.01 < min(errors) <= max(errors) < 0.03


def test_saddles_lie_where_the_density_has_their_depth():
    points, matrix = mixture(800, 2) + 1e6, bandwidth_matrix(2, 0.08)
    tree = vf.mean_shift(points, bandwidth=matrix).tree
    shares = Exact(points, matrix).density(tree.saddles[1:]) / tree.densities[1:]
    assert np.mean(abs(1 - shares - tree.depths[1:]) < 0.02) > 0.95
    assert (tree.parents[0], tree.prominences[0]) == (-1, np.inf)


def test_a_saddle_between_blobs_in_many_dimensions_is_on_their_axis():
    points = np.random.default_rng(0).normal(size=(600, 20))
    points[:250, 0] += 7
    tree = vf.mean_shift(points, bandwidth=2).tree
    line = np.linspace(*tree.modes, 200)
    lowest = Exact(points, 2).density(line).min()
    assert tree.depths[1] == pytest.approx(1 - lowest / tree.densities[1], abs=0.01)


def test_across_empty_space_a_mode_joins_the_nearest():
    points = [0, 0, 0, 0, 30, 30, 30, 36, -5]
    clusters = vf.mean_shift(points, bandwidth=1, kernel="epanechnikov", prominence=3)
    assert list(clusters.labels) == [0, 0, 0, 0, 1, 1, 1, 1, 0]
    np.testing.assert_allclose(clusters.tree.prominences[1:], [2 * 3**0.5, 2, 2])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    count=st.integers(2, 150),
    dim=st.integers(1, 5),
    h=st.floats(0.05, 1),
    kernel=st.sampled_from(MEAN_SHIFT_KERNELS),
    blurring=st.booleans(),
)
def test_levels_are_nested_and_agree_with_prominence(count, dim, h, kernel, blurring):
    points = np.random.default_rng(count).normal(size=(count, dim))
    options = {"bandwidth": h, "kernel": kernel, "blurring": blurring}
    finer = leaves = vf.mean_shift(points, **options)
    tree = leaves.tree
    assert (tree.parents[1:] < np.arange(1, len(tree.modes))).all()
    assert (tree.prominences[tree.parents[1:]] >= tree.prominences[1:]).all()
    ranked = np.sort(tree.prominences)[::-1]
    for size in np.unique(np.geomspace(1, len(tree.modes), 4).round().astype(int))[::-1]:
        level = finer.cut(size)
        assert len(level.modes) == size
        assert len(set(zip(finer.labels, level.labels, strict=True))) == len(finer.modes)
        np.testing.assert_array_equal(level.sizes, np.bincount(level.labels))
        assert (level.densities[level.labels] >= tree.densities[tree.labels]).all()
        if size == len(ranked) or ranked[size - 1] > ranked[size] + 1e-9:
            again = vf.mean_shift(points, prominence=level.prominence, **options)
            np.testing.assert_array_equal(again.labels, level.labels)
        finer = level
    np.testing.assert_array_equal(finer.cut(len(tree.modes)).labels, leaves.labels)


@pytest.mark.parametrize("kernel", MEAN_SHIFT_KERNELS)
def test_predict_follows_every_level(kernel):
    points, truth = make_shape("2 rings")
    clusters = vf.mean_shift(points, bandwidth=0.15 if kernel == "gaussian" else 0.4, kernel=kernel)
    for size in 1, 2, 7:
        level = pickle.loads(pickle.dumps(clusters.cut(size)))
        np.testing.assert_array_equal(level.predict(points), level.labels)
    queries, expected = make_shape("2 rings", seed=1)
    assert agreement(truth, clusters.cut(2).labels) == 1
    assert agreement(expected, clusters.cut(2).predict(queries)) > 0.97


def test_what_no_kernel_reaches_stays_unlabelled():
    options = {"bandwidth": 1, "kernel": "biweight", "weights": [1, 1, 1, 0]}
    merged = vf.mean_shift([0, 0.1, 5, 50], prominence=np.inf, **options)
    assert (list(merged.labels), list(merged.sizes)) == ([0, 0, 0, -1], [3])
    assert list(merged.predict([5.2, 20])) == [0, -1]


@pytest.mark.parametrize("prominence", [-1, np.nan, [1, 2], "high"])
def test_a_bad_prominence_is_refused(prominence):
    with pytest.raises(ValueError, match="prominence must be"):
        vf.mean_shift([0, 1, 9], prominence=prominence)


@pytest.mark.parametrize(
    ("count", "message"),
    [(0, "at least 1"), (1.5, "whole number"), (3, "only 2 modes"), (10**30, "only 2 modes")],
)
def test_a_bad_cut_is_refused(count, message):
    with pytest.raises(ValueError, match=f"n_clusters.*{message}"):
        vf.mean_shift([0, 1, 9], bandwidth=1).cut(count)
