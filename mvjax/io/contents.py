"""What one file holds."""

from dataclasses import dataclass, field

import pandas as pd

from mvjax.data import Graph
from mvjax.io.sheet import Sheet


@dataclass(frozen=True)
class Contents:
    """The name "" stands for the file's own name."""

    sheets: dict[str, Sheet] = field(default_factory=dict)
    graphs: dict[str, Graph] = field(default_factory=dict)
    annotations: dict[str, pd.Series] = field(default_factory=dict)
    """One value per sample that is no feature, and may be the true classes."""
    obs: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The tables that describe the samples: the file's own, and each modality's."""
    coordinates: list[pd.DataFrame] = field(default_factory=list)
    """Places in a tissue, by id: the file's own, and each modality's."""
    batches: list[str] = field(default_factory=list)
    """The columns of `obs` that the clusters must not follow, unless the user names others."""
