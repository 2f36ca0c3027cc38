"""How well each cluster recurs when the samples are resampled: Hennig's (2007) mean Jaccard index."""

import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import ward
from scipy.spatial.distance import squareform
from sklearn.metrics.cluster import contingency_matrix

from mvjax.ops.linalg import pairwise_distances
from mvjax.ops.louvain import fitted_resolution, move_nodes

_DRAWS, _KEPT_SHARE = 10, 0.7
_ROWS, _ROWS_PER_CLUSTER = 1200, 15
_GRAPH_DRAWS = 2


def stability_in_embedding(
    rng: np.random.Generator, embedding: np.ndarray, labels: np.ndarray, count: int
) -> np.ndarray:
    """[count]: each cluster's best match among all branches of Ward's hierarchy of a resample, which needs no count."""
    sizes = np.bincount(labels + 1, minlength=count + 1)[1:]
    chances = np.maximum(_ROWS / sizes.sum(), _ROWS_PER_CLUSTER / sizes.clip(1))
    rows = np.flatnonzero((labels >= 0) & (rng.random(len(labels)) < chances[labels]))
    distances = pairwise_distances(embedding[rows])
    matches = np.full((_DRAWS, count), np.nan)
    for draw in range(_DRAWS):
        kept = rng.permutation(len(rows))[: max(2, round(_KEPT_SHARE * len(rows)))]
        members = np.zeros((2 * len(kept) - 1, count), np.float32)
        members[np.arange(len(kept)), labels[rows[kept]]] = 1
        merges = ward(squareform(distances.take(kept, 0).take(kept, 1), checks=False))[:, :2].astype(int)
        for branch, (left, right) in enumerate(merges, len(kept)):
            members[branch] = members[left] + members[right]
        # A lone sample would always match itself.
        matches[draw] = np.where(members[-1] > 0, _best_jaccard(members[len(kept) :], members[-1]), np.nan)
    return np.nansum(matches, axis=0) / np.isfinite(matches).sum(0).clip(1)


def stability_in_graph(rng: np.random.Generator, graph: sp.csr_array, labels: np.ndarray, count: int) -> np.ndarray:
    """[count]: each community's best match once some edges are dropped and the nodes have moved."""
    linked, upper = labels >= 0, sp.triu(graph, format="csr")
    resolution, matches = fitted_resolution(graph, labels + 1), np.zeros(count)
    for _ in range(_GRAPH_DRAWS):
        kept = sp.csr_array(
            (upper.data * (rng.random(upper.nnz) < _KEPT_SHARE), upper.indices, upper.indptr), upper.shape
        )
        moved = move_nodes(rng, kept + kept.T, labels + 1, resolution)
        table = sp.coo_array(contingency_matrix(moved[linked], labels[linked], sparse=True))
        table.data = table.data / (table.sum(1)[table.row] + table.sum(0)[table.col] - table.data)
        matches[np.unique(labels[linked])] += table.max(0).toarray() / _GRAPH_DRAWS
    return matches


def _best_jaccard(members: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return (members / (members.sum(1, keepdims=True) + sizes - members)).max(0)
