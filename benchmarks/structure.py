"""Second-order voting beside the least work that other tools would need, and beside local PCA."""

from functools import partial

import numpy as np
from scipy import signal, sparse
from scipy.spatial import cKDTree

import votefield as vf
from benchmarks.harness import Contest, Entry, print_contests, print_header, print_row
from tests.structures import angles, auc, curves, torus


def cloud_contest(name, points, h, passes=1, **options):
    """The rival only counts neighbours, in a tree that is built beforehand."""
    count = partial(cKDTree(points).query_ball_point, r=3 * h, return_length=True, workers=-1)
    work = f"{name}, {count(points[:: len(points) // 200]).mean():.0f} neighbours"
    work += f", {passes} passes" if passes > 1 else ""
    ours = Entry(partial(vf.tensor_vote, points, bandwidth=h, passes=passes, **options))
    return Contest(work, ours, "cKDTree", Entry(partial(count, points)))


def image_contest(name, image, h, **options):
    """Steerable voting needs eight real convolutions in 2-D, and more in 3-D."""
    kernel = np.random.default_rng(0).normal(size=(6 * h + 1,) * image.ndim)

    def convolve():
        for _ in range(8):
            signal.fftconvolve(image, kernel, mode="same")

    ours = Entry(partial(vf.tensor_vote_image, image, bandwidth=h, **options))
    return Contest(f"{name}, h = {h}", ours, "8 fftconvolve", Entry(convolve))


def cloud_contests(seed):
    rng = np.random.default_rng(seed)
    surface, normals = torus(500_000, 0, 0.001, seed)
    yield cloud_contest("Torus, 5e5 points", surface, 0.01)
    yield cloud_contest("Torus, 5e5 points", surface, 0.01, passes=2)
    yield cloud_contest("Torus with normals, 5e5 points", surface, 0.01, normals=normals)
    yield cloud_contest("Torus, 5e5 points", surface, 0.04)
    yield cloud_contest("Torus in clutter, 5e5 points", torus(170_000, 330_000, seed=seed)[0], 0.02)
    cube = rng.uniform(size=(500_000, 3))
    yield cloud_contest("Cube, 5e5 points", cube, 0.005)
    yield cloud_contest("Cube, 5e5 points", cube, 0.02)
    yield cloud_contest("Square, 5e5 points", rng.uniform(size=(500_000, 2)), 0.003)
    yield cloud_contest("Torus, 2000 points", torus(2000, 0, seed=seed)[0], 0.1)
    lifted = torus(100_000, 0, seed=seed)[0] @ np.linalg.qr(rng.normal(size=(5, 3)))[0].T
    yield cloud_contest("Torus in 5-D, 1e5 points", lifted, 0.03)


def image_contests(seed):
    rng = np.random.default_rng(seed)
    image = curves((2048, 2048), 60, seed)
    yield image_contest("2048², 60 curves", image, 8)
    yield image_contest("2048², 60 curves in noise", image + rng.normal(0, 0.3, image.shape), 8)
    yield image_contest("2048², 300 curves", curves((2048, 2048), 300, seed), 8)
    yield image_contest("2048², edges of 60 curves", image, 8, feature="edges")
    yield image_contest("2048², 60 curves", image, 32)
    yield image_contest("256², 8 curves", curves((256, 256), 8, seed), 8)
    tubes = curves((128,) * 3, 40, seed)
    yield image_contest("128³, 40 tubes in noise", tubes + rng.normal(0, 0.1, tubes.shape), 4)
    radii = np.linalg.norm(np.indices((128,) * 3) - 63.5, axis=0)
    yield image_contest("128³, 3 shells", sum(np.exp(-((radii - r) ** 2)) for r in (20, 40, 60)), 4)


def weighted_pca(points, h):
    """The normal, and how much the neighbours' covariance is that of a surface."""
    tree = cKDTree(points)
    pairs = tree.sparse_distance_matrix(tree, 3 * h, output_type="coo_matrix")
    weights = sparse.csr_array((np.exp(-((pairs.data / h) ** 2) / 2), (pairs.row, pairs.col)))
    weights = weights / weights.sum(axis=1)[:, None]
    means = weights @ points
    products = weights @ np.einsum("na,nb->nab", points, points).reshape(-1, 9)
    values, vectors = np.linalg.eigh(
        products.reshape(-1, 3, 3) - means[:, :, None] * means[:, None]
    )
    return vectors[..., 0], (values[:, 1] - values[:, 0]) / values[:, 2].clip(1e-300)


def print_quality(seed):
    print_header("Outliers' margin", "Method", "Median normal error", "AUC")
    for margin in 0, 0.1, 0.2, 0.6:
        clouds = [torus(seed=seed + k, margin=margin) for k in range(5)]
        for name, passes in ("weighted PCA", 0), ("`tensor_vote`", 2), ("4 passes", 4):
            scores = []
            for points, normals in clouds:
                if passes:
                    found = vf.tensor_vote(points, bandwidth=0.1, passes=passes)
                    guessed, surface = found.directions[:, 0], found.saliency[:, 0]
                else:
                    guessed, surface = weighted_pca(points, 0.1)
                error = np.median(angles(guessed[:6000], normals))
                scores.append((error, auc(surface[:6000], surface[6000:])))
            error, area = np.mean(scores, axis=0)
            print_row(str(margin), name, f"{error:.2f}°", f"{area:.3f}")


def main(options):
    print_quality(options.seed)
    print()
    print_contests(cloud_contests(options.seed))
    print()
    print_contests(image_contests(options.seed))
