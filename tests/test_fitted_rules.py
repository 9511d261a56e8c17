"""The plug-in and likelihood rules, against their definitions in plain NumPy."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize, special, stats
from scipy.spatial.distance import cdist

import votefield as vf
from tests.datasets import bandwidth_matrix, mixture
from tests.reference import radial_moment

RULES = ["plugin", "likelihood"]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def width(points, rule, **options):
    return np.sqrt(np.diag(vf.select_bandwidth(points, rule, **options)))


def sheather_jones(x):
    count, gaps = len(x), x[:, None] - x

    def roughness(order, g):
        terms = special.eval_hermitenorm(order, gaps / g) * stats.norm.pdf(gaps / g)
        return abs(terms.mean()) / g ** (order + 1)

    scale = min(x.std(ddof=1), stats.iqr(x) / 1.349)
    ratio = roughness(4, 1.24 * scale / count ** (1 / 7))
    ratio /= roughness(6, 1.23 * scale / count ** (1 / 9))

    def miss(h):
        pilot = 1.357 * (ratio * h**5) ** (1 / 7)
        return (2 * np.sqrt(np.pi) * count * roughness(4, pilot)) ** -0.2 - h

    return optimize.brentq(miss, 0.01 * scale, 2 * scale, rtol=1e-4)


@pytest.mark.parametrize(
    "x", [normal(40), normal(400), normal(400) + np.arange(400) % 2 * 5, abs(normal(400))]
)
def test_plugin_is_sheather_and_joness_on_a_line(x):
    assert width(x, "plugin") == pytest.approx(sheather_jones(x), rel=0.02)


@pytest.mark.parametrize(
    ("count", "dim"), [(200_000, 1), (20_000, 2), (3000, 3), (6000, 8), (900, 40)]
)
def test_plugin_finds_the_best_width_for_normal_data(count, dim):
    points = normal(count, dim) @ bandwidth_matrix(dim, 1)
    np.testing.assert_allclose(width(points, "plugin"), width(points, "silverman"), rtol=0.06)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("gap", [10, 1e3, 1e6])
def test_lumps_get_the_width_of_one_lump(rule, gap):
    lump = normal(2000)
    found = width(np.r_[lump, normal(2000, seed=1) + gap], rule)
    assert found == pytest.approx(width(lump, "silverman"), rel=0.3)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("count", "dim"), [(500, 1), (500, 2), (300, 5), (150, 60)])
def test_likelihood_is_greatest_at_the_chosen_width(count, dim, weighted):
    points = mixture(count, dim)
    points[0] += 3  # so far from the rest that its own vote hides theirs
    weights = 1.0 + weighted * (np.arange(count) % 5)
    covariance = np.atleast_2d(np.cov(points.T, aweights=weights))
    whitened = points @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    squares = cdist(whitened, whitened, "sqeuclidean") + np.diag(np.full(count, np.inf))

    def loss(h):
        logs = special.logsumexp(-squares / (2 * h * h), axis=1, b=weights)
        return dim * np.log(h) - np.average(logs, weights=weights)

    best = optimize.minimize_scalar(loss, bounds=(0.02, 3), options={"xatol": 1e-4}).x
    found = vf.select_bandwidth(points, "likelihood", weights=weights)
    np.testing.assert_allclose(found, best**2 * covariance, rtol=0.02, atol=1e-12)


SPOILERS = {
    "rounded finely": lambda x, rng: x.round(3),
    "rounded": lambda x, rng: x.round(1),
    "rounded, with noise in the last digits": lambda x, rng: (
        x.round(1) + (offset := rng.uniform(0, 999, x.shape)) - offset
    ),
    "half rounded to whole numbers": lambda x, rng: np.r_[x[::2].round(), x[1::2].round(2)],
    "each five times": lambda x, rng: x.repeat(5, axis=0),
    "rounded, each five times": lambda x, rng: np.tile(x.round(3), (5, 1)),
    "resampled": lambda x, rng: rng.choice(x, len(x)),
    "rounded and resampled": lambda x, rng: rng.choice(x.round(3), len(x)),
    "a third zeros": lambda x, rng: np.r_[x, 0 * x[::2]],
    "rounded, a third zeros": lambda x, rng: np.r_[x.round(2), 0 * x[::2]],
    "a fifth marked as missing": lambda x, rng: np.r_[x, 0 * x[::4] - 9999],
    "a few zeros": lambda x, rng: np.r_[x, 0 * x[::25]],
    "a far outlier": lambda x, rng: np.r_[x, x[:1] + 1e12],
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("count", "dim"), [(600, 1), (20_000, 1), (3000, 2)])
@pytest.mark.parametrize("spoiler", SPOILERS)
def test_ties_and_outliers_leave_the_width_alone(spoiler, count, dim, rule):
    clean = normal(count, dim)
    spoilt = SPOILERS[spoiler](clean, np.random.default_rng(1))
    assert abs(np.log(width(spoilt, rule) / width(clean, rule))).max() < np.log(1.4)


def test_a_sharp_edge_in_rounded_values_is_not_taken_for_repeats():
    points = abs(normal(400_000))
    rounded, clean = (
        vf.Field(x, bandwidth="plugin", reflect=(0, None)).bandwidth
        for x in (points.round(2), points)
    )
    assert rounded == pytest.approx(clean, rel=0.1)


@pytest.mark.parametrize("rule", RULES)
def test_coarse_rounding_leaves_no_comb(rule):
    points = normal(20_000, 2)
    assert width((2 * points[:, 0]).round(), rule) == pytest.approx(0.5, rel=0.05)
    points[:, 0] = points[:, 0].round()
    rounded, smooth = width(points, rule)
    assert rounded == pytest.approx(0.5, rel=0.05)
    assert 0.1 < smooth < 0.25


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("digits", [1, 12])
def test_units_origin_kernel_and_threads(rule, digits):
    points, units = mixture(20_000, 2).round(digits), np.array([1e-9, 1e6])
    with vf.threads(1):
        expected = vf.select_bandwidth(points, rule)
    with vf.threads(3):
        np.testing.assert_array_equal(vf.Field(points, bandwidth=rule).bandwidth, expected)
    found = width((points + 1000) * units, rule) / units
    np.testing.assert_allclose(found, np.sqrt(np.diag(expected)), rtol=1e-3)
    variance = radial_moment("biweight", 4) / radial_moment("biweight", 2) / 2
    found = vf.select_bandwidth(points, rule, kernel="biweight") * variance
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("rule", RULES)
def test_faint_points_do_not_count(rule):
    heavy, faint = mixture(500, 4), 0.01 * normal(20_000, 4)
    weights = np.r_[np.full(20_000, 1e-12), np.ones(500)]
    found = width(np.r_[faint, heavy], rule, weights=weights)
    np.testing.assert_allclose(found, width(heavy, rule), rtol=0.02)


@given(
    arrays(float, st.tuples(st.integers(1, 30), st.integers(1, 3)), elements=st.integers(-4, 4)),
    st.sampled_from([1, 3]),
    st.sampled_from(RULES),
)
def test_whatever_has_spread_gets_a_usable_width(whole, power, rule):
    points = whole**power
    if np.linalg.matrix_rank(points - points[0]) < points.shape[1]:
        with pytest.raises(ValueError, match="no spread"):
            vf.select_bandwidth(points, rule)
        return
    found = width(points, rule) / np.ptp(points, axis=0)
    assert ((found > 1e-3) & (found < 3)).all()
    assert np.isfinite(vf.density(points, bandwidth=rule)).all()


@pytest.mark.parametrize("rule", RULES)
def test_nan_is_refused(rule):
    with pytest.raises(ValueError, match=r"points has NaN in 1 row \(first: row 2\)"):
        vf.select_bandwidth([0, 1, np.nan, 3], rule)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("digits", [2, 12])
@pytest.mark.parametrize("dim", [1, 2])
def test_the_edge_at_a_wall_is_no_detail(dim, digits, rule):
    points = np.random.default_rng(0).random((20_000, dim)).round(digits)
    field = vf.Field(points, bandwidth=rule, reflect=(0, 1))
    ratios = np.sqrt(np.diag(field.bandwidth)) / width(points, "silverman")
    assert ((ratios > 0.6) & (ratios < 1.01)).all()
    np.testing.assert_allclose(field.grid(5).values, 1, atol=0.1 * dim)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("weights", [None, 1.0 + np.arange(4000) % 3])
def test_between_walls_detail_still_counts(weights, rule):
    """A lump cut in half by the wall is as smooth as the whole one beside it."""
    points = np.r_[abs(normal(1333)), 20 + normal(2667, seed=1)]
    field = vf.Field(points, bandwidth=rule, weights=weights, reflect=(0, None))
    assert np.sqrt(field.bandwidth[0]) == pytest.approx(width(points[1333:], "silverman"), rel=0.3)
    far = vf.Field(points, bandwidth=rule, weights=weights, reflect=(-99, 99))
    np.testing.assert_array_equal(far.bandwidth, vf.select_bandwidth(points, rule, weights=weights))


def test_a_pickle_keeps_the_chosen_bandwidth_not_the_rule():
    field = vf.Field(mixture(300, 2), bandwidth="plugin")
    stored = pickle.dumps(field)
    assert b"plugin" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).density(), field.density())
