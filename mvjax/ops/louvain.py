"""Communities by modularity (Blondel et al. 2008), with many nodes moving at once so that SciPy does the work."""

import numpy as np
import scipy.sparse as sp

from mvjax.ops.graphs import row_of_entries

_MOST_SWEEPS = 30
_MOVING_SHARE = 0.7
"""If all nodes moved at once, pairs of them would swap places for ever."""
_SETTLED_SHARE = 0.002


def louvain(rng: np.random.Generator, edges: sp.csr_array, resolution: float) -> np.ndarray:
    """The community of each node of a symmetric graph. A higher `resolution` gives smaller ones."""
    labels, merged = np.arange(edges.shape[0]), edges
    while True:
        groups = move_nodes(rng, merged, np.arange(merged.shape[0]), resolution)
        if groups.max() + 1 == len(groups):
            return move_nodes(rng, edges, labels, resolution)
        labels, merged = groups[labels], links_between(merged, groups)


def move_nodes(rng: np.random.Generator, edges: sp.csr_array, labels: np.ndarray, resolution: float) -> np.ndarray:
    """Move nodes to the neighbouring community that raises modularity most. The result is numbered without gaps."""
    degrees, loops, labels = edges.sum(1), edges.diagonal(), labels.astype(np.int32)
    costs = resolution * degrees / max(degrees.sum(dtype=np.float64), 1e-12)
    restless = np.flatnonzero(degrees > loops)
    for _ in range(_MOST_SWEEPS):
        if len(restless) <= _SETTLED_SHARE * len(labels):
            break
        is_moving = rng.random(len(restless)) < _MOVING_SHARE
        nodes, volumes = restless[is_moving], np.bincount(labels, degrees, len(labels))
        rows = edges[nodes]
        votes = rows @ membership(labels, len(labels))
        voters = row_of_entries(votes)
        # The jitter breaks ties, and is too small to outweigh a real gain.
        gains = (
            votes.data * (1 + 1e-4 * rng.random(votes.nnz, np.float32)) - costs[nodes][voters] * volumes[votes.indices]
        )
        is_own = votes.indices == labels[nodes][voters]
        staying = costs[nodes] * (degrees[nodes] - volumes[labels[nodes]]) - loops[nodes]
        staying[voters[is_own]] += votes.data[is_own] * (1 + 1e-4)
        gains[is_own] = -np.inf
        best = np.maximum.reduceat(gains, votes.indptr[:-1])
        chosen = np.flatnonzero((gains == best[voters]) & (best > staying)[voters])
        labels[nodes[voters[chosen]]] = votes.indices[chosen]

        stirred = np.zeros(len(labels), bool)
        stirred[restless[~is_moving]] = stirred[rows[best > staying].indices] = True
        restless = np.flatnonzero(stirred)
    return np.unique(labels, return_inverse=True)[1]


def membership(labels: np.ndarray, count: int) -> sp.csr_array:
    """[nodes, count]: 1 in the column of each node's label."""
    starts = np.arange(len(labels) + 1, dtype=np.int32)
    return sp.csr_array((np.ones(len(labels), np.float32), labels.astype(np.int32), starts), (len(labels), count))


def links_between(edges: sp.csr_array, labels: np.ndarray) -> sp.csr_array:
    """[groups, groups]: the edge weight between each two groups, and twice that within each."""
    members = membership(labels, labels.max() + 1)
    return members.T.tocsr() @ (edges @ members)


def fitted_resolution(edges: sp.csr_array, labels: np.ndarray) -> float:
    """The resolution at which modularity is the likelihood of a planted partition like this one (Newman 2016)."""
    links = links_between(edges, labels)
    total = links.sum(dtype=np.float64)
    inside, expected = links.trace() / total, ((links.sum(1) / total) ** 2).sum()
    rate_inside, rate_between = inside / expected, max(1 - inside, 1 / total) / max(1 - expected, 1e-12)
    return float((rate_inside - rate_between) / np.log(rate_inside / rate_between)) if inside > expected else 1.0
