"""What is accepted, and how the rest is refused."""

import time

import numpy as np
import pytest

import votefield as vf
from tests.datasets import mixture

POINTS = np.round(mixture(50, 2) * 10) + 40


def with_value(value, row=17):
    points = POINTS.copy()
    points[row, 1] = value
    return points


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


CALLS = {
    "density": vf.density,
    "grid": lambda points, **options: vf.density_grid(points, 8, **options).values,
    "gradient": vf.density_gradient,
    "shift": vf.mean_shift_vectors,
    "vote": lambda points, **options: vf.vote(points, np.ones(50), **options),
    "Field": lambda points, **options: vf.Field(points, **options).density(),
    "mean_shift": lambda points, **options: vf.mean_shift(points, **options).modes,
    "blurring": lambda points, **options: vf.mean_shift(points, blurring=True, **options).modes,
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.masked_invalid,
        unaligned,
        lambda points: np.repeat(points, 2, axis=1)[:, ::2],
        lambda points: points[::-1].copy()[::-1],
        *(
            lambda points, dtype=t: points.astype(dtype)
            for t in [">f8", "f2", "u1", ">i4", "g", "O"]
        ),
    ],
)
def test_any_real_array_gives_the_same_result(convert, call):
    np.testing.assert_array_equal(CALLS[call](convert(POINTS)), CALLS[call](POINTS))


@pytest.mark.parametrize("call", CALLS)
def test_inputs_are_left_alone(call):
    points, weights, matrix = POINTS.copy(), np.arange(50.0), np.array([[9, 1.0], [1, 9]])
    CALLS[call](points, weights=weights, bandwidth=matrix)
    np.testing.assert_array_equal(points, POINTS)
    np.testing.assert_array_equal(weights, np.arange(50))
    np.testing.assert_array_equal(matrix, [[9, 1], [1, 9]])


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (with_value(np.nan), {}, r"points has NaN in 1 row \(first: row 17\)"),
        (with_value(np.nan, 49), {"bandwidth": 1}, "points has NaN.*row 49"),
        (with_value(np.nan), {"bandwidth": [[2, 1], [1, 2]]}, "points has NaN.*row 17"),
        (with_value(np.nan), {"weights": np.arange(50) > 30}, "points has NaN.*row 17"),
        (with_value(-np.inf), {}, "points has infinity"),
        (with_value(np.inf), {"bandwidth": 1}, "points has infinity"),
        (with_value(1e300), {}, "points is too spread out"),
        (with_value(-1e300), {"bandwidth": 1}, "points has values of more than"),
        (np.ma.masked_invalid(with_value(np.nan)), {}, "points has masked.*row 17"),
        (list(np.ma.masked_invalid(with_value(np.nan))), {}, "points has masked.*row 17"),
        (np.empty((0, 2)), {}, "points is empty"),
        (np.empty((5, 0)), {"bandwidth": 1}, "points is empty"),
        ([], {"bandwidth": 1}, "points is empty"),
        (np.zeros((4, 3, 2)), {}, "points has shape"),
        (3.0, {}, "points has shape"),
        (POINTS + 1j, {}, "points must be an array of real numbers"),
        (["1", "2"], {}, "points must be an array of real numbers"),
        ([[1, 2], [3]], {}, "points must be an array of real numbers"),
        (POINTS.T, {}, r"shape \(2, 50\).*try points.T"),
        (np.zeros((2, 10**5)), {"bandwidth": 1}, "the limit is 10000"),
        ([1.0], {}, "1 point in 1 dimension cannot give a bandwidth"),
        (np.full((50, 2), 0.1), {}, "no spread along axis 0"),
        (POINTS[:, :1] * [0.1, 0.7] + 1e6, {}, "no spread in some direction"),
        (POINTS, {"weights": np.eye(50)[3]}, "1 point with weight"),
        (POINTS, {"weights": np.eye(50)[3] + 1e-30}, "no spread"),
        (POINTS, {"weights": np.arange(50) - 1}, "weights must not be negative.*row 0"),
        (POINTS, {"weights": np.zeros(50)}, "weights are all zero"),
        (POINTS, {"weights": with_value(np.nan)[:, 1]}, "weights has NaN"),
        (POINTS, {"weights": []}, "weights has 0 entries"),
        (POINTS, {"weights": POINTS}, "weights has shape"),
        (POINTS, {"bandwidth": 0}, "bandwidth must be positive"),
        (POINTS, {"bandwidth": [1, -1]}, "bandwidth must be positive"),
        (POINTS, {"bandwidth": np.nan}, "bandwidth must be positive"),
        (POINTS, {"bandwidth": 1e-200}, "bandwidth must be from"),
        (POINTS, {"bandwidth": [1, 1, 1]}, "bandwidth has 3 entries"),
        (POINTS, {"bandwidth": np.eye(3)}, r"bandwidth has shape \(3, 3\)"),
        (POINTS, {"bandwidth": np.ones((2, 2, 2))}, "bandwidth must be a number"),
        (POINTS, {"bandwidth": [[1, 2], [2, 1]]}, "not positive definite"),
        (POINTS, {"bandwidth": [[0.1, 0.3], [0.3, 0.9]]}, "not positive definite"),
        (POINTS, {"bandwidth": [[1, 0], [0, -1]]}, "not positive definite"),
        (POINTS, {"bandwidth": [[1, 0.5], [0, 1]]}, "symmetric"),
        (POINTS, {"bandwidth": "isj"}, "rule 'isj' is unknown"),
        (POINTS, {"kernel": "box"}, "kernel 'box' is unknown"),
    ],
)
def test_bad_input_is_refused_with_its_cause(points, options, message, call):
    if call in ("mean_shift", "blurring") and message.startswith(("no spread", "1 point")):
        options = {"bandwidth": "scott", **options}  # with none, such points are one cluster
    with pytest.raises(ValueError, match=message):
        CALLS[call](points, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vf.density(POINTS, np.zeros((3, 3))), r"queries has shape \(3, 3\)"),
        (lambda: vf.density(POINTS, [1, 2]), "queries has shape.*One row is one point"),
        (lambda: vf.density(POINTS, with_value(np.nan)), "queries has NaN"),
        (lambda: vf.density(POINTS, rtol=-1), "rtol must be"),
        (lambda: vf.density(POINTS, rtol=np.nan), "rtol must be"),
        (lambda: vf.density(POINTS, rtol=None), "rtol must be"),
        (lambda: vf.density(POINTS, bandwidth=None), "bandwidth must be a number"),
        (lambda: vf.density(np.zeros((1, 4)), bandwidth=1e-100), "overflows.*log=True"),
        (lambda: vf.vote(POINTS, np.ones(49)), "values has shape"),
        (lambda: vf.vote(POINTS, with_value(np.inf)), "values has infinity"),
        (lambda: vf.density_grid(POINTS, 0), "shape must be positive"),
        (lambda: vf.density_grid(POINTS, 2.5), "shape must be a whole number"),
        (lambda: vf.density_grid(POINTS, (4, 4, 4)), "shape has 3 entries"),
        (lambda: vf.density_grid(POINTS, bounds=[(0, 1)]), "bounds needs one"),
        (lambda: vf.density_grid(POINTS, bounds=[0, 1, 0, 1]), "bounds has shape"),
        (lambda: vf.density_grid(POINTS, bounds=[(0, 1), (1, 1)]), "low below high.*axis 1"),
        (lambda: vf.density_grid(POINTS, bounds=[(0, np.inf)] * 2), "bounds must be finite"),
        (lambda: vf.select_bandwidth(POINTS, "cv"), "rule 'cv' is unknown"),
        (lambda: vf.select_bandwidth(with_value(np.nan)), "points has NaN"),
        (lambda: vf.mean_shift(POINTS).predict([[1, 2, 3]]), "queries has shape"),
        (lambda: vf.Field(POINTS).paths([[np.nan, 0]]), "starts has NaN"),
        (lambda: vf.Field(POINTS).sample(-1), "count must be"),
        (lambda: vf.Field(POINTS).sample(10**15), "count is too large"),
    ],
)
def test_bad_arguments_of_single_functions(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("kernel", ["tophat", "linear", "exponential"])
@pytest.mark.parametrize("call", ["shift", "mean_shift", "blurring"])
def test_mean_shift_needs_a_usable_gradient(call, kernel):
    with pytest.raises(ValueError, match=f"'{kernel}' has no usable gradient"):
        CALLS[call](POINTS, kernel=kernel)


@pytest.mark.parametrize(("dim", "shape"), [(2, 10**7), (8, 256), (1, 2**62), (200, 256)])
def test_a_grid_too_large_for_memory_is_refused_at_once(dim, shape):
    start = time.monotonic()
    with pytest.raises(ValueError, match="too large"):
        vf.density_grid(np.zeros((3, dim)), shape, bandwidth=1)
    assert time.monotonic() - start < 5


def test_no_queries_give_no_results():
    nothing = np.empty((0, 2))
    assert vf.density(POINTS, nothing).shape == (0,)
    assert vf.density_gradient(POINTS, nothing).shape == (0, 2)
    assert vf.vote(POINTS, np.ones((50, 3)), nothing).shape == (0, 3)
    assert vf.Field(POINTS).paths(nothing) == []
