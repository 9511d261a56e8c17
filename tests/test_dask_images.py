"""Images in tiles, against the result in one piece."""

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage import data

import votefield as vf
import votefield.dask as vfd
from tests.scenes import particle_pair

pytestmark = pytest.mark.usefixtures("in_process")

PHOTO = data.astronaut()[::4, 100:400:2]
RNG = np.random.default_rng(0)
# Noise, so that the default bandwidth grows, on a ramp, so that no tile has the whole's range.
NOISY = np.linspace(0, 50, 150) + RNG.normal(0, 12, (128, 150))
HOLES = RNG.random((128, 150)) > 0.02
HOLES[:50, :70] = False


def tiled(array, side=50):
    return da.from_array(array, chunks=side, asarray=False)


def assert_same_smooth(image, side=50, **options):
    found = dask.compute(*vfd.smooth(tiled(image, side), return_positions=True, **options))
    for ours, theirs in zip(found, vf.smooth(image, return_positions=True, **options), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_smooth_on_two_workers_has_the_same_bits(workers):
    assert_same_smooth(PHOTO, (70, 80, 1), valid=HOLES)


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (NOISY, {}),
        (np.where(HOLES, NOISY, np.nan), {}),
        (np.ma.array(NOISY, mask=~HOLES), {"kernel": "gaussian"}),
        (np.where(RNG.random(NOISY.shape) < 1e-3, 1e6, NOISY), {}),
        (np.full((60, 60), np.nan), {}),
        (np.ones((60, 60), bool), {}),
        (PHOTO / 255, {"range_bandwidth": 12}),
        (PHOTO.astype(">u2") * 4, {"spatial_bandwidth": (2, 7), "max_iterations": 2}),
        (np.dstack([PHOTO, HOLES * np.uint8(255)]), {}),
        (np.moveaxis(PHOTO, -1, 0), {"channel_axis": 0, "color": None, "value_range": (0, 300)}),
        (np.dstack([PHOTO[:70, :70]] * 4), {"channel_axis": -1, "color": None}),
        (NOISY.reshape(8, 16, 150), {"channel_axis": None}),
        (NOISY[:, None], {"channel_axis": None}),
        (NOISY[:30, :60], {"blurring": True}),
    ],
)
def test_smooth_reads_its_defaults_from_the_whole_image(image, options):
    assert_same_smooth(image, **options)


def test_a_small_bright_object_across_a_border_sets_the_white_of_all_tiles():
    dark = PHOTO.astype(np.uint16)
    dark[7, 49:52] = 4000
    assert_same_smooth(dark, range_bandwidth=3)
    assert vf.smooth(dark, range_bandwidth=3)[7, 50].min() > 3900


def test_such_an_object_counts_wherever_it_lies_in_its_row():
    for column in range(0, 1100, 2):
        dark = np.full((1, 1103, 3), 100, np.uint16)
        dark[0, ::2] = 130
        dark[0, column : column + 3] = 4000
        options = {"range_bandwidth": 3, "max_iterations": 1}
        expected = vf.smooth(dark, value_range=(0, 4095), **options)
        np.testing.assert_array_equal(vf.smooth(dark, **options), expected)


@pytest.mark.parametrize(("size", "side", "bands"), [(48, 6, 1), (48, 2, 1), (30, 1, 9)])
def test_paths_are_followed_however_far_they_go(size, side, bands):
    # A wedge of valid pixels draws every path to its wide end, many windows away.
    image, wedge = np.zeros((size, size, bands)), np.triu(np.ones((size, size), bool))
    options = {"spatial_bandwidth": (1e3, 0.7), "kernel": "gaussian", "max_iterations": 3000}
    options |= {"valid": wedge, "channel_axis": -1, "range_bandwidth": 1}
    assert vf.smooth(image, return_positions=True, **options)[1][0, 0, 1] > size - 4
    assert_same_smooth(image, (size, side, bands), **options)


@settings(max_examples=10)
@given(st.lists(st.integers(0, 9), min_size=1, max_size=4), st.integers(0, 99))
def test_tiles_smaller_than_the_window_leave_no_seams(sizes, seed):
    image = np.random.default_rng(seed).normal(size=(sum(sizes) + 1, 14)).cumsum(axis=1)
    assert_same_smooth(image, ((*sizes, 1), (3, 0, 11)))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.dstack([PHOTO, np.where(np.arange(150) < 50, 255, 200) * HOLES]), {}, "4 channels"),
        (np.zeros((9, 9, 9)), {}, "does not tell where its channels are"),
        (np.zeros((0, 9)), {}, "no pixels"),
        (NOISY, {"valid": HOLES[1:]}, "valid has shape"),
        (NOISY, {"color": "rgb"}, "needs 3 channels"),
        (NOISY, {"spatial_bandwidth": 0}, "must be positive"),
        (NOISY, {"blurring": True}, "needs all the pixels in one task"),
        (NOISY[:9], {"blurring": True, "max_iterations": 3}, "does not apply"),
        (NOISY, {"spatial_bandwidth": 40}, "Use smaller tiles"),
    ],
)
def test_smooth_refuses_during_the_call(image, options, message):
    with (
        dask.config.set({"votefield.task-limit": "99 kB"}),
        pytest.raises(ValueError, match=message),
    ):
        vfd.smooth(tiled(image), **options)


FIRST = data.camera()[100:220, 150:280] + RNG.normal(0, 2, (120, 130))
SECOND = data.camera()[98:218, 155:285] + RNG.normal(0, 2, (120, 130))
PLACES = RNG.uniform(-0.5, 119.5, (60, 2))
GUESSES = np.where(RNG.random((120, 130, 1)) < 0.1, np.nan, RNG.normal([-5, 2], 1, (120, 130, 2)))


def assert_same_match(first, second, sides=(50, 37), **options):
    expected = vf.match(first, second, **options)
    [found] = dask.compute(vfd.match(tiled(first, sides[0]), tiled(second, sides[1]), **options))
    np.testing.assert_array_equal([*found.x, *found.y], [*expected.x, *expected.y])
    np.testing.assert_allclose(found.scores, expected.scores, rtol=0, atol=2e-5, strict=True)
    apart = np.nan_to_num(abs(found.displacements - expected.displacements)).max(axis=-1)
    # Only peaks whose scores are equal but for rounding may change places.
    gaps = np.pad(abs(np.diff(expected.scores)) < 2e-5, [(0, 0)] * (apart.ndim - 1) + [(1, 1)])
    assert (apart[~gaps[..., 1:] & ~gaps[..., :-1]] < 1e-3).all()


def test_match_on_two_workers_finds_the_same_peaks(workers):
    first, second = particle_pair(128, (2.3, -1.4))
    assert_same_match(first, second, (64, 64), window=32, step=16, search=8, refine="gradient")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window": (8, 13), "step": (1, 7), "search": (0, 6), "refine": "gradient"},
        {"window": 60, "step": 200, "search": 500},
        {"window": 16, "step": 5, "peaks": None, "valid": (HOLES[:120, :130], None)},
        {"initial": (-60, 2), "search": 2, "step": 3},
        {"initial": (1e9, 0), "step": 9},
        {"initial": GUESSES, "search": 2, "window": 6},
        {"initial": GUESSES, "search": 2, "step": 4, "refine": "gradient"},
        {"initial": GUESSES[:12, :13], "search": 2, "step": 10},
        {"positions": PLACES, "window": 12, "refine": "gradient"},
        {"positions": PLACES, "initial": GUESSES, "search": 2, "peaks": None},
        {"positions": PLACES, "initial": GUESSES[0, :60], "search": 2},
        {"positions": PLACES[:0]},
    ],
)
def test_match_has_no_seams(options):
    assert_same_match(FIRST, SECOND, **options)


def test_match_takes_colour_gaps_and_tiles_smaller_than_the_window():
    first = np.dstack([PHOTO, HOLES * np.uint8(255)])[40:70, 55:90]
    second = np.where(HOLES[-30:, -35:, None], PHOTO[41:71, 57:92], np.nan)
    assert_same_match(first, second, (7, 11), search=3)


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (SECOND[1:], {}, "must have the same shape"),
        (np.dstack([SECOND] * 3), {}, "1 and 3 channels"),
        (SECOND, {"window": 121}, "larger than the frames of 120x130"),
        (SECOND, {"peaks": 0}, "peaks must be at least 1"),
        (SECOND, {"refine": "best"}, "refine must be"),
        (SECOND, {"positions": [(0, 0), (500, 0)]}, r"positions\[1\]"),
        (SECOND, {"initial": GUESSES[1:]}, "initial has shape"),
        (SECOND, {"initial": (np.nan, 0)}, "initial is NaN"),
        (SECOND, {"initial": (np.inf, 0)}, "initial has infinite"),
    ],
)
def test_match_refuses_during_the_call(second, options, message):
    with pytest.raises(ValueError, match=message):
        vfd.match(tiled(FIRST), tiled(second), **options)


def test_a_wrong_color_is_refused_as_on_one_machine():
    with pytest.raises(ValueError, match='"rgba" needs 4 channels'):
        vfd.match(tiled(FIRST), tiled(SECOND), color="rgba")


@pytest.mark.parametrize("contrast", [0, 1])
def test_windows_in_the_halo_do_not_add_to_the_number_of_peaks(contrast):
    # Those at a crop's edge are cut short, and have peaks that they lack in the whole frame.
    options = {"window": 8, "search": (0, 4), "step": (5, 1), "peaks": None}
    for seed in range(12):
        frame = contrast * gaussian_filter(np.random.default_rng(seed).normal(size=(13, 43)), 2)
        assert_same_match(frame[:, 3:], frame[:, :-3], (10, 40), **options)
