"""Second-order voting among points."""

import dataclasses
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import votefield as vf
from tests.structures import angles, auc, decay, one_pass, rotation, stick_votes, torus, unit

STEPS = np.arange(-30.0, 31)
PASSES = [1, 2, 3, 5, 20]


def assert_same_tensors(found, wanted, tolerance=3e-6):
    """Each within `tolerance` of its own trace, or of a faint vote."""
    sizes = np.trace(wanted, axis1=-2, axis2=-1)[..., None, None] + 1e-2
    np.testing.assert_allclose(found / sizes, wanted / sizes, rtol=0, atol=tolerance)


def embed(points, dim):
    return np.pad(points, [(0, 0), (0, dim - points.shape[1])]) @ rotation(dim)


def flat(rank, side):
    return np.indices((side,) * rank).reshape(rank, -1).T - side // 2.0


@pytest.mark.parametrize("dim", [2, 3, 4, 5, 7])
def test_a_stick_votes_as_the_formula_says(dim):
    rng = np.random.default_rng(dim)
    normal, directions = unit(rng.normal(size=dim)), unit(rng.normal(size=(500, dim)))
    lengths, h = np.linspace(1e-6, 4, 500), 0.7
    queries = 3 + h * lengths[:, None] * directions
    cosines = directions @ normal
    mirrored = normal - 2 * cosines[:, None] * directions
    weights = np.exp(-(lengths**2) / 2) * (1 - cosines**2)
    wanted = np.einsum("n,na,nb->nab", weights, mirrored, mirrored)
    for passes in 1, 2, 3:
        found = vf.tensor_vote(
            [[3] * dim], bandwidth=h, normals=[-9 * normal], queries=queries, passes=passes
        )
        assert_same_tensors(found.tensors, wanted, 3e-5)


def test_no_vote_arrives_at_the_voter_or_past_the_cutoff():
    queries = [[0, 0], [1e-10, 0], [1e-8, 0], [4, 0], [4.07, 0]]
    found = vf.tensor_vote([[0, 0]], bandwidth=1, normals=[[0, 1]], queries=queries, passes=1)
    np.testing.assert_allclose(found.saliency[:, 0], [0, 0, 1, np.exp(-8), 0], rtol=1e-5)


@pytest.mark.parametrize(("dim", "rank"), [(d, k) for d in (2, 3, 5, 6) for k in range(2, d + 1)])
def test_plates_and_balls_are_integrals_of_sticks(dim, rank):
    """A stick's vote is quartic in its normal, so Gauss-Hermite nodes integrate it exactly."""
    rng = np.random.default_rng(0)
    basis, queries = rotation(dim)[:rank], rng.normal(size=(40, dim))
    nodes, weights = np.polynomial.hermite_e.hermegauss(4)
    sticks = np.array(list(itertools.product(nodes, repeat=rank)))
    shares = np.prod(list(itertools.product(weights, repeat=rank)), axis=1)
    shares *= np.sum(sticks**2, axis=1) ** 2
    votes = stick_votes(queries[:, None], unit(sticks) @ basis, 1.2)
    wanted = rank * np.average(votes, axis=1, weights=shares)

    options = {"bandwidth": 1.2, "queries": queries, "passes": 1}
    skewed = rng.normal(size=(rank, rank)) @ basis
    assert_same_tensors(vf.tensor_vote([[0] * dim], normals=[skewed], **options).tensors, wanted)
    if rank == dim:
        assert_same_tensors(vf.tensor_vote([[0] * dim], **options).tensors, wanted)


@given(
    dim=st.integers(2, 7),
    count=st.integers(1, 300),
    h=st.sampled_from([0.03, 0.3, 3, 1e4]),
    offset=st.sampled_from([0, 1e9]),
    copies=st.sampled_from([1, 3]),
    oriented=st.booleans(),
)
def test_a_pass_is_the_sum_of_its_votes(dim, count, h, offset, copies, oriented):
    rng = np.random.default_rng(count)
    points = np.tile(rng.standard_t(2, (count // copies + 1, dim)) + offset, (copies, 1))
    normals = unit(rng.normal(size=points.shape))
    tensors = np.einsum("na,nb->nab", normals, normals) if oriented else [np.eye(dim)] * len(points)
    found = vf.tensor_vote(points, bandwidth=h, normals=normals if oriented else None, passes=1)
    assert_same_tensors(found.tensors[:40], one_pass(points, tensors, points[:40], h), 1e-5)


@pytest.mark.parametrize("oriented", [False, True])
@pytest.mark.parametrize("dim", [2, 3, 5])
def test_later_passes_follow_the_documented_rule(dim, oriented):
    rng = np.random.default_rng(dim)
    points = rng.normal(size=(80, dim)) * np.geomspace(2, 0.3, dim)
    normals, queries = unit(rng.normal(size=points.shape)), rng.normal(size=(20, dim))
    tensors = np.einsum("na,nb->nab", normals, normals) if oriented else [np.eye(dim)] * 80
    for passes in 2, 3, 4:
        balls = passes == 2 and not oriented
        received = one_pass(points, tensors, points, 1) + (0 if balls else tensors)
        values, vectors = (x[..., ::-1] for x in np.linalg.eigh(received))
        if balls:
            weight = decay(points[:, None] - points, 1).sum(axis=1, keepdims=True)
            a = -np.diff(values) * (dim - np.arange(1, dim)) * (dim + 2) / (2 * weight)
            strength = a.sum(axis=1, keepdims=True) ** 1.25 * np.sqrt(weight)
            shares = a**2 / np.sum(a**2, axis=1, keepdims=True)
        else:
            strength = np.sqrt(values[:, :1]) if passes == 2 else strength
            shares = -np.diff(np.clip((values / values[:, :1] - 0.2) / 0.3, 0, 1))
        kept = np.cumsum((strength * shares)[:, ::-1], axis=1)[:, ::-1]
        tensors = np.einsum("nk,nak,nbk->nab", kept, vectors[..., :-1], vectors[..., :-1])
        found = vf.tensor_vote(
            points,
            bandwidth=1,
            normals=normals if oriented else None,
            queries=queries,
            passes=passes,
        )
        assert_same_tensors(found.tensors, one_pass(points, tensors, queries, 1), 1e-4)


def test_a_large_cloud_with_close_pairs_and_far_points():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(20_000, 3))
    points[:20] = points[20:40] + rng.normal(0, 1e-7, (20, 3))
    points[-3:] = [[1e15, 0, 0], [0, -1e100, 0], [1e6, 1e6, 1e6]]
    normals = unit(rng.normal(size=points.shape))
    for kept in slice(None), np.r_[:40, -3:0]:
        cloud = points[kept]
        found = vf.tensor_vote(cloud, bandwidth=0.2, normals=normals[kept], passes=1)
        wanted = stick_votes(cloud[:40, None] - cloud, normals[kept], 0.2).sum(axis=1)
        assert_same_tensors(found.tensors[:40], wanted, 1e-5)


@pytest.mark.parametrize("dim", [2, 3, 5, 20])
def test_saliency_and_directions_decompose_the_tensors(dim):
    found = vf.tensor_vote(np.random.default_rng(0).normal(size=(90, dim)), bandwidth=dim**0.5 / 2)
    values = np.cumsum(found.saliency[:, ::-1], axis=1)[:, ::-1]
    rebuilt = np.einsum("nk,nka,nkb->nab", values, found.directions, found.directions)
    assert_same_tensors(rebuilt, found.tensors)
    assert (found.saliency >= 0).all()
    products = found.directions @ found.directions.transpose(0, 2, 1)
    np.testing.assert_allclose(products, [np.eye(dim)] * 90, atol=1e-12)


@given(
    dim=st.integers(2, 5), passes=st.integers(1, 4), lattice=st.booleans(), oriented=st.booleans()
)
def test_the_result_turns_and_scales_with_the_points(dim, passes, lattice, oriented):
    rng = np.random.default_rng(dim)
    points = rng.normal(size=(200, dim)) * np.geomspace(4, 0.3, dim)
    points = points.round() if lattice else points  # many pairs lie exactly at the cutoff
    normals, turn = rng.normal(size=points.shape), rotation(dim, passes)
    before = vf.tensor_vote(
        points, bandwidth=1, normals=normals if oriented else None, passes=passes
    )
    after = vf.tensor_vote(
        (7 * np.einsum("na,ab->nb", points, turn) + 5)[::-1],
        bandwidth=7,
        normals=(normals @ turn)[::-1] if oriented else None,
        passes=passes,
    )
    assert_same_tensors(after.tensors[::-1], turn.T @ before.tensors @ turn, 1e-4)


@pytest.mark.parametrize("passes", PASSES)
@pytest.mark.parametrize(("dim", "rank"), [(2, 1), (3, 1), (3, 2), (5, 1), (5, 2), (5, 3), (8, 2)])
def test_flat_pieces_have_their_dimension_up_to_their_corners(dim, rank, passes):
    points = embed(flat(rank, [41, 15, 7][rank - 1]), dim)
    found = vf.tensor_vote(points, bandwidth=1.5, passes=passes)
    assert (found.dimension == rank).all()
    normals = found.directions[:, : dim - rank]
    assert abs(normals @ rotation(dim)[:rank].T).max() < 1e-4


@pytest.mark.parametrize("passes", PASSES)
@pytest.mark.parametrize("dim", [2, 3, 5])
@pytest.mark.parametrize(("degrees", "every"), [(90, 1), (60, 1), (90, 2)])
def test_crossing_lines_meet_in_a_junction(degrees, every, dim, passes):
    other = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    points = embed(np.r_[np.outer(STEPS, [1, 0]), np.outer(STEPS[::every], other)], dim)
    found = vf.tensor_vote(points, bandwidth=2.5, passes=passes)
    distances = np.linalg.norm(points, axis=1)
    assert (found.dimension[distances == 0] == 0).all()
    assert (found.dimension[distances > 6] == 1).all()
    assert passes == 1 or distances[found.saliency[:, -1].argmax()] < 2.5


@pytest.mark.parametrize("degrees", [30, 45])
def test_junction_saliency_peaks_at_a_shallow_crossing(degrees):
    other = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    points = np.r_[np.outer(STEPS, [1, 0]), np.outer(STEPS, other)]
    junction = vf.tensor_vote(points, bandwidth=2.5).saliency[:, -1]
    assert np.linalg.norm(points[junction.argmax()]) <= 5


@pytest.mark.parametrize("passes", PASSES)
def test_crossing_planes_meet_in_a_curve(passes):
    plane = np.pad(flat(2, 21), [(0, 0), (0, 1)])
    points = np.r_[plane, plane[:, [0, 2, 1]]]
    found = vf.tensor_vote(points @ rotation(3), bandwidth=1.5, passes=passes)
    distances = np.linalg.norm(points[:, 1:], axis=1)
    assert (found.dimension[distances == 0] == 1).all()
    assert (found.dimension[distances > 3] == 2).all()
    middle = len(plane) // 2
    assert angles(found.directions[middle, -1], rotation(3)[0]) < 0.1


@pytest.mark.parametrize("passes", [1, 2, 5])
@pytest.mark.parametrize("dim", [2, 3, 5])
@pytest.mark.parametrize(("noise", "h"), [(0.01, 0.1), (0, 0.5)])
def test_neither_noise_nor_a_tight_bend_makes_junctions(noise, h, dim, passes):
    turns = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = embed(np.c_[np.cos(turns), np.sin(turns)], dim)
    points = circle + np.random.default_rng(0).normal(0, noise, circle.shape)
    assert np.mean(vf.tensor_vote(points, bandwidth=h, passes=passes).dimension == 1) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_a_torus_among_twice_as_many_outliers(seed):
    points, normals = torus(seed=seed)
    found = vf.tensor_vote(points, bandwidth=0.1)
    assert np.median(angles(found.directions[:6000, 0], normals)) <= 2.8
    assert auc(found.saliency[:6000, 0], found.saliency[6000:, 0]) >= 0.96
    assert np.mean(found.dimension[:6000] == 2) > 0.95


@pytest.mark.parametrize(("dim", "outliers"), [(2, 300), (3, 3000)])
@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_crossing_in_clutter_is_the_strongest_junction(dim, outliers, seed):
    rng = np.random.default_rng(seed)
    cross = embed(np.kron(np.eye(2), np.linspace(-1, 1, 200)).T, dim)
    points = np.r_[cross + rng.normal(0, 0.004, cross.shape), rng.uniform(-1, 1, (outliers, dim))]
    junction = vf.tensor_vote(points, bandwidth=0.08).saliency[:, -1]
    distances = np.linalg.norm(points, axis=1)
    assert junction[distances < 0.06].max() > 1.5 * junction[distances > 0.2].max()


@pytest.mark.parametrize("passes", [1, 2, 3])
def test_queries_and_threads_change_nothing(passes):
    points = torus(3000, 1000)[0]
    with vf.threads(1):
        wanted = vf.tensor_vote(points, bandwidth=0.1, passes=passes)
    with vf.threads(3):
        again = vf.tensor_vote(points, bandwidth=0.1, passes=passes)
        asked = vf.tensor_vote(points, bandwidth=0.1, passes=passes, queries=points[::7])
    np.testing.assert_equal(dataclasses.asdict(again), dataclasses.asdict(wanted))
    assert_same_tensors(asked.tensors, wanted.tensors[::7], 1e-5)
    np.testing.assert_array_equal(asked.dimension, wanted.dimension[::7])


@pytest.mark.parametrize("passes", [1, 2, 1000])
@pytest.mark.parametrize("oriented", [False, True])
@pytest.mark.parametrize("points", [[[1, 2, 3]], [[1, 2, 3]] * 3000, np.eye(3) * 100])
def test_duplicate_and_isolated_points_get_no_votes(points, oriented, passes):
    normals = np.ones_like(points) if oriented else None
    found = vf.tensor_vote(points, bandwidth=1, normals=normals, passes=passes)
    assert not found.tensors.any()
    assert not found.saliency.any()
    assert not found.dimension.any()
    assert (found.directions == np.eye(3)).all()


def test_no_queries_give_an_empty_result():
    found = vf.tensor_vote(np.eye(3), bandwidth=1, queries=np.empty((0, 3)))
    assert found.directions.shape == (0, 3, 3)


def test_the_result_is_frozen_and_pickles():
    found = vf.tensor_vote(np.eye(3), bandwidth=1)
    assert repr(found) == "Structure(3 points in 3-D)"
    np.testing.assert_equal(vars(pickle.loads(pickle.dumps(found))), vars(found))
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.saliency = None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"normals": np.ones((4, 2))},
            r"normals has shape \(4, 2\), but points has shape \(4, 3\)",
        ),
        ({"normals": np.ones((5, 3))}, r"normals has shape \(5, 3\)"),
        ({"normals": np.ones((2, 2, 3))}, r"normals has shape \(2, 2, 3\)"),
        ({"normals": np.ones(3)}, r"normals has shape \(3,\)"),
        ({"normals": np.ones((4, 0, 3))}, "normals has the wrong shape"),
        ({"normals": np.ones((4, 4, 3))}, "normals has the wrong shape"),
        ({"normals": np.eye(4, 3)}, r"normals has zero length in 1 row \(first: row 3\)"),
        ({"normals": np.ones((4, 2, 3))}, "normals has linearly dependent vectors in 4 rows"),
        ({"normals": np.full((4, 3), np.nan)}, "normals has NaN"),
        ({"points": [[0, np.inf]]}, "points has infinity"),
        ({"points": np.empty((0, 3))}, "points is empty"),
        ({"points": [1, 2, 3]}, "need at least 2"),
        ({"points": np.ones((3, 5000))}, r"try points\.T"),
        ({"queries": np.ones((4, 2))}, "queries has shape"),
        ({"queries": [[np.nan] * 3]}, "queries has NaN"),
        ({"bandwidth": 0}, "bandwidth must be positive"),
        ({"bandwidth": np.nan}, "bandwidth must be positive"),
        ({"bandwidth": "scott"}, "bandwidth must be one number"),
        ({"bandwidth": [1, 2, 3]}, "bandwidth must be one number"),
        ({"passes": 0}, "passes must be from 1"),
        ({"passes": 1.5}, "passes must be a whole number"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        vf.tensor_vote(**{"points": np.eye(4, 3), "bandwidth": 1} | change)
