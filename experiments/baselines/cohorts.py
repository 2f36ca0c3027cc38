"""Methods for subtyping a cohort by several omics: SNF, NEMO, MOFA+ and PCA. Nothing is tuned per cohort.

experiments/peers.py runs and scores them. They need snfpy, mofapy2 and, for snfpy, scikit-learn below 1.6.

NEMO and MOFA+ handle missing views; SNF and PCA get the means in their place. NEMO is written out here, since its
authors' code is in R.
"""

import contextlib
import io
from collections.abc import Callable

import numpy as np
import snf as snfpy
from mofapy2.run.entry_point import entry_point
from sklearn.cluster import KMeans, spectral_clustering
from sklearn.decomposition import PCA
from sklearn.metrics import euclidean_distances, silhouette_score

COUNTS = np.arange(2, 16)
N_FACTORS = 10
N_STARTS = 20
SNF_NEIGHBORS = 20
KERNEL_WIDTH = 0.5
# NEMO takes the size of one of six equal subtypes as its number of neighbours.
NEMO_SUBTYPES = 6
# Non-negative values that reach above this are taken as sequencing counts.
LARGEST_LOG = 100

Cluster = Callable[[int | None], np.ndarray]
"""From a count, or None to choose it, to labels."""


def prepare(view: np.ndarray) -> np.ndarray:
    """Sequencing values logged, constant columns dropped, and the others standardised. NaN stays NaN."""
    values = view.astype(float)
    if np.nanmin(values) >= 0 and np.nanmax(values) > LARGEST_LOG:
        values = np.log2(1 + values)
    values = values[:, np.nanstd(values, 0) > 1e-9]
    centred = values - np.nanmean(values, 0)
    is_binary = np.isin(values[~np.isnan(values)], (0, 1)).all()
    # Standardising principal components would erase all structure.
    are_components = np.allclose(np.corrcoef(values[:, :5].T), np.eye(5), atol=1e-3)
    return centred if is_binary or are_components else centred / np.nanstd(values, 0)


def pca(views: list[np.ndarray], seed: int) -> Cluster:
    """k-means on the components of all views, each scaled to the same total variance."""
    filled = [np.nan_to_num(view) for view in views]
    joined = np.hstack([view / np.linalg.norm(view) for view in filled])
    return _kmeans_on(PCA(N_FACTORS, random_state=seed).fit_transform(joined), seed)


def snf(views: list[np.ndarray], seed: int) -> Cluster:
    """Similarity network fusion (Wang et al. 2014), with the count by the largest eigengap."""
    filled = [np.nan_to_num(view) for view in views]
    affinities = snfpy.make_affinity(filled, metric="euclidean", K=SNF_NEIGHBORS, mu=KERNEL_WIDTH, normalize=False)
    fused = snfpy.snf(affinities, K=SNF_NEIGHBORS)
    return _spectral_on(fused, COUNTS[_eigengaps(fused).argmax()], seed)


def nemo(views: list[np.ndarray], seed: int) -> Cluster:
    """NEMO (Rappoport and Shamir 2019): relative similarities, averaged over the views that both samples have."""
    n_samples = len(views[0])
    total, shared = np.zeros((2, n_samples, n_samples))
    for view in views:
        rows = np.flatnonzero(~np.isnan(view).all(1))
        total[np.ix_(rows, rows)] += _relative_similarity(np.nan_to_num(view[rows]))
        shared[np.ix_(rows, rows)] += 1
    affinity = total / shared.clip(1)
    comparable = (shared > 0) & ~np.eye(n_samples, dtype=bool)
    affinity[shared == 0] = affinity[comparable].mean()
    return _spectral_on(affinity, COUNTS[(_eigengaps(affinity) * COUNTS).argmax()], seed)


def mofa(views: list[np.ndarray], seed: int) -> Cluster:
    """k-means on the Gaussian factors of MOFA+, trained in its fast mode."""
    with contextlib.redirect_stdout(io.StringIO()):
        model = entry_point()
        model.set_data_options(scale_views=True, use_float32=True)
        model.set_data_matrix([[view.copy()] for view in views], likelihoods=["gaussian"] * len(views))
        model.set_model_options(factors=N_FACTORS)
        model.set_train_options(iter=100, convergence_mode="fast", seed=seed + 1, quiet=True)
        model.build()
        model.run()
    return _kmeans_on(model.model.nodes["Z"].getExpectation(), seed)


METHODS = {"snf": snf, "nemo": nemo, "mofa": mofa, "pca": pca}


def _relative_similarity(values: np.ndarray) -> np.ndarray:
    n_neighbors = round(len(values) / NEMO_SUBTYPES)
    distance = euclidean_distances(values, squared=True)
    near = np.sort(distance, 1)[:, 1 : n_neighbors + 1].mean(1)
    width = KERNEL_WIDTH * (near[:, None] + near + distance) / 3 + 1e-12
    similar = np.exp(-0.5 * (distance / width) ** 2) / width
    similar *= similar >= np.sort(similar, 1)[:, [-n_neighbors]]
    similar /= similar.sum(1, keepdims=True)
    return similar + similar.T


def _kmeans_on(points: np.ndarray, seed: int) -> Cluster:
    """The count is chosen by the silhouette."""

    def cluster(count: int | None) -> np.ndarray:
        if count is None:
            return max(map(cluster, COUNTS.tolist()), key=lambda labels: silhouette_score(points, labels))
        return KMeans(count, n_init=N_STARTS, random_state=seed).fit_predict(points)

    return cluster


def _spectral_on(affinity: np.ndarray, chosen: int, seed: int) -> Cluster:
    return lambda count: spectral_clustering(affinity, n_clusters=count or chosen, random_state=seed, n_init=N_STARTS)


def _eigengaps(affinity: np.ndarray) -> np.ndarray:
    """The gap of the normalised Laplacian after each of COUNTS eigenvalues."""
    links = (affinity + affinity.T) / 2
    np.fill_diagonal(links, 0)
    scale = links.sum(1).clip(1e-12) ** -0.5
    eigenvalues = 1 - np.linalg.eigvalsh(scale[:, None] * links * scale)[::-1]
    return np.diff(eigenvalues)[COUNTS - 1]
