"""The mean-shift filter against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data
from skimage.color import rgb2lab

import votefield as vf
from tests.images import COLORS, GREYS, blurred, filtered, noisy, scene

KERNELS = ["epanechnikov", "gaussian"]


def assert_mostly_close(found, expected, tolerance):
    """Rounding can put a pixel on the other side of a window's edge, and change a rare path."""
    assert_array_equal(np.isnan(found), np.isnan(expected))
    assert np.mean(np.nan_to_num(abs(found - expected)) < tolerance) > 0.98


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("steps", [1, 100])
@pytest.mark.parametrize(
    ("shape", "spatial"),
    [
        ((14, 19, 1), 3.3),
        ((9, 37, 2), (2.1, 11.5)),
        ((13, 12, 3), 4),
        ((13, 12, 4), 2.5),
        ((11, 12, 9), 3.3),
        ((5, 7, 8, 1), (1.4, 2.6, 3.1)),
        ((4, 5, 6, 5), 2.2),
        ((3, 5, 6, 21), 2.2),
        ((1, 1100, 1), 6.5),
        ((50, 1, 1), 1e6),
    ],
)
def test_paths_are_those_of_numpy(shape, spatial, steps, kernel):
    random = np.random.default_rng(0)
    values = noisy(40.0 * random.integers(0, 2, (*shape[:-1], 1)) + np.zeros(shape), 4)
    values[random.random(shape[:-1]) < 0.1, 0] = np.nan
    range_ = 9 * np.sqrt(shape[-1]) * np.linspace(1, 1.5, shape[-1])
    found, positions = vf.smooth(
        values,
        spatial_bandwidth=spatial,
        range_bandwidth=range_,
        kernel=kernel,
        max_iterations=steps,
        channel_axis=-1,
        color=None,
        return_positions=True,
    )
    expected_positions, expected = filtered(values, spatial, range_, kernel, steps)
    assert_mostly_close(found, expected, 1e-3)
    assert_mostly_close(positions, expected_positions, 1e-3)


def test_a_pixel_exactly_one_bandwidth_away_has_no_vote():
    image = data.camera()[200:220, 200:225]
    found = vf.smooth(image, spatial_bandwidth=5, range_bandwidth=10, max_iterations=1)
    assert_allclose(found[..., None], filtered(image[..., None], 5, 10, "flat", 1)[1], atol=1e-3)


@pytest.mark.parametrize("white", [255, 1, 4095, 65535])
def test_colour_is_compared_in_lab(white):
    photo = data.astronaut()[100:118, 200:222] / 255
    found = vf.smooth(photo * white, spatial_bandwidth=3.3, range_bandwidth=7, kernel="gaussian")
    assert_mostly_close(
        rgb2lab(found / white), filtered(rgb2lab(photo), 3.3, 7, "gaussian")[1], 0.1
    )


@pytest.mark.parametrize("white", [1e-4, 3.0])
def test_float_colour_on_no_usual_scale_has_its_largest_value_as_white(white):
    photo = data.astronaut()[::8, ::8] / 255
    found = vf.smooth(photo / photo.max() * white, range_bandwidth=7)
    assert_mostly_close(found / white, vf.smooth(photo / photo.max(), range_bandwidth=7), 1e-3)


def test_colour_survives_the_way_to_lab_and_back():
    image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    assert_allclose(vf.smooth(image, spatial_bandwidth=0.5, range_bandwidth=8), image, atol=0.01)


@pytest.mark.parametrize(("kernel", "spatial"), [("gaussian", 4), ("epanechnikov", 12)])
def test_blurring_is_the_papers_procedure(kernel, spatial):
    image = noisy(GREYS[scene(18)], 2)
    range_ = 2 * spatial
    found, positions = vf.smooth(
        image,
        spatial_bandwidth=spatial,
        range_bandwidth=range_,
        kernel=kernel,
        blurring=True,
        return_positions=True,
    )
    expected_positions, expected = blurred(image[..., None], spatial, range_, kernel)
    assert_allclose(found, expected[..., 0], atol=0.05)
    assert_allclose(positions, expected_positions, atol=0.05)


@pytest.mark.parametrize("blurring", [False, True])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("palette", [GREYS, COLORS])
def test_defaults_remove_noise_and_keep_edges(palette, kernel, blurring):
    clean = palette[scene(48)]
    found = vf.smooth(noisy(clean, 5), kernel=kernel, blurring=blurring)
    assert np.sqrt(np.mean((found - clean) ** 2)) < 2.5


@pytest.mark.parametrize("blurring", [False, True])
def test_invalid_pixels_do_not_bleed(blurring):
    image, valid = np.full((12, 12), 50.0), np.ones((12, 12), bool)
    image[4:7, 4:7], valid[4:7, 4:7] = 51, False
    found = vf.smooth(image, valid=valid, range_bandwidth=10, blurring=blurring)
    assert_array_equal(found, np.where(valid, 50, np.nan))


def test_alpha_passes_through_and_channels_stay_where_they_were():
    rgb = noisy(COLORS[scene(20)], 3)
    alpha = np.random.default_rng(0).choice([0, 128, 255], (20, 20))
    found = vf.smooth(np.moveaxis(np.dstack([rgb, alpha]), -1, 0), channel_axis=0, color="rgba")
    assert_array_equal(np.moveaxis(found[:3], 0, -1), vf.smooth(rgb, valid=alpha > 0))
    assert_array_equal(found[3], np.where(alpha > 0, alpha, np.nan))


def test_a_large_offset_costs_no_precision():
    image = noisy(GREYS[scene(20)], 3).round()
    found = vf.smooth(image + 1e12, range_bandwidth=15)
    assert_allclose(found - 1e12, vf.smooth(image, range_bandwidth=15), atol=1e-3)
