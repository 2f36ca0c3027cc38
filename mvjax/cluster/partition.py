"""A linear rule on the embedding, which labels old and new samples alike."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.utils.extmath import row_norms

from mvjax.cluster.separation import renumbered

_TEMPERING_ROWS = 2000


class Partition(NamedTuple):
    """Each centre scores a sample as `embedding @ weights + offsets`, and a cluster scores as its best centre."""

    weights: np.ndarray
    offsets: np.ndarray
    cluster_of: np.ndarray
    """The cluster of each centre. Plain k-means has one centre per cluster."""

    def scores(self, embedding: np.ndarray) -> np.ndarray:
        """[samples, clusters]: log probabilities, up to a constant for each sample."""
        return group_maxima(embedding @ self.weights + self.offsets, self.cluster_of)

    def labels(self, embedding: np.ndarray) -> np.ndarray:
        """[samples]: the cluster that scores best."""
        return self.cluster_of[(embedding @ self.weights + self.offsets).argmax(1)]

    def only(self, centres: np.ndarray) -> Partition:
        """With those `centres` alone, and their clusters numbered without gaps."""
        return Partition(self.weights[:, centres], self.offsets[centres], renumbered(self.cluster_of[centres]))

    def tempered(self, embedding: np.ndarray, neighbors: np.ndarray) -> Partition:
        """The same labels, with probabilities softened until they best predict the labels of the `neighbors`."""
        rows = slice(None, None, 1 + len(embedding) // _TEMPERING_ROWS)
        scores, targets = self.scores(embedding[rows]), self.labels(embedding)[neighbors[rows]]

        def cross_entropy(log_temperature: float) -> float:
            probabilities = softmax(scores * np.exp(-log_temperature), axis=1)
            return -np.log(np.take_along_axis(probabilities, targets, axis=1) + 1e-12).mean()

        factor = np.exp(-minimize_scalar(cross_entropy, bounds=(0, 5), options={"xatol": 0.05}).x)
        return self._replace(weights=factor * self.weights, offsets=factor * self.offsets)


def group_maxima(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """[samples, groups]: the highest of the `scores`, [samples, members], in each of the `groups`, [members]."""
    order = np.argsort(groups, stable=True)
    starts = np.searchsorted(groups[order], range(groups.max() + 1))
    return np.maximum.reduceat(scores[:, order], starts, axis=1)


def nearest_centre(embedding: np.ndarray, centres: np.ndarray) -> Partition:
    """k-means' own rule. Probabilities are those of Gaussians as wide as the samples lie toward their runner-up."""
    centres, clusters = centres.astype(np.float64), np.arange(len(centres))
    offsets = -row_norms(centres, squared=True) / 2
    scores = embedding @ centres.T + offsets
    own = scores.argmax(1)
    rival = np.where(clusters == own[:, None], -np.inf, scores).argmax(1)
    line = centres[rival] - centres[own]
    squared_length = row_norms(line, squared=True).clip(1e-12)
    along = ((embedding - centres[own]) * line).sum(1) ** 2 / squared_length
    variance = max(along.mean(), 1e-4 * squared_length.mean())
    return Partition(centres.T / variance, offsets / variance, clusters)
