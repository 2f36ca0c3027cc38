"""Fitting the preparation: screen, scale and reduce each table, and weigh every input."""

import logging
import math
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from mvjax.data import Samples
from mvjax.options import Options
from mvjax.prepare.align import check_clusterable
from mvjax.prepare.correcting import correct_batches
from mvjax.prepare.layer_weights import SIGNALS
from mvjax.prepare.network import prepare_network
from mvjax.prepare.prepared import Preparation, Prepared
from mvjax.prepare.reduction import fit_reducer
from mvjax.prepare.scaling import KINDS
from mvjax.prepare.screening import SAMPLE_TAG, Screen, fit_screen, screened
from mvjax.prepare.spectrum import Spectrum
from mvjax.prepare.table_weights import narrowness_weights, table_evidence
from mvjax.progress import tracked

_JUDGED_ROWS = 10_000
_TISSUE_THRIFT = 6


def prepare(rng: np.random.Generator, samples: Samples, options: Options) -> Prepared:
    """Refuse `samples` that cannot be clustered, or return them with their fitted preparation."""
    check_clusterable(samples, options.n_clusters)
    fixed_tables, fixed_layers = _fixed_weights(options.view_weights, samples)
    kinds = _chosen_kinds(options.preprocessing, samples)
    is_spatial = any(layer.spatial for layer in samples.layers.values())
    if is_spatial and not samples.views:
        raise ValueError("Tissue domains need a table of measurements beside the coordinates.")

    screens, cautions = {}, []
    for name, view in samples.views.items():
        screens[name], notes = (Screen([], [], []), []) if kinds.get(name) == "none" else fit_screen(name, view)
        cautions += notes
    samples, notes = screened(samples, screens)

    # Beside a graph the tables are joined, and share the components.
    rank = options.n_components // max(len(samples.views), 1) if samples.layers else options.n_components
    rank = max(rank, min(options.n_components, SIGNALS))
    if is_spatial:  # Smoothing makes patches of any noise, so a tissue keeps only its strong components.
        rank = math.ceil(options.n_components / _TISSUE_THRIFT)
    reducers, spectra = {}, []
    for name, view in tracked("Preparing", samples.views.items()):
        reducers[name], spectrum = fit_reducer(rng, view, kinds.get(name), rank, beside_graph=bool(samples.layers))
        spectra.append(spectrum)
        kind = reducers[name].scaler.kind
        logging.getLogger("mvjax").info("%s: preprocessed as %s (%s)", name, kind, KINDS[kind])

    tags = [name for name in reducers if SAMPLE_TAG.fullmatch(name) and name not in fixed_tables]
    tags = tags if len(tags) < len(reducers) or samples.layers else []
    cautions += [f"View {name} holds sample tags, and is left out. Give it a weight to use it." for name in tags]
    weights = dict.fromkeys(reducers, 1.0) | dict.fromkeys(tags, 0.0)
    weights |= {name: 0.0 for name, weight in fixed_tables.items() if not weight}
    preparation = Preparation(reducers, screens, weights, dict.fromkeys(samples.layers, 1.0), spatial=is_spatial)
    prepared = Prepared(samples, preparation, cautions + notes)
    for name in reducers:
        prepared.remember(name, samples.drawn(_JUDGED_ROWS))
    correct_batches(rng, prepared, None)
    if reducers:
        _weigh_tables(prepared, spectra, fixed_tables, options)
    if samples.layers:
        prepare_network(rng, prepared, spectra, fixed_layers, options)
    return prepared


def _weigh_tables(prepared: Prepared, spectra: list[Spectrum], fixed: Mapping[str, float], options: Options) -> None:
    samples, table_weights = prepared.samples, prepared.preparation.table_weights
    stack = prepared.stack(samples.drawn(_JUDGED_ROWS))
    weights, evidence = np.array(list(table_weights.values())), table_evidence(stack, spectra)
    prepared.noise_tables = list(compress(table_weights, (evidence == 0) & (weights > 0)))
    if options.drop_noise:
        # Beside a graph, a table that is faint alone may be clear once it is filtered.
        weights *= evidence if evidence.any() and not samples.layers else 1
        weights *= narrowness_weights(stack, weights, list(samples.views.values()))
    chosen = dict(zip(table_weights, (weights / (weights.max() or 1)).tolist(), strict=True)) | dict(fixed)
    largest = max(chosen.values()) or 1
    table_weights.update({name: weight / largest for name, weight in chosen.items()})


def _chosen_kinds(chosen: str | Mapping[str, str] | None, samples: Samples) -> Mapping[str, str | None]:
    kinds: Mapping[str, str | None] = chosen if isinstance(chosen, Mapping) else dict.fromkeys(samples.views, chosen)
    for name, kind in kinds.items():
        if name not in samples.views:
            raise ValueError(f"preprocessing names the view {name!r}, but the views are {list(samples.views)}.")
        if kind not in (None, *KINDS):
            raise ValueError(f"The preprocessing of view {name!r} must be one of {list(KINDS)}, got {kind!r}.")
    return kinds


def _fixed_weights(
    given: Sequence[float] | Mapping[str, float] | None, samples: Samples
) -> tuple[dict[str, float], dict[str, float]]:
    """The user's weights for tables and for layers. A list goes with the layers or, without any, with the tables."""
    if given is None:
        return {}, {}
    names = list(samples.layers or samples.views)
    is_complete = isinstance(given, Mapping) or np.shape(given) == (len(names),)
    weights = dict(given) if isinstance(given, Mapping) else dict(zip(names, np.ravel(given), strict=False))
    values = np.array(list(weights.values()), float)
    is_known = weights.keys() <= {*samples.layers, *samples.views}
    if not (
        is_complete
        and is_known
        and np.isfinite(values).all()
        and (values >= 0).all()
        and any(weights.get(name, 1) for name in names)
    ):
        raise ValueError(f"view_weights needs a weight of 0 or more for each of {names}, not all 0; got {given}.")
    layers = {name: float(weight) for name, weight in weights.items() if name in samples.layers}
    return {name: float(weight) for name, weight in weights.items() if name not in layers}, layers
