"""The last stage of a fit: what each input contributed, and what the user must know."""

from dataclasses import replace

import numpy as np

from mvjax.cluster.inputs import Evidence
from mvjax.cluster.separation import explained_share
from mvjax.cluster.stage import Clusters
from mvjax.cluster.structure_test import has_groups
from mvjax.confounding import batch_cautions
from mvjax.methods.interface import Learned
from mvjax.ops.graphs import modularity
from mvjax.prepare import Prepared
from mvjax.result import Diagnostics, Finding, Witnesses


def diagnose(prepared: Prepared, learned: Learned, clusters: Clusters) -> tuple[Diagnostics, Witnesses]:
    """Judge the `clusters` by the data as it was before training."""
    preparation, samples, rows = prepared.preparation, prepared.samples, learned.evidence.rows
    having = {name: rows[view.present[rows]] for name, view in samples.views.items()}
    reduced = {name: (having[name], prepared.reduced(name, having[name])) for name in samples.views}
    witnesses = Witnesses(learned.evidence, reduced, {name: layer.edges for name, layer in samples.layers.items()})

    layer_weights = zip(samples.layers, learned.encoder.layer_weights.tolist(), strict=True)
    tables = {name: Finding(0, preparation.table_weights[name], name in prepared.noise_tables) for name in reduced}
    layers = {name: Finding(0, weight, name in prepared.noise_layers) for name, weight in layer_weights}
    all_noise = all(finding.uninformative or not finding.weight for finding in (*tables.values(), *layers.values()))
    count = clusters.hierarchy.n_clusters
    weak = prepared.communities is None and (all_noise or not has_groups(_unbent(prepared, learned.evidence), count))
    notes = [
        *prepared.cautions,
        *_noise_cautions(tables, "its columns vary no more together, or with another view, than by chance"),
        *_noise_cautions(layers, "its edges cannot be told from those of a random graph"),
        *batch_cautions(samples, clusters.labels, weak),
        *uninformed_cautions(clusters.leaves >= 0),
    ]
    return with_agreement(Diagnostics(notes, tables, layers, weak), witnesses, clusters.labels), witnesses


def with_agreement(diagnostics: Diagnostics, witnesses: Witnesses, labels: np.ndarray) -> Diagnostics:
    """`diagnostics`, with how well each table and layer agrees with the `labels`, [samples]."""
    tables = {
        name: diagnostics.tables[name]._replace(agreement=explained_share(reduced, labels[rows]))
        for name, (rows, reduced) in witnesses.tables.items()
    }
    layers = {
        name: diagnostics.layers[name]._replace(agreement=modularity(edges, labels + 1))
        for name, edges in witnesses.layers.items()
    }
    return replace(diagnostics, tables=tables, layers=layers)


def uninformed_cautions(informed: np.ndarray) -> list[str]:
    """A sentence on the samples that are not `informed`, if there are any."""
    count = (~informed).sum()
    return [f"Samples of which nothing useful is known: {count:,}. They get the label -1."] if count else []


def _unbent(prepared: Prepared, evidence: Evidence) -> np.ndarray:
    """Evening out the rows' lengths crowds the ends of a gradient, which would then look like groups."""
    if prepared.samples.layers:
        return evidence.points
    return prepared.stack(evidence.rows, even_rows=False).joined(evidence.neighbors)


def _noise_cautions(findings: dict[str, Finding], reason: str) -> list[str]:
    return [
        f"View {name} is uninformative{'' if finding.weight else ' and was left out'}: {reason}."
        for name, finding in findings.items()
        if finding.uninformative
    ]
