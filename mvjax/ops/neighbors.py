"""Exact nearest neighbours among the training samples, whose number is capped."""

import numpy as np

from mvjax.ops.linalg import row_blocks


def nearest_neighbors(queries: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
    """For each row i, the rows j != i with the largest `queries[i] @ keys[j]`, largest first."""
    count = min(count, len(keys) - 1)
    found = np.empty((len(keys), count), np.int32)
    for rows in row_blocks(len(keys), len(keys)):
        distance = -queries[rows] @ keys.T
        np.fill_diagonal(distance[:, rows], np.inf)
        nearest = np.argpartition(distance, count - 1)[:, :count]
        found[rows] = np.take_along_axis(nearest, np.take_along_axis(distance, nearest, 1).argsort(stable=True), 1)
    return found


def nearest_in_views(views: np.ndarray, present: np.ndarray, count: int) -> np.ndarray:
    """The nearest rows of [samples, views, width], over the views that each sample has.

    A view that the other sample lacks counts as unrelated, so that gaps do not attract one another.
    """
    flat, lengths = (views * present[..., None]).reshape(len(views), -1), (views**2).sum(2) * present
    lengths = np.where(present, lengths, lengths.sum(0) / present.sum(0).clip(1)).astype(np.float32)
    return nearest_neighbors(np.hstack([flat, present]), np.hstack([flat, -lengths / 2]), count)


def nearest_points(points: np.ndarray, count: int) -> np.ndarray:
    """The nearest rows of [samples, width], by Euclidean distance."""
    return nearest_in_views(points[:, None], np.ones((len(points), 1), bool), count)
