"""The last stage of a fit: what each input contributed, and what the user must know."""

import numpy as np

from mvjax.cluster.separation import explained_share
from mvjax.cluster.strength import are_distinct
from mvjax.methods.interface import Learned
from mvjax.ops.graphs import modularity
from mvjax.prepare import Prepared
from mvjax.result import Diagnostics, Finding

_WEAK = "These clusters are weak: the data shows no clear structure, so do not rely on them."


def diagnose(
    rng: np.random.Generator, prepared: Prepared, learned: Learned, labels: np.ndarray, informed: np.ndarray
) -> Diagnostics:
    """Judge the `labels`, [samples], by the data as it was before training."""
    preparation, rows = prepared.preparation, learned.evidence.rows
    tables, layers = {}, {}
    for name, view in prepared.samples.views.items():
        having = rows[view.present[rows]]
        agreement = explained_share(preparation.reducers[name](view, having), labels[having])
        tables[name] = Finding(agreement, preparation.table_weights[name], name in prepared.noise_tables)
    for (name, layer), weight in zip(prepared.samples.layers.items(), learned.encoder.layer_weights, strict=True):
        layers[name] = Finding(modularity(layer.edges, labels), float(weight), name in prepared.noise_layers)

    all_noise = all(finding.uninformative for finding in (*tables.values(), *layers.values()))
    weak = all_noise or not are_distinct(rng, learned.evidence.points, labels[rows])
    cautions = [
        *[_WEAK] * weak,
        *_noise_cautions(tables, "its columns vary no more together, or with another view, than by chance"),
        *_noise_cautions(layers, "its edges cannot be told from those of a random graph"),
        *uninformed_cautions(informed),
    ]
    return Diagnostics(cautions, tables, layers, weak)


def uninformed_cautions(informed: np.ndarray) -> list[str]:
    """A sentence on the samples that are not `informed`, if there are any."""
    count = (~informed).sum()
    return [f"Samples of which nothing useful is known: {count:,}. They have the lowest confidence."] if count else []


def _noise_cautions(findings: dict[str, Finding], reason: str) -> list[str]:
    return [
        f"View {name} is uninformative{'' if finding.weight else ' and was left out'}: {reason}."
        for name, finding in findings.items()
        if finding.uninformative
    ]
