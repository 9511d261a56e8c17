"""select_blobs, and the methods of Blobs."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from scipy.special import eval_hermitenorm
from skimage import data

import votefield as vf
from tests.blob_reference import DEFAULT_SIGMAS, design_matrix, matching_pursuit, psnr
from tests.test_support_blobs import CAMERA, CROP, made


def scattered(shape, count, seed=0):
    random = np.random.default_rng(seed)
    sigmas = random.uniform(0.6, 4, (3, len(shape)))[random.integers(3, size=count)]
    centers = random.integers(shape, size=(count, len(shape)))
    return vf.Blobs(centers, sigmas, random.normal(size=count), 1.5, shape)


def by_formula(blobs, axes, order):
    order = np.broadcast_to(order, len(axes))
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    z = (nodes[..., None, :] - blobs.centers) / blobs.sigmas
    factors = eval_hermitenorm(order, z) * np.exp(-(z**2) / 2) / (-blobs.sigmas) ** order
    return factors.prod(axis=-1) @ blobs.weights + (0 if order.any() else blobs.offset)


def least_squares(blobs, image):
    matrix = design_matrix(blobs.centers, blobs.sigmas, image.shape)
    return (matrix @ np.linalg.lstsq(matrix, image.ravel())[0]).reshape(image.shape)


def as_set(blobs):
    return set(map(tuple, np.column_stack([blobs.centers, blobs.sigmas])))


@pytest.mark.parametrize("shape", [(9000,), (30, 70), (60, 5), (7, 12, 9), (1, 20, 1)])
def test_render_is_the_sum_of_the_blobs(shape):
    blobs = scattered(shape, 40)
    np.testing.assert_allclose(
        blobs.render(), by_formula(blobs, list(map(np.arange, shape)), 0), atol=1e-13
    )


@given(
    shape=array_shapes(max_dims=3, max_side=30),
    seed=st.integers(0, 99),
    orders=st.lists(st.integers(0, 8), min_size=3, max_size=3),
)
def test_render_gives_any_derivative_on_any_grid(shape, seed, orders):
    blobs, random = scattered(shape, 6, seed), np.random.default_rng(seed)
    axes = [np.sort(random.uniform(-20, n + 20, random.integers(1, 45))) for n in shape]
    order = orders[: len(shape)]
    expected = by_formula(blobs, axes, order)
    np.testing.assert_allclose(blobs.render(axes=axes, order=order), expected, 1e-9, 1e-8)


def test_a_derivative_is_the_slope_of_the_function():
    blobs, step = vf.support_blobs(CROP, 2, 8), 1e-4
    rows, columns = np.arange(50.0), np.linspace(3, 40, 11)
    rise = blobs.render(axes=[rows + step, columns]) - blobs.render(axes=[rows - step, columns])
    slope = blobs.render(axes=[rows, columns], order=(1, 0))
    np.testing.assert_allclose(slope, rise / (2 * step), atol=1e-5)


def test_another_resolution_covers_the_same_area():
    blobs = scattered((10, 14), 20)
    np.testing.assert_allclose(blobs.render((30, 70))[1::3, 2::5], blobs.render(), atol=1e-12)
    np.testing.assert_allclose(blobs.render(1), blobs.render(axes=[[4.5], [6.5]]))


def test_coefficients_add_the_blobs_of_a_pixel():
    blobs = vf.Blobs([[0, 2], [1, 0], [0, 2]], [[1, 1], [1, 1], [2, 2]], [1, 2, 4], 0, (2, 3))
    assert blobs.coefficients().tolist() == [[0, 0, 5], [2, 0, 0]]
    assert blobs.support == 2 / 6


@pytest.mark.parametrize("shape", [(400,), (30, 40), (8, 12, 10)])
def test_refit_is_the_least_squares_fit(shape):
    blobs, image = scattered(shape, 60), made(shape)
    fitted = blobs.refit(image)
    np.testing.assert_allclose(fitted.render(), least_squares(blobs, image), atol=0.01)
    np.testing.assert_array_equal(fitted.centers, blobs.centers)
    np.testing.assert_array_equal(fitted.sigmas, blobs.sigmas)


def test_refit_reaches_the_least_error_of_crowded_blobs():
    image = CROP[:30, :30]
    blobs = vf.support_blobs(image, 2, 8, C=50)
    best = psnr(least_squares(blobs, image), image)
    assert psnr(blobs.refit(image).render(), image) == pytest.approx(best, abs=0.02)


def ridge_error(blobs, image, damping):
    """The squared error of the fit that also pays `damping` times each blob's own energy."""
    design = design_matrix(blobs.centers, blobs.sigmas, image.shape)[:, :-1]
    design[design < 1e-30] = 0  # subnormal products are slow
    design = (design - design.mean(axis=0)) / np.sqrt(np.prod(np.pi**0.5 * blobs.sigmas, axis=1))
    wanted = image.ravel() - image.mean()
    if damping < 1e-12:  # below the rounding of the Gram matrix
        left, sizes, _ = np.linalg.svd(design, full_matrices=False)
        fitted = left @ (wanted @ left * sizes**2 / (sizes**2 + damping))
    else:
        gram = design.T @ design + damping * np.eye(design.shape[1])
        fitted = design @ np.linalg.solve(gram, wanted @ design)
    return np.sum((fitted - wanted) ** 2)


@pytest.mark.parametrize(
    ("image", "sigma", "damping"),
    [
        (CROP[:30, :30], 4, 1e-16),
        (CAMERA[100:152, 180:232], 2, 1e-10),
        (made((14, 14, 14)), 2, 1e-6),
    ],
)
def test_refit_of_ill_determined_weights_reaches_the_damped_fit(image, sigma, damping):
    blobs = vf.support_blobs(image, sigma, 0)
    fitted = blobs.refit(image)
    assert np.sum((fitted.render() - image) ** 2) < 1.005 * ridge_error(blobs, image, damping)
    assert fitted.kkt_residual is None


def test_refit_is_exact_on_a_large_support_that_determines_its_weights():
    image = CAMERA[100:200, 180:280]
    blobs = vf.support_blobs(image, 1, 0)  # a blob on every pixel can fit any image
    np.testing.assert_allclose(blobs.refit(image).render(), image, atol=0.05)


def test_damping_does_not_spoil_a_close_fit():
    image = 100 * np.outer(*[np.sin(np.arange(52) / 5)] * 2)
    blobs = vf.select_blobs(image, 2600, sigmas=[0.7, 1.4])
    assert np.std(blobs.refit(image).render() - image) <= np.std(blobs.render() - image)


def test_refit_takes_another_image_no_blobs_and_flat_ones():
    blobs = scattered((20, 20), 10)
    other = replace(blobs, weights=np.arange(10) * 1e-30, offset=0)
    np.testing.assert_allclose(blobs.refit(other.render()).weights, other.weights, atol=1e-37)
    np.testing.assert_allclose(blobs.refit(np.full((20, 20), 7)).render(), 7)
    for useless in (
        vf.support_blobs(CROP, 2, 255),
        vf.Blobs([[3, 3]], [[1e30] * 2], [1], 0, (50, 50)),
    ):
        np.testing.assert_allclose(useless.refit(CROP).render(), CROP.mean())


@pytest.mark.parametrize(
    ("shape", "centers", "sigmas"),
    [
        ((300,), [[0], [100], [103], [250]], [[2.8], [11.2], [0.7], [1.4]]),
        (
            (70, 90),
            [[20, 20], [23, 22], [69, 0], [40, 60]],
            [[5.6] * 2, [1.4] * 2, [2.8] * 2, [11.2] * 2],
        ),
        ((12, 30, 20), [[3, 8, 8], [8, 22, 5], [11, 0, 19]], [[1, 3, 2], [2, 1, 1], [1, 3, 2]]),
    ],
)
def test_planted_blobs_are_found(shape, centers, sigmas):
    planted = vf.Blobs(centers, sigmas, [30, -20, 25, 40][: len(centers)], 100, shape)
    image = planted.render()
    found = vf.select_blobs(image, len(centers), sigmas=sigmas if len(shape) == 3 else None)
    assert as_set(found) == as_set(planted)
    np.testing.assert_allclose(found.render(), image, atol=1e-6)


def test_it_beats_matching_pursuit_even_after_that_is_refitted():
    gains = []
    for image in CAMERA[100:196, 180:276], data.coins()[:96, :96], data.text()[40:136, 100:196]:
        count = image.size // 20
        pursuit = vf.Blobs(*matching_pursuit(image.astype(float), count), image.shape)
        blobs = vf.select_blobs(image, count)
        assert len(as_set(blobs)) == count
        assert set(blobs.sigmas.flat) <= set(DEFAULT_SIGMAS)
        gains.append(psnr(blobs.render(), image) - psnr(pursuit.refit(image).render(), image))
    assert np.mean(gains) > 0.8
    assert min(gains) > 0.4


@given(
    shape=array_shapes(max_dims=3, min_side=2, max_side=11),
    seed=st.integers(0, 99),
    share=st.floats(0, 0.4),
)
def test_any_count_is_met_with_distinct_blobs_and_least_squares_weights(shape, seed, share):
    image = made(shape, seed)
    count = int(share * image.size)
    blobs = vf.select_blobs(image, count, channel_axis=None)
    assert len(as_set(blobs)) == len(blobs.weights) == count
    error = np.sum((blobs.render() - image) ** 2)
    assert error <= 1.001 * np.sum((least_squares(blobs, image) - image) ** 2) + 1e-9


@pytest.mark.parametrize("count", [1, 5, 100])
def test_the_count_is_met_when_all_blobs_gain_alike(count):
    assert len(vf.select_blobs(np.arange(600) % 2, count, sigmas=0.1).weights) == count


def test_the_count_is_met_when_further_blobs_are_nearly_sums_of_those_chosen():
    fewer, more = (vf.select_blobs(CROP, count, sigmas=[4, 8]) for count in (300, 400))
    assert (len(as_set(fewer)), len(as_set(more))) == (300, 400)
    assert psnr(more.render(), CROP) > psnr(fewer.render(), CROP)


def test_the_strongest_blobs_come_first_and_more_fit_better():
    errors = []
    for count in 0, 5, 50, 500:
        blobs = vf.select_blobs(CROP, count)
        errors.append(np.std(blobs.render() - CROP))
        assert np.all(np.diff(np.abs(blobs.weights) * blobs.sigmas[:, 0]) <= 1e-9)
    assert errors[0] == pytest.approx(CROP.std())
    assert np.all(np.diff(errors) < 0)


def test_a_constant_needs_no_blobs():
    blobs = vf.select_blobs(np.full((9, 9), 3.0), 5)
    assert (len(blobs.weights), blobs.offset) == (0, 3)
