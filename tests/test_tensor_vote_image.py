"""Second-order voting on images and volumes."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special

import votefield as vf
from tests.structures import angles, auc, curves, rotation


def across(shape, normals, spacing=1):
    """Each pixel's signed distance from the middle of the image, along each of `normals`."""
    return ((np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) // 2) * spacing) @ normals.T


def ridge(shape, normals, spacing=1, width=1.0):
    return np.exp(-np.sum(across(shape, normals, spacing) ** 2, axis=-1) / (2 * width**2))


def line():
    image = np.zeros((61, 121))
    image[30] = 1
    return image


def test_a_line_votes_as_its_pixels_would_as_points():
    found = vf.tensor_vote_image(line(), bandwidth=6, passes=1)
    pixels = np.argwhere(np.ones_like(line()))
    sticks = {"normals": [[1, 0]] * 121, "queries": pixels, "passes": 1}
    wanted = vf.tensor_vote(np.argwhere(line()), bandwidth=6, **sticks).tensors.reshape(
        61, 121, 2, 2
    )
    # They differ by the votes from beyond three bandwidths.
    np.testing.assert_allclose(
        found.tensors / found.tensors.max(), wanted / wanted.max(), atol=5e-3
    )


@pytest.mark.parametrize("degrees", [0, 10, 30, 45, 80])
@pytest.mark.parametrize("h", [8, 24])
def test_saliency_is_about_the_contrast_at_any_angle(degrees, h):
    normal = np.array([[np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]])
    distance = across((241, 241), normal)[..., 0]
    bar = special.ndtr(2 * (distance + h / 6)) - special.ndtr(2 * (distance - h / 6))
    for image, feature in (bar, "bright"), (-bar, "dark"), (special.ndtr(2 * distance), "edges"):
        found = vf.tensor_vote_image(100 + 5 * image, bandwidth=h, feature=feature)
        assert 3.2 < found.saliency[120, 120, 0] < 5.1
        assert angles(found.directions[120, 120, 0], normal[0]) < 1.5
        assert found.dimension[120, 120] == 1


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("noise", [0, 0.15])
def test_gaps_in_a_ring_close_and_clutter_fades(sign, noise):
    rng = np.random.default_rng(0)
    y, x = np.indices((200, 200)) - 100
    distance = abs(np.hypot(y, x) - 70)
    gaps = np.arctan2(y, x) % (np.pi / 4) < 12 / 70
    clutter = np.maximum(curves(y.shape, 50, length=5), rng.random(y.shape) < 0.003) * (
        distance > 9
    )
    image = np.exp(-(distance**2) / 2) * ~gaps + clutter + rng.normal(0, noise, y.shape)
    found = vf.tensor_vote_image(sign * image + x / 100, bandwidth=8)
    assert found.feature == ("bright" if sign > 0 else "dark")
    curve, bridged = found.saliency[..., 0], gaps & (distance < 0.5)
    assert auc(curve[bridged], curve[clutter > 0.5]) > 0.98
    assert np.median(angles(found.directions[bridged, 0], np.c_[y[bridged], x[bridged]] / 70)) < 8
    parts = ndimage.label(curve < 0.15 * curve.max())[0]
    assert parts[100, 100] != parts[0, 0], "the ring leaks"


@pytest.mark.parametrize("sigmas", [2, 3, 4, 6, 8, 10, 12])
@pytest.mark.parametrize(
    ("h", "degrees", "sign"), [(3, 45, 1), (8, 0, -1), (8, 25, 1), (18, 70, -1)]
)
def test_a_ridge_of_any_width_votes_once_along_its_middle(sigmas, h, degrees, sign):
    normal = np.array([[np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]])
    distance, half = across((241, 241), normal)[..., 0], sigmas * max(1, h / 6) / 2
    noise = np.random.default_rng(0).normal(0, 0.03, distance.shape)
    bar = special.ndtr(2 * (half - abs(distance))) + noise
    found = vf.tensor_vote_image(sign * bar, bandwidth=h)
    assert found.feature == ("bright" if sign > 0 else "dark")
    curve, distance = found.saliency[70:170, 70:170, 0], abs(distance[70:170, 70:170])
    assert 0.4 < np.median(curve[distance < 0.5]) < 1.05
    assert distance.flat[curve.argmax()] < 1.5


def test_one_scale_leaves_out_wide_ridges():
    image = line()
    image[22:39] = 1
    assert vf.tensor_vote_image(image, bandwidth=8).saliency[30, 60, 0] > 0.5
    assert vf.tensor_vote_image(image, bandwidth=8, scales=1).saliency[30, 60, 0] < 0.01


@pytest.mark.parametrize("apart", [5, 8, 12])
def test_wider_blurs_add_nothing_between_thin_lines(apart):
    image = line() + np.roll(line(), apart, axis=0)
    found, thin = (vf.tensor_vote_image(image, bandwidth=8, scales=n) for n in (3, 1))
    np.testing.assert_array_equal(found.tensors, thin.tensors)


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1)])
def test_thick_sheets_and_tubes_are_found(rank, spacing):
    shape = 60 // spacing[0], 60, 60
    inside = np.linalg.norm(across(shape, rotation(3, 4)[:rank], spacing), axis=-1) < 5
    found = vf.tensor_vote_image(inside, bandwidth=6 / np.array(spacing))
    middle = shape[0] // 2, 30, 30
    assert 0.4 < found.saliency[middle][rank - 1] < 1.05
    assert found.dimension[middle] == 3 - rank


def test_a_gap_of_two_bandwidths_keeps_a_fifth_of_the_saliency():
    image = line()
    image[:, 52:68] = 0
    curve = vf.tensor_vote_image(image, bandwidth=8).saliency[..., 0]
    assert curve[30, 52:68].min() > 0.2 * curve.max()
    assert (curve[:, 52:68].argmax(axis=0) == 30).all()


def test_a_crossing_is_the_strongest_junction():
    image = line()
    image[:, 50] = 1
    found = vf.tensor_vote_image(image, bandwidth=8)
    assert found.saliency[..., 1].argmax() == np.ravel_multi_index((30, 50), image.shape)
    assert found.dimension[30, [20, 50, 80]].tolist() == [1, 0, 1]


@pytest.mark.parametrize(("step", "sigma"), [(3, None), (8, 3.5)])
def test_dots_join_when_sigma_bridges_them(step, sigma):
    image = line() * (np.arange(121) % step == 0) * step
    found, solid = (vf.tensor_vote_image(x, bandwidth=8, sigma=sigma) for x in (image, line()))
    assert (found.saliency[30, 30:90, 0] > 0.4 * solid.saliency[30, 60, 0]).all()


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1)])
def test_holes_close_in_sheets_and_tubes(rank, spacing):
    shape, turn = (48 // spacing[0], 48, 48), rotation(3, 4)
    hole = np.linalg.norm(across(shape, turn, spacing), axis=-1) < 4
    volume = ridge(shape, turn[:rank], spacing, 1.5)
    options = {"bandwidth": 6 / np.array(spacing), "sigma": 1.5}
    whole = vf.tensor_vote_image(volume, **options)
    found = vf.tensor_vote_image(volume * ~hole, **options)
    middle = shape[0] // 2, 24, 24
    assert 0.35 < whole.saliency[middle][rank - 1] < 0.8
    assert found.saliency[middle][rank - 1] > 0.2 * whole.saliency[middle][rank - 1]
    assert found.dimension[middle] == whole.dimension[middle] == 3 - rank
    assert abs(found.directions[middle][:rank] @ turn[rank:].T).max() < 0.08


def test_the_edges_of_a_ball_are_a_surface():
    offsets = across((40, 40, 40), np.eye(3))
    radii = np.linalg.norm(offsets, axis=-1)
    found, shell = (
        vf.tensor_vote_image(radii < 13, bandwidth=4, feature="edges"),
        abs(radii - 13) < 0.3,
    )
    assert np.median(angles(found.directions[shell, 0], offsets[shell] / radii[shell, None])) < 3
    assert np.mean(found.dimension[shell] == 2) > 0.9


@given(
    dtype=st.sampled_from(["u1", ">i2", "i8", "f4", "f8"]),
    flip=st.booleans(),
    transpose=st.booleans(),
    feature=st.sampled_from(["ridges", "edges"]),
)
def test_dtype_layout_and_offset_do_not_matter(dtype, flip, transpose, feature):
    noise = np.random.default_rng(0).integers(0, 20, (50, 67))
    image = (200 * curves((50, 67), 3)).round() + noise

    def move(array):
        array = array[::-1] if flip else array
        return array.swapaxes(0, 1) if transpose else array

    options = {"bandwidth": 5, "feature": feature, "threshold": 10}
    wanted = vf.tensor_vote_image(3 * image + 1e6, **options | {"threshold": 30}).saliency / 3
    found = vf.tensor_vote_image(move(image.astype(dtype)), **options).saliency
    np.testing.assert_allclose(found, move(wanted), atol=2e-4 * wanted.max())


def test_what_was_chosen_gives_the_same_result_on_any_threads():
    image = np.random.default_rng(0).normal(0, 0.2, (300, 260)) - curves((300, 260), 8)
    with vf.threads(1):
        first = vf.tensor_vote_image(image, bandwidth=9)
    assert repr(first) == "Structure(300 x 260 pixels, feature='dark')"
    chosen = {"feature": first.feature, "sigma": first.sigma, "threshold": first.threshold}
    with vf.threads(3):
        second = vf.tensor_vote_image(image, bandwidth=9, **chosen)
    np.testing.assert_equal(dataclasses.asdict(second), dataclasses.asdict(first))


def test_stripes_everywhere_are_not_taken_for_noise():
    found = vf.tensor_vote_image(np.sin(np.indices((80, 80))[0] * np.pi / 6), bandwidth=4)
    assert found.saliency[30:50, 40, 0].max() > 0.3


def test_missing_pixels_cast_no_votes_but_receive_them():
    valid = np.ones(line().shape, bool)
    valid[10:50, 55:66] = False
    junk = np.where(valid, line() + 9, 1e30)
    wanted = vf.tensor_vote_image(junk, bandwidth=8, valid=valid)
    for image in np.where(valid, junk, np.nan), np.ma.array(junk, mask=~valid):
        np.testing.assert_array_equal(
            vf.tensor_vote_image(image, bandwidth=8).tensors, wanted.tensors
        )
    assert wanted.saliency[:, 60, 0].argmax() == 30
    assert wanted.saliency[30, 60, 0] > 0.1


@pytest.mark.parametrize("feature", ["ridges", "edges"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 2), (33, 47), (1, 9, 9), (7, 2, 19)])
@pytest.mark.parametrize("value", [0, 0.7, -1e20, np.nan])
def test_a_blank_image_has_no_structure(shape, value, feature):
    found = vf.tensor_vote_image(np.full(shape, value), bandwidth=5, feature=feature)
    assert found.tensors.shape == (*shape, len(shape), len(shape))
    assert not found.tensors.any()
    assert (found.directions == np.eye(len(shape))).all()


@pytest.mark.parametrize("feature", ["ridges", "edges"])
def test_a_ramp_has_no_structure(feature):
    ramp = across((60, 70), np.array([[0.3, 0.7]]))[..., 0]
    assert vf.tensor_vote_image(ramp, bandwidth=8, feature=feature).saliency.max() < 1e-3


@given(
    shape=st.lists(st.integers(1, 19), min_size=2, max_size=3),
    h=st.sampled_from([0.1, 2, 20, 1e5]),
    feature=st.sampled_from(["bright", "dark", "edges"]),
    missing=st.sampled_from([0, 0.1, 0.95]),
    sigma=st.sampled_from([None, 0.1, 0.8]),
    scales=st.sampled_from([1, 3, 8]),
)
def test_any_small_image_gives_finite_results(shape, h, feature, missing, sigma, scales):
    rng = np.random.default_rng(0)
    image = np.where(rng.random(shape) < missing, np.nan, rng.normal(size=shape))
    found = vf.tensor_vote_image(
        image, bandwidth=h, feature=feature, sigma=sigma, scales=scales, channel_axis=None
    )
    assert np.isfinite(found.tensors).all()
    assert (found.saliency >= 0).all()
    np.testing.assert_allclose(np.linalg.norm(found.directions, axis=-1), 1, rtol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": np.ones((9, 9, 3))}, "may be colour"),
        ({"image": np.ones(9)}, "must be a grey image or volume"),
        ({"image": np.ones((0, 9))}, "no pixels"),
        ({"image": np.ones((9, 9), complex)}, "real numbers"),
        ({"image": np.eye(9) * 1e30}, "must span"),
        ({"image": np.eye(9) * 1e-30}, "must span"),
        ({"image": np.broadcast_to(np.uint8(0), (10**4,) * 3)}, "memory"),
        ({"channel_axis": 2}, "Pass one channel"),
        ({"valid": np.ones((3, 3), bool)}, "valid has shape"),
        ({"bandwidth": 0}, "bandwidth must be from"),
        ({"bandwidth": np.nan}, "bandwidth must be from"),
        ({"bandwidth": [1, 2, 3]}, "bandwidth has 3 entries"),
        ({"bandwidth": np.eye(2)}, "bandwidth must be a number"),
        ({"feature": "lines"}, "feature must be"),
        ({"sigma": -1}, "sigma must be from"),
        ({"scales": 0}, "scales must be from 1 to 8"),
        ({"threshold": -1}, "threshold must be"),
        ({"passes": 0}, "passes must be from 1"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        vf.tensor_vote_image(**{"image": np.eye(9), "bandwidth": 3} | change)
