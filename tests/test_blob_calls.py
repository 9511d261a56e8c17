"""What the blob functions take and refuse; threads, progress and pickles."""

import dataclasses
import pickle

import numpy as np
import pytest

import votefield as vf
from tests.test_support_blobs import CAMERA, CROP, made
from votefield import _core

SMALL = CROP[:12, :20]
BLOBS = vf.Blobs(np.array([[1, 2]]), np.ones((1, 2)), np.ones(1), 0.0, SMALL.shape)
CALLS = {
    "support_blobs": lambda image, **more: vf.support_blobs(image, 2, 8, **more).render(),
    "sparse_scale_space": lambda image, **more: vf.sparse_scale_space(image, 2, 8, **more).image,
    "select_blobs": lambda image, **more: vf.select_blobs(image, 9, **more).render(),
    "refit": lambda image, **more: BLOBS.refit(image, **more).render(),
}


@pytest.mark.parametrize("call", CALLS)
def test_any_dtype_and_layout_gives_the_same_and_is_left_unchanged(call):
    expected = CALLS[call](SMALL)
    flipped = np.ascontiguousarray(SMALL[::-1, ::-1])[::-1, ::-1]
    typed = [SMALL.astype(kind) for kind in ("u1", ">i2", "u8", "f2", ">f8", object)]
    for image in [*typed, flipped, np.asfortranarray(SMALL), SMALL.tolist(), np.ma.array(SMALL)]:
        np.testing.assert_array_equal(CALLS[call](image), expected)
        np.testing.assert_array_equal(image, SMALL)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.where(np.eye(12, 20), np.nan, SMALL), "image has NaN in 12 of its pixels"),
        (np.where(np.eye(12, 20), -np.inf, SMALL), "image has infinite values"),
        (SMALL * 1e300, "image has values from .* and the limit is"),
        (np.ma.masked_greater(SMALL, SMALL.mean()), "image has masked entries"),
        (SMALL + 1j, "image must be an array of real numbers"),
        (np.zeros((0, 5)), r"image has shape \(0, 5\), but must not be empty"),
        (3.0, "must have 1, 2 or 3 axes"),
        (np.zeros((2, 2, 2, 2)), "must have 1, 2 or 3 axes"),
    ],
)
def test_bad_images_are_refused(call, image, message):
    with pytest.raises(ValueError, match=message):
        CALLS[call](image)


@pytest.mark.parametrize("call", list(CALLS)[:3])
@pytest.mark.parametrize("channels", [3, 4])
def test_colour_is_never_taken_for_a_volume(call, channels):
    image = made((8, 9, channels))
    with pytest.raises(ValueError, match="looks like colour"):
        CALLS[call](image)
    assert CALLS[call](image, channel_axis=None).shape == image.shape
    with pytest.raises(ValueError, match="channel_axis must be"):
        CALLS[call](image, channel_axis=-1)


@pytest.mark.parametrize("function", [vf.support_blobs, vf.sparse_scale_space])
@pytest.mark.parametrize(
    ("name", "value"),
    [("sigma", value) for value in (0, -1, np.nan, np.inf, (1, 0), (1, 2, 3), [], "a", None)]
    + [("epsilon", value) for value in (-1e-9, np.nan, (1, 2), None)],
)
def test_bad_sigma_and_epsilon_are_named(function, name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        function(SMALL, **{"sigma": 2, "epsilon": 8, name: value})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"C": C}, "C must be positive") for C in (0, -1, np.nan, np.inf)),
        ({"C": 1e12}, "too large for this sigma"),
        ({"solver": "smo"}, "solver must be"),
        ({"rtol": 0}, "rtol must be"),
        ({"max_iterations": 0}, "max_iterations must be"),
        ({"start": SMALL}, "start must be a Blobs"),
        ({"start": dataclasses.replace(BLOBS, shape=(5, 5))}, r"but start has \(5, 5\)"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        vf.support_blobs(SMALL, 2, 8, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *((lambda n=n: vf.select_blobs(SMALL, n), "count must be") for n in (-1, 241, 0.05)),
        (lambda: vf.select_blobs(SMALL, 3, sigmas=[]), "at least one scale"),
        (lambda: vf.select_blobs(SMALL, 3, sigmas=[1, 0]), "sigmas must be positive"),
        (lambda: vf.select_blobs(SMALL, 3, sigmas=[(1, 2, 3)]), "one an axis"),
        (lambda: vf.select_blobs(SMALL, 3, sigmas=range(1, 40)), "at most 32 scales"),
        (lambda: BLOBS.refit(SMALL.T), r"image has shape \(20, 12\)"),
        *((lambda n=n: BLOBS.render(n), "shape must be") for n in (0, 2.5, (1, 2, 3), 10**6)),
        *((lambda n=n: BLOBS.render(order=n), "order must be") for n in (-1, 9, 0.5, (1, 1, 1))),
        (lambda: BLOBS.render(5, axes=[[0], [0]]), "not both"),
        (lambda: BLOBS.render(axes=[0, 1]), "axes must be a list of 2"),
        (lambda: BLOBS.render(axes=[[1, 0], [0]]), "rising order"),
        (lambda: BLOBS.render(axes=[[np.nan], [0]]), "finite coordinates"),
        (lambda: BLOBS.render(axes=[np.zeros(10**6)] * 2), "does not fit in memory"),
    ],
)
def test_other_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"centers": [[12, 0]]}, "center outside"),
        ({"centers": [[0, -1]]}, "center outside"),
        ({"centers": [[0.5, 1]]}, "whole numbers"),
        ({"weights": [1, 2]}, "for each of its 2 weights"),
        ({"weights": [np.nan]}, "weight that is not finite"),
        ({"sigmas": [[1, 0]]}, "sigma that is not positive"),
    ],
)
def test_blobs_that_were_changed_are_checked(fields, message):
    blobs = dataclasses.replace(BLOBS, **fields)
    for method in blobs.render, blobs.coefficients, lambda: blobs.refit(SMALL):
        with pytest.raises(ValueError, match=message):
            method()


def test_results_are_frozen_and_pickle_as_plain_arrays():
    for result in vf.support_blobs(CROP, 2, 8), vf.sparse_scale_space(CROP, 2, 8):
        assert len(repr(result)) < 60
        stored = pickle.dumps(result)
        assert b"votefield._" not in stored
        np.testing.assert_equal(vars(pickle.loads(stored)), vars(result))
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(result, dataclasses.fields(result)[0].name, None)


@pytest.mark.parametrize("image", [CAMERA[:200, :300], made((20, 24, 70))], ids=["image", "volume"])
def test_results_are_the_same_bits_on_any_number_of_threads(image):
    def everything(threads):
        with vf.threads(threads):
            chosen = vf.select_blobs(image, 1500, sigmas=[0.7, 1.4])
            results = (
                vf.support_blobs(image, 2, 8, C=10),
                vf.sparse_scale_space(image, 2, 8),
                chosen,
            )
            return [*map(vars, results), chosen.render(order=1)]

    np.testing.assert_equal(everything(3), everything(1))


@pytest.mark.parametrize(
    "call",
    [
        lambda image, report: _core.support_blobs(
            image, [4], 8, 50, False, 1e-9, None, None, report
        ),
        lambda image, report: _core.sparse_scale_space(image, [2], 40, report),
        lambda image, report: _core.select_blobs(image, 50_000, [], report),
    ],
)
def test_progress_rises_during_a_call(call):
    seen = []

    def report(fraction):
        seen.append(fraction)
        if len(set(seen)) == 3:
            raise InterruptedError

    with vf.threads(1), pytest.raises(InterruptedError):
        call(np.tile(CAMERA, (2, 2))[..., None], report)
    assert 0 <= seen[0] < seen[-1] < 1


@pytest.mark.parametrize("call", CALLS)
def test_a_bar_is_shown_when_asked_for(call, capsys):
    CALLS[call](SMALL, progress=True)
    assert f"{call}: 100%" in capsys.readouterr().err
