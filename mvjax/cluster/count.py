"""The main clusters: k-means and the mixture, at a given count or at the one that scores best."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count as count_from

import numpy as np
from sklearn.cluster import KMeans

from mvjax.cluster.inputs import Evidence
from mvjax.cluster.kmeans import WardTree, best_kmeans, kmeans
from mvjax.cluster.mixture import Mixture
from mvjax.cluster.partition import Partition, nearest_centre
from mvjax.cluster.separation import (
    conductances,
    explained_share,
    kept_together,
    neighbor_modularity,
    renumbered,
    silhouette,
)
from mvjax.ops.graphs import modularity
from mvjax.ops.linalg import few_threads, pairwise_distances, sample_rows

_SAMPLES_PER_CLUSTER = 4
_SCORED_ROWS = 2000
_ALWAYS_TRIED, _GROWTH = 30, 1.12
"""Every count up to 30 is tried, and then ever larger ones up to twice the best so far."""
_REFINED_COUNTS = 4
_WELL_APART = 0.995
"""The share of links between neighbours that stay within their cluster."""
_GRAPH_WEIGHT = 1.5
_PLATEAU, _CLEARLY_MORE = 9, 1.7


class Search:
    """Partitions of one `embedding` of the samples of `evidence`, and their scores."""

    def __init__(self, rng: np.random.Generator, embedding: np.ndarray, evidence: Evidence, mixture: bool) -> None:
        self.rng, self.embedding, self.evidence = rng, embedding, evidence
        self.mixture = Mixture(embedding, spherical=not mixture)
        self.tree = WardTree(rng, embedding)
        self._quick_fits: dict[int, KMeans] = {}
        self._scored = sample_rows(rng, len(embedding), _SCORED_ROWS)

    @few_threads()
    def fit(self, count: int, rng: np.random.Generator | None = None) -> Partition:
        """The tightest k-means, refined by the mixture unless the user's graph speaks against that.

        With an `rng` of its own, the fit leaves later ones as they would have been.
        """
        plain = nearest_centre(self.embedding, best_kmeans(rng or self.rng, self.embedding, count, self.tree))
        if not self.mixture.trust:
            return plain
        refined = self.mixture.refined(plain)
        if self.evidence.edges is None:
            return refined
        return max(refined, plain, key=lambda partition: self._modularity(partition.labels(self.embedding)))

    def fit_best_count(self) -> tuple[Partition, dict[int, float]]:
        """The best partition, and the score of each count, best first. The most promising are fitted in full."""
        scores = self.scan()
        first, *others = list(scores)[:_REFINED_COUNTS]
        partitions = {first: self.fit(first)}
        if kept_together(partitions[first].labels(self.embedding), self.evidence.neighbors) > _WELL_APART:
            # Fewer clusters only join some of these, which the quick k-means does as well.
            others = [count for count in others if count > first]
        partitions |= {count: self.fit(count) for count in others}
        refined = {count: self.score(partition.labels(self.embedding)) for count, partition in partitions.items()}
        while (best := max(refined, key=refined.__getitem__)) + 1 in scores.keys() - refined.keys():
            partitions[best + 1] = self.fit(best + 1)
            refined[best + 1] = self.score(partitions[best + 1].labels(self.embedding))
        scores = {count: score for count, score in (scores | refined).items() if score <= refined[best]}
        return self._elbow(partitions[best]), _best_first(scores)

    @few_threads()
    def scan(self) -> dict[int, float]:
        """The score of a quick k-means for each count, best first."""
        scores: dict[int, float] = {}
        for count in _counts():
            is_too_many = count > max(2, len(self.tree.points) // _SAMPLES_PER_CLUSTER)
            is_past_the_best = count > _ALWAYS_TRIED and not self._may_improve(count, scores)
            if is_too_many or is_past_the_best or self._quick(count).n_clusters < count:
                break
            scores[count] = self.score(self._quick(count).predict(self.embedding))
        return _best_first(scores) or {1: 0.0}

    def score(self, labels: np.ndarray) -> float:
        """The silhouette and the neighbours' modularity, less the links that are cut and the clusters' conductance.

        After a graph filter, cutting out a clique cuts hardly a link, so there every cluster's conductance adds up.
        """
        labels, neighbors = renumbered(labels), self.evidence.neighbors
        clarity = silhouette(self._distances, labels[self._scored])
        cut, conductance = (labels[neighbors] != labels[:, None]).mean(), conductances(labels, neighbors)
        if self.evidence.edges is None:
            return float(clarity + neighbor_modularity(labels, neighbors) - cut - 4 * conductance.mean())
        return float(
            1.5 * clarity + neighbor_modularity(labels, neighbors) - conductance.mean() - conductance.sum() / 2
        )

    def gain_among_gaussians(self, count: int) -> float | None:
        """What further centres usually take off the log inertia, if `count` clusters leave only plain Gaussians.

        Those gain the same little from each centre. Other data keeps gaining over half of what the BIC would charge.
        """
        n_rows = len(self.tree.points)
        if count + _PLATEAU > n_rows // _SAMPLES_PER_CLUSTER:
            return None
        inertias = np.array([self._quick(more).inertia_ for more in range(count, count + _PLATEAU)])
        usual_gain = float(np.median(-np.diff(np.log(inertias + 1e-12))))
        return usual_gain if usual_gain < np.log(n_rows) / n_rows / 2 else None

    def _quick(self, count: int) -> KMeans:
        """k-means on the tree's sample, from its cut."""
        if count not in self._quick_fits:
            self._quick_fits[count] = kmeans(self.rng, self.tree.points, self.tree.centres(count))
        return self._quick_fits[count]

    def _elbow(self, partition: Partition) -> Partition:
        """The score undercounts plain Gaussians that overlap: go on while a centre gains clearly more than usual."""
        if (usual_gain := self.gain_among_gaussians(len(partition.offsets))) is None:
            return partition
        for _ in range(_PLATEAU // 2):
            finer = self.fit(len(partition.offsets) + 1)
            before, after = (1 - explained_share(self.embedding, p.labels(self.embedding)) for p in (partition, finer))
            if after >= before * np.exp(-_CLEARLY_MORE * usual_gain):
                break
            partition = finer
        return partition

    def _modularity(self, labels: np.ndarray) -> float:
        """Of the nearest neighbours, and of the user's graph."""
        edges = self.evidence.edges
        return neighbor_modularity(labels, self.evidence.neighbors) + (
            0 if edges is None else _GRAPH_WEIGHT * modularity(edges, labels)
        )

    def _may_improve(self, count: int, scores: dict[int, float]) -> bool:
        """With many small clusters the score first falls, and then rises until their number is reached."""
        tried = list(scores)
        return count <= 2 * max(scores, key=scores.__getitem__) or scores[tried[-1]] > scores[tried[-5]]

    @cached_property
    def _distances(self) -> np.ndarray:
        return pairwise_distances(self.embedding[self._scored])


def _counts() -> Iterator[int]:
    yield from range(2, _ALWAYS_TRIED)
    yield from (round(_ALWAYS_TRIED * _GROWTH**step) for step in count_from())


def _best_first(scores: dict[int, float]) -> dict[int, float]:
    return dict(sorted(scores.items(), key=lambda item: -item[1]))
