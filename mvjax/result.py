"""The one result of fitting or assigning, from which the estimators' attributes and all output files are taken."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from mvjax.methods.loop import History
from mvjax.model import Model


class Finding(NamedTuple):
    """What a fit made of one table or layer."""

    agreement: float
    """The share of a table's variance that the clusters explain beyond chance, or a layer's modularity."""
    weight: float
    """0 if it was left out."""
    uninformative: bool


@dataclass(frozen=True)
class Diagnostics:
    """How far the clusters can be trusted. Only a fit fills in more than the cautions."""

    cautions: list[str]
    """Sentences for the user: what was left out, and why the result may mislead."""
    tables: dict[str, Finding] = field(default_factory=dict)
    layers: dict[str, Finding] = field(default_factory=dict)
    weak: bool = False
    """Whether the data shows no clear structure."""


@dataclass(frozen=True, eq=False)
class Result:
    """A model and what it says of some samples. Arrays have one row per sample, in the order of `ids`."""

    model: Model
    ids: pd.Index
    embedding: np.ndarray
    informed: np.ndarray
    """False for a sample of which nothing useful is known."""
    labels: np.ndarray
    confidence: np.ndarray
    diagnostics: Diagnostics
    count_scores: dict[int, float] = field(default_factory=dict)
    """The score of each count that was tried, the chosen one first."""
    history: History = field(default_factory=dict)
    """Each loss term's mean per epoch."""

    @property
    def sizes(self) -> np.ndarray:
        """[clusters]. New samples may leave some of the model's clusters empty."""
        return np.bincount(self.labels[self.informed], minlength=self.model.partition.n_clusters)
