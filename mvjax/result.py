"""The one result of fitting or assigning, from which the estimators' attributes and all output files are taken."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.cluster.inputs import Embedded, Evidence
from mvjax.cluster.stage import Clusters
from mvjax.methods.interface import History
from mvjax.model import Model

# A view decides alone if no other agrees with the clusters by this share of its own agreement.
_ALONE = 0.1
_WEAK = "These clusters are weak: the data shows no clear structure, so do not rely on them."


class Finding(NamedTuple):
    """What a fit made of one table or layer."""

    agreement: float
    """The share of a table's variance that the clusters explain beyond chance, or a layer's modularity."""
    weight: float
    """0 if it was left out."""
    uninformative: bool


@dataclass(frozen=True)
class Diagnostics:
    """How far the clusters can be trusted. Only a fit fills in more than the notes."""

    notes: list[str]
    """Sentences on what was left out or filled in."""
    tables: dict[str, Finding] = field(default_factory=dict)
    layers: dict[str, Finding] = field(default_factory=dict)
    weak: bool = False
    """Whether the data shows no clear structure."""

    @property
    def cautions(self) -> list[str]:
        """Sentences for the user: what was left out, and why the result may mislead."""
        used = [
            pair
            for pair in (*self.tables.items(), *self.layers.items())
            if pair[1].weight and not pair[1].uninformative
        ]
        cautions = [_WEAK] * self.weak + self.notes
        if len(used) > 1:
            (name, best), (_, second) = sorted(used, key=lambda pair: -pair[1].agreement)[:2]
            if second.agreement < _ALONE * best.agreement:
                cautions.append(
                    f"View {name} decides the clusters alone: it agrees with them by {best.agreement:.2f}, and no "
                    f"other by over {max(second.agreement, 0):.2f}. To hear the others, give it a lower weight."
                )
        return cautions


class Witnesses(NamedTuple):
    """The inputs of a fit, as far as they are needed to judge any clusters of its samples."""

    evidence: Evidence
    tables: dict[str, tuple[np.ndarray, np.ndarray]]
    """The positions of some samples that have each table, and their reduced values."""
    layers: dict[str, sp.csr_array]


@dataclass(frozen=True, eq=False)
class Result:
    """A model and what it says of some samples. Arrays have one row per sample, in the order of `ids`."""

    model: Model
    ids: pd.Index
    embedded: Embedded
    clusters: Clusters
    diagnostics: Diagnostics
    history: History = field(default_factory=dict)
    """Each loss term's mean per epoch."""
    witnesses: Witnesses | None = None
    """Of a fit, for `mvjax.pipeline.cut`."""

    @cached_property
    def levels(self) -> dict[int, np.ndarray]:
        """By count, from coarse to fine: each sample's cluster, or -1 if nothing useful is known of it."""
        return self.model.hierarchy.labels(self.clusters.leaves)

    @property
    def labels(self) -> np.ndarray:
        """[samples]: the default level."""
        return self.levels[self.model.hierarchy.n_clusters]

    @property
    def sizes(self) -> np.ndarray:
        """[clusters]. New samples may leave some of the model's clusters empty."""
        return np.bincount(self.labels[self.labels >= 0], minlength=self.model.hierarchy.n_clusters)
