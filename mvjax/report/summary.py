"""What summary.json holds, and the sentences that the terminal and the page share."""

import platform
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from mvjax import __version__, metrics
from mvjax.data import Layer, Samples, View
from mvjax.ops.devices import describe_devices
from mvjax.report.associations import Association
from mvjax.report.survival import Survival
from mvjax.result import Result

FORMAT_VERSION = 1


@dataclass
class Input:
    """One table or graph layer: first as it was read, then what the fit made of it."""

    name: str
    kind: str
    source: str | None
    n_samples: int
    """Samples with at least one value, or nodes with at least one edge."""
    n_lacking: int
    n_features: int | None = None
    n_missing_values: int | None = None
    n_edges: int | None = None
    """Pairs of distinct nodes that are linked in either direction."""
    preprocessing: str | None = None
    agreement: float | None = None
    """The share of a table's variance that the clusters explain beyond chance, or a layer's modularity."""
    weight: float | None = None
    uninformative: bool = False

    @property
    def description(self) -> str:
        if self.kind == "graph":
            parts = [f"{self.n_edges:,} edges among {self.n_samples:,} nodes"]
            parts += [f"{self.n_lacking:,} without an edge here"] if self.n_lacking else []
        else:
            parts = [f"{self.n_samples:,} samples x {self.n_features:,} features"]
            parts += [f"missing values: {self.n_missing_values:,}"] if self.n_missing_values else []
            parts += [f"samples that lack it: {self.n_lacking:,}"] if self.n_lacking else []
        return "; ".join(parts)


@dataclass(kw_only=True)
class Summary:
    """The keys of summary.json, as docs/report.md lists them."""

    format_version: int = FORMAT_VERSION
    command: str
    method: str
    found_by: str
    uses_codes: bool
    n_samples: int
    n_clusters: int
    cluster_sizes: list[int]
    stability: list[float]
    levels: list[int]
    """The number of clusters at each level."""
    views: list[Input]
    notes: list[str]
    """How the files were read."""
    scores: dict[str, float] | None
    n_scored: int
    """The samples that have a known class."""
    weak: bool
    cautions: list[str]
    n_uninformed: int
    count_scores: dict[int, float]
    settings: dict[str, Any]
    seed: Any
    versions: dict[str, str]
    device: str
    seconds: dict[str, float]
    annotations: list[Association] = field(default_factory=list)
    survival: Survival | None = None
    methods: str = ""
    references: list[str] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    """The title of each SVG file. A later run replaces these files, and no others in their folder."""

    @property
    def count_choice(self) -> str | None:
        ranked = [f"{count} (score {score:z.3f})" for count, score in self.count_scores.items()]
        if not ranked:
            return None
        return f"The count was chosen from the data: {ranked[0]}. Runners-up: {', '.join(ranked[1:4]) or 'none'}."


def describe_inputs(samples: Samples) -> list[Input]:
    """Each table and layer, as it was read."""
    tables = [_describe_table(name, view) for name, view in samples.views.items()]
    return tables + [_describe_layer(name, layer) for name, layer in samples.layers.items()]


def summarize(result: Result, inputs: list[Input], truth: np.ndarray | None, **run: Any) -> Summary:
    """`truth` holds each sample's known class, or NaN. `run` gives the `command`, the `notes` and the `seconds`."""
    model, diagnostics = result.model, result.diagnostics
    for described in inputs:
        is_table = described.kind == "table"
        if is_table:
            described.preprocessing = model.preparation.reducers[described.name].scaler.kind
        if finding := (diagnostics.tables if is_table else diagnostics.layers).get(described.name):
            described.agreement, described.weight, described.uninformative = finding
    libraries = {name: version(name) for name in ("jax", "numpy", "scipy", "scikit-learn")}
    return Summary(
        method=model.method,
        found_by=model.found_by,
        uses_codes=model.uses_codes,
        n_samples=len(result.ids),
        n_clusters=len(result.sizes),
        cluster_sizes=result.sizes.tolist(),
        stability=result.clusters.stability.round(3).tolist(),
        levels=list(result.levels),
        views=inputs,
        scores=None if truth is None else metrics.score(truth, result.labels),
        n_scored=0 if truth is None else int(pd.notna(truth).sum()),
        weak=diagnostics.weak,
        cautions=diagnostics.cautions,
        n_uninformed=int((result.labels < 0).sum()),
        count_scores=result.clusters.count_scores,
        settings=vars(model.encoder.config),
        seed=model.config.random_state,
        versions={"mvjax": __version__, "python": platform.python_version()} | libraries,
        device=describe_devices(),
        **run,
    )


def _describe_table(name: str, view: View) -> Input:
    n_present, n_features = int(view.present.sum()), view.table.values.shape[1]
    n_lacking = len(view.present) - n_present
    return Input(name, "table", view.table.source, n_present, n_lacking, n_features, view.survey.n_gaps)


def _describe_layer(name: str, layer: Layer) -> Input:
    n_linked = int(np.count_nonzero(np.diff(layer.edges.indptr)))
    return Input(name, "graph", layer.source, n_linked, len(layer.present) - n_linked, n_edges=layer.edges.nnz // 2)
