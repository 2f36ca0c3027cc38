"""Places samples on a plane so that neighbours in the embedding stay neighbours.

It follows UMAP's idea, attraction along a neighbour graph and repulsion from random samples, in a fraction of a
second. scikit-learn's t-SNE would take longer than the fit.
"""

import numpy as np
import scipy.sparse as sp

from mvjax.ops.linalg import principal_axes
from mvjax.ops.neighbors import nearest_points

N_SHOWN, MIN_SHOWN_PER_CLUSTER = 3000, 20
_N_NEIGHBORS, _N_REPELLING, _N_STEPS = 10, 8, 200
_START_SPREAD, _SMOOTHING_STEPS = 5, 30


def shown_rows(labels: np.ndarray) -> np.ndarray:
    """About `N_SHOWN` samples, and up to twice as many more, so that small clusters are among them."""
    _, cluster, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    per_cluster = min(MIN_SHOWN_PER_CLUSTER, 2 * N_SHOWN / len(sizes))
    share = np.maximum(N_SHOWN / len(labels), per_cluster / sizes)
    return np.flatnonzero(np.random.default_rng(0).random(len(labels)) < share[cluster])


def lay_out(points: np.ndarray) -> np.ndarray:
    """[points, 2], between 0 and 1. It takes no labels, so it cannot draw clusters that the points do not show."""
    if len(points) == 1:
        return np.full((1, 2), 0.5)
    rng, graph = np.random.default_rng(0), _neighbor_graph(points)
    places = _relax(_start(points, graph, rng), graph, rng)
    plane = np.column_stack([places.real, places.imag])
    plane -= (plane.min(0) + plane.max(0)) / 2
    return plane / np.ptp(plane, axis=0).max() + 0.5


def _start(points: np.ndarray, graph: sp.csr_array, rng: np.random.Generator) -> np.ndarray:
    """The first two principal components as complex numbers, with each point drawn toward its neighbours."""
    axes, _ = principal_axes(points, 2, rng)
    places = (points - points.mean(0)) @ axes @ np.array([1, 1j])[: axes.shape[1]]
    for _ in range(_SMOOTHING_STEPS):
        places = (places + graph @ places / np.diff(graph.indptr)) / 2
    jitter = rng.normal(0, 0.1, (len(points), 2)) @ [1, 1j]
    return (_START_SPREAD * places / (places.std() or 1) + jitter).astype(np.complex64)


def _neighbor_graph(points: np.ndarray) -> sp.csr_array:
    n_points = len(points)
    n_neighbors = min(_N_NEIGHBORS, max(1, n_points // 8))
    nearest = nearest_points(points, n_neighbors).ravel()
    sources = np.arange(n_points).repeat(n_neighbors)
    graph = sp.csr_array((np.ones(len(nearest), bool), (sources, nearest)), shape=(n_points, n_points))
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
