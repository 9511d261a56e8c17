"""`motion` on made scenes, whose flow, layers and occlusions are known."""

import functools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats
from sklearn.metrics import adjusted_rand_score

import votefield as vf
from tests.scenes import Layer, clouds, disc, made_scene, moving, render, slab

SHAPE = (180, 240)


@functools.cache
def solved(kind):
    scene = made_scene(kind, 200, SHAPE)
    return scene, vf.motion(scene.first, scene.second)


def errors_of(found, scene):
    return np.linalg.norm(found.flow - scene.flow, axis=-1)


def scene_of(*parts, shape=SHAPE):
    rng = np.random.default_rng(0)
    return render([Layer(clouds(rng, shape), *part) for part in parts], shape, rng)


@pytest.mark.parametrize("method", ["full", "paper"])
def test_right_and_down_are_positive(method):
    first = clouds(np.random.default_rng(0), (60, 80))
    found = vf.motion(first, np.roll(first, (2, 3), axis=(0, 1)), method=method)
    assert np.abs(found.flow[8:-8, 8:-8] - (3, 2)).max() < 0.05
    if method == "full":
        assert found.occluded[:, -3:].mean() > 0.9
    assert not found.occluded[8:-8, 8:-8].any()


@pytest.mark.parametrize(
    ("kind", "most"),
    [
        ("shifting", 0.15),
        ("turning", 0.2),
        ("weak texture", 0.25),
        ("stripes", 0.45),
        ("thin", 0.2),
        ("smooth", 0.1),
        ("changing light", 0.3),
    ],
)
def test_the_flow_is_near_the_truth(kind, most):
    scene, found = solved(kind)
    assert errors_of(found, scene).mean() < most


@pytest.mark.parametrize("degrees", [0, 6])
def test_layers_occlusions_and_confidence_agree_with_the_truth(degrees):
    scene = scene_of(
        [moving(1, -0.5)],
        [moving(6, 3, degrees, centre=(60, 90)), disc(60, 90, 35)],
        [moving(-4, -5, -degrees, centre=(170, 80)), slab(170, 80, 70, 50, 20)],
    )
    found = vf.motion(scene.first, scene.second)
    assert adjusted_rand_score(scene.layers.ravel(), found.layers.ravel()) > 0.93
    assert (np.diff(np.bincount(found.layers.ravel())) <= 0).all()
    shared = (found.occluded & scene.occluded).sum()
    assert shared > 0.7 * max(found.occluded.sum(), scene.occluded.sum())
    errors, confidence = errors_of(found, scene).ravel(), found.confidence.ravel()
    assert 0 <= confidence.min() <= confidence.max() <= 1
    assert stats.spearmanr(errors, confidence).statistic < -0.3
    assert errors[confidence > np.median(confidence)].mean() < errors.mean() / 2


@pytest.mark.parametrize("shift", [(64, 0), (-45, 64), (-64, -64)])
def test_the_range_is_found(shift):
    scene = scene_of([moving(*shift)], shape=(200, 260))
    found = vf.motion(scene.first, scene.second)
    assert errors_of(found, scene)[~scene.occluded].mean() < 0.1
    assert found.occluded[scene.occluded].mean() > 0.9
    assert all(np.array(found.search) >= np.abs(shift[::-1]))


@pytest.mark.parametrize("axis", [0, 1])
def test_bare_stripes_do_not_drift_along_themselves(axis):
    rng, across = np.random.default_rng(0), np.indices(SHAPE)[axis]
    frames = (60 * np.sin((across - shift) / 2.5) + rng.normal(size=SHAPE) for shift in (0, 1.7))
    errors = vf.motion(*frames).flow - np.roll((0, 1.7), axis)
    assert np.linalg.norm(errors, axis=-1).mean() < 0.1


def test_a_small_fast_object_is_found():
    scene = scene_of([moving(1, 0)], [moving(58, -20), disc(70, 110, 18)])
    found = vf.motion(scene.first, scene.second)
    assert np.median(errors_of(found, scene)[scene.layers == 1]) < 0.2


@pytest.mark.parametrize(
    "warp",
    [
        moving(2, 1, degrees=7, centre=(120, 90)),
        moving(0, 0, scale=1.08, centre=(120, 90)),
        moving(1, 0, centre=(120, 90), tilt=(4e-4, 2e-4)),
    ],
)
def test_a_turning_or_slanted_surface_is_one_layer(warp):
    scene = scene_of([warp])
    assert (vf.motion(scene.first, scene.second).layers[~scene.occluded] == 0).mean() > 0.99


def test_a_gently_bending_surface_is_one_layer():
    y, x = np.indices(SHAPE)
    second = clouds(np.random.default_rng(0), SHAPE)[..., 0]
    first = ndimage.map_coordinates(second, (y + 3 * np.sin(x / 40), x), mode="mirror")
    assert vf.motion(first, second).n_layers == 1


def test_a_background_that_an_object_divides_is_one_layer():
    scene = scene_of([moving(1, 0.5)], [moving(-3, 0), slab(120, 90, 60, 400)])
    layers = vf.motion(scene.first, scene.second).layers
    assert (layers[90, 20], layers[90, 220], layers[90, 120]) == (0, 0, 1)


def test_the_papers_steps_find_two_layers():
    scene = scene_of([moving(1, 0)], [moving(-3, 2), disc(60, 45, 28)], shape=(90, 120))
    found = vf.motion(scene.first, scene.second, search=5, method="paper")
    assert np.median(errors_of(found, scene)) < 0.1
    assert adjusted_rand_score(scene.layers.ravel(), found.layers.ravel()) > 0.75


def test_search_bounds_the_flow_and_zero_holds_an_axis():
    scene = scene_of([moving(-7.4, 0)])
    found = vf.motion(scene.first, scene.second, search=(0, 8))
    assert (found.flow[..., 1] == 0).all()
    assert errors_of(found, scene).mean() < 0.05
    assert np.abs(vf.motion(scene.first, scene.second, search=3).flow).max() <= 3.5
    assert found.search == (0, 8)


def test_invalid_pixels_are_left_out_and_never_read():
    scene = scene_of([moving(4.5, -2)])
    valid = np.ones((2, *SHAPE), bool)
    valid[0, 30:70, 40:90] = valid[1, 100:140, 150:200] = False
    frames = np.stack([scene.first, scene.second])
    found = vf.motion(*np.where(valid[..., None], frames, 255), valid=valid)
    assert np.isnan(found.flow[~valid[0]]).all()
    assert ((found.layers == -1) == ~valid[0]).all()
    assert (found.confidence[~valid[0]] == 0).all()
    assert errors_of(found, scene)[valid[0]].mean() < 0.05
    assert found.occluded[104:140, 148:193].all()
    np.testing.assert_array_equal(
        vf.motion(*np.where(valid[..., None], frames, np.nan)).flow, found.flow
    )


@pytest.mark.parametrize("gaps", ["scattered", "every other row"])
def test_narrow_gaps_all_over_the_frames_are_bridged(gaps):
    scene = scene_of([moving(5.3, 1.4)], shape=(90, 120))
    valid = np.random.default_rng(0).random((2, 90, 120)) > 0.5
    if gaps == "every other row":
        valid = np.indices((2, 90, 120))[1] % 2 == 0
    found = vf.motion(scene.first, scene.second, valid=valid)
    assert errors_of(found, scene)[valid[0]].mean() < 0.25


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_line_of_pixels_moves(rows):
    line = ndimage.gaussian_filter(np.random.default_rng(0).random((rows, 400)), 1)
    moved = np.roll(line, 3, axis=1)
    assert np.abs(vf.motion(line, moved).flow[:, 10:-10] - (3, 0)).mean() < 0.1
    assert np.abs(vf.motion(line.T, moved.T).flow[10:-10] - (0, 3)).mean() < 0.1


@pytest.mark.parametrize(
    ("lit", "level"), [([0], 1e4), ([1], 1e4), ([1], -1e4), ([1], 1e9), ([0, 1], 3e5)]
)
def test_a_lamp_does_not_hide_the_rest(lit, level):
    scene = scene_of([moving(2.3, -1.2)], [moving(-5, 3), disc(100, 90, 40)])
    frames = np.array([scene.first, scene.second], float)
    frames[lit, 10:25, 200:215] = level
    assert errors_of(vf.motion(*frames), scene)[40:].mean() < 0.1


def test_noise_is_not_taken_for_edges():
    rng = np.random.default_rng(0)
    scene = render([Layer(clouds(rng, SHAPE), moving(2.3, -1.2))], SHAPE, rng, noise=25)
    assert errors_of(vf.motion(scene.first, scene.second), scene).mean() < 0.1


@pytest.mark.parametrize(
    "convert",
    [
        lambda a, b: (a.astype(">u2") * 257, b / 255),
        lambda a, b: (1e9 + 1e-3 * a, 1e-9 * b - 5),
        lambda a, b: (a[..., 1], np.asfortranarray(b[..., 1])),
    ],
)
def test_units_and_dtypes_do_not_matter(convert):
    scene, found = solved("turning")
    errors = errors_of(vf.motion(*convert(scene.first, scene.second)), scene)
    assert errors.mean() < 1.6 * errors_of(found, scene).mean()


@pytest.mark.parametrize("channels", [2, 7])
def test_plain_bands_are_read(channels):
    first = ndimage.gaussian_filter(np.random.default_rng(0).random((channels, 60, 80)), (0, 1, 1))
    first *= 10.0 ** np.arange(channels)[:, None, None]
    flow = vf.motion(first, np.roll(first, 2, axis=2), channel_axis=0).flow
    assert np.abs(flow[:, :70] - (2, 0)).max() < 0.1


@pytest.mark.parametrize("threads", [1, 3])
def test_results_are_the_same_bits_on_any_number_of_threads(threads):
    scene, found = solved("turning")
    with vf.threads(threads):
        again = pickle.loads(pickle.dumps(vf.motion(scene.first, scene.second)))
    for name in "flow", "confidence", "occluded", "layers":
        np.testing.assert_array_equal(getattr(again, name), getattr(found, name))


@pytest.mark.parametrize("fill", [lambda rng: 7.0, lambda rng: clouds(rng, (70, 90))[..., 0]])
def test_equal_frames_are_at_rest(fill):
    frame = np.broadcast_to(fill(np.random.default_rng(0)), (70, 90))
    found = vf.motion(frame, frame)
    assert np.abs(found.flow).max() < 0.02
    assert found.n_layers == 1
    assert not found.occluded.any()
    assert (found.confidence.mean() > 0.5) == (np.ptp(frame) > 0)


@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 70), st.integers(1, 70)),
    gaps=st.sampled_from([0, 0.3, 1]),
    search=st.sampled_from([None, 0, 2, 10**15]),
    seed=st.integers(0, 99),
)
def test_any_frames_give_a_finite_result(shape, gaps, search, seed):
    rng = np.random.default_rng(seed)
    valid = rng.random((2, *shape)) >= gaps
    found = vf.motion(*rng.standard_cauchy((2, *shape)), valid=tuple(valid), search=search)
    assert (np.isfinite(found.flow).all(axis=-1) == valid[0]).all()
    assert ((found.layers >= 0) == valid[0]).all()
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"second": np.zeros((30, 20))}, "same shape, but are 20x30 and 30x20"),
        ({"first": np.zeros((0, 30))}, "first has no pixels"),
        ({"search": -2}, "search must not be negative"),
        ({"search": 1.5}, "search must be a whole number"),
        ({"method": "fast"}, "method must be"),
        ({"valid": (None, np.ones((3, 3), bool))}, "valid has shape"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        vf.motion(**{"first": np.zeros((20, 30)), "second": np.zeros((20, 30)), **options})
