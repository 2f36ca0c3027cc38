"""Telling views and graph layers that carry structure from those of pure noise."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from mvjax.ops.graphs import normalized
from mvjax.ops.linalg import draw_seed, principal_axes, unit_rows

_COMPARED_AXES = 8
_EDGE_AXES = 32
_CHANCE_MARGIN = 1.3
# Kurtosis less squared skewness is 3 for a Gaussian, 1.8 for a uniform and 1 for two points.
_TWO_HUMPS = 1.6


def informative_views(views: np.ndarray, present: np.ndarray, correlated: Sequence[bool]) -> np.ndarray:
    """For [samples, views, components]: whether a view's columns vary together, it has two humps, or agrees with another."""
    leading = views[:, :, :_COMPARED_AXES].astype(np.float64)
    counts = present.sum(0).clip(1)[:, None]
    leading = (leading - leading.sum(0) / counts) * present[..., None]
    leading /= np.sqrt((leading**2).sum(0) / counts).clip(1e-9)
    skewness, kurtosis = (leading * leading * leading).sum(0) / counts, ((leading * leading) ** 2).sum(0) / counts
    varies = kurtosis > 0.5
    informative = np.array(correlated) | (varies & (kurtosis - skewness**2 < _TWO_HUMPS)).any(1)
    for view in np.flatnonzero(~informative):
        for other in np.flatnonzero(np.arange(len(informative)) != view):
            n_shared = max((present[:, view] & present[:, other]).sum(), 1)
            correlation = np.linalg.norm(leading[:, view].T @ leading[:, other] / n_shared, 2)
            chance = (1 + np.sqrt(varies[[view, other]].sum(1)).sum()) / n_shared**0.5
            informative[view] |= correlation > min(_CHANCE_MARGIN * chance, 0.9)
    return informative


def judge_layers(
    rng: np.random.Generator, layers: Sequence[sp.csr_array], features: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each layer, whether it is informative, and whether it has communities that the features know nothing of."""
    informative, unexplained = np.zeros((2, len(layers)), bool)
    whitened = None if features is None else _whitened(rng, features[:, :_EDGE_AXES])
    for index, edges in enumerate(layers):
        if not edges.nnz:
            continue
        matrix = _regularized(edges)
        chance = _CHANCE_MARGIN * _chance_eigenvalue(matrix)
        # The best correlation of any mix of features across the edges, less what chance would give.
        homophily = -np.inf
        if whitened is not None:
            n_nodes, rank = whitened.shape
            homophily = np.linalg.eigvalsh(whitened.T @ (matrix @ whitened) / n_nodes)[-1]
            homophily -= chance * (1 + rank**0.5) / n_nodes**0.5
        informative[index] = homophily > 0
        if homophily < 0.03:
            strength = _communities(rng, matrix, 2)[1][1:].sum()
            informative[index] |= strength > chance
            unexplained[index] = strength > chance and homophily < strength / 20
    return informative, unexplained


def structural_features(
    rng: np.random.Generator, layers: Sequence[sp.csr_array], weights: np.ndarray, rank: int
) -> np.ndarray:
    """Features for nodes that have none: the leading eigenvectors of the mean layer, weighted by how they beat chance."""
    matrix = reduce(
        add, (weight * _regularized(edges) for weight, edges in zip(weights, layers, strict=True) if weight)
    )
    vectors, values = _communities(rng, matrix, rank)
    strengths = (values**2 - min(_chance_eigenvalue(matrix), values[-1]) ** 2).clip(0) * (values > 0)
    linked = np.diff(matrix.indptr) > 0
    return (unit_rows(vectors * (strengths + 1e-6) * 1e6) * linked[:, None]).astype(np.float32)


def _regularized(edges: sp.csr_array) -> sp.csr_array:
    """With the mean degree added to each, so that dangling twigs do not pass for communities."""
    return normalized(edges, edges.data.sum(dtype=np.float64) / edges.shape[0])


def _chance_eigenvalue(matrix: sp.csr_array) -> float:
    """The edge of the spectrum of a random matrix with entries of this size."""
    return 2 * float(np.linalg.norm(matrix.data)) / matrix.shape[0] ** 0.5


def _communities(rng: np.random.Generator, matrix: sp.csr_array, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Leading eigenvectors and eigenvalues, largest first."""
    vectors = randomized_svd(
        matrix, min(rank, matrix.shape[0]), n_oversamples=8, n_iter=12, random_state=draw_seed(rng)
    )[0]
    values, rotation = np.linalg.eigh(vectors.T @ (matrix @ vectors))
    return vectors @ rotation[:, ::-1], values[::-1]


def _whitened(rng: np.random.Generator, features: np.ndarray) -> np.ndarray:
    axes, variances = principal_axes(features, _EDGE_AXES, rng)
    return (features - features.mean(0, dtype=np.float64).astype(np.float32)) @ (axes / np.sqrt(variances).clip(1e-6))
