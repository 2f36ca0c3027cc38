"""The fitted clusters: centres in the embedding, which label old and new samples alike."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.utils.extmath import row_norms

from mvjax.clustering.kmeans import WardTree, best_kmeans, kmeans
from mvjax.clustering.separation import Evidence, merges, stand_apart, worst_leak

# Merged centres replace plain k-means only if they cut this many times fewer neighbour links.
_MERGE_GAIN = 2.5


class Partition(NamedTuple):
    centres: np.ndarray
    cluster_of: np.ndarray
    """The cluster of each centre. Plain k-means has one centre per cluster."""
    variance: np.ndarray
    """Of the samples along the line to the nearest other cluster: the scale of the probabilities."""

    @property
    def n_clusters(self) -> int:
        return int(self.cluster_of.max()) + 1

    def probabilities(self, embedding: np.ndarray, informed: np.ndarray) -> np.ndarray:
        """[samples, clusters], as if each cluster were a Gaussian around its nearest centre; even if not `informed`."""
        order = np.argsort(self.cluster_of, stable=True)
        starts = np.searchsorted(self.cluster_of[order], range(self.n_clusters))
        closeness = np.maximum.reduceat(_closeness(embedding, self.centres[order]), starts, axis=1)
        return softmax(closeness * informed[:, None] / self.variance, axis=1)

    def largest_first(self, labels: np.ndarray) -> "Partition":
        sizes = np.bincount(labels, minlength=self.n_clusters)
        return self._replace(cluster_of=np.argsort(np.argsort(-sizes, stable=True))[self.cluster_of])


def fit_partition(rng: np.random.Generator, embedding: np.ndarray, count: int, evidence: Evidence | None) -> Partition:
    """k-means. Given `evidence`, a finer k-means merged along the neighbour links wins where it is clearly cleaner.

    That keeps a large class whole beside small ones, where k-means would split it and lump the others.
    """
    tree = WardTree(rng, embedding)
    plain = best_kmeans(rng, embedding, count, tree)
    centres, cluster_of = plain.cluster_centers_, np.arange(count)
    if evidence is not None and count > 1:
        fine = kmeans(rng, embedding, tree.centres(min(2 * count + 8, len(embedding) // 4 + 1)))
        if (groups := merges(fine.labels_, evidence).get(count)) is not None:
            merged = groups[fine.labels_]
            cleaner = _MERGE_GAIN * worst_leak(merged, evidence) < worst_leak(plain.labels_, evidence)
            if cleaner and stand_apart(merged, evidence, lumped_by=plain.labels_):
                centres, cluster_of = fine.cluster_centers_, groups
    return Partition(centres, cluster_of, _variance(embedding, centres, cluster_of))


def _closeness(embedding: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Minus half the squared distance, up to a constant per row."""
    centres = centres.astype(np.float64)
    return embedding @ centres.T - row_norms(centres, squared=True) / 2


def _variance(embedding: np.ndarray, centres: np.ndarray, cluster_of: np.ndarray) -> np.ndarray:
    closeness = _closeness(embedding, centres)
    own = closeness.argmax(1)
    rival = np.where(cluster_of == cluster_of[own, None], -np.inf, closeness).argmax(1)
    line = centres[rival] - centres[own]
    squared_length = row_norms(line, squared=True).clip(1e-12)
    along = ((embedding - centres[own]) * line).sum(1) ** 2 / squared_length
    return np.asarray(max(along.mean(), 1e-4 * squared_length.mean()), np.float64)
