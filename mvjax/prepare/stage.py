"""Fitting the preparation: scale and reduce each table, and weigh every input."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from mvjax.data import Samples
from mvjax.ops.linalg import sample_rows
from mvjax.options import Options
from mvjax.prepare.align import check_clusterable
from mvjax.prepare.prepared import Preparation, Prepared
from mvjax.prepare.reduction import fit_reducers
from mvjax.prepare.signal import informative_views, judge_layers, structural_features
from mvjax.prepare.structure import Structure, fingerprints

_LEAST_RANK = 32
_SPARE_EIGENVECTORS = 8


def prepare(rng: np.random.Generator, samples: Samples, options: Options) -> Prepared:
    """Refuse `samples` that cannot be clustered, or return them with their fitted preparation."""
    check_clusterable(samples, options.n_clusters)
    return (_prepare_nodes if samples.layers else _prepare_tables)(rng, samples, options)


def _prepare_tables(rng: np.random.Generator, samples: Samples, options: Options) -> Prepared:
    reducers, correlated = fit_reducers(rng, samples.views, options.preprocessing, options.n_components, False)
    prepared = Prepared(samples, Preparation(reducers, dict.fromkeys(reducers, 1.0), {}))
    stack = prepared.stack(sample_rows(rng, len(samples), options.max_samples))
    informative = informative_views(*stack, correlated)
    prepared.noise_tables = list(compress(reducers, ~informative))
    if options.drop_noise and informative.any():
        prepared.preparation.table_weights.update(dict.fromkeys(prepared.noise_tables, 0.0))
    return prepared


def _prepare_nodes(rng: np.random.Generator, samples: Samples, options: Options) -> Prepared:
    weights = _given_weights(options.view_weights, list(samples.layers))
    rank = max(options.n_components // max(len(samples.views), 1), min(options.n_components, _LEAST_RANK))
    reducers, correlated = fit_reducers(rng, samples.views, options.preprocessing, rank, beside_graph=True)
    prepared = Prepared(samples, Preparation(reducers, dict.fromkeys(reducers, 1.0), dict.fromkeys(samples.layers, 1)))

    has_categories = any(reducer.indicators for reducer in reducers.values())
    informative, unexplained = judge_layers(rng, prepared.layers, prepared.features, has_categories)
    prepared.noise_layers = list(compress(samples.layers, ~informative))
    if not (informative & ~unexplained).any():
        prepared.noise_tables = list(compress(reducers, ~np.array(correlated, bool)))
    if options.drop_noise and options.view_weights is None and informative.any():
        weights = informative / informative.sum(dtype=np.float32)
    prepared.preparation.layer_weights.update(zip(samples.layers, weights.tolist(), strict=True))

    if not reducers or (options.drop_noise and (unexplained * weights).any()):
        rank = max(_LEAST_RANK, 0 if options.n_clusters == "auto" else options.n_clusters + _SPARE_EIGENVECTORS)
        nodes = fingerprints(samples.ids) if samples.has_ids else None
        structure = Structure(structural_features(rng, prepared.layers, weights, rank), nodes)
        prepared.preparation = prepared.preparation._replace(structure=structure)
        prepared.features = structure.beside(prepared.features, samples)
    return prepared


def _given_weights(given: Sequence[float] | Mapping[str, float] | None, names: list[str]) -> np.ndarray:
    if isinstance(given, Mapping):
        given = [given[name] for name in names] if set(given) == set(names) else []
    weights = np.ones(len(names)) if given is None else np.asarray(given, float)
    if weights.shape != (len(names),) or not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError(f"view_weights needs a weight of 0 or more for each of {names}, not all 0; got {given}.")
    return (weights / weights.sum()).astype(np.float32)
