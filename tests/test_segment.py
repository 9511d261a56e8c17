"""What `segment` finds, and what holds for every level of its hierarchy."""

import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from skimage import data
from skimage.transform import rescale
from sklearn.metrics import adjusted_rand_score

import votefield as vf
from tests.images import (
    COLORS,
    GREYS,
    check_regions,
    components,
    in_first_pixel_order,
    noisy,
    scene,
)

CHOSEN = ["spatial_bandwidth", "range_bandwidth", "value_range", "min_size", "merge"]


def agreement(first, second):
    return adjusted_rand_score(first.ravel()[::7], second.ravel()[::7])


@pytest.mark.parametrize("palette", [GREYS, COLORS])
@pytest.mark.parametrize("sigma", [0, 4])
@pytest.mark.parametrize("shape", [(32, 32), (150, 210), (701, 1103)])
def test_defaults_find_a_scene_to_the_pixel(shape, sigma, palette):
    truth = scene(*shape)
    labels = vf.segment(noisy(palette[truth], sigma)).labels
    assert labels.max() == 3
    assert np.mean(labels != in_first_pixel_order(truth)) < 2e-4


def test_strong_noise_leaves_the_scene_and_noise_alone_is_one_region():
    assert agreement(vf.segment(noisy(COLORS[scene(200)], 25)).labels, scene(200)) > 0.98
    assert vf.segment(noisy(np.zeros((200, 200, 3)), 1)).n_regions == 1


def test_a_striped_object_is_one_region():
    truth = scene(240) == 2
    stripes = np.where(np.arange(240) // 4 % 2, 150, 200)
    labels = vf.segment(noisy(np.where(truth, stripes, 60), 3)).labels
    assert_array_equal(labels, truth)


def test_many_bands_separate_what_their_mean_does_not():
    truth = scene(80)
    spectra = np.sin(np.outer([1, 2, 3, 4], np.arange(40)) * np.pi / 20)
    result = vf.segment(noisy(spectra[truth], 0.2), channel_axis=-1)
    assert_array_equal(result.labels, in_first_pixel_order(truth))


@pytest.mark.parametrize("spatial", [None, (1.5, 6, 6)])
def test_balls_in_a_volume(spatial):
    z, y, x = np.ogrid[:24, :50, :61]
    truth = np.zeros((24, 50, 61), int)
    for label, (cy, cx) in enumerate([(14, 15), (33, 42)], start=1):
        truth[(2 * z - 24) ** 2 + (y - cy) ** 2 + (x - cx) ** 2 < 130] = label
    result = vf.segment(noisy(GREYS[truth], 4), channel_axis=None, spatial_bandwidth=spatial)
    assert np.mean(result.labels != truth) < 1e-4


def test_every_coin_is_a_region():
    sizes = np.sort(vf.segment(data.coins()).sizes)
    assert len(sizes) == 25
    assert 900 < sizes[0] < sizes[-2] < 3500


def test_stained_glands_stand_apart_from_the_tissue_around_them():
    labels = vf.segment(data.immunohistochemistry()).labels
    assert labels[330, 220] not in (labels[100, 150], labels[400, 60], labels[420, 320])


def test_a_photograph_gives_much_the_same_at_four_times_the_width():
    photo = data.coffee()
    large = vf.segment(rescale(photo.astype(np.float32), 4, channel_axis=-1))
    assert agreement(large.labels[2::4, 2::4], vf.segment(photo).labels) > 0.7


def test_plain_regions_are_the_connected_pixels_whose_modes_agree():
    image = np.random.default_rng(0).integers(0, 4, (300, 500)) * 10
    valid = np.random.default_rng(1).random(image.shape) > 0.1
    result = vf.segment(image, spatial_bandwidth=0.5, range_bandwidth=60, min_size=1, valid=valid)
    assert_array_equal(result.labels, components(image, lambda a, b: abs(a - b) < 15, valid))


@pytest.mark.parametrize("options", [{}, {"kernel": "gaussian"}, {"blurring": True}])
def test_the_range_bandwidth_is_in_the_images_units(options):
    truth = scene(40)
    image = noisy(GREYS[truth], 1) * 1000
    fine = vf.segment(image, range_bandwidth=8e3, **options)
    assert_array_equal(fine.labels, in_first_pixel_order(truth))
    assert vf.segment(image, range_bandwidth=6e5, **options).n_regions == 1


def test_a_speck_joins_the_neighbour_that_is_most_like_it():
    image = np.repeat([0, 70, 100], [200, 2, 100])[None]
    assert list(vf.segment(image, range_bandwidth=5, min_size=3).sizes) == [200, 102]


@pytest.mark.parametrize("options", [{}, {"range_bandwidth": 6}, {"spatial_bandwidth": 12}])
@pytest.mark.parametrize("min_size", [1, 7, 300, 20_000])
def test_min_size_holds_for_the_finest_regions(min_size, options):
    photo = data.chelsea()[:200, :260]
    result = vf.segment(photo, min_size=min_size, **options)
    finest = result.cut(result.n_leaves)
    check_regions(finest, photo)
    assert finest.sizes.min() >= min_size
    assert finest.sizes.min() <= 3 * min_size


def test_cuts_are_nested_and_agree_with_merge():
    photo = data.coffee()[::2, ::2]
    result = vf.segment(photo)
    coarser = result.cut(1)
    for count in 2, 9, 100, result.n_leaves:
        level = coarser.cut(count)
        check_regions(level, photo)
        assert level.n_regions == count
        assert len(np.unique(level.labels * count + coarser.labels)) == count
        coarser = level
    assert (np.diff(result.costs) >= 0).all()
    count = result.n_leaves - (result.costs <= 0.1).sum()
    assert_array_equal(vf.segment(photo, merge=0.1).labels, result.cut(count).labels)


@pytest.mark.parametrize("options", [{}, {"range_bandwidth": 9}, {"merge": 0}, {"min_size": 500}])
@pytest.mark.parametrize("kind", ["rgb", "large", "bands", "noisy"])
def test_passing_back_what_was_chosen_gives_the_same_result(kind, options):
    image, layout = {
        "rgb": (data.chelsea()[::2, ::2] // 2 + 20, {}),
        "large": (np.tile(data.camera(), (1, 2)), {}),
        "bands": (data.chelsea()[::2, ::2] * [1, 3, 0.5], {"color": None}),
        "noisy": (noisy(GREYS[scene(90)], 30), {}),
    }[kind]
    first = vf.segment(image, **layout, **options)
    second = vf.segment(image, **layout, **{name: getattr(first, name) for name in CHOSEN})
    assert_array_equal(second.leaves, first.leaves)
    assert_array_equal(second.labels, first.labels)


@pytest.mark.parametrize("options", [{}, {"spatial_bandwidth": 9}, {"range_bandwidth": 5}])
@pytest.mark.parametrize("volume", [False, True])
def test_any_number_of_threads_gives_the_same_hierarchy(volume, options):
    image = data.camera().reshape(8, 64, 512) if volume else data.astronaut()[:300]

    def run(threads):
        with vf.threads(threads):
            result = vf.segment(image, channel_axis=None if volume else -1, **options)
        return result.leaves, result.merges, result.costs, result.means

    expected = run(1)
    for threads in 3, 11:
        for found, wanted in zip(run(threads), expected, strict=True):
            assert_array_equal(found, wanted)


def test_a_result_is_frozen_and_pickles():
    result = vf.segment(GREYS[scene(30, 40)])
    assert repr(result) == "Segmentation(4 regions of 30x40 pixels, 4 at the finest)"
    assert b"votefield._" not in pickle.dumps(result)
    assert_array_equal(pickle.loads(pickle.dumps(result)).cut(2).labels, result.cut(2).labels)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.merge = 2
    with pytest.raises(ValueError, match="not one that segment made"):
        dataclasses.replace(result, merges=result.merges + 9).cut(1)
    for count in 0, 5:
        with pytest.raises(ValueError, match=r"n_regions must be from 1 .* to 4"):
            result.cut(count)


@given(
    shape=st.lists(st.integers(1, 24), min_size=2, max_size=3),
    channels=st.integers(1, 8),
    invalid=st.sampled_from([0, 0.1, 0.6]),
    spatial=st.sampled_from([None, 0.3, 2, 9, 1000]),
    merge=st.sampled_from([None, 0, 0.01]),
    min_size=st.integers(1, 40),
    seed=st.integers(0, 1000),
)
def test_every_level_is_a_partition(shape, channels, invalid, spatial, merge, min_size, seed):
    random = np.random.default_rng(seed)
    image = random.integers(0, 3, (*shape, channels)).cumsum(axis=1).astype(float)
    valid = random.random(shape) >= invalid
    options = {"spatial_bandwidth": spatial, "merge": merge, "min_size": min_size}
    result = vf.segment(image, valid=valid, channel_axis=-1, color=None, **options)
    parts = components(valid, np.equal, valid)
    fewest = parts.max() + 1
    assert_array_equal(result.cut(fewest).labels, parts)
    for level in result, result.cut(random.integers(fewest, result.n_leaves + 1)):
        check_regions(level, image, valid)
        part_sizes = np.bincount(parts[valid])[parts[valid]]
        assert (level.sizes[level.labels[valid]] >= np.minimum(min_size, part_sizes)).all()

    image[~valid] = random.normal(0, 1e6, image[~valid].shape)
    again = vf.segment(image, valid=valid, channel_axis=-1, color=None, **options)
    assert_array_equal(again.leaves, result.leaves)
    assert_array_equal(again.costs, result.costs)
