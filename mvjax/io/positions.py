"""Node numbers as rows of features that have no ids."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Graph, Table, describe, union_of_ids
from mvjax.io.edges import node_numbers


class EdgeIndex(Graph):
    """A layer from pairs of row numbers, which do not show nodes after the last that has an edge."""


class EdgeList(Graph):
    """A layer from a frame of edges, whose nodes come in no order that rows could follow."""


def nodes_as_rows(tables: dict[str, Table], graphs: dict[str, Graph]) -> dict[str, Graph]:
    """For graph objects: beside n rows without ids, the nodes 0 to n - 1, or 1 to n, are those rows."""
    graphs = _with_last_nodes(tables, graphs)
    n, rows_source = _rows_without_ids(tables, graphs)
    for name, graph in graphs.items():
        if n and graph.ids is not None:
            numbers = node_numbers(graph.ids)
            if numbers is not None and (0 in numbers) != (n in numbers) and 0 <= numbers.min() <= numbers.max() <= n:
                first = int(n in numbers)
                ids = pd.RangeIndex(first, first + n)
                graphs[name] = _placed(graph, first, n, ids.astype(str) if isinstance(graph.ids[0], str) else ids)
            elif isinstance(graph, EdgeList):
                raise ValueError(
                    f"{rows_source} has no ids, and graph {name!r} does not number its {n} rows from 0 or 1."
                )
    return graphs


def resolve_node_numbers(
    tables: dict[str, Table], graphs: dict[str, Graph], first_node: int | None, notes: list[str]
) -> tuple[dict[str, Table], dict[str, Graph]]:
    """For files: give every layer one node per row. Nodes numbered from 1 keep those numbers as their ids."""
    if first_node not in (None, 0, 1):
        raise ValueError(f"--first-node is 0 or 1, not {first_node}.")
    graphs = _with_last_nodes(tables, graphs)
    n, rows_source = _rows_without_ids(tables, graphs)
    if not n or (nodes := union_of_ids(graphs.values())) is None:
        return tables, graphs

    def file_of(node: str) -> str | None:
        return next(graph.source for graph in graphs.values() if graph.ids is not None and node in graph.ids)

    if (numbers := node_numbers(nodes)) is None:
        node = next(node for node in nodes if node_numbers(pd.Index([node])) is None)
        raise ValueError(f"{file_of(node)} names the node {node!r}, but {rows_source} has no ids to match it with.")
    if first_node is None:
        first_node = int(len(numbers) and 0 not in numbers)
        if first_node and numbers.max() < n:
            raise ValueError(
                f"{file_of(nodes[0])} mentions neither node 0 nor node {n}, so the first of the {n} rows of "
                f"{rows_source} may be node 0 or node 1. Say which with --first-node 0 or --first-node 1."
            )
    for node in nodes[(numbers < first_node) | (numbers >= n + first_node)][:1]:
        raise ValueError(
            f"{file_of(node)} has the node {node}, but {rows_source} has no ids and {n} rows, "
            f"which are the nodes {first_node} to {n + first_node - 1}."
        )
    notes.append(f"Node {first_node} of the edges is the first row of {rows_source}.")
    ids = pd.RangeIndex(1, n + 1).astype(str) if first_node else None
    # What has another number of rows stays without ids, and is refused when the samples are matched.
    tables = {name: replace(t, ids=ids) if t.values.shape[0] == n else t for name, t in tables.items()}
    return tables, {name: _placed(graph, first_node, n, ids) for name, graph in graphs.items()}


def _rows_without_ids(tables: dict[str, Table], graphs: dict[str, Graph]) -> tuple[int, str]:
    """Their number and whose they are; 0 if there are none, or if a table has ids for the nodes to match."""
    sizes = [(table.values.shape[0], describe(name, table)) for name, table in tables.items()]
    sizes += [(graph.adjacency.shape[0], describe(name, graph)) for name, graph in graphs.items() if graph.ids is None]
    return sizes[0] if sizes and union_of_ids(tables.values()) is None else (0, "")


def _with_last_nodes(tables: dict[str, Table], graphs: dict[str, Graph]) -> dict[str, Graph]:
    n = max([t.values.shape[0] for t in tables.values()] + [g.adjacency.shape[0] for g in graphs.values()], default=0)
    for graph in graphs.values():
        if isinstance(graph, EdgeIndex):
            graph.adjacency.resize((n, n))
    return dict(graphs)


def _placed(graph: Graph, first_node: int, n: int, ids: pd.Index | None) -> Graph:
    if graph.ids is None:
        return replace(graph, ids=ids) if graph.adjacency.shape[0] == n else graph
    rows, edges = (graph.ids.to_numpy().astype(np.int64) - first_node).astype(np.int32), graph.adjacency.tocoo()
    return Graph(sp.csr_array((edges.data, (rows[edges.row], rows[edges.col])), shape=(n, n)), ids, graph.source)
