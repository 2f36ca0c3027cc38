"""Choosing the number of clusters without labels."""

import numpy as np
from sklearn.metrics import euclidean_distances

from mvjax.cluster.kmeans import WardTree, kmeans
from mvjax.cluster.separation import (
    CLEAN_CONDUCTANCE,
    Evidence,
    conductances,
    merges,
    neighbor_modularity,
    stand_apart,
    worst_conductance,
)
from mvjax.cluster.strength import lumps_classes
from mvjax.ops.linalg import group_sums, sample_rows

_COUNTS = (*range(2, 31), 33, 36, 40, 45, 50, 60, 70, 80, 90, 100, 115, 130, 150)
_SAMPLES_PER_CLUSTER = 4
_SCORED_ROWS = 2000
_CONDUCTANCE_WEIGHT = 4


def score_counts(rng: np.random.Generator, embedding: np.ndarray, evidence: Evidence) -> dict[int, float]:
    """A score for each count tried, the chosen one first: the silhouette, plus how well neighbours stay together.

    The finest partition into clusters of low conductance that stand apart wins whatever its score.
    """
    tree = WardTree(rng, embedding)
    scored = sample_rows(rng, len(embedding), _SCORED_ROWS)
    distances = euclidean_distances(embedding[scored])
    candidates: dict[int, np.ndarray] = {}
    scores: dict[int, float] = {}

    def score(labels: np.ndarray) -> float:
        cut = (labels[evidence.neighbors] != labels[:, None]).mean()
        conductance = conductances(labels, evidence).mean()  # The worst would grow with the count alone.
        links = neighbor_modularity(labels, evidence.neighbors) - cut - _CONDUCTANCE_WEIGHT * conductance
        return float(_silhouette(distances, labels[scored]) + links)

    for count in _COUNTS:
        if count <= max(2, len(embedding) // _SAMPLES_PER_CLUSTER) and len(centres := tree.centres(count)) == count:
            candidates[count] = kmeans(rng, tree.points, centres).predict(embedding)
            scores[count] = score(candidates[count])
    if not scores:
        return {1: 0.0}
    best = max(scores, key=scores.__getitem__)
    fine = candidates[min(candidates, key=lambda count: abs(count - 2 * best - 8))]
    merged = {count: groups[fine] for count, groups in merges(fine, evidence).items()}
    clean = [
        (count, labels)
        for count, labels in (*candidates.items(), *merged.items())
        if worst_conductance(labels, evidence) < CLEAN_CONDUCTANCE and stand_apart(labels, evidence)
    ]
    if clean:
        count, labels = max(clean, key=lambda pair: pair[0])
        has_large_class = np.bincount(labels).max() > len(labels) / 2
        if count >= best or (has_large_class and not lumps_classes(rng, evidence.points, labels, candidates[best])):
            best, scores[count] = count, score(labels)
    return {best: scores[best]} | dict(sorted(scores.items(), key=lambda item: -item[1]))


def _silhouette(distances: np.ndarray, labels: np.ndarray) -> float:
    """scikit-learn's mean silhouette, as one product, which is quicker over dozens of counts."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes, own = np.bincount(labels), (labels, np.arange(len(labels)))
    if len(sizes) < 2:
        return 0.0
    means = group_sums(distances, labels, len(sizes)) / sizes[:, None]
    inside = means[own] * sizes[labels] / (sizes[labels] - 1).clip(1)
    means[own] = np.inf
    outside = means.min(0)
    return float(((outside - inside) / np.maximum(inside, outside).clip(1e-12) * (sizes[labels] > 1)).mean())
