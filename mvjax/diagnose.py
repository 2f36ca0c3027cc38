"""The last stage of a fit: what each input contributed, and what the user must know."""

import numpy as np

from mvjax.cluster.separation import Evidence, explained_share
from mvjax.cluster.structure_test import has_groups
from mvjax.methods.interface import Learned
from mvjax.ops.graphs import modularity
from mvjax.prepare import Prepared
from mvjax.result import Diagnostics, Finding

# A view decides alone if no other agrees with the clusters by this share of its own agreement.
_ALONE = 0.1
_WEAK = "These clusters are weak: the data shows no clear structure, so do not rely on them."


def diagnose(prepared: Prepared, learned: Learned, labels: np.ndarray, informed: np.ndarray) -> Diagnostics:
    """Judge the `labels`, [samples], by the data as it was before training."""
    preparation, rows = prepared.preparation, learned.evidence.rows
    tables, layers = {}, {}
    for name, view in prepared.samples.views.items():
        having = rows[view.present[rows]]
        agreement = explained_share(preparation.reducers[name](view, having), labels[having])
        tables[name] = Finding(agreement, preparation.table_weights[name], name in prepared.noise_tables)
    for (name, layer), weight in zip(prepared.samples.layers.items(), learned.encoder.layer_weights, strict=True):
        layers[name] = Finding(modularity(layer.edges, labels + 1), float(weight), name in prepared.noise_layers)

    all_noise = all(finding.uninformative or not finding.weight for finding in (*tables.values(), *layers.values()))
    weak = all_noise or not has_groups(_unbent(prepared, learned.evidence), labels.max() + 1)
    cautions = [
        *[_WEAK] * weak,
        *prepared.cautions,
        *_sole_decider_cautions(tables, layers),
        *_noise_cautions(tables, "its columns vary no more together, or with another view, than by chance"),
        *_noise_cautions(layers, "its edges cannot be told from those of a random graph"),
        *uninformed_cautions(informed),
    ]
    return Diagnostics(cautions, tables, layers, weak)


def uninformed_cautions(informed: np.ndarray) -> list[str]:
    """A sentence on the samples that are not `informed`, if there are any."""
    count = (~informed).sum()
    return [f"Samples of which nothing useful is known: {count:,}. They get the label -1."] if count else []


def _unbent(prepared: Prepared, evidence: Evidence) -> np.ndarray:
    """Evening out the rows' lengths crowds the ends of a gradient, which would then look like groups."""
    if prepared.samples.layers:
        return evidence.points
    return prepared.stack(evidence.rows, even_rows=False).joined(evidence.neighbors)


def _sole_decider_cautions(tables: dict[str, Finding], layers: dict[str, Finding]) -> list[str]:
    used = [pair for pair in (*tables.items(), *layers.items()) if pair[1].weight and not pair[1].uninformative]
    if len(used) < 2:
        return []
    (name, best), (_, second) = sorted(used, key=lambda pair: -pair[1].agreement)[:2]
    if second.agreement > _ALONE * best.agreement:
        return []
    return [
        f"View {name} decides the clusters alone: it agrees with them by {best.agreement:.2f}, and no other by over "
        f"{max(second.agreement, 0):.2f}. To hear the others, give it a lower weight."
    ]


def _noise_cautions(findings: dict[str, Finding], reason: str) -> list[str]:
    return [
        f"View {name} is uninformative{'' if finding.weight else ' and was left out'}: {reason}."
        for name, finding in findings.items()
        if finding.uninformative
    ]
