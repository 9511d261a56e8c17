"""Images whose answer is obvious must get it with no parameters."""

import numpy as np
import pytest
from skimage import data
from sklearn.metrics import adjusted_rand_score

import votefield as vf

Y, X = np.mgrid[:512, :512]


def discs(radius, spacing):
    inside = (Y % spacing - spacing // 2) ** 2 + (X % spacing - spacing // 2) ** 2 <= radius**2
    return inside * (1 + Y // spacing * 100 + X // spacing)


@pytest.mark.parametrize("noise", [0, 0.08])
@pytest.mark.parametrize(("radius", "spacing"), [(5, 16), (4, 512), (12, 64)])
def test_small_plain_objects_are_kept(radius, spacing, noise):
    truth = discs(radius, spacing)
    result = vf.segment((truth > 0) + np.random.default_rng(0).normal(0, noise, truth.shape))
    assert result.n_regions == len(np.unique(truth))
    assert adjusted_rand_score(truth.ravel(), result.labels.ravel()) > 0.99


def test_a_chequerboard_and_a_staircase():
    assert vf.segment((X // 16 + Y // 16) % 2).n_regions == 32 * 32
    assert vf.segment(X // 26).n_regions == 20


@pytest.mark.parametrize("photograph", [data.camera, data.coffee])
@pytest.mark.parametrize("share", [0.0005, 0.005])
def test_hot_pixels_do_not_set_the_range(photograph, share):
    image = photograph().astype(np.uint16) * 16
    image[np.random.default_rng(0).uniform(size=image.shape[:2]) < share] = 65535
    result = vf.segment(image)
    assert np.max(result.value_range) < 4096
    assert result.n_regions > 8


def test_a_small_bright_object_sets_white_but_a_hot_pixel_does_not():
    image = np.where(discs(6, 512)[..., None], [4000, 3000, 3000], 200)
    image = (image + np.random.default_rng(0).normal(0, 10, image.shape)).astype(np.uint16)
    image[5, 5] = 65535
    result = vf.segment(image, range_bandwidth=8)
    assert (result.n_regions, np.max(result.value_range)) == (2, 4095)


def test_a_constant_band_takes_any_bandwidth():
    bands = np.stack([1e-8 * (X[:40, :40] >= 20), np.zeros((40, 40))], axis=-1)
    assert vf.segment(bands, channel_axis=-1, range_bandwidth=1e-9).n_regions == 2


def test_masked_rows_in_a_list_are_left_out():
    image = np.ma.masked_equal(X[:9, :9], 8)
    np.testing.assert_array_equal(vf.segment(list(image)).labels == -1, image.mask)


def test_an_unknown_kernel_is_told_the_two_that_images_take():
    with pytest.raises(ValueError, match=r'"epanechnikov".*"gaussian" for images, got "flat"'):
        vf.smooth(X, kernel="flat")
