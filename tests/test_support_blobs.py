"""support_blobs and sparse_scale_space against libsvm, their formulas and known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy.ndimage import gaussian_filter
from skimage import data

import votefield as vf
from tests.blob_reference import apply_along_axes, axis_profiles, libsvm, psnr

CAMERA = data.camera().astype(float)
CROP = CAMERA[130:180, 220:270]
SOLVERS = ["auto", "osqp"]


def made(shape, seed=0):
    """Smooth patches with edges and noise, on about 0..255."""
    random = np.random.default_rng(seed)
    smooth = gaussian_filter(random.normal(size=shape), 2.5)
    return 90 + 80 * (smooth > 0) + 300 * smooth + 3 * random.normal(size=shape)


def soft(values, epsilon):
    return values - np.clip(values, -epsilon, epsilon)


def kkt_residual(blobs, image, sigma, epsilon, C=0.5):
    a = blobs.coefficients()
    slope = image - gaussian_sum(a, sigma) - blobs.offset - a / (2 * C)
    return np.abs(np.where(a == 0, soft(slope, epsilon), slope - epsilon * np.sign(a))).max()


def gaussian_sum(coefficients, sigma):
    if coefficients.ndim > 1 or coefficients.size < 1000:
        return apply_along_axes(axis_profiles(coefficients.shape, sigma), coefficients)
    return np.convolve(coefficients, np.exp(-((np.arange(-60, 61) / sigma) ** 2) / 2), "same")


@pytest.mark.parametrize(
    ("image", "sigma", "epsilon", "C"),
    [
        (CROP[:30, :26], 2, 8, 0.5),
        (CROP[:24, :24], 2, 8, 50),
        (CROP[:20, :33], (0.8, 3), 4, 5),
        (CROP[:17, :17], 1, 0, 0.5),
        (CROP[:17, :17], 3, 1e-3, 2),
        (CROP[:20, :20], 30, 20, 0.01),
        (CAMERA[200], 3, 5, 2),
        (made((6, 7, 9)), (1, 2, 1.5), 10, 3),
    ],
    ids=["paper", "large C", "anisotropic", "no tube", "thin tube", "wide", "signal", "volume"],
)
def test_both_solvers_agree_with_libsvm(image, sigma, epsilon, C):
    coefficients, offset, fitted = libsvm(image, sigma, epsilon, C)
    for solver in SOLVERS:
        blobs = vf.support_blobs(image, sigma, epsilon, C=C, solver=solver)
        np.testing.assert_allclose(blobs.render(), fitted, atol=0.003, rtol=0)
        assert blobs.offset == pytest.approx(offset, abs=0.003)
        np.testing.assert_allclose(blobs.coefficients(), coefficients, atol=0.01 * max(C, 1))
        assert blobs.support == pytest.approx(np.mean(coefficients != 0), abs=0.003)


@pytest.mark.parametrize(("C", "support", "decibels"), [(0.5, 0.598, 23.7), (50, 0.371, 28.0)])
def test_a_larger_c_is_sparser_and_closer(C, support, decibels):
    blobs = vf.support_blobs(CROP, 2, 8, C=C)
    assert blobs.support == pytest.approx(support, abs=0.001)
    assert psnr(blobs.render(), CROP) == pytest.approx(decibels, abs=0.05)


@pytest.mark.parametrize(
    ("shape", "sigma", "C"),
    [
        ((150, 1100), 2, 50),
        ((700, 3), (4, 1), 5),
        ((19, 70, 270), (1.5, 2, 1), 20),
        ((40, 30, 5), 2, 0.5),
        ((40_000,), 2, 50),
        ((1, 90, 1), 2, 0.5),
        ((60, 60), 12, 0.5),
        ((20, 20), 2, 1e5),
        ((20, 20), 2, 1e-200),
        ((20, 20), 1e-200, 1e200),
        ((20, 20), 1e200, 0.5),
    ],
)
def test_the_reported_residual_is_the_true_one_across_tiles_and_settings(shape, sigma, C):
    image = made(shape)
    blobs = vf.support_blobs(image, sigma, 8, C=C)
    with np.errstate(over="ignore"):
        true = kkt_residual(blobs, image, sigma, 8, C)
    assert blobs.kkt_residual <= 3e-6 * np.ptp(image)
    assert blobs.kkt_residual == pytest.approx(true, abs=2e-5)
    assert abs(blobs.weights.sum()) <= 1e-6 * np.abs(blobs.weights).sum()
    np.testing.assert_array_equal(blobs.centers, np.argwhere(blobs.coefficients()))


@given(
    shape=array_shapes(max_dims=3, max_side=14),
    seed=st.integers(0, 99),
    sigma=st.floats(0.2, 6),
    share=st.floats(0, 0.55),
    C=st.floats(1e-3, 300),
    rtol=st.sampled_from([1e-3, 3e-6, 1e-10]),
)
def test_every_result_meets_the_kkt_conditions(shape, seed, sigma, share, C, rtol):
    image = made(shape, seed)
    epsilon = share * np.ptp(image)
    blobs = vf.support_blobs(image, sigma, epsilon, C=C, rtol=rtol, channel_axis=None)
    assert kkt_residual(blobs, image, sigma, epsilon, C) <= 1.05 * rtol * np.ptp(image) + 1e-12


def test_a_hot_pixel_does_not_loosen_the_fit():
    image = CROP[:24, :24].copy()
    image[3, 3] = 65535
    assert kkt_residual(vf.support_blobs(image, 2, 8), image, 2, 8) < 0.01


def test_a_pace_that_cycles_gives_way_to_a_careful_one():
    signal = CAMERA.ravel()[:100_000]
    blobs = vf.support_blobs(signal, 2, 8, C=5000)
    assert kkt_residual(blobs, signal, 2, 8, 5000) < 1e-3


def test_trading_keeps_the_steps_from_growing_with_the_root_of_c():
    steps = [vf.support_blobs(CAMERA[100:228, 180:308], 2, 8, C=C).iterations for C in (0.5, 50)]
    assert steps[1] < 5.5 * steps[0] < 250


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("factor", "shift"), [(1 / 255, 0), (-1e150, 0), (1e-150, 0), (1, 1e9)])
def test_scaling_the_image_and_epsilon_scales_the_result(solver, factor, shift):
    image = CROP[:16, :16]
    plain = vf.support_blobs(image, 2, 8, solver=solver)
    scaled = vf.support_blobs(image * factor + shift, 2, 8 * abs(factor), solver=solver)
    np.testing.assert_array_equal(scaled.centers, plain.centers)
    np.testing.assert_allclose((scaled.render() - shift) / factor, plain.render(), atol=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("epsilon", [5, 5.01, np.inf])
def test_an_epsilon_of_half_the_range_leaves_a_constant(solver, epsilon):
    blobs = vf.support_blobs([[1, 2], [3, 11]], 1, epsilon, solver=solver)
    assert (blobs.centers.shape, blobs.support, blobs.kkt_residual) == ((0, 2), 0, 0)
    np.testing.assert_array_equal(blobs.render(), np.full((2, 2), 6))
    level = vf.sparse_scale_space([[1, 2], [3, 11]], 1, epsilon)
    np.testing.assert_array_equal(level.image, np.full((2, 2), 6))
    assert level.support == 0


def test_an_epsilon_just_below_it_leaves_the_extremes():
    assert vf.support_blobs([1, 2, 3, 11], 1, 4.999).centers.ravel().tolist() == [0, 3]


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_run_that_does_not_converge_raises(solver):
    with pytest.raises(RuntimeError, match=r"did not converge: after 3 iterations .* residual"):
        vf.support_blobs(CROP[:20, :20], 2, 8, solver=solver, max_iterations=3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_start_saves_steps_and_leaves_the_result(solver):
    image, options = CROP[:24, :24], {"C": 20, "solver": solver}
    first = vf.support_blobs(image, 2, 8, **options)
    assert vf.support_blobs(image, 2, 8, start=first, **options).iterations == 0
    for sigma, epsilon in (2, 8.02), (2.002, 8):
        cold = vf.support_blobs(image, sigma, epsilon, **options)
        warm = vf.support_blobs(image, sigma, epsilon, start=first, **options)
        assert warm.iterations < cold.iterations
        np.testing.assert_allclose(warm.render(), cold.render(), atol=0.003)


def test_a_start_from_elsewhere_does_no_harm():
    cold = vf.support_blobs(CROP, 2, 8)
    for start in vf.support_blobs(CROP * 1e60, 1, 0), vf.select_blobs(CROP, 9):
        warm = vf.support_blobs(CROP, 2, 8, start=start)
        np.testing.assert_allclose(warm.render(), cold.render(), atol=0.003)


def test_osqp_refuses_what_it_cannot_hold():
    with pytest.raises(ValueError, match='too large for solver "osqp"'):
        vf.support_blobs(CAMERA, 2, 8, solver="osqp")


def blur(image, sigma):
    return gaussian_filter(image, sigma, mode="reflect", truncate=9)


@pytest.mark.parametrize(
    ("shape", "sigma"),
    [((300,), 4), ((70, 1100), 2), ((9, 5), 30), ((50, 40), (0.4, 7)), ((19, 70, 20), (1, 2, 3))],
)
def test_the_scale_space_without_a_tube_is_the_gaussian_blur(shape, sigma):
    image = made(shape)
    level = vf.sparse_scale_space(image, sigma, 0)
    np.testing.assert_allclose(level.image, blur(image, sigma), atol=1e-6, rtol=0)
    np.testing.assert_allclose(level.sources, image - level.image, atol=1e-9)


@pytest.mark.parametrize(("sigma", "epsilon"), [(2, 8), (1, 30), ((0.6, 4), 15)])
def test_the_scale_space_is_the_limit_of_its_iteration(sigma, epsilon):
    image = CROP[:28, :22]
    matrices = [
        gaussian_filter(np.eye(n), (s, 0), truncate=9)
        for n, s in zip(image.shape, np.broadcast_to(sigma, 2), strict=True)
    ]
    limit = image
    for _ in range(4000):
        limit = matrices[0] @ (limit + soft(image - limit, epsilon)) @ matrices[1].T
    level = vf.sparse_scale_space(image, sigma, epsilon)
    np.testing.assert_allclose(level.image, limit, atol=1e-3, rtol=0)
    np.testing.assert_allclose(level.sources, soft(image - limit, epsilon), atol=1e-3)
    assert 0 < level.support == np.mean(level.sources != 0) < 1


@pytest.mark.parametrize("sigma", [1e-3, 0.3, 2])
def test_the_scale_space_is_straight_between_sources_however_far_apart(sigma):
    """The fixed point's residual would be tiny long before this holds."""
    signal = np.interp(np.arange(50_001), [0, 1, 49_999, 50_000], [-100, 0, 0, 100])
    middle = vf.sparse_scale_space(signal, sigma, 90).image[100:-100]
    np.testing.assert_allclose(middle, np.linspace(-10, 10, 50_001)[100:-100], atol=0.01)


@given(
    shape=array_shapes(max_dims=3, max_side=25),
    seed=st.integers(0, 99),
    sigmas=st.lists(st.floats(0.1, 1) | st.floats(1, 30), min_size=3, max_size=3),
    share=st.floats(0, 0.55),
)
def test_every_level_is_a_fixed_point(shape, seed, sigmas, share):
    image, sigma = made(shape, seed), sigmas[: len(shape)]
    epsilon = share * np.ptp(image)
    level = vf.sparse_scale_space(image, sigma, epsilon, channel_axis=None)
    np.testing.assert_allclose(level.sources, soft(image - level.image, epsilon), atol=1e-9)
    np.testing.assert_allclose(blur(level.image + level.sources, sigma), level.image, atol=3e-4)
