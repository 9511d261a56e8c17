"""The fitted rules beside their peers, on a line, and densities between walls.

A rule's error is the integrated squared error that its bandwidth is expected to give, as an excess
over the best bandwidth's. That has a closed form for a mixture of Gaussians.
"""

import numpy as np
from KDEpy import FFTKDE
from KDEpy.bw_selection import improved_sheather_jones
from scipy import optimize, stats
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity

import votefield as vf
from benchmarks.harness import Contest, Entry, print_contests

MEANS, DEVIATIONS = np.array([-4.0, 0, 1.5, 7]), np.array([1.0, 0.3, 0.6, 2])


def draw(count, seed):
    rng = np.random.default_rng(seed)
    which = rng.integers(len(MEANS), size=count)
    return rng.normal(MEANS[which], DEVIATIONS[which])


def excess_error(count):
    def overlap(blur):
        widths = np.sqrt(blur + DEVIATIONS[:, None] ** 2 + DEVIATIONS**2)
        return stats.norm.pdf(MEANS[:, None] - MEANS, scale=widths).mean()

    def error(h):
        own = 1 / (2 * np.sqrt(np.pi) * count * h)
        return own + (1 - 1 / count) * overlap(2 * h * h) - 2 * overlap(h * h) + overlap(0)

    least = optimize.minimize_scalar(error, bounds=(1e-3, 1), options={"xatol": 1e-7}).fun
    return lambda h: error(h) / least - 1


def rule(work, x, name, rival_name, rival):
    error = excess_error(len(x))
    ours = Entry(lambda: vf.select_bandwidth(x, name).item() ** 0.5, error)
    return Contest(work, ours, rival_name, Entry(lambda: rival(x[:, None]), error))


def grid_search(rows):
    search = GridSearchCV(KernelDensity(), {"bandwidth": np.geomspace(0.03, 1, 12)}, refit=False)
    return search.fit(rows).best_params_["bandwidth"]


def between_walls(count, seed, h=0.02, nodes=1024):
    x = np.random.default_rng(seed).beta(1, 3, count)
    images, axis = np.r_[x, -x, 2 - x], np.linspace(0, 1, nodes + 1)
    exact = np.array([3 * stats.norm.pdf(images, node, h).mean() for node in axis[::128]])

    def error(values):
        return np.max(abs(values[::128] - exact)) / exact.max()

    def rival():
        wide = np.arange(-nodes - 1, 2 * nodes + 2) / nodes
        values = FFTKDE(bw=h).fit(np.r_[x, -x, 2 - x]).evaluate(wide)
        return 3 * values[nodes + 1 : 2 * nodes + 2]

    def ours():
        return vf.density_grid(x, nodes + 1, bounds=(0, 1), bandwidth=h, reflect=(0, 1)).values

    work = "`reflect`, 1e6 points on 1025 nodes"
    return Contest(work, Entry(ours, error), "`FFTKDE` of mirrored points", Entry(rival, error))


def contests(seed):
    for power in 3, 5, 6:
        work, x = f'`"plugin"`, 1e{power} points', draw(10**power, seed)
        yield rule(work, x, "plugin", "KDEpy's ISJ", improved_sheather_jones)
    work = '`"likelihood"`, 2000 points'
    yield rule(work, draw(2000, seed), "likelihood", "`GridSearchCV`, 12 widths", grid_search)
    yield between_walls(10**6, seed)


def main(options):
    print_contests(contests(options.seed))
