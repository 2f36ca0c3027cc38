"""How much each graph counts: by how far it exceeds a random graph, alone, with the features or with the others."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from mvjax.ops.evidence import beyond_chance
from mvjax.ops.linalg import principal_axes, sample_rows
from mvjax.ops.spectra import Centred

SIGNALS = 32
"""The number of feature components, or of smoothed random signals, that are followed across the edges."""
_FITTED_ROWS, _SMOOTHING_STEPS = 100_000, 3


def layer_evidence(rng: np.random.Generator, layers: Sequence[Centred], features: np.ndarray) -> np.ndarray:
    """[layers], from 0 for a random graph to 1. `features`, [nodes, width], come from `whitened`."""
    evidence = np.zeros(len(layers))
    for index, layer in enumerate(layers):
        others = [other for other in layers if other is not layer and other.matrix.nnz]
        if not layer.matrix.nnz:
            continue
        # From the cheapest test to the dearest, until one leaves no doubt.
        evidence[index] = beyond_chance(_homophily_z(layer, features))
        if evidence[index] < 0.99:
            evidence[index] = max(evidence[index], beyond_chance(layer.z(layer.extremes[1])))
        if evidence[index] < 0.99 and others:
            signals = _smoothed_noise(rng, mean_layer(others, np.ones(len(others))))
            evidence[index] = max(evidence[index], beyond_chance(_homophily_z(layer, signals)))
    return evidence


def mean_layer(layers: Sequence[Centred], weights: np.ndarray) -> Centred:
    """The layers by their `weights`, each over its largest eigenvalue, so that a faint but dense one is heard."""
    if np.count_nonzero(weights) == 1:
        return layers[int(weights.argmax())]
    shares = weights / [layer.scale for layer in layers]
    parts = [float(share / shares.sum()) * layer.matrix for layer, share in zip(layers, shares, strict=True) if share]
    return Centred(reduce(add, parts))


def whitened(rng: np.random.Generator, features: np.ndarray) -> np.ndarray:
    """The leading principal components of `features`, [nodes, width], at a variance of 1."""
    if not features.size:
        return features
    features = features[:, : 4 * SIGNALS]
    axes, variances = principal_axes(features[sample_rows(rng, len(features), _FITTED_ROWS)], SIGNALS, rng)
    components = features @ (axes / np.sqrt(variances).clip(1e-6))
    return components - components.mean(0, dtype=np.float64).astype(np.float32)


def homophilies(layer: Centred, signals: np.ndarray) -> tuple[np.ndarray, float]:
    """The correlations across the edges, [signals, signals], and the deviation that a random graph gives each."""
    return signals.T @ (layer @ signals) / len(signals), layer.noise / len(signals) ** 0.5


def _homophily_z(layer: Centred, signals: np.ndarray) -> float:
    """How far neighbours agree on the best mix of the `signals`, or on all of them, in deviations of chance."""
    if not signals.size:
        return 0.0
    across, chance = homophilies(layer, signals)
    n_signals = len(across)
    best = np.linalg.eigvalsh(across)[-1] / chance - 2 * (n_signals - 1) ** 0.5
    return max(best, across.trace() / chance / n_signals**0.5) / 2**0.5


def _smoothed_noise(rng: np.random.Generator, layer: Centred) -> np.ndarray:
    signals = rng.standard_normal((layer.shape[0], SIGNALS), np.float32)
    for _ in range(_SMOOTHING_STEPS):
        signals = signals + layer @ signals / np.float32(layer.noise)
    return whitened(rng, signals)
