"""How far clusters stand apart, and how good a partition is."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import row_norms

from mvjax.ops.linalg import group_means, group_sums

CONTINUUM = 12**0.5
"""The separation of the two halves of a uniform gradient."""
HALVES_OF_ONE = 2.65
"""That of the two halves of one Gaussian."""
_LEAST_SIZE = 4


def separations(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[clusters, clusters]: the distance between two centres, in deviations along the line between them.

    That is the sensitivity index d', less the distance that two draws from one cloud would have: a few samples have
    an uncertain centre, and near-duplicates count as one sample. It is infinite on the diagonal.
    """
    sizes, centres = np.bincount(labels), group_means(points, labels)
    residuals, n_free = points - centres[labels], (sizes - 1).clip(1)
    along = residuals @ centres.T
    along -= along[np.arange(len(labels)), labels, None]
    spreads = group_sums(along**2, labels, len(sizes)) / n_free[:, None]
    squared_distances = cdist(centres, centres, "sqeuclidean").clip(1e-12)
    variances = (spreads + spreads.T) / 2 / squared_distances

    squared_radii = np.bincount(labels, row_norms(residuals, squared=True)) / n_free
    uncertainty, ratios = squared_radii / sizes.clip(1), _spread_ratios(squared_radii, sizes)
    as_one_sample = (1 - ratios) * np.maximum.outer(squared_radii, squared_radii)
    excess = squared_distances - np.add.outer(uncertainty, uncertainty) - as_one_sample
    found = np.sqrt(excess.clip(0) / variances.clip(1e-12)) * (np.minimum.outer(sizes, sizes) >= _LEAST_SIZE)
    np.fill_diagonal(found, np.inf)
    return found


def spread_ratios(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[clusters, clusters]: the variance of the smaller cluster over that of the larger, and at most 1."""
    sizes, residuals = np.bincount(labels), points - group_means(points, labels)[labels]
    return _spread_ratios(np.bincount(labels, row_norms(residuals, squared=True)) / (sizes - 1).clip(1), sizes)


def _spread_ratios(variances: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    of_smaller = np.where(sizes[:, None] < sizes, (variances[:, None] + 1e-12) / (variances + 1e-12), 1).clip(max=1)
    return of_smaller * of_smaller.T


def silhouette(distances: np.ndarray, labels: np.ndarray) -> float:
    """scikit-learn's mean silhouette, as one product, which is quicker over dozens of counts."""
    labels = renumbered(labels)
    sizes, own = np.bincount(labels), (labels, np.arange(len(labels)))
    if len(sizes) < 2:
        return 0.0
    means = group_sums(distances, labels, len(sizes)) / sizes[:, None]
    inside = means[own] * sizes[labels] / (sizes[labels] - 1).clip(1)
    means[own] = np.inf
    outside = means.min(0)
    return float(((outside - inside) / np.maximum(inside, outside).clip(1e-12) * (sizes[labels] > 1)).mean())


def conductances(labels: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """[clusters]: the largest share of links to `neighbors` that each has in common with one other cluster."""
    count = labels.max() + 1
    links = np.bincount((labels[:, None] * count + labels[neighbors]).ravel(), minlength=count**2).reshape(count, count)
    links = links + links.T
    volumes = links.sum(1).clip(1)
    return (links / np.minimum.outer(volumes, volumes) * (1 - np.eye(count))).max(1)


def neighbor_modularity(labels: np.ndarray, neighbors: np.ndarray) -> float:
    """The share of neighbours that lie in a sample's own cluster, beyond chance."""
    return float((labels[neighbors] == labels[:, None]).mean() - ((np.bincount(labels) / len(labels)) ** 2).sum())


def kept_together(labels: np.ndarray, neighbors: np.ndarray) -> float:
    """The share of a cluster's neighbours that lie within it, averaged over clusters, so that small ones count too."""
    shares = group_means((labels[neighbors] == labels[:, None]).mean(1, keepdims=True), labels)
    return float(shares.mean())


def explained_share(points: np.ndarray, labels: np.ndarray) -> float:
    """The share of the variance of `points` that the clusters explain, beyond chance (adjusted R²)."""
    labels = renumbered(labels)
    n_free = len(labels) - len(np.unique(labels))
    if n_free < 1 or not (total := points.var(0, ddof=1).sum()):
        return 0.0
    return float(1 - ((points - group_means(points, labels)[labels]) ** 2).sum() / n_free / total)


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same groups in the same order, numbered from 0 without gaps."""
    return np.unique(labels, return_inverse=True)[1]
