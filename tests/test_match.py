"""`match` against the formula in NumPy, and against frames whose shift is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import votefield as vf
from tests import correlation
from tests.scenes import particle_pair

TOLERANCE = 1e-5


def texture(shape, seed=0, blur=1.0):
    noise = np.random.default_rng(seed).normal(size=shape)
    return ndimage.gaussian_filter(noise, blur, axes=(0, 1), mode="wrap")


def shifted(image, vx, vy):
    spectrum = np.fft.fft2(image)
    return np.fft.ifft2(ndimage.fourier_shift(spectrum, (vy, vx))).real


def assert_formula(first, second, window, search, samples=6, seed=0, **options):
    """Sampled windows have all the formula's clear peaks, no others, and its scores."""
    found = vf.match(first, second, window=window, search=search, peaks=None, **options)
    best = vf.match(first, second, window=window, search=search, peaks=3, **options)
    kept = min(3, found.scores.shape[-1])
    np.testing.assert_array_equal(
        best.displacements[..., :kept, :], found.displacements[..., :3, :]
    )
    first, second = np.asarray(first, float), np.asarray(second, float)
    shape = found.scores.shape[:-1]
    guesses = np.broadcast_to(options.get("initial", (0, 0)), (*shape, 2))
    picks = np.random.default_rng(seed).integers(0, shape, (samples, len(shape)))
    for at in [(0,) * len(shape), tuple(np.subtract(shape, 1)), *map(tuple, picks)]:
        place = found.y[at[0]], found.x[at[-1]]
        scores = correlation.surface(first, second, *place, window, search, guesses[at])
        margins = correlation.margins(scores)
        listed = ~np.isnan(found.scores[at])
        vx, vy = (found.displacements[at][listed].round().astype(int) - guesses[at]).T
        rows, columns = vy + search[0], vx + search[1]
        np.testing.assert_allclose(
            found.scores[at][listed], scores[rows + 1, columns + 1], atol=TOLERANCE
        )
        assert (np.diff(found.scores[at][listed]) <= 0).all()
        assert (margins[rows, columns] > -TOLERANCE).all()
        margins[rows, columns] = 0
        assert (margins < TOLERANCE).all()


@settings(max_examples=40)
@given(
    window=st.tuples(st.integers(2, 12), st.integers(2, 12)),
    search=st.tuples(st.integers(0, 3), st.integers(0, 9)),
    step=st.tuples(st.sampled_from([1, 1, 2, 3, 5, 14]), st.sampled_from([1, 1, 2, 3, 5, 14])),
    channels=st.sampled_from([(), (3,)]),
    gaps=st.tuples(st.sampled_from([0, 0, 0.2]), st.sampled_from([0, 0, 0.2])),
    seed=st.integers(0, 99),
)
def test_peaks_are_those_of_the_formula(window, search, step, channels, gaps, seed):
    rng = np.random.default_rng(seed)
    frames = rng.normal(size=(2, 45, 70, *channels))
    for frame, share in zip(frames, gaps, strict=True):
        frame[rng.random((45, 70)) < share] = np.nan
    assert_formula(*frames, window, search, samples=3, seed=seed, step=step)


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize(("window", "search"), [((48, 40), (14, 17)), ((64, 95), (12, 11))])
def test_large_windows_follow_the_formula(window, search, channels):
    first, second = texture((160, 200, *channels), 1), texture((160, 200, *channels), 2)
    second[10:20, 30:35] = np.nan
    positions = [(0, 3), (100, 120), (110, 150)]
    assert_formula(first, second, window, search, samples=0, positions=positions[:2])
    assert_formula(first, second, window, search, samples=0, positions=positions[1:])


@pytest.mark.parametrize("window", [(32, 20), (24, 8)])
def test_overlapping_rows_of_windows_follow_the_formula(window):
    assert_formula(texture((150, 70), 1), texture((150, 70), 2), window, (2, 3), step=(8, 4))


@pytest.mark.parametrize("spread", [1, 30])
def test_each_window_searches_around_its_own_guess(spread):
    first, second = texture((50, 60), 1), texture((50, 60), 2)
    initial = np.random.default_rng(0).integers(-spread, spread + 1, (50, 60, 2))
    assert_formula(first, second, (5, 5), (2, 3), samples=20, initial=initial)


@pytest.mark.parametrize("damage", ["faint half", "hot pixel", "flat patches", "vanishing tail"])
def test_windows_of_little_contrast_follow_the_formula(damage):
    frames = np.random.default_rng(0).normal(size=(2, 30, 60))
    if damage == "faint half":
        frames[..., 30:] = 1e4 + 1e-5 * frames[..., 30:]
    elif damage == "hot pixel":
        frames[:, 15, 30] = 1e30
    elif damage == "flat patches":
        frames[:, :14, :25], frames[1, 18:, 40:] = 0.1, 0.7
    else:
        frames *= np.exp(-np.arange(60.0))
    assert_formula(*frames, (5, 5), (3, 3), samples=30)


@pytest.mark.parametrize("refine", ["peak", "gradient"])
@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [
        (np.uint8, 2, 100),
        (np.int8, 1, -100),
        (np.uint16, 1, 65000),
        (">i4", 1000, -(2**30)),
        (np.uint64, 1, 2**40),
        (np.float16, 0.25, 16),
        (np.float32, 1, 1e7),
        (np.float64, 1, 1e9),
        (np.float64, 1e-200, 0),
        (np.float64, 1e200, 1e202),
    ],
)
def test_gain_and_offset_do_not_matter(dtype, gain, offset, refine):
    scene = texture((40, 50))
    first, second = ((40 + 30 * x).round() for x in (scene, shifted(scene, 1.3, -0.6)))
    options = {"search": 3, "peaks": 1, "refine": refine, "step": 3}
    plain = vf.match(first, second, **options)
    for frames in (
        (first, (gain * second + offset).astype(dtype)),
        ((gain * first + offset).astype(dtype), second),
    ):
        found = vf.match(*frames, **options)
        np.testing.assert_allclose(found.scores, plain.scores, atol=1e-6)
        np.testing.assert_allclose(found.displacements, plain.displacements, atol=1e-3)


@pytest.mark.parametrize("refine", ["peak", "gradient"])
@pytest.mark.parametrize(("vx", "vy"), [(3, 2), (6, -6), (-6, 0), (0, 0)])
def test_a_whole_shift_is_found_up_to_the_radius_with_right_and_down_positive(vx, vy, refine):
    first = texture((50, 60))
    second = np.roll(first, (vy, vx), axis=(0, 1))
    found = vf.match(first, second, search=6, refine=refine)
    assert found.displacements.shape == (50, 60, 4, 2)
    assert np.abs(found.displacements[10:-10, 10:-10, 0] - (vx, vy)).max() < 1e-3
    assert 1 - 1e-6 < np.nanmax(found.scores) <= 1


def test_a_slope_that_leaves_the_range_has_no_peak():
    y, x = np.indices((80, 80))
    first, second = (np.exp(-((x - c) ** 2 + (y - 40) ** 2) / 200) for c in (36, 44))
    options = {"window": 25, "positions": [(40, 36)]}
    assert np.isnan(vf.match(first, second, search=4, **options).scores).all()
    found = vf.match(first, second, search=8, **options)
    np.testing.assert_allclose(found.displacements[0, 0], (8, 0), atol=1e-3)


@pytest.mark.parametrize("slant", [(1, 0), (0, 1), (1, 1)])
def test_a_level_ridge_along_an_axis_or_a_diagonal_has_no_peak(slant):
    stripes = np.tensordot(slant, np.indices((60, 60)), 1) % 7
    assert np.isnan(vf.match(stripes, stripes, search=4).scores[10:-10, 10:-10]).all()


@pytest.mark.parametrize("level", [0, 0.1, 1e9 / 3])
def test_flat_and_invalid_windows_have_no_peak(level):
    busy = texture((40, 60))
    partly_flat = np.where(np.arange(60) < 30, level, busy)
    hidden = np.broadcast_to(np.arange(60) >= 30, (40, 60))
    for found in (
        vf.match(partly_flat, busy, search=3),
        vf.match(busy, partly_flat, search=3),
        vf.match(partly_flat, partly_flat, search=3),
        vf.match(busy, busy, search=3, valid=(hidden, None)),
        vf.match(busy, busy, search=3, valid=(None, hidden)),
    ):
        assert np.isnan(found.scores[:, :22]).all()
        assert np.isnan(found.displacements[:, :22]).all()
        assert np.isfinite(found.scores[:, 40:, 0]).mean() > 0.9


def test_variation_that_is_only_rounding_is_flat():
    rounded = 100 + np.spacing(100.0) * np.random.default_rng(0).integers(0, 3, (30, 30))
    assert np.isnan(vf.match(rounded, rounded).scores).all()


def test_equal_peaks_come_nearest_first():
    tiled = np.tile(np.random.default_rng(0).integers(0, 255, (4, 4)), (12, 12))
    found = vf.match(tiled, tiled, positions=[(24, 24)], peaks=3)
    np.testing.assert_allclose(found.displacements[0], [(0, 0), (-4, 0), (4, 0)], atol=1e-3)


def test_windows_lie_where_the_docs_say():
    frame = texture((40, 50))
    dense = vf.match(frame, frame, window=(4, 5), search=1)
    np.testing.assert_array_equal(dense.y, np.arange(40) - 0.5)
    np.testing.assert_array_equal(dense.x, np.arange(50))
    strided = vf.match(frame, frame, window=(16, 9), step=(8, 20), search=1)
    np.testing.assert_array_equal(strided.y, [7.5, 15.5, 23.5, 31.5])
    np.testing.assert_array_equal(strided.x, [4, 24, 44])
    placed = vf.match(frame, frame, window=(4, 5), positions=[(10.5, 20.2), (7, 49)])
    np.testing.assert_array_equal([placed.y, placed.x], [[10.5, 6.5], [20, 49]])
    assert placed.displacements.shape == (2, 4, 2)
    assert vf.match(frame, frame, positions=np.empty((0, 2))).scores.shape == (0, 4)


@pytest.mark.parametrize("refine", ["peak", "gradient"])
def test_a_guess_reaches_past_the_range(refine):
    first = texture((96, 128))
    second = shifted(first, 30.3, -11.6)
    options = {"window": 16, "step": 16, "search": 2, "refine": refine}
    per_window = np.broadcast_to((29.0, -12.4), (6, 8, 2)).copy()
    per_window[0, 0] = np.nan
    for initial in ((31, -11), per_window, np.broadcast_to((30, -12), (96, 128, 2))):
        found = vf.match(first, second, initial=initial, **options)
        assert np.abs(found.displacements[1:, :5, 0] - (30.3, -11.6)).max() < 0.1
    assert np.isnan(vf.match(first, second, initial=(1e300, 0)).scores).all()


@pytest.mark.parametrize("refine", ["peak", "gradient"])
def test_an_axis_without_a_range_is_held(refine):
    first = texture((48, 64))
    found = vf.match(first, shifted(first, -4.4, 0), search=(0, 8), refine=refine)
    vx, vy = np.moveaxis(found.displacements[:, 12:, 0], -1, 0)
    assert np.median(np.abs(vx + 4.4)) < 0.03
    assert (vy == 0).all()


@pytest.mark.parametrize(
    ("refine", "rms", "bias"), [("peak", 0.04, 0.02), ("gradient", 0.012, 0.004)]
)
@pytest.mark.parametrize("fraction", [0, 0.1, 0.25, 0.4, 0.5, 0.75])
def test_particles_are_placed_between_pixels(refine, rms, bias, fraction):
    shift = (3 + fraction, -2 - fraction)
    found = vf.match(*particle_pair(192, shift), window=32, step=16, search=8, refine=refine)
    errors = found.displacements[:, :, 0] - shift
    assert np.sqrt((errors**2).sum(axis=-1).mean()) < rms
    assert np.abs(errors.mean(axis=(0, 1))).max() < bias


def test_gradient_refinement_follows_a_turning_flow():
    def turning(x, y):
        return 0.02 * (96 - y), 0.02 * (x - 96)

    found = vf.match(*particle_pair(192, turning), window=32, step=16, search=8, refine="gradient")
    errors = found.displacements[:, :, 0] - np.dstack(turning(*np.meshgrid(found.x, found.y)))
    assert np.sqrt((errors**2).sum(axis=-1).mean()) < 0.02


def test_oblique_ridges_do_not_bias_the_fit():
    scene = sum(np.roll(texture((96, 96)), (k, k), axis=(0, 1)) for k in range(3))
    found = vf.match(scene, shifted(scene, 0.3, -0.3), window=24, step=12, search=3)
    assert np.abs(np.median(found.displacements[:, :, 0], axis=(0, 1)) - (0.3, -0.3)).max() < 0.03


def test_rounding_does_not_tilt_a_peak_whose_sides_tie():
    first = np.random.default_rng(0).integers(0, 3, (90, 90))
    second = np.roll(first, (1, 2), axis=(0, 1))
    whole = vf.match(first, second, window=3, search=4).displacements[40:80, 40:80]
    crop = vf.match(first[27:, 13:], second[27:, 13:], window=3, search=4).displacements[
        13:53, 27:67
    ]
    same_peak = (whole.round() == crop.round()).all(axis=-1)
    np.testing.assert_allclose(whole[same_peak], crop[same_peak], atol=0.01)


def test_results_do_not_depend_on_threads_or_layout():
    first, second = texture((150, 260, 3), 1), texture((150, 260, 3), 2)
    found = vf.match(first, second, search=2, peaks=2)
    with vf.threads(1):
        moved = (np.moveaxis(x, -1, 0).copy() for x in (first, second))
        other = vf.match(*moved, search=2, peaks=2, channel_axis=0, color=None)
    np.testing.assert_array_equal(found.displacements, other.displacements)


FRAME = texture((20, 30))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"second": FRAME[:, 1:]}, "same shape, but are 20x30 and 20x29"),
        ({"second": np.dstack([FRAME] * 3)}, "1 and 3 channels"),
        ({"second": FRAME[0]}, "second has shape"),
        ({"first": FRAME.astype(complex)}, "first must be an array of real numbers"),
        ({"first": np.zeros((5, 20, 30)), "channel_axis": None}, "first is a volume"),
        ({"window": 21}, "window is 21x21, which is larger than the frames of 20x30"),
        ({"window": 1}, "at least 3 pixels"),
        ({"window": (0, 9)}, "window must be at least 1"),
        ({"window": 4.5}, "window must be a whole number"),
        ({"search": -1}, "search must not be negative"),
        ({"search": (1, 2, 3)}, "search must be one whole number, or"),
        ({"step": 0}, "step must be at least 1"),
        ({"step": 2, "positions": [(1, 1)]}, "step or positions"),
        ({"positions": [(25, 5)]}, r"positions\[0\] is \(25, 5\)"),
        ({"positions": [(np.nan, 5)]}, r"positions\[0\]"),
        ({"positions": [1, 2, 3]}, "positions has shape"),
        ({"initial": np.zeros((30, 20, 2))}, r"initial has shape \(30, 20, 2\)"),
        ({"initial": (np.nan, 0)}, "initial is NaN"),
        ({"initial": (np.inf, 0)}, "initial has infinite"),
        ({"peaks": 0}, "peaks must be at least 1"),
        ({"peaks": 2**62}, "memory"),
        ({"refine": "best"}, "refine must be"),
        ({"valid": np.ones((30, 20), bool)}, "valid has shape"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        vf.match(**{"first": FRAME, "second": FRAME, **options})


def test_all_peaks_are_refused_at_once_if_they_cannot_fit():
    frame = np.zeros((2000, 3000), np.uint8)
    with pytest.raises(ValueError, match=r"peaks=None.*memory"):
        vf.match(frame, frame, search=900, peaks=None)


def test_a_range_beyond_the_frame_costs_nothing_more():
    wide, enough = (vf.match(FRAME, FRAME, search=s, step=5) for s in (10**12, 40))
    np.testing.assert_array_equal(wide.displacements, enough.displacements)
