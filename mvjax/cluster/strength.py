"""Whether the clusters are more than slices of one cloud."""

import numpy as np

from mvjax.cluster.kmeans import kmeans
from mvjax.cluster.separation import HALVES_OF_ONE, explained_share, overlaps
from mvjax.ops.linalg import sample_rows

_COMPARED_ROWS = 2000
_PLAINLY_APART = 0.25
# Real clusters overlap less than a cloud's slices by this factor, or explain more variance by that one.
_LESS_OVERLAP, _MORE_EXPLAINED = 0.75, 1.15
_MUCH_LESS = 0.8


def are_distinct(rng: np.random.Generator, points: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the density dips between clusters, by more than when k-means cuts a Gaussian of the same covariance."""
    labels = np.unique(labels, return_inverse=True)[1]
    count = labels.max() + 1
    if count < 2 or (overlap := _typical_overlap(points, labels)) >= HALVES_OF_ONE:
        return False
    if overlap < _PLAINLY_APART:
        return True
    real = points[sample_rows(rng, len(points), _COMPARED_ROWS)]
    real = real - real.mean(0)
    cloud = rng.standard_normal((len(real), len(real)), np.float32) @ real

    def cut(x: np.ndarray) -> tuple[np.ndarray, float]:
        fit = kmeans(rng, x, count, n_starts=3 if count < 10 else 1)
        return fit.labels_, 1 - fit.inertia_ / (len(x) * x.var(0).sum())

    slices, explained = cut(cloud)
    if overlap < _LESS_OVERLAP * _typical_overlap(cloud, slices):
        return True
    # Preprocessing shortens a cloud's tails, which alone lets two halves explain more.
    return bool(count > 2 and cut(real)[1] > _MORE_EXPLAINED * explained)


def lumps_classes(rng: np.random.Generator, points: np.ndarray, labels: np.ndarray, plain: np.ndarray) -> bool:
    """Whether `labels` explain much less than k-means' `plain` ones, which find real groups in their largest cluster.

    So it is when groups of near-duplicates, which are cleanly apart from everything, have taken the other clusters.
    """
    if explained_share(points, labels) > _MUCH_LESS * explained_share(points, plain):
        return False
    largest = labels == np.bincount(labels).argmax()
    return are_distinct(rng, points[largest], plain[largest])


def _typical_overlap(points: np.ndarray, labels: np.ndarray) -> float:
    return float(np.median(overlaps(points, labels).max(1)))
