"""The per-sample results that the outputs are made from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Clustering:
    ids: pd.Index
    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray
    n_clusters: int
    """Of the model: new samples may leave some clusters empty."""

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.n_clusters)
