"""The fitted clusters: a linear rule on the embedding, which labels old and new samples alike."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.utils.extmath import row_norms

from mvjax.cluster.kmeans import WardTree, best_kmeans, kmeans
from mvjax.cluster.separation import CLEAN_CONDUCTANCE, Evidence, merges, stand_apart, worst_conductance
from mvjax.cluster.strength import lumps_classes
from mvjax.ops.linalg import row_blocks

# Merged centres replace plain k-means only if they cut this many times fewer neighbour links.
_MERGE_GAIN = 2.5
_TEMPERING_ROWS = 2000


class Partition(NamedTuple):
    """Each centre scores a sample as `embedding @ weights + offsets`, and a cluster scores as its best centre."""

    weights: np.ndarray
    offsets: np.ndarray
    cluster_of: np.ndarray
    """The cluster of each centre. Plain k-means has one centre per cluster."""

    @property
    def n_clusters(self) -> int:
        return int(self.cluster_of.max()) + 1

    def probabilities(self, embedding: np.ndarray, informed: np.ndarray | bool = True) -> np.ndarray:
        """[samples, clusters]; all equal for a sample that is not `informed`."""
        order = np.argsort(self.cluster_of, stable=True)
        starts = np.searchsorted(self.cluster_of[order], range(self.n_clusters))
        scores = np.maximum.reduceat(embedding @ self.weights[:, order] + self.offsets[order], starts, axis=1)
        return softmax(scores * np.reshape(informed, (-1, 1)), axis=1)

    def tempered(self, embedding: np.ndarray, neighbors: np.ndarray) -> "Partition":
        """The same labels, with probabilities softened until they best predict the labels of the `neighbors`."""
        labels = self.probabilities(embedding).argmax(1)
        rows = slice(None, None, 1 + len(labels) // _TEMPERING_ROWS)

        def softened(log_temperature: float) -> Partition:
            factor = np.exp(-log_temperature)
            return self._replace(weights=factor * self.weights, offsets=factor * self.offsets)

        def cross_entropy(log_temperature: float) -> float:
            probabilities = softened(log_temperature).probabilities(embedding[rows])
            return -np.log(np.take_along_axis(probabilities, labels[neighbors[rows]], axis=1) + 1e-12).mean()

        return softened(minimize_scalar(cross_entropy, bounds=(0, 5), options={"xatol": 0.05}).x)

    def decide(self, embedding: np.ndarray, informed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The label of each sample and its probability."""
        labels, confidence = np.empty(len(embedding), int), np.empty(len(embedding))
        for rows in row_blocks(len(embedding), len(self.offsets) + embedding.shape[1]):
            probabilities = self.probabilities(embedding[rows], informed[rows])
            labels[rows], confidence[rows] = probabilities.argmax(1), probabilities.max(1)
        return np.where(informed, labels, -1), confidence

    def largest_first(self, labels: np.ndarray, informed: np.ndarray) -> tuple["Partition", np.ndarray]:
        """The partition and its `labels`, renumbered by size. Samples that are not `informed` keep -1."""
        rank = np.argsort(np.argsort(-np.bincount(labels[informed], minlength=self.n_clusters), stable=True))
        return self._replace(cluster_of=rank[self.cluster_of]), np.where(informed, rank[labels], -1)


def find_centres(
    rng: np.random.Generator, embedding: np.ndarray, count: int, evidence: Evidence | None
) -> tuple[np.ndarray, np.ndarray]:
    """Centres and the cluster of each, by k-means.

    Given `evidence`, a finer k-means merged along the neighbour links wins where it is clearly cleaner. That keeps a
    large class whole beside small ones, where k-means would split it and lump the others.
    """
    tree = WardTree(rng, embedding)
    plain = best_kmeans(rng, embedding, count, tree)
    if evidence is not None and count > 1:
        fine = kmeans(rng, embedding, tree.centres(min(2 * count + 8, len(embedding) // 4 + 1)))
        groups = merges(fine.labels_, evidence).get(count)
        if groups is not None and _is_better(rng, groups[fine.labels_], plain.labels_, evidence):
            return fine.cluster_centers_, groups
    return plain.cluster_centers_, np.arange(len(plain.cluster_centers_))


def nearest_centre(embedding: np.ndarray, centres: np.ndarray, cluster_of: np.ndarray) -> Partition:
    """k-means' own rule. Probabilities are those of Gaussians as wide as the samples lie toward their runner-up."""
    centres = centres.astype(np.float64)
    offsets = -row_norms(centres, squared=True) / 2
    scores = embedding @ centres.T + offsets
    own = scores.argmax(1)
    rival = np.where(cluster_of == cluster_of[own, None], -np.inf, scores).argmax(1)
    line = centres[rival] - centres[own]
    squared_length = row_norms(line, squared=True).clip(1e-12)
    along = ((embedding - centres[own]) * line).sum(1) ** 2 / squared_length
    variance = max(along.mean(), 1e-4 * squared_length.mean())
    return Partition(centres.T / variance, offsets / variance, cluster_of)


def _is_better(rng: np.random.Generator, merged: np.ndarray, plain: np.ndarray, evidence: Evidence) -> bool:
    return (
        worst_conductance(merged, evidence) < min(CLEAN_CONDUCTANCE, worst_conductance(plain, evidence) / _MERGE_GAIN)
        and stand_apart(merged, evidence, lumped_by=plain)
        and not lumps_classes(rng, evidence.points, merged, plain)
    )
