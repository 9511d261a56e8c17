"""Normalised cross-correlation as its formula states it."""

import numpy as np


def _patch(frame, top, left, shape):
    """The window with NaN outside the frame, as (pixels, channels)."""
    rows, columns = top + np.arange(shape[0]), left + np.arange(shape[1])
    inside = ((rows >= 0) & (rows < len(frame)))[:, None] & (columns >= 0)
    inside &= columns < frame.shape[1]
    values = frame[np.ix_(rows.clip(0, len(frame) - 1), columns.clip(0, frame.shape[1] - 1))]
    return np.where(inside.reshape(-1, 1), values.reshape(inside.size, -1), np.nan)


def score(first, second, y, x, window, vx, vy):
    """The score of the window centred at (y, x); -inf where there is none. NaN marks gaps."""
    top, left = round(y - (window[0] - 1) / 2), round(x - (window[1] - 1) / 2)
    a, b = _patch(first, top, left, window), _patch(second, top + vy, left + vx, window)
    own = ~np.isnan(a).any(axis=1)
    both = own & ~np.isnan(b).any(axis=1)
    if both.sum() < max(own.sum() / 2, len(a) / 8, 3):
        return -np.inf
    a, b = a[both] - a[both][0], b[both] - b[both][0]
    if not a.any() or not b.any():
        return -np.inf
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return (a * b).sum() / np.sqrt((a * a).sum()) / np.sqrt((b * b).sum())


def surface(first, second, y, x, window, search, guess=(0, 0)):
    """Scores over the range and a rim of one, which is -inf along an axis that is not searched."""
    result = np.full((2 * search[0] + 3, 2 * search[1] + 3), -np.inf)
    for row, column in np.ndindex(result.shape):
        vy, vx = row - search[0] - 1, column - search[1] - 1
        if (search[0] or not vy) and (search[1] or not vx):
            result[row, column] = score(first, second, y, x, window, vx + guess[0], vy + guess[1])
    return result


def margins(scores):
    """By how much each score of the range exceeds its highest neighbour."""
    around = np.lib.stride_tricks.sliding_window_view(scores.clip(-9), (3, 3))
    others = np.delete(around.reshape(*around.shape[:2], 9), 4, axis=-1).max(axis=-1)
    return np.where(np.isfinite(scores[1:-1, 1:-1]), around[..., 1, 1] - others, -9)
