"""How well clusters are separated, judged by the data before training, which cannot have learned to fit them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils.extmath import row_norms

from mvjax.ops.linalg import group_means

# A tight group inside a cluster lies about one radius from its centre; a class of its own lies further out.
_APART = 1.5
CLEAN_CONDUCTANCE = 0.025
# The halves of one Gaussian overlap by 0.53.
HALVES_OF_ONE = 0.48


class Evidence(NamedTuple):
    """The training samples as they were before training."""

    rows: np.ndarray
    """Their positions among all samples."""
    points: np.ndarray
    """[samples, width]: their preprocessed values."""
    neighbors: np.ndarray
    """[samples, K]: their nearest neighbours."""


def conductances(labels: np.ndarray, evidence: Evidence) -> np.ndarray:
    """For each cluster, the largest share of neighbour links that it has in common with one other cluster."""
    return _pair_conductances(_links(labels, evidence)).max(1)


def worst_conductance(labels: np.ndarray, evidence: Evidence) -> float:
    return float(conductances(labels, evidence).max())


def merges(labels: np.ndarray, evidence: Evidence) -> dict[int, np.ndarray]:
    """Merge the pair of the highest conductance again and again. For each count, the group of each cluster."""
    links = _links(labels, evidence)
    groups = np.arange(len(links))
    found = {len(links): groups}
    while len(links) > 2:
        conductance = _pair_conductances(links)
        if not conductance.any():
            break
        keep, drop = sorted(np.unravel_index(conductance.argmax(), conductance.shape))
        links[keep] += links[drop]
        links[:, keep] += links[:, drop]
        links = np.delete(np.delete(links, drop, 0), drop, 1)
        groups = np.where(groups == drop, keep, groups - (groups > drop))
        found[len(links)] = groups
    return found


def stand_apart(labels: np.ndarray, evidence: Evidence, lumped_by: np.ndarray | None = None) -> bool:
    """Whether the clusters lie outside one another: all of them, or those that `lumped_by` puts together."""
    sizes = np.bincount(labels)
    if not sizes.all():
        return False
    centres = group_means(evidence.points, labels)
    squared_radii = np.bincount(labels, row_norms(evidence.points - centres[labels], squared=True)) / sizes
    apart = cdist(centres, centres, "sqeuclidean") > _APART * np.maximum.outer(squared_radii, squared_radii)
    np.fill_diagonal(apart, True)
    if lumped_by is None:
        return bool(apart.all())
    table = contingency_matrix(labels, lumped_by)
    hosts = table.argmax(0)[table.argmax(1)]
    return bool(apart[np.arange(len(sizes)), hosts].all())


def overlaps(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each pair of clusters, their spread along the line between them over its length."""
    centres = group_means(points, labels)
    along = (points - centres[labels]) @ centres.T
    spread = group_means((along - along[np.arange(len(labels)), labels, None]) ** 2, labels)
    return np.sqrt(spread + spread.T) / cdist(centres, centres, "sqeuclidean").clip(1e-12)


def neighbor_modularity(labels: np.ndarray, neighbors: np.ndarray) -> float:
    """The share of neighbours that lie in a sample's own cluster, beyond chance."""
    return float((labels[neighbors] == labels[:, None]).mean() - ((np.bincount(labels) / len(labels)) ** 2).sum())


def kept_together(labels: np.ndarray, neighbors: np.ndarray) -> float:
    """The share of a cluster's neighbours that lie within it, averaged over clusters, so that small ones count too."""
    shares = group_means((labels[neighbors] == labels[:, None]).mean(1, keepdims=True), labels)
    return float(shares.mean())


def explained_share(points: np.ndarray, labels: np.ndarray) -> float:
    """The share of the variance of `points` that the clusters explain, beyond chance (adjusted R²)."""
    n_free = len(labels) - len(np.unique(labels))
    if n_free < 1 or not (total := points.var(0, ddof=1).sum()):
        return 0.0
    return float(1 - ((points - group_means(points, labels)[labels]) ** 2).sum() / n_free / total)


def _links(labels: np.ndarray, evidence: Evidence) -> np.ndarray:
    count = labels.max() + 1
    links = np.bincount((labels[:, None] * count + labels[evidence.neighbors]).ravel(), minlength=count**2)
    return links.reshape(count, count) + links.reshape(count, count).T


def _pair_conductances(links: np.ndarray) -> np.ndarray:
    volumes = links.sum(1).clip(1)
    return links / np.minimum.outer(volumes, volumes) * (1 - np.eye(len(links)))
