"""`votefield.plot`: each picture must put the right thing in the right place."""

import doctest

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import votefield as vf
from votefield import plot

matplotlib.use("agg")


@pytest.fixture
def ax():
    yield Figure(figsize=(3, 3)).subplots()
    pyplot.close("all")


def seen_at(ax, x, y):
    """The RGB that is rendered at a place given in data coordinates."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    across, up = ax.transData.transform((x, y))
    return np.asarray(canvas.buffer_rgba())[-1 - int(up), int(across), :3] / 255


@pytest.mark.parametrize("log", [False, True])
def test_a_density_peaks_where_its_points_are(ax, log):
    grid = vf.density_grid([[8, 1]], (101, 41), bounds=[(0, 10), (0, 4)], bandwidth=0.5)
    plot.density(grid, levels=[0.5 * grid.values.max()], log=log, cmap="gray", ax=ax)
    assert seen_at(ax, 8, 1).min() > 0.95
    assert seen_at(ax, 2, 3).max() < 0.05
    ring = ax.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(np.hypot(*(ring - (8, 1)).T), 0.5 * np.log(4) ** 0.5, rtol=0.01)


@pytest.mark.parametrize("draw", [plot.regions, plot.layers])
def test_a_no_data_value_does_not_set_the_contrast(ax, draw):
    labels = np.repeat([[-1, 0, 1]], 10, axis=0)
    draw(labels, np.choose(labels + 1, [-9999, 10, 20]), ax=ax)
    assert ax.images[0].get_clim() == (10, 20)


def test_a_density_on_a_line_is_its_curve(ax):
    x, y = plot.density([3.0], bandwidth=2, ax=ax).lines[0].get_data()
    np.testing.assert_allclose(y, np.exp(-((x - 3) ** 2) / 8) / (8 * np.pi) ** 0.5, atol=1e-6)


def test_paths_lead_from_points_to_modes_of_their_colour(ax):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 3)) + 9 * rng.integers(2, size=(60, 1))
    found = vf.mean_shift(points, bandwidth=2)
    paths, dots, modes = plot.clusters(found, paths=7, dims=(2, 0), ax=ax).collections
    np.testing.assert_array_equal(modes.get_offsets(), found.modes[:, [2, 0]])
    assert len(paths.get_segments()) == 7
    for path in paths.get_segments():
        [dot] = np.flatnonzero((dots.get_offsets() == path[0]).all(axis=1))
        [mode] = np.flatnonzero(np.hypot(*(modes.get_offsets() - path[-1]).T) < 0.01)
        np.testing.assert_array_equal(dots.get_facecolors()[dot], modes.get_facecolors()[mode])
    assert len(np.unique(modes.get_facecolors(), axis=0)) == 2


def test_blurred_clusters_have_no_paths_and_large_ones_are_sampled(ax):
    points = np.random.default_rng(0).normal(size=(50, 2))
    found = vf.mean_shift(points, bandwidth=2, blurring=True)
    dots, _ = plot.clusters(found, points, max_points=20, ax=ax).collections
    assert len(dots.get_offsets()) == 20


def test_outlines_follow_the_edges_of_pixels(ax):
    labels = np.zeros((3, 5, 6), int)
    labels[1, 1:3, 2:5] = 1
    strokes = plot.regions(labels, labels * 1e9, ax=ax).collections[0].get_paths()[0].vertices
    assert sorted(strokes.reshape(-1, 6)[:, :4].tolist()) == [
        [1.5, 0.5, 1.5, 2.5],
        [1.5, 0.5, 4.5, 0.5],
        [1.5, 2.5, 4.5, 2.5],
        [4.5, 0.5, 4.5, 2.5],
    ]
    assert seen_at(ax, 3, 1.5).min() == 1
    assert seen_at(ax, 0, 4).max() == 0


def test_a_deep_colour_image_is_not_clipped(ax):
    image = np.zeros((2, 2, 3), np.uint16) + 300
    image[0, :, 0] = 4000
    plot.regions(np.zeros((2, 2), int), image, ax=ax)
    np.testing.assert_array_equal([seen_at(ax, 0, 0), seen_at(ax, 0, 1)], [(1, 0, 0), (0, 0, 0)])


def test_flow_colours():
    vectors = [[(2, 0), (-1, 0), (0, 9), (0, 0), (np.nan, 0), (1e10, 1e10)]]
    expected = [[(1, 0, 0), (0.5, 1, 1), (0.5, 1, 0), (1, 1, 1), (0, 0, 0), (0, 0, 0)]]
    np.testing.assert_allclose(plot.flow_colors(vectors, max_speed=2), expected, atol=1e-12)
    assert (plot.flow_colors(np.zeros((2, 2, 2))) == 1).all()


def test_arrows_and_the_wheel_agree_with_the_flow(ax):
    y, x = np.indices((40, 60))
    vectors = np.dstack((x, 2 * y))
    [arrows] = plot.flow(vectors, arrows=6, ax=ax).collections
    np.testing.assert_array_equal([arrows.U, arrows.V], [arrows.X, 2 * arrows.Y])
    assert ax.yaxis_inverted()
    assert arrows.angles == "xy"
    [wheel] = ax.child_axes
    assert wheel.yaxis_inverted()
    down = plot.flow_colors([[(0, 0.7)]], max_speed=1)[0, 0]
    np.testing.assert_allclose(seen_at(wheel, 0, 0.7), down, atol=0.1)


def test_matches_and_layers(ax):
    first = np.random.default_rng(0).random((48, 64))
    second = np.roll(first, 3, axis=1)
    [arrows] = plot.flow(vf.match(first, second, step=16, search=4), first, ax=ax).collections
    assert np.median(arrows.U) == pytest.approx(3, abs=0.1)
    ax.clear()
    plot.layers(vf.motion(first, second), ax=ax)
    np.testing.assert_allclose(seen_at(ax, 62, 24), 0.4 * seen_at(ax, 30, 24), atol=0.01)


def test_blobs_are_ellipses_in_index_order(ax):
    found = vf.Blobs(np.array([[10, 30]]), np.array([[3.0, 8.0]]), np.array([-1.0]), 0.0, (20, 50))
    [ellipses] = plot.blobs(found, ax=ax).collections
    np.testing.assert_array_equal(ellipses.get_offsets(), [[30, 10]])
    assert (*ellipses.get_widths(), *ellipses.get_heights()) == (16, 6)
    red, _, blue, _ = ellipses.get_edgecolor()[0]
    assert blue > red


def test_a_slice_cuts_the_blobs_of_a_volume(ax):
    centers = np.array([[1, 5, 6], [19, 5, 6]])
    found = vf.Blobs(centers, np.full((2, 3), 5.0), np.ones(2), 0.0, (20, 12, 12))
    assert plot.blobs(found, index=4, ax=ax).collections[0].get_widths() == pytest.approx([8])


def test_structure_draws_tangents_and_saliency(ax):
    line = np.outer(np.arange(30), (2, 1))
    sticks = plot.structure(vf.tensor_vote(line, bandwidth=6), line, ax=ax).collections[-1]
    dx, dy = np.diff(sticks.get_segments(), axis=1)[:, 0].T
    np.testing.assert_allclose(dy / dx, 0.5, rtol=1e-4)
    ax.clear()
    image = np.zeros((41, 61))
    image[10] = 1
    plot.structure(vf.tensor_vote_image(image, bandwidth=6), ax=ax)
    assert seen_at(ax, 30, 10).sum() > 2 > 0.2 > seen_at(ax, 10, 30).sum()


def drawn_field(ax):
    left, right, bottom, top = ax.images[0].get_extent()
    centres = (np.arange(200) + 0.5) / 200
    x, y = np.meshgrid(left + (right - left) * centres, bottom + (top - bottom) * centres)
    return x, y, ax.images[0].get_array()


def test_voting_fields_follow_their_formulas(ax):
    x, y, strength = drawn_field(plot.voting_field(0, bandwidth=[2, 1], ax=ax))
    np.testing.assert_allclose(strength, np.exp(-(x**2) / 8 - y**2 / 2) / (4 * np.pi), rtol=1e-5)
    ax.clear()
    x, y, strength = drawn_field(plot.voting_field(1, ax=ax))
    r = np.hypot(x, y)
    np.testing.assert_allclose(strength, r * np.exp(-(r**2) / 2) / (2 * np.pi), rtol=1e-5)
    [arrows] = ax.collections
    assert (arrows.U * arrows.X + arrows.V * arrows.Y < 0).all()
    ax.clear()
    x, y, strength = drawn_field(plot.voting_field(2, ax=ax))
    np.testing.assert_allclose(strength, np.exp(-(r**2) / 2) * (x / r) ** 2, atol=1e-3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: plot.density(np.eye(3), bandwidth=1), "in 3-D cannot be drawn"),
        (lambda: plot.density(vf.Field([0, 1]), bandwidth=1), "only with points"),
        (lambda: plot.clusters(np.eye(2)), "must be a Clusters"),
        (lambda: plot.clusters(vf.mean_shift(np.eye(2), bandwidth=1), np.eye(3)), "has shape"),
        (lambda: plot.clusters(vf.mean_shift(np.eye(2), bandwidth=1), dims=(0, 2)), "dims"),
        (lambda: plot.regions(np.eye(2)), "whole numbers"),
        (lambda: plot.regions([[0, 1]], np.eye(2)), "image has shape"),
        (lambda: plot.regions([[[0, 1]]], index=1), "1 slices"),
        (lambda: plot.flow(np.zeros((2, 5, 5))), r"\(H, W, 2\)"),
        (lambda: plot.flow(np.zeros((5, 5, 2)), max_speed=0), "max_speed"),
        (lambda: plot.structure(vf.tensor_vote(np.eye(2), bandwidth=1)), "Pass them"),
        (lambda: plot.voting_field(3), "order"),
    ],
)
def test_bad_arguments_are_named(ax, call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("name", plot.__all__)
def test_docstring_examples_run(ax, name):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(getattr(plot, name), name, module=False, globs={}):
        runner.run(example)
    assert runner.failures == 0 < runner.tries
