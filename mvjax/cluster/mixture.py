"""Refining k-means clusters into Gaussians that share one covariance and have their own sizes."""

import numpy as np
from scipy.special import softmax
from sklearn.utils.extmath import row_norms

from mvjax.cluster.partition import Partition
from mvjax.cluster.separation import HALVES_OF_ONE, overlaps
from mvjax.ops.linalg import group_means

_STEPS = 20
# The covariance is half trusted at this many samples per dimension, and otherwise taken as a sphere.
_SAMPLES_PER_DIMENSION = 15
_RARE_SHARE = 0.005
_APART = 0.33
_CLEAR_GAIN = 0.05


def as_mixture(embedding: np.ndarray, start: Partition) -> Partition:
    """Refine `start` by EM, for as long as every centre keeps samples."""
    points = embedding.astype(np.float64)
    refined = _expectation_maximization(points, softmax(points @ start.weights + start.offsets, axis=1))
    return start if refined is None else Partition(*refined, start.cluster_of)


def rescue_rare(embedding: np.ndarray, start: Partition) -> Partition:
    """Move a centre of the two clusters that overlap most to the samples that fit worst, if that clears the overlap.

    A cluster of a few dozen among the training samples rarely gets a centre; among many more, it shows.
    """
    scores, count = embedding @ start.weights + start.offsets, start.n_clusters
    labels = scores.argmax(1)
    if len(start.offsets) > count or len(np.unique(labels)) < max(count, 3):
        return start
    overlap, sizes = overlaps(embedding, labels), np.bincount(labels)
    if overlap.max() < _APART:
        return start
    free = min(np.unravel_index(overlap.argmax(), overlap.shape), key=sizes.__getitem__)
    scores[:, free] = -np.inf
    labels = scores.argmax(1)
    residuals = embedding - group_means(embedding, labels)[labels]
    misfit = row_norms(residuals @ np.linalg.cholesky(np.linalg.inv(_shrunk(np.cov(residuals.T), len(labels)))))
    labels[misfit >= np.quantile(misfit, 1 - _RARE_SHARE)] = free
    if (refined := _expectation_maximization(embedding.astype(np.float64), np.eye(count)[labels])) is None:
        return start
    found = overlaps(embedding, (embedding @ refined[0] + refined[1]).argmax(1))
    return (
        Partition(*refined, start.cluster_of)
        if found.max() < min(overlap.max() - _CLEAR_GAIN, HALVES_OF_ONE)
        else start
    )


def _expectation_maximization(points: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Weights and offsets. scikit-learn's tied mixture would whiten all rows once per cluster in each step."""
    second_moment, found = points.T @ points, None
    for _ in range(_STEPS):
        sizes = shares.sum(0) + 1e-9
        centres = shares.T @ points / sizes[:, None]
        covariance = (second_moment - centres.T * sizes @ centres) / len(points)
        weights = np.linalg.solve(_shrunk(covariance, len(points)), centres.T)
        offsets = np.log(sizes / len(points)) - (centres.T * weights).sum(0) / 2
        scores = points @ weights + offsets
        if not np.bincount(scores.argmax(1), minlength=len(sizes)).all():
            break
        shares, found = softmax(scores, axis=1), (weights, offsets)
    return found


def _shrunk(covariance: np.ndarray, n_samples: int) -> np.ndarray:
    covariance = np.atleast_2d(covariance)
    trust = n_samples / (n_samples + _SAMPLES_PER_DIMENSION * len(covariance))
    return trust * covariance + ((1 - trust) * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))
