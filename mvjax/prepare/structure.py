"""Node features that are made from the graph, as far as the given ones cannot show its communities."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd

from mvjax.data import Samples
from mvjax.ops.evidence import CHANCE_Z
from mvjax.ops.linalg import unit_rows
from mvjax.ops.spectra import Centred, regularized
from mvjax.prepare.layer_weights import SIGNALS, homophilies
from mvjax.prepare.scaling import NARROW

_GAP = 0.1
"""A drop by this share of the largest eigenvalue sets the communities before it clearly apart."""
_EDGES_TO_JUDGE = 200
_MOST_SIGNAL = 0.95


class Structure(NamedTuple):
    """The only per-node data that a model holds."""

    features: np.ndarray
    nodes: np.ndarray | None
    """The `fingerprints` of their ids; None if they had none."""
    by_communities: bool = False
    """Whether the clusters are communities of these nodes."""
    beyond_noise: bool = False
    """Whether the fitted graph had communities, by which a related graph can be known."""

    def of(self, samples: Samples) -> np.ndarray:
        """[samples, width]. New nodes get zeros, which the filter then fills in."""
        rows = self.rows_of(samples)
        return self.features[rows] * (rows >= 0)[:, None]

    def rows_of(self, samples: Samples) -> np.ndarray:
        """[samples]: each node's row among the fitted ones, or -1 for a new one."""
        n_fitted = len(self.features)
        if samples.has_ids:
            fitted = fingerprints(range(n_fitted)) if self.nodes is None else self.nodes
            rows = pd.Index(fitted).get_indexer(fingerprints(samples.ids))
        else:
            rows = np.where(samples.ids < n_fitted, samples.ids, -1)
        if (rows < 0).all() or (not samples.has_ids and len(rows) < n_fitted):
            raise ValueError(
                f"This model knows nodes by their place in the fitted graph, so the graphs must hold its {n_fitted} "
                "nodes: under the same ids, or before the new ones."
            )
        return rows

    def check_related(self, samples: Samples, layer_names: Iterable[str]) -> None:
        """Refuse graphs whose neighbours were no closer in the fitted graph than any two nodes."""
        features = self.of(samples)
        known = np.flatnonzero(features.any(1))
        signals = features[known] - self.features[self.features.any(1)].mean(0)
        scores = []
        for name in layer_names:
            matrix = regularized(samples.layers[name].edges[known][:, known])
            if matrix.nnz > _EDGES_TO_JUDGE:
                # A part of the graph may lie in one community, and must then not be centred on itself.
                layer = Centred(matrix)
                agreement = np.vdot(signals, (layer if 2 * len(known) > len(self.features) else matrix) @ signals)
                scores.append(agreement / (layer.noise * np.linalg.norm(signals.T @ signals) * (2 / len(known)) ** 0.5))
        if scores and max(scores) < CHANCE_Z:
            raise ValueError(
                f"This model knows nodes by their place in the fitted graph, and the edges of {samples.sources} are "
                "unrelated to that graph. Check that the nodes have the same ids or order, or fit a new model."
            )


def unexplained_share(graph: Centred, signals: np.ndarray, is_assay: bool) -> tuple[float, bool]:
    """The share of the graph's directions beyond noise that the whitened features, `signals`, do not follow, and
    whether it may have more such directions than are computed.

    A real graph has hundreds of such directions, most of them for small cliques. Against the many features of an
    assay, only the first few count, and those before a gap in the spectrum.
    """
    _, explained = _followed_mixes(graph, signals)
    n_explained = explained.shape[1]
    if 2 * n_explained >= SIGNALS:
        return 0.0, True
    # From the cheapest test to the dearest: one vector, then a few, then all.
    if signals.size and graph.is_noise_beside(signals @ explained):
        return 0.0, False
    for rank in (n_explained + 2, SIGNALS) if signals.size else (SIGNALS,):
        values = graph.leading(rank)[1]
        if (n_directions := int((graph.z(values) > CHANCE_Z).sum())) < rank:
            break
    is_crowded = n_directions == SIGNALS
    if is_assay:
        before_gaps = np.flatnonzero(-np.diff(values.clip(graph.edge)) > _GAP * values[0]) + 1
        n_directions = min(n_directions, int(before_gaps.max(initial=NARROW)))
    # Even features that follow no edge keep half a direction, for the nodes that have no edges.
    share = 1 - max(n_explained, 0.5) / n_directions if n_directions > n_explained else 0.0
    return share if signals.size else 1.0, is_crowded


def share_by_precision(graph: Centred, signals: np.ndarray, has_categories: bool) -> float:
    """The graph's share in the directions that the whitened features follow, if each counts by its inverse variance.

    An attribute that is right for half of the nodes points at a community, but the edges may show it far better.
    """
    agreements, mixes = _followed_mixes(graph, signals)
    if not len(agreements):
        return 0.0
    # A mix with a share s of signal, along an eigenvalue λ, has the agreement sλ, and its image the variance sλ² + σ².
    spreads = np.square(graph @ (signals @ mixes)).mean(0) - graph.noise**2
    eigenvalue = spreads.sum() / agreements.sum()
    signal_shares = agreements / max(eigenvalue, graph.noise)
    # The filter cleans up measurements that are mostly signal, whereas each wrong category stays a group of its own.
    if not has_categories and signal_shares.max() > 0.5:
        return 0.0
    of_features = min(signal_shares.mean(), _MOST_SIGNAL)
    graph_odds = max(eigenvalue / graph.noise, 1) ** 2 - 1  # Benaych-Georges and Nadakuditi (2011).
    return float(graph_odds / (graph_odds + of_features / (1 - of_features)))


def structural_features(graph: Centred, rank: int) -> np.ndarray:
    """[nodes, rank + 1]: the leading eigenvectors, by how far they beat the noise, in rows of length 1."""
    vectors, values = graph.leading(rank)
    floor = graph.edge / 2  # A small graph's last communities lie within its noise.
    strengths = (1 - floor / values.clip(1e-6)).clip(0) * (values > 1e-3) + 1e-6
    features = np.column_stack([graph.trivial * strengths[0], vectors * strengths]) / strengths[0]
    return (unit_rows(features) * graph.linked[:, None]).astype(np.float32)


def _followed_mixes(graph: Centred, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlations across the edges that beat chance, and the mixes that have them, [signals, mixes]."""
    across, chance = homophilies(graph, signals)
    agreements, mixes = np.linalg.eigh(across)
    is_followed = agreements > 2 * chance * len(across) ** 0.5
    return agreements[is_followed], mixes[:, is_followed]


def fingerprints(ids: Iterable[object]) -> np.ndarray:
    """A 64-bit hash of each id's text, by which a saved model knows a node again without holding its name."""
    return np.frombuffer(b"".join(blake2b(str(id_).encode(), digest_size=8).digest() for id_ in ids), "<i8")
