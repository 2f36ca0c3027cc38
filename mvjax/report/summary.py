"""What summary.json holds, and the sentences that the terminal and the page share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from mvjax.data import Graph, Table

FORMAT_VERSION = 1


@dataclass
class View:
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
    format_version: int = FORMAT_VERSION
    command: str
    method: str
    n_samples: int
    n_clusters: int
    cluster_sizes: list[int]
    views: list[View]
    notes: list[str]
    """How the files were read."""
    scores: dict[str, float] | None
    weak: bool = False
    n_uninformed: int = 0
    count_scores: dict[int, float] = field(default_factory=dict)
    """The score of each cluster count that was tried, best first."""
    settings: dict[str, Any]
    seed: int | None
    versions: dict[str, str]
    device: str
    seconds: dict[str, float]

    @property
    def cautions(self) -> list[str]:
        cautions = [
            f"View {view.name} is uninformative: it agrees with the clusters little better than chance."
            for view in self.views
            if view.uninformative
        ]
        if self.weak:
            cautions.insert(0, "These clusters are weak: the data shows no clear structure, so do not rely on them.")
        if self.n_uninformed:
            cautions.append(
                f"Nodes with neither edges nor features: {self.n_uninformed:,}. They have the lowest confidence."
            )
        return cautions

    @property
    def count_choice(self) -> str | None:
        ranked = [f"{count} (score {score:z.3f})" for count, score in self.count_scores.items()]
        if not ranked:
            return None
        return f"The count was chosen from the data: {ranked[0]}. Runners-up: {', '.join(ranked[1:4]) or 'none'}."


def describe_views(tables: Mapping[str, Table], graphs: Mapping[str, Graph], n_samples: int) -> list[View]:
    views = [_describe_table(name, table, n_samples) for name, table in tables.items()]
    return views + [_describe_graph(name, graph, n_samples) for name, graph in graphs.items()]


def _describe_table(name: str, table: Table, n_samples: int) -> View:
    values = table.values
    n_features = values.shape[1]
    if isinstance(values, sp.csr_array):
        gaps = np.diff(np.searchsorted(np.flatnonzero(np.isnan(values.data)), values.indptr))
    else:
        gaps = np.count_nonzero(np.isnan(values), axis=1)
    present = gaps < n_features
    n_present = int(present.sum())
    return View(name, "table", table.source, n_present, n_samples - n_present, n_features, int(gaps[present].sum()))


def _describe_graph(name: str, graph: Graph, n_samples: int) -> View:
    linked = graph.adjacency.astype(bool)
    linked.resize((max(linked.shape),) * 2)  # Refusing another shape is left to the estimator.
    linked = linked + linked.T
    degrees = np.diff(linked.indptr) - linked.diagonal()
    n_linked = int(np.count_nonzero(degrees))
    return View(name, "graph", graph.source, n_linked, n_samples - n_linked, n_edges=int(degrees.sum()) // 2)
