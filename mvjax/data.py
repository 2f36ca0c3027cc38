"""The forms that all input takes: tables and graphs as given, and the samples that they describe together."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.stored import Matrix, Stored

PILOT_ROWS = 20_000
"""A wide table is prepared on at most so many rows. Ten times as many of a narrow one cost no more."""
_FITTED_VALUES, _LEAST_FITTED_ROWS, _NARROW = 1 << 24, 1000, 400


@dataclass(frozen=True, eq=False)
class Table:
    """Samples by features. NaN is a missing value, and a row of NaN a sample that lacks this view."""

    values: Matrix | Stored
    ids: pd.Index | None = None
    """One per row; without them, rows are matched by position."""
    columns: pd.Index | None = None
    indicators: np.ndarray | None = None
    """True for each column that stands for one category of a text column."""
    source: str | None = None
    """The file, for messages."""

    def take_columns(self, positions: np.ndarray) -> Table:
        """The table with only the columns at `positions`."""
        columns = None if self.columns is None else self.columns[positions]
        indicators = None if self.indicators is None else self.indicators[positions]
        return Table(self.values[:, positions], self.ids, columns, indicators, self.source)


@dataclass(frozen=True, eq=False)
class Graph:
    """One layer of edges, as given: it may be directed or weighted, and have self-loops."""

    adjacency: sp.csr_array
    ids: pd.Index | None = None
    source: str | None = None


class SpatialGraph(sp.csr_array):
    """What `mvjax.spatial_graph` returns: a sparse matrix that is known to link neighbours in a tissue."""

    ids: pd.Index | None = None


class Survey(NamedTuple):
    """What one pass over a table found."""

    values_per_row: int
    """On average, rounded up. Of a sparse table, the non-zeros."""
    constants: pd.Series
    """By row, for those that hold a single value throughout: that value."""
    n_gaps: int
    """Missing values, without those of the rows that have none at all."""
    infinite: list[tuple[int, int]]
    """The row and column of the first infinite value, if there is one."""


class View(NamedTuple):
    """A table among the samples of all tables and graphs."""

    table: Table
    row_of: np.ndarray
    """[samples]: each sample's row in the table, or -1 if this view is missing for it."""
    survey: Survey

    @property
    def present(self) -> np.ndarray:
        """[samples]: whether each sample has this view."""
        return self.row_of >= 0

    def sample(self, limit: int) -> Matrix:
        """The rows of all samples that have this view, or of the `limit` that are `drawn` first."""
        return self.table.values[self.row_of[drawn(self.present, limit)]]


class Layer(NamedTuple):
    """A graph among the samples of all tables and graphs."""

    edges: sp.csr_array
    """[samples, samples]: undirected, without self-loops, with a mean weight of 1."""
    present: np.ndarray
    """[samples]: whether the graph names each sample, with or without edges."""
    source: str | None
    spatial: bool = False
    """Whether it links neighbours in a tissue."""


@dataclass(frozen=True, eq=False)
class Samples:
    """All that is known of the samples, in one order. `mvjax.prepare.align` makes it."""

    ids: pd.Index
    has_ids: bool
    """If false, the ids are positions."""
    views: dict[str, View]
    layers: dict[str, Layer]
    annotations: pd.DataFrame
    """One row per sample. They describe the clusters, and never shape them."""
    coordinates: np.ndarray | None
    """[samples, 2 or 3]: places in a tissue."""
    batch: pd.DataFrame
    """One row per sample, and a categorical column for each factor that the clusters must not follow."""
    sources: str
    """The names and files of all inputs, for messages."""

    def __len__(self) -> int:
        return len(self.ids)

    def drawn(self, limit: int | None) -> np.ndarray:
        """The positions of all samples, or of `limit` random ones. See `drawn`."""
        return drawn(np.ones(len(self), bool), limit)


def fitted_rows(width: int, values_per_row: int) -> int:
    """On how many rows of a table its components are fitted."""
    return int(
        np.clip(_FITTED_VALUES // values_per_row, _LEAST_FITTED_ROWS, PILOT_ROWS * (10 if width <= _NARROW else 1))
    )


@lru_cache(1)
def priorities(n_samples: int) -> np.ndarray:
    """[samples]: evenly spread from 0 to 1, in a random order that is the same in every run."""
    # With a usual seed, this would repeat the shuffle that made someone's data, and draw from one class alone.
    return np.random.default_rng(list(b"mvjax priorities")).permutation(n_samples) / n_samples


def drawn(is_eligible: np.ndarray, limit: int | None) -> np.ndarray:
    """The positions of the eligible samples, or of the `limit` first in priority, in ascending order.

    Each draw thus holds all smaller ones, and a single pass over a file can serve them all.
    """
    eligible = np.flatnonzero(is_eligible)
    if limit is None or len(eligible) <= limit:
        return eligible
    return np.sort(eligible[np.argpartition(priorities(len(is_eligible))[eligible], limit)[:limit]])


def describe(name: str, part: Table | Graph | Layer) -> str:
    """How messages name an input."""
    kind = "view" if isinstance(part, Table) else "graph"
    return f"{kind} {name!r}" + (f" ({part.source})" if part.source else "")


def union_of_ids(parts: Iterable[Table | Graph]) -> pd.Index | None:
    """All ids in first-seen order, or None if no part has any."""
    indexes = [part.ids for part in parts if part.ids is not None]
    if not indexes:
        return None
    others = [index for index in indexes[1:] if not index.equals(indexes[0])]
    return indexes[0].append(others).unique() if others else indexes[0]
