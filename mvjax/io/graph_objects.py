"""Graph objects, frames of edges and adjacency matrices as layers."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Graph, SpatialGraph
from mvjax.io.edge_roles import WIDEST_UNNAMED, names_both_ends
from mvjax.io.edges import adjacency_of, as_weights, layers_from_frame
from mvjax.io.frames import table_from_frame
from mvjax.io.guards import check_size
from mvjax.io.objects import as_matrix, by_name
from mvjax.io.positions import EdgeIndex, EdgeList


def as_graphs(graphs: Any) -> dict[str, Graph]:
    """Graph layers by name, from a list, a dict or a single graph. A frame of edges may hold several layers."""
    layers: dict[str, Graph] = {}
    notes: list[str] = []
    for name, graph in by_name(graphs, "graph").items():
        if isinstance(graph, pd.DataFrame) and _lists_edges(graph):
            for key, layer in sorted(layers_from_frame(graph, f"graph {name!r}", notes).items()):
                layers[f"{name}.{key}" if key else name] = EdgeList(layer.adjacency, layer.ids)
        else:
            layers[name] = as_graph(graph, name)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return layers


def as_graph(graph: Any, name: str, *, source: str | None = None) -> Graph:
    """One graph layer."""
    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, SpatialGraph):
        return Graph(graph, graph.ids, source)
    what = f"graph {name!r}" + (f" ({source})" if source else "")
    if hasattr(graph, "is_multigraph") or hasattr(graph, "get_edgelist"):
        nodes, ends, edges = parts_of(graph)
        weights = as_weights(edges["weight"].fillna(1), what) if "weight" in edges else None
        is_named = not isinstance(nodes.index, pd.RangeIndex)
        return Graph(adjacency_of(ends, weights, nodes.index, what), nodes.index if is_named else None, source)
    if isinstance(graph, pd.DataFrame):
        table = table_from_frame(_columns_in_row_order(graph, what), what)
        return Graph(sp.csr_array(table.values), graph.index, source)
    if hasattr(graph, "edge_index"):
        weights, n = getattr(graph, "edge_weight", None), getattr(graph, "num_nodes", None)
        return _from_edge_index(_from_torch(graph.edge_index), _from_torch(weights), n or 0, what, source)
    values = as_matrix(_from_torch(graph), what)
    if values.dtype.kind in "OUS":
        values = table_from_frame(pd.DataFrame(values), what).values
    if isinstance(values, np.ndarray) and values.shape.count(2) == 1:
        return _from_edge_index(values if len(values) == 2 else values.T, None, 0, what, source)
    return Graph(sp.csr_array(values.astype(np.float32) if values.dtype == np.float16 else values), source=source)


def parts_of(graph: Any) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """Of a NetworkX or igraph graph: the nodes' attributes by name, [2, edges] positions, and the edges' attributes."""
    if hasattr(graph, "is_multigraph"):
        position = {node: i for i, node in enumerate(graph)}
        nodes = pd.DataFrame(list(graph.nodes.values()), pd.Index(list(graph), tupleize_cols=False))
        pairs = [(position[a], position[b]) for a, b in graph.edges()]
        edges = pd.DataFrame([attributes for _, _, attributes in graph.edges(data=True)])
    else:
        nodes, edges = (pd.DataFrame({k: s[k] for k in s.attributes()}, range(len(s))) for s in (graph.vs, graph.es))
        nodes = nodes.set_index("name", drop=False) if "name" in nodes else nodes
        pairs = graph.get_edgelist()
    return nodes, np.array(pairs, np.int64).reshape(-1, 2).T, edges


def _lists_edges(frame: pd.DataFrame) -> bool:
    if names_both_ends([*frame.columns[:100], *frame.index.names]):
        return set(frame.columns) != set(frame.index)
    return frame.shape[1] <= WIDEST_UNNAMED and frame.shape[0] != frame.shape[1]


def _from_torch(data: Any) -> Any:
    """A tensor of any layout and device as a NumPy or SciPy array. Other data stay as they are."""
    if not hasattr(data, "detach"):
        return data
    tensor = data.detach().cpu()
    tensor = tensor.double() if tensor.is_floating_point() else tensor
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sp.coo_array((tensor.values().numpy(), tuple(tensor.indices().numpy())), tuple(tensor.shape))


def _from_edge_index(ends: Any, weights: Any, n: int, what: str, source: str | None) -> EdgeIndex:
    ends = np.asarray(ends)
    if ends.ndim != 2 or len(ends) != 2 or not ((ends >= 0) & (ends % 1 == 0)).all():
        raise ValueError(f"{what} must be n x n, or 2 x edges node numbers from 0; its shape is {ends.shape}.")
    n = max(n, int(ends.max(initial=-1)) + 1)
    check_size(what, 0, (n,))
    weights = None if weights is None else np.asarray(weights, float).reshape(ends.shape[1])
    return EdgeIndex(adjacency_of(ends.astype(np.int64), weights, pd.RangeIndex(n), what), source=source)


def _columns_in_row_order(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    rows, columns = frame.index.astype(str), frame.columns.astype(str)
    if len(rows) != len(columns) or not rows.is_unique or rows.equals(columns):
        return frame
    if set(rows) == set(columns):
        return frame.iloc[:, columns.get_indexer(rows)]
    if isinstance(frame.columns, pd.RangeIndex):
        return frame
    raise ValueError(f"{what} is not n x n: {rows.difference(columns)[0]!r} names a row but no column.")
