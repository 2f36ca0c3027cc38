"""The two forms that all input takes: a table of features and a graph layer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

Matrix: TypeAlias = np.ndarray | sp.csr_array


@dataclass(frozen=True, eq=False)
class Table:
    """Samples by features. NaN is a missing value, and a row of NaN a sample that lacks this view."""

    values: Matrix
    ids: pd.Index | None = None
    """One per row; without them, rows are matched by position."""
    columns: pd.Index | None = None
    indicators: np.ndarray | None = None
    """True for each column that stands for one category of a text column."""
    source: str | None = None
    """The file, for messages."""


@dataclass(frozen=True, eq=False)
class Graph:
    """One layer of edges, as given: it may be directed or weighted, and have self-loops."""

    adjacency: sp.csr_array
    ids: pd.Index | None = None
    source: str | None = None


def union_of_ids(parts: Iterable[Table | Graph]) -> pd.Index | None:
    """All ids in first-seen order, or None if no part has any."""
    indexes = [part.ids for part in parts if part.ids is not None]
    if not indexes:
        return None
    others = [index for index in indexes[1:] if not index.equals(indexes[0])]
    return indexes[0].append(others).unique() if others else indexes[0]
