"""The region scores of the BSDS500 benchmark (Arbeláez, Maire, Fowlkes and Malik, 2011)."""

import numpy as np


def _entropy(shares):
    shares = shares[shares > 0]
    return -(shares * np.log2(shares)).sum()


def _against(labels, truth):
    found, true = labels.ravel().astype(np.int64), truth.ravel()
    columns, pixels = int(true.max()) + 1, found.size
    cells = (int(found.max()) + 1) * columns
    joint = np.bincount(found * columns + true, minlength=cells).reshape(-1, columns) / pixels
    ours, theirs = joint.sum(axis=1), joint.sum(axis=0)
    union = np.maximum(ours[:, None] + theirs - joint, 1 / pixels)
    split_by_one_only = (ours**2).sum() + (theirs**2).sum() - 2 * (joint**2).sum()
    return (
        (theirs * (joint / union).max(axis=0)).sum(),
        1 - split_by_one_only * pixels / (pixels - 1),
        2 * _entropy(joint) - _entropy(ours) - _entropy(theirs),
    )


def image_scores(labels, truths):
    """One row an annotator: covering, Rand index and variation of information. Labels are >= 0."""
    return np.array([_against(labels, truth) for truth in truths])


def set_scores(per_image):
    """Covering is a mean over all annotations, and the other two over the images."""
    by_image = np.mean([scores.mean(axis=0) for scores in per_image], axis=0)
    return np.concatenate(per_image)[:, 0].mean(), by_image[1], by_image[2]
