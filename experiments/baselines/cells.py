"""The usual single-cell pipelines: components, perhaps Harmony, a graph of neighbours, and Leiden.

experiments/peers.py runs and scores them. They need scanpy, muon, harmonypy and igraph.

Modalities are told apart by name: "adt", "atac", and anything else is RNA. Values with negatives are taken as
components, and fractions as already logged. WNN is muon's, with an exact search for neighbours in place of its
approximate one.
"""

from collections.abc import Callable
from typing import Any
from unittest import mock

import harmonypy
import muon
import numpy as np
import pandas as pd
import scanpy as sc
import scipy.sparse as sp
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

N_COMPONENTS = 30
N_GENES = 2000
N_NEIGHBORS = 15
WNN_NEIGHBORS = 20
# Gene panels of this size at most keep their median depth, where others are scaled to 10,000 counts.
SMALL_PANEL = 200
# After BANKSY's settings for domains: the cells in a neighbourhood, its share, and the neighbours for Leiden.
TISSUE_NEIGHBORS = 18
NEIGHBORHOOD_SHARE = 0.8
DOMAIN_NEIGHBORS = 50
RESOLUTIONS = (0.02, 6.0)
N_BISECTIONS = 9


def scaled(name: str, modality: sc.AnnData) -> np.ndarray:
    """Z-scores, clipped at 10, of the centred log-ratios of proteins or the logged counts of variable genes."""
    modality = modality.copy()
    if name == "adt":
        logs = np.log1p(modality.X.toarray())
        modality.X = logs - logs.mean(1, keepdims=True)
    else:
        if not (modality.X.data % 1).any():
            sc.pp.normalize_total(modality, target_sum=1e4 if modality.n_vars > SMALL_PANEL else None)
            sc.pp.log1p(modality)
        if modality.n_vars > N_GENES:
            sc.pp.highly_variable_genes(modality, n_top_genes=N_GENES, subset=True)
    sc.pp.scale(modality, max_value=10)
    return np.asarray(modality.X)


def pca(values: np.ndarray) -> np.ndarray:
    return PCA(min(N_COMPONENTS, values.shape[1] - 1), random_state=0).fit_transform(values)


def components(name: str, modality: sc.AnnData) -> np.ndarray:
    """PCA, or for peaks LSI without its first component, which follows depth."""
    first = 1 if name == "atac" else 0
    if not sp.issparse(modality.X) and modality.X.min() < 0:
        return modality.X[:, first:N_COMPONENTS].copy()
    if name != "atac":
        return pca(scaled(name, modality))
    modality = modality.copy()
    muon.atac.pp.tfidf(modality, scale_factor=1e4)
    modality.X.data[~np.isfinite(modality.X.data)] = 0
    muon.atac.tl.lsi(modality, n_comps=N_COMPONENTS)
    return modality.obsm["X_lsi"][:, first:].copy()


def harmony(values: np.ndarray, obs: pd.DataFrame) -> np.ndarray:
    corrected = np.asarray(harmonypy.run_harmony(values.astype(float), obs, "batch", verbose=False).Z_corr)
    # Releases of harmonypy differ in which axis holds the cells.
    return corrected if len(corrected) == len(values) else corrected.T


def neighbor_means(data: sc.AnnData) -> np.ndarray:
    """The components of each cell's z-scores beside those of its neighbourhood in its section, as in BANKSY."""
    places = data.obsm["spatial"]
    sections = data.obs["batch"].cat.codes.to_numpy() if "batch" in data.obs else np.zeros(data.n_obs)
    heights = sections * 10.0 * np.ptp(places)
    own = scaled("rna", data)
    around = kneighbors_graph(np.c_[places, heights], TISSUE_NEIGHBORS) @ own
    around = (around - around.mean(0)) / around.std(0).clip(1e-9)
    return pca(np.c_[np.sqrt(1 - NEIGHBORHOOD_SHARE) * own, np.sqrt(NEIGHBORHOOD_SHARE) * around])


def with_neighbors(values: np.ndarray, n_neighbors: int) -> sc.AnnData:
    data = sc.AnnData(np.ascontiguousarray(values, np.float32))
    sc.pp.neighbors(data, n_neighbors, use="X", transformer="sklearn")
    return data


def knn(values: np.ndarray, n_neighbors: int = N_NEIGHBORS) -> sp.csr_matrix:
    return with_neighbors(values, n_neighbors).obsp["connectivities"]


def exact_neighbors(
    values: np.ndarray, n_neighbors: int, metric: Any, metric_kwds: dict[str, Any], **_: Any
) -> tuple[np.ndarray, np.ndarray | None, None]:
    """Stands in for muon's NN-descent, with the same distances: numba recompiles that for minutes on every call."""
    if isinstance(metric, str):
        distances, indices = NearestNeighbors(n_neighbors=n_neighbors).fit(values).kneighbors(values)
        return indices, distances, None
    points, n_cells, columns = metric_kwds["X"], metric_kwds["N"], metric_kwds["neighbors_indices"]
    links = sp.csr_array((np.ones(len(columns)), columns, metric_kwds["neighbors_indptr"]), shape=(n_cells, n_cells))
    shared, degree = (links @ links.T).tocsr(), links.sum(1)
    indices = np.empty((n_cells, n_neighbors), int)
    for cell in range(n_cells):
        row = slice(shared.indptr[cell], shared.indptr[cell + 1])
        others, common = shared.indices[row], shared.data[row]
        jaccard = common / (degree[cell] + degree[others] - common)
        distance = np.linalg.norm(points[others] - points[cell], axis=1) / metric_kwds["bbox_norm"]
        order = others[np.argsort(n_cells * jaccard - distance)]
        indices[cell] = np.resize(order[order != cell], n_neighbors)
    return indices, None, None


def wnn(embeddings: dict[str, np.ndarray]) -> sp.csr_matrix:
    """The weighted nearest neighbours of several modalities."""
    data = muon.MuData({name: with_neighbors(values, WNN_NEIGHBORS) for name, values in embeddings.items()})
    with mock.patch("muon._core.preproc.nearest_neighbors", exact_neighbors):
        muon.pp.neighbors(data)
    return data.obsp["connectivities"]


def leiden(graph: sp.csr_matrix, resolution: float, seed: int) -> np.ndarray:
    data = sc.AnnData(obs=pd.DataFrame(index=np.arange(graph.shape[0]).astype(str)))
    sc.tl.leiden(data, resolution, adjacency=graph, flavor="igraph", n_iterations=2, directed=False, random_state=seed)
    return data.obs["leiden"].astype(int).to_numpy()


def leiden_for(graph: sp.csr_matrix, count: int, seed: int) -> np.ndarray:
    """The partition nearest to `count` clusters that a bisection of the resolution finds."""
    (low, high), tried = RESOLUTIONS, []
    for _ in range(N_BISECTIONS):
        resolution = (low * high) ** 0.5
        tried.append(leiden(graph, resolution, seed))
        found = tried[-1].max() + 1
        if found == count:
            break
        low, high = (resolution, high) if found < count else (low, resolution)
    return min(tried, key=lambda labels: abs(labels.max() + 1 - count))


def graphs(data: Any) -> dict[str, Callable[[], sp.csr_matrix]]:
    """By name, what builds each graph that suits an AnnData or a MuData. None can use cells that lack a modality."""
    obs, parts = data.obs, getattr(data, "mod", {"rna": data})
    if any(part.n_obs < data.n_obs for part in parts.values()):
        return {}
    has_batches = "batch" in obs and obs["batch"].nunique() > 1
    found = {"pca": lambda: knn(components("rna", parts["rna"]))}
    if has_batches:
        found["harmony"] = lambda: knn(harmony(components("rna", parts["rna"]), obs))
    if len(parts) > 1:
        found["wnn"] = lambda: wnn({name: components(name, part) for name, part in parts.items()})
    if len(parts) > 1 and has_batches:
        found["harmony_wnn"] = lambda: wnn({name: harmony(components(name, part), obs) for name, part in parts.items()})
    if "spatial" in data.obsm:
        found["neighbor_means"] = lambda: knn(neighbor_means(data), DOMAIN_NEIGHBORS)
    if "spatial" in data.obsm and has_batches:
        found["neighbor_means_harmony"] = lambda: knn(harmony(neighbor_means(data), obs), DOMAIN_NEIGHBORS)
    return found
