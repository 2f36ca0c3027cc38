"""Gaussians that share one covariance and have their own sizes."""

import numpy as np
from scipy.special import softmax

from mvjax.cluster.partition import Partition

_STEPS, _SETTLED = 20, 1e-5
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
        scores, found = self._scores(start), start
        for _ in range(steps):
            step = Partition(*self._maximize(softmax(scores, axis=0)), start.cluster_of)
            scores = self._scores(step)
            if not np.bincount(scores.argmax(0), minlength=len(scores)).all():
                break
            found, previous = step, found
            if abs(found.weights - previous.weights).max() < _SETTLED * abs(found.weights).max():
                break
        return found

    def of_labels(self, labels: np.ndarray) -> Partition:
        """The linear discriminant of groups that are numbered without gaps."""
        groups = np.arange(labels.max() + 1)
        return Partition(*self._maximize(1.0 * (groups[:, None] == labels)), groups)

    def _scores(self, partition: Partition) -> np.ndarray:
        """[centres, samples]: NumPy reduces over few long rows much faster than along many short ones."""
        return partition.weights.T @ self.points.T + partition.offsets[:, None]

    def _maximize(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = shares.sum(1) + 1e-9
        centres = shares @ self.points / sizes[:, None]
        covariance = (self.second_moment - centres.T * sizes @ centres) / len(self.points)
        sphere = ((1 - self.trust) * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))
        weights = np.linalg.solve(self.trust * covariance + sphere, centres.T)
        return weights, np.log(sizes / len(self.points)) - (centres.T * weights).sum(0) / 2
