"""Graph objects and adjacency matrices as layers."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Graph, SpatialGraph
from mvjax.io.frames import table_from_frame
from mvjax.io.objects import as_matrix, by_name


def as_graphs(graphs: Any) -> dict[str, Graph]:
    """Graph layers by name, from a list, a dict or a single graph."""
    return {name: as_graph(graph, name) for name, graph in by_name(graphs, "graph").items()}


def as_graph(graph: Any, name: str, *, source: str | None = None) -> Graph:
    """One graph layer."""
    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, SpatialGraph):
        return Graph(graph, graph.ids, source)
    what = f"graph {name!r}" + (f" ({source})" if source else "")
    if hasattr(graph, "is_multigraph"):
        ids = pd.Index(list(graph), tupleize_cols=False)
        position = {node: i for i, node in enumerate(graph)}
        edges = [(position[a], position[b], weight) for a, b, weight in graph.edges(data="weight", default=1)]
        try:
            sources, targets, weights = np.array(edges, dtype=float).reshape(-1, 3).T
        except (TypeError, ValueError) as error:
            raise ValueError(f"{what} has an edge weight that is not a number: {error}") from error
        return graph_from_edges(sources.astype(np.int64), targets.astype(np.int64), weights, ids, what, source)
    if isinstance(graph, pd.DataFrame):
        table = table_from_frame(_columns_in_row_order(graph, what), what)
        return Graph(sp.csr_array(table.values), graph.index, source)
    values = as_matrix(graph, what)
    if values.dtype.kind in "OUS":
        values = table_from_frame(pd.DataFrame(values), what).values
    if values.dtype == np.float16:
        values = values.astype(np.float32)
    return Graph(sp.csr_array(values), source=source)


def graph_from_edges(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, ids: pd.Index, what: str, source: str | None
) -> Graph:
    """A layer from edges between positions in `ids`. An edge given several times keeps its largest weight."""
    shape = (len(ids), len(ids))
    if weights is None:
        present = sp.csr_array((np.ones(len(sources), dtype=bool), (sources, targets)), shape=shape)
        return Graph(present.astype(np.float32), ids, source)
    for edge in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        raise ValueError(
            f"{what}: the edge from {ids[sources[edge]]} to {ids[targets[edge]]} has the weight {weights[edge]:g}; "
            "a weight cannot be negative, missing or infinite."
        )
    keys = sources.astype(np.int64) * len(ids) + targets
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    largest, first = np.maximum.reduceat(weights[order], starts), order[starts]
    adjacency = sp.csr_array((largest, (sources[first], targets[first])), shape=shape)
    adjacency.eliminate_zeros()
    return Graph(adjacency, ids, source)


def _columns_in_row_order(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    rows, columns = frame.index.astype(str), frame.columns.astype(str)
    if len(rows) != len(columns) or not rows.is_unique or rows.equals(columns):
        return frame
    if set(rows) == set(columns):
        return frame.iloc[:, columns.get_indexer(rows)]
    if isinstance(frame.columns, pd.RangeIndex):
        return frame
    raise ValueError(f"{what} is not n x n: {rows.difference(columns)[0]!r} names a row but no column.")
