"""The arrays that people have, and those that must be refused."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage import data

import votefield as vf
from tests.images import COLORS, GREYS, in_first_pixel_order, noisy, scene

PICTURES = {"grey": data.camera()[::4, ::4], "rgb": data.astronaut()[::4, ::4]}


def packed(image):
    records = np.zeros(image.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = image
    return records["value"]


STORED = {
    "12 bits in 16": lambda image: image.astype(np.uint16) * 16,
    "16 bits": lambda image: image.astype(np.uint16) * 257,
    "int8": lambda image: (image.astype(int) - 128).astype(np.int8),
    "int32": lambda image: image.astype(np.int32) * 1000 - 70_000,
    "uint32": lambda image: image.astype(np.uint32) << 24,
    "uint64": lambda image: image.astype(np.uint64) << np.uint64(56),
    "float16": lambda image: image.astype(np.float16),
    "tiny": lambda image: image * 2.0**-700,
    "huge": lambda image: image * 2.0**700,
    "offset": lambda image: image + 1e9,
    "big-endian": lambda image: image.astype(">u2"),
    "fortran": np.asfortranarray,
    "reversed": lambda image: image[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": packed,
    "list": lambda image: image.tolist(),
}


@pytest.mark.parametrize("stored", STORED)
@pytest.mark.parametrize("picture", PICTURES)
def test_storage_does_not_change_the_regions(picture, stored):
    image = STORED[stored](PICTURES[picture])
    before = np.array(image)
    assert_array_equal(vf.segment(image).labels, vf.segment(PICTURES[picture]).labels)
    assert_array_equal(image, before)


@pytest.mark.parametrize("palette", [GREYS, COLORS])
@pytest.mark.parametrize("hot", [65535, 1e200, -1e200])
def test_a_hot_pixel_does_not_set_the_scale(hot, palette):
    image = noisy(palette[scene(120)], 3)
    image[100, 20] = hot
    result = vf.segment(image)
    assert_array_equal(result.labels, in_first_pixel_order(scene(120)))
    assert np.isfinite(result.costs).all()
    assert np.isfinite(vf.smooth(image)).all()


def test_value_range_fixes_the_scale():
    faint = noisy(GREYS[scene(60)] / 100, 0.02)
    assert vf.segment(faint).n_regions == 4
    assert vf.segment(faint, value_range=(0, 255)).n_regions == 1


@pytest.mark.parametrize("way", ["nan", "infinity", "masked", "alpha", "masked valid"])
def test_every_way_of_leaving_pixels_out_is_the_same(way):
    image = PICTURES["rgb"].astype(float)
    valid = scene(128) != 2
    hole = ~valid[..., None] & [False, True, False]
    marked, mask = {
        "nan": (np.where(hole, np.nan, image), None),
        "infinity": (np.where(hole, -np.inf, image), None),
        "masked": (np.ma.array(np.where(hole, 1e9, image), mask=hole), None),
        "alpha": (np.dstack([image, valid * 255]), None),
        "masked valid": (image, np.ma.array(np.ones_like(valid), mask=~valid)),
    }[way]
    labels = vf.segment(marked, valid=mask).labels
    assert_array_equal(labels < 0, ~valid)
    assert_array_equal(labels, vf.segment(image, valid=valid).labels)


def test_an_invalid_margin_acts_like_the_images_edge():
    picture = PICTURES["grey"].astype(float)
    padded = vf.segment(np.pad(picture, 9, constant_values=np.nan))
    assert_array_equal(padded.labels[9:-9, 9:-9], vf.segment(picture).labels)


@pytest.mark.parametrize("options", [{}, {"range_bandwidth": 5}, {"blurring": True}])
@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (1, 30), (30, 1), (9, 9), (9, 9, 3)])
def test_constant_and_wholly_invalid_images(shape, options):
    constant = np.full(shape, 7.0)
    result = vf.segment(constant, **options)
    assert_array_equal(result.labels, np.zeros(shape[:2]))
    assert_array_equal(result.means[result.labels], constant)
    assert_array_equal(vf.smooth(constant, **options), constant)

    nothing = vf.segment(constant * np.nan, **options)
    assert_array_equal(nothing.labels, np.full(shape[:2], -1))
    assert nothing.means.shape == nothing.cut(0).means.shape == (0, *shape[2:])
    assert np.isnan(vf.smooth(constant * np.nan, **options)).all()


@pytest.mark.parametrize("shape", [(1, -1), (-1, 1)])
def test_one_row_or_column(shape):
    truth = np.repeat([0, 1, 2], 40).reshape(shape)
    assert_array_equal(vf.segment(noisy(GREYS[truth], 1)).labels, truth)


def test_a_boolean_image():
    assert_array_equal(vf.segment(scene(40) == 2).labels, scene(40) == 2)


GREY, RGB = PICTURES["grey"], PICTURES["rgb"]
REFUSED = [
    (np.zeros(9), {}, "shape (9,)"),
    (np.zeros((2,) * 5), {}, "2 or 3 dimensions"),
    (np.zeros((4, 4, 4, 3)), {}, "channel_axis"),
    (np.zeros((4, 4, 4, 3)), {"channel_axis": None}, "2 or 3 axes"),
    (np.zeros((8, 8, 5)), {}, "channel_axis (None for a volume) and color"),
    (np.zeros((3, 8, 8)), {"channel_axis": 0}, "Give color"),
    (np.dstack([RGB, GREY]), {}, "near-infrared"),
    (np.zeros((0, 8)), {}, "no pixels"),
    (np.broadcast_to(np.uint8(0), (10**5, 10**5)), {}, "limit is 2^30"),
    (np.zeros((2, 2, 5000)), {"channel_axis": 2}, "4096 channels"),
    (GREY * 1j, {}, "real numbers"),
    (GREY * 1e300, {}, "limit is 1e+290"),
    (GREY, {"channel_axis": 2}, "channel_axis is 2"),
    (GREY, {"channel_axis": 0.5}, "channel_axis must be a whole number"),
    (GREY, {"color": "rgb"}, "needs 3 channels"),
    (RGB, {"color": "rgba"}, "needs 4 channels"),
    (RGB, {"color": "lab"}, "color must be"),
    (RGB, {"valid": np.ones(RGB.shape, bool)}, "valid has shape (128, 128, 3)"),
    (GREY, {"valid": GREY / 255}, "valid must hold booleans"),
    (GREY, {"spatial_bandwidth": 0}, "spatial_bandwidth must be positive"),
    (GREY, {"spatial_bandwidth": (1, np.inf)}, "spatial_bandwidth must be positive"),
    (GREY, {"spatial_bandwidth": (1, 2, 3)}, "spatial_bandwidth has 3 entries"),
    (GREY, {"spatial_bandwidth": []}, "spatial_bandwidth must be a number"),
    (GREY, {"range_bandwidth": -1}, "range_bandwidth must be positive"),
    (GREY, {"range_bandwidth": np.nan}, "range_bandwidth must be positive"),
    (GREY, {"range_bandwidth": 1e-9}, "too fine"),
    (RGB, {"range_bandwidth": (1, 2, 3)}, "range_bandwidth has 3 entries"),
    (GREY, {"value_range": (5, 5)}, "low below high"),
    (GREY, {"value_range": (0, np.nan)}, "low below high"),
    (GREY, {"value_range": 255}, "value_range must be (low, high)"),
    (GREY, {"kernel": "tophat"}, "kernel must be"),
    (GREY, {"max_iterations": 0}, "max_iterations must be at least 1"),
    (GREY, {"max_iterations": 5, "blurring": True}, "does not apply to blurring"),
]


@pytest.mark.parametrize("function", [vf.smooth, vf.segment])
@pytest.mark.parametrize(("image", "options", "cause"), REFUSED, ids=[row[2] for row in REFUSED])
def test_bad_input_is_refused_with_its_cause(function, image, options, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        function(image, **options)


@pytest.mark.parametrize(
    ("name", "value"),
    [("min_size", 0), ("min_size", 2.5), ("merge", -1), ("merge", np.nan), ("merge", (1, 2))],
)
def test_bad_merging_options_are_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        vf.segment(GREY, **{name: value})


@pytest.mark.parametrize("extreme", [1e-200, 1e200])
@pytest.mark.parametrize("image", [GREY[:20, :20], RGB[:20, :20]])
def test_extreme_options_give_finite_results(image, extreme):
    assert np.isfinite(vf.smooth(image, spatial_bandwidth=extreme, range_bandwidth=1e200)).all()
    result = vf.segment(image, spatial_bandwidth=extreme, merge=extreme, min_size=10**30)
    assert result.n_regions == 1


def test_progress_bars(capsys):
    vf.smooth(GREY, progress=True)
    vf.segment(GREY, progress=True)
    assert re.search(r"smooth: 100%.*segment: 100%", capsys.readouterr().err, re.DOTALL)
