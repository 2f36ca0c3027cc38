"""Places samples on a plane so that neighbours in the embedding stay neighbours.

It follows UMAP's idea, attraction along a neighbour graph and repulsion from random samples, in a fraction of a
second. scikit-learn's t-SNE would take longer than the fit.
"""

import numpy as np
import scipy.sparse as sp

from mvjax.report.clustering import Clustering

N_SHOWN, MIN_SHOWN_PER_CLUSTER = 3000, 20
_N_NEIGHBORS, _N_REPELLING, _N_STEPS = 10, 8, 200


def lay_out(clustering: Clustering) -> tuple[np.ndarray, np.ndarray]:
    """The rows of about `N_SHOWN` samples, with every cluster among them, and their x and y between 0 and 1."""
    rng = np.random.default_rng(0)
    labels = clustering.labels
    share = np.maximum(N_SHOWN / len(labels), MIN_SHOWN_PER_CLUSTER / np.maximum(clustering.sizes, 1))
    rows = np.flatnonzero(rng.random(len(labels)) < share[labels])
    if len(rows) == 1:
        return rows, np.full((1, 2), 0.5)
    points = clustering.embedding[rows].astype(np.float32)
    points -= points.mean(0)
    places = _relax(_start(points, labels[rows], rng), _neighbor_graph(points), rng)
    plane = np.column_stack([places.real, places.imag])
    plane -= (plane.min(0) + plane.max(0)) / 2
    return rows, plane / np.ptp(plane, axis=0).max() + 0.5


def _start(points: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each sample near its cluster's centre, on the centres' two main axes, as a complex number."""
    clusters, labels = np.unique(labels, return_inverse=True)
    centres = np.stack([points[labels == cluster].mean(0) for cluster in range(len(clusters))])
    axes = np.linalg.svd(centres, full_matrices=False)[0][:, :2]
    places = axes @ np.array([1, 1j])[: axes.shape[1]] * 4 * np.sqrt(len(centres))
    return (places[labels] + rng.normal(0, 0.3, (len(points), 2)) @ [1, 1j]).astype(np.complex64)


def _neighbor_graph(points: np.ndarray) -> sp.csr_array:
    n_points = len(points)
    n_neighbors = min(_N_NEIGHBORS, max(1, n_points // 8))
    distances = points @ (-2 * points.T)
    distances += (points**2).sum(1)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argpartition(n_neighbors - 1)[:, :n_neighbors].ravel()
    sources = np.arange(n_points).repeat(n_neighbors)
    graph = sp.csr_array((np.ones(len(nearest), bool), (sources, nearest)), shape=distances.shape)
    return graph + graph.T


def _relax(places: np.ndarray, graph: sp.csr_array, rng: np.random.Generator) -> np.ndarray:
    degrees = np.diff(graph.indptr)
    for rate in np.linspace(1.5, 0, _N_STEPS, endpoint=False, dtype=np.float32):
        toward = places[graph.indices] - places.repeat(degrees)
        pull = np.add.reduceat(toward * (1 / (1 + np.abs(toward) ** 2)), graph.indptr[:-1]) / degrees
        away = places - places[rng.integers(len(places), size=(_N_REPELLING, len(places)))]
        squared = np.abs(away) ** 2
        push = (away * (1 / ((0.1 + squared) * (1 + squared)))).mean(0)
        places += rate * (pull + 4 * push)
    return places
