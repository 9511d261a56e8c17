"""Objects as users store them, with the answers that they gave then.

`python -m tests.stored_samples tests/stored/format-N.pickle` records a new format. The files of
earlier formats are never written again.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

import votefield as vf


def make_samples():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 2)) + 7 * (np.arange(60) % 3)[:, None] * [1, -1]
    weights = np.r_[0, rng.uniform(0.5, 2, 59)]
    grey = np.kron([[20, 90], [160, 230]], np.ones((6, 7))) + rng.normal(0, 3, (12, 14))
    colour = np.stack([grey, grey[::-1], grey[:, ::-1]], axis=-1).astype(np.uint8)
    return {
        "field, default": vf.Field(points),
        "field, rule": vf.Field(points, bandwidth="silverman", kernel="cosine", weights=weights),
        "field, number": vf.Field(points, bandwidth=2, kernel="tophat", rtol=0),
        "field, axes": vf.Field(points, bandwidth=[1, 2], kernel="exponential", weights=weights),
        "field, matrix": vf.Field(points, bandwidth=[[4, 1], [1, 3]], kernel="biweight"),
        "field, line": vf.Field(points[:, 0], bandwidth=1.5, kernel="linear"),
        "field, walls": vf.Field(points, bandwidth="plugin", reflect=[(-3, 18), (None, 3)]),
        "grid": vf.density_grid(points, (5, 7), bandwidth=1),
        "clusters, default": vf.mean_shift(points),
        "clusters, gaussian": vf.mean_shift(points, bandwidth=0.5, weights=weights),
        "clusters, epanechnikov": vf.mean_shift(points, bandwidth=2.5, kernel="epanechnikov"),
        "clusters, plateau": vf.mean_shift(np.r_[0:60, 75:120], bandwidth=2),
        "clusters, blurring": vf.mean_shift(points, bandwidth=1, blurring=True),
        "segmentation, grey": vf.segment(grey, range_bandwidth=15, valid=grey > 17),
        "segmentation, colour": vf.segment(colour, min_size=4),
    }


def answers(name, item):
    """What `item` gives now. The record of an earlier format may hold fewer of these."""
    queries = np.linspace(-2, 16, 25)[:, None] * [1, -0.9]
    if isinstance(item, vf.Field):
        queries = queries[:, : len(item.bandwidth)]
        found = {"density": item.density(queries), "gradient": item.gradient(queries)}
        return {**found, "own": item.density(), "bandwidth": item.bandwidth, "kernel": item.kernel}
    if isinstance(item, vf.Grid):
        return {"values": item.values, "axes": np.concatenate(item.axes)}
    if isinstance(item, vf.Clusters):
        fields = ("labels", "modes", "densities", "sizes", "bandwidth")
        found = {field: getattr(item, field) for field in fields}
        if "blurring" not in name:
            found["predict"] = item.predict(7 * queries[:, 0] if "plateau" in name else queries)
            found["cut labels"] = item.cut(2).labels
        found |= {"prominence": item.prominence}
        return found
    found = {field: value for field, value in vars(item).items() if not field.startswith("_")}
    return {**found, "cut labels": item.cut(2).labels, "cut means": item.cut(2).means}


if __name__ == "__main__":
    samples = make_samples()
    recorded = {name: (item, answers(name, item)) for name, item in samples.items()}
    with Path(sys.argv[1]).open("xb") as file:
        pickle.dump(recorded, file, protocol=4)
