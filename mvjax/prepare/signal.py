"""Telling views and graph layers that carry structure from those of pure noise."""

import warnings
from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import lobpcg

from mvjax.ops.graphs import normalized
from mvjax.ops.linalg import few_threads, principal_axes, sample_rows, unit_rows

_COMPARED_AXES = 8
_EDGE_AXES = 32
_FEW_FEATURES = 4
_CHANCE_MARGIN = 1.3
_SPECTRAL_MARGIN = 1.1
# Features explain a layer if they correlate across its edges by this share of its second eigenvalue.
_FAINT = 0.02
# Kurtosis less squared skewness is 3 for a Gaussian, 1.8 for a uniform and 1 for two points.
_BIMODAL = 1.6


def informative_views(views: np.ndarray, present: np.ndarray, correlated: Sequence[bool]) -> np.ndarray:
    """Whether each view of [samples, views, components] is `correlated`, is bimodal, or agrees with another."""
    leading = views[:, :, :_COMPARED_AXES].astype(np.float64)
    counts = present.sum(0).clip(1)[:, None]
    leading = (leading - leading.sum(0) / counts) * present[..., None]
    leading /= np.sqrt((leading**2).sum(0) / counts).clip(1e-9)
    skewness, kurtosis = (leading * leading * leading).sum(0) / counts, ((leading * leading) ** 2).sum(0) / counts
    varies = kurtosis > 0.5
    informative = np.array(correlated) | (varies & (kurtosis - skewness**2 < _BIMODAL)).any(1)
    for view in np.flatnonzero(~informative):
        for other in np.flatnonzero(np.arange(len(informative)) != view):
            n_shared = max((present[:, view] & present[:, other]).sum(), 1)
            correlation = np.linalg.norm(leading[:, view].T @ leading[:, other] / n_shared, 2)
            chance = (1 + np.sqrt(varies[[view, other]].sum(1)).sum()) / n_shared**0.5
            informative[view] |= correlation > min(_CHANCE_MARGIN * chance, 0.9)
    return informative


def judge_layers(
    rng: np.random.Generator, layers: Sequence[sp.csr_array], features: np.ndarray, has_categories: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each layer, whether it is informative, and whether it has communities that the features cannot show."""
    informative, unexplained = np.zeros((2, len(layers)), bool)
    whitened = _whitened(rng, features[:, :_EDGE_AXES]) if features.size else None
    # A few attributes may well follow the edges, yet cannot tell all communities apart.
    some = features[sample_rows(rng, len(features), 1000), :_COMPARED_AXES]
    coarse = (
        has_categories or features.shape[1] <= _FEW_FEATURES or len(np.unique(some.round(4), axis=0)) < len(some) / 2
    )
    for index, edges in enumerate(layers):
        if not edges.nnz:
            continue
        matrix = _regularized(edges)
        chance = _chance_eigenvalue(matrix)
        homophily = -np.inf if whitened is None else _homophily(matrix, whitened, chance)
        informative[index] = homophily > 0
        if coarse or homophily < _FAINT:
            strength = _communities(rng, matrix, 4)[1][1:2].sum()
            if strength > _SPECTRAL_MARGIN * chance:
                informative[index], unexplained[index] = True, coarse or homophily < _FAINT * strength
    return informative, unexplained


def structural_features(
    rng: np.random.Generator, layers: Sequence[sp.csr_array], weights: np.ndarray, rank: int
) -> np.ndarray:
    """Features for nodes that have none: the mean layer's leading eigenvectors, by how far they beat chance."""
    matrix = reduce(
        add, (weight * _regularized(edges) for weight, edges in zip(weights, layers, strict=True) if weight)
    )
    vectors, values = _communities(rng, matrix, rank)
    strengths = (1 - min(_chance_eigenvalue(matrix), max(values[-1], 0)) / values.clip(1e-6)).clip(0) * (values > 1e-3)
    linked = np.diff(matrix.indptr) > 0
    return (unit_rows(vectors * (strengths + 1e-6) * 1e6) * linked[:, None]).astype(np.float32)


def _homophily(matrix: sp.csr_array, whitened: np.ndarray, chance: float) -> float:
    """The best correlation across the edges of any mix of leading components, less what a random graph would give."""
    n_nodes, n_axes = whitened.shape
    across = whitened.T @ (matrix @ whitened) / n_nodes
    return max(
        np.linalg.eigvalsh(across[:rank, :rank])[-1] - chance * (1.2 + rank**0.5) / n_nodes**0.5
        for rank in (min(4, n_axes), n_axes)
    )


def _regularized(edges: sp.csr_array) -> sp.csr_array:
    """With the mean degree added to each, so that dangling twigs do not pass for communities."""
    return normalized(edges, edges.data.sum(dtype=np.float64) / edges.shape[0])


def _chance_eigenvalue(matrix: sp.csr_array) -> float:
    """The edge of the spectrum of a random matrix with entries of this size."""
    return 2 * float(np.linalg.norm(matrix.data)) / matrix.shape[0] ** 0.5


def _communities(rng: np.random.Generator, matrix: sp.csr_array, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Leading eigenvectors and eigenvalues, largest first."""
    start = rng.standard_normal((matrix.shape[0], min(rank, matrix.shape[0])), np.float32)
    if len(start) < 5 * rank:
        # lobpcg would solve so small a graph by a routine that can fail on repeated eigenvalues, as of a clique.
        values, vectors = np.linalg.eigh(matrix.toarray())
    else:
        # It warns of eigenvectors in the noise, which need not converge.
        with warnings.catch_warnings(action="ignore"), few_threads():
            values, vectors = lobpcg(matrix, start, tol=1e-3, maxiter=25)
    order = np.argsort(-values)[:rank]
    return vectors[:, order], values[order]


def _whitened(rng: np.random.Generator, features: np.ndarray) -> np.ndarray:
    axes, variances = principal_axes(features, _EDGE_AXES, rng)
    return (features - features.mean(0, dtype=np.float64).astype(np.float32)) @ (axes / np.sqrt(variances).clip(1e-6))
