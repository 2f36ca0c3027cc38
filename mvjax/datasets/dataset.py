"""What every loader and generator returns."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True, eq=False)
class Dataset:
    """Either `graphs` and perhaps node `features`, for LGMGC, or feature `views`, for VMC-CD. Values are float32."""

    labels: np.ndarray
    """Classes numbered from 0. If some samples have none, these are floats and theirs is NaN."""
    features: np.ndarray | None = None
    graphs: dict[str, sp.csr_array] = field(default_factory=dict)
    views: dict[str, np.ndarray | sp.csr_array] = field(default_factory=dict)

    @property
    def n_clusters(self) -> int:
        return int(np.nanmax(self.labels)) + 1
