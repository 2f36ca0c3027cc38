"""Preparing a graph: its layers' weights, and how far it must speak for itself beside the node features."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.cluster.choice import are_domains, separates_better
from mvjax.cluster.communities import find_communities
from mvjax.ops.evidence import CHANCE_Z
from mvjax.ops.graphs import DENSE_SHARE, modularity
from mvjax.ops.linalg import group_means
from mvjax.ops.spectra import Centred, regularized
from mvjax.options import Options
from mvjax.prepare.attributes import count_variables
from mvjax.prepare.layer_weights import SIGNALS, layer_evidence, mean_layer, whitened
from mvjax.prepare.prepared import Prepared
from mvjax.prepare.scaling import WIDE
from mvjax.prepare.spectrum import Spectrum
from mvjax.prepare.structure import Structure, fingerprints, share_by_precision, structural_features, unexplained_share

_SPARE_EIGENVECTORS, _MOST_EIGENVECTORS = 8, 160
_BATCH_MODULARITY = 0.3
"""From which Newman and Girvan (2004) speak of clear communities."""


def prepare_network(
    rng: np.random.Generator, prepared: Prepared, spectra: list[Spectrum], fixed: Mapping[str, float], options: Options
) -> None:
    """Weigh the layers of `prepared`, apart from those of `fixed` weight, and give it what else the graph needs."""
    preparation, features = prepared.preparation, prepared.features
    layers, signals = [Centred(regularized(edges)) for edges in prepared.layers], whitened(rng, features)
    evidence = layer_evidence(rng, layers, signals)
    prepared.noise_layers = list(compress(preparation.layer_weights, evidence == 0))
    weights = evidence if options.drop_noise and evidence.any() else np.ones(len(layers))
    weights = np.array(
        [fixed.get(name, weight) for name, weight in zip(preparation.layer_weights, weights, strict=True)]
    )
    weights = weights if weights.any() else np.array([float(name not in fixed) for name in preparation.layer_weights])
    preparation.layer_weights.update(zip(preparation.layer_weights, (weights / weights.sum()).tolist(), strict=True))

    has_features = bool(features.any())
    if has_features and preparation.spatial:
        prepared.blurring = are_domains(rng, features, prepared.graph, options)
    # A tissue's communities are arbitrary patches, and those of a graph that follows the batches are batches.
    if has_features and (
        preparation.spatial or any(_follows(edges, prepared.samples.batch) for edges in prepared.layers)
    ):
        return
    prepared.blurring = options.drop_noise and has_features and not evidence.any()
    if not has_features or (options.drop_noise and not prepared.blurring):
        _add_structure(
            rng, prepared, mean_layer(layers, weights), signals if has_features else signals[:, :0], spectra, options
        )


def _add_structure(
    rng: np.random.Generator,
    prepared: Prepared,
    graph: Centred,
    signals: np.ndarray,
    spectra: list[Spectrum],
    options: Options,
) -> None:
    """Let the graph speak for itself, as far as the features do not."""
    preparation, features, count = prepared.preparation, prepared.features, options.n_clusters
    is_assay = any(count_variables(view.table) >= WIDE for view in prepared.samples.views.values())
    share, is_crowded = unexplained_share(graph, signals, is_assay)
    if share < 0.5:  # The edges follow the features, which are therefore no noise.
        prepared.noise_tables = []
    if not is_assay:
        share = max(share, share_by_precision(graph, signals, prepared.has_categories))
    is_sparse = graph.matrix.nnz < DENSE_SHARE * len(features) ** 2
    if is_crowded and is_sparse and options.drop_noise and (count == "auto" or count > SIGNALS):
        communities = find_communities(rng, prepared.graph, has_features=bool(signals.size))
        prepared.communities = communities if communities is not None and communities.max() >= SIGNALS else None
    by_communities = prepared.communities is not None
    if not share and not by_communities:
        return

    rank = (
        SIGNALS
        if count == "auto" or by_communities
        else min(max(SIGNALS, count + _SPARE_EIGENVECTORS), _MOST_EIGENVECTORS)
    )
    structure = structural_features(graph, rank) * np.float32(share**0.5) if share else features[:, :0]
    for _, column in prepared.samples.batch.items():
        codes = column.cat.codes.to_numpy()
        structure = (structure - group_means(structure, codes)[codes]) * structure.any(1, keepdims=True)
    clear = np.flatnonzero([value > spectrum.edge for spectrum in spectra for value in spectrum.variances])[:SIGNALS]
    may_blur = is_assay and len(clear) and options.view_weights is None and not by_communities
    if may_blur and separates_better(rng, features[:, clear], structure, options):
        prepared.blurring = True
        return
    beyond_noise = bool(share and graph.z(graph.extremes[1]) > CHANCE_Z)
    nodes = fingerprints(prepared.samples.ids) if prepared.samples.has_ids else None
    table_weights = {name: weight * (1 - share) ** 0.5 for name, weight in preparation.table_weights.items()}
    prepared.preparation = preparation._replace(
        table_weights=table_weights, structure=Structure(structure, nodes, by_communities, beyond_noise)
    )
    prepared.features = np.hstack([features * np.float32(1 - share) ** 0.5, structure])


def _follows(edges: sp.csr_array, batch: pd.DataFrame) -> bool:
    return any(modularity(edges, column.cat.codes.to_numpy()) > _BATCH_MODULARITY for _, column in batch.items())
