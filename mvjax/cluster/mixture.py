"""Gaussians that share one covariance and have their own sizes."""

import numpy as np
from scipy.special import softmax

from mvjax.cluster.partition import Partition

_STEPS = 20
# The covariance is half trusted at this many samples per dimension, and otherwise taken as a sphere.
_SAMPLES_PER_DIMENSION = 15


class Mixture:
    """Fits mixtures to one embedding. scikit-learn's would whiten all rows once per cluster in each step."""

    def __init__(self, embedding: np.ndarray, spherical: bool = False) -> None:
        self.points = embedding.astype(np.float64)
        self.second_moment = self.points.T @ self.points
        n_samples, width = embedding.shape
        self.trust = 0 if spherical else n_samples / (n_samples + _SAMPLES_PER_DIMENSION * width)

    def refined(self, start: Partition, steps: int = _STEPS) -> Partition:
        """`start` after EM, for as long as every centre keeps samples."""
        scores, found = self.points @ start.weights + start.offsets, start
        for _ in range(steps):
            weights, offsets = self._maximize(softmax(scores, axis=1))
            scores = self.points @ weights + offsets
            if not np.bincount(scores.argmax(1), minlength=len(offsets)).all():
                break
            found = Partition(weights, offsets, start.cluster_of)
        return found

    def of_labels(self, labels: np.ndarray) -> Partition:
        """The linear discriminant of groups that are numbered without gaps."""
        groups = np.arange(labels.max() + 1)
        return Partition(*self._maximize(1.0 * (labels[:, None] == groups)), groups)

    def _maximize(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = shares.sum(0) + 1e-9
        centres = shares.T @ self.points / sizes[:, None]
        covariance = (self.second_moment - centres.T * sizes @ centres) / len(shares)
        sphere = ((1 - self.trust) * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))
        weights = np.linalg.solve(self.trust * covariance + sphere, centres.T)
        return weights, np.log(sizes / len(shares)) - (centres.T * weights).sum(0) / 2
