"""Node numbers in edge lists as rows of features that have no ids."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Graph, Table, union_of_ids


def resolve_node_numbers(
    tables: dict[str, Table], graphs: dict[str, Graph], first_node: int | None, notes: list[str]
) -> tuple[dict[str, Table], dict[str, Graph]]:
    """Give every layer one node per row. Nodes numbered from 1 keep those numbers as their ids."""
    if first_node not in (None, 0, 1):
        raise ValueError(f"--first-node is 0 or 1, not {first_node}.")
    sizes = [(table.values.shape[0], table.source) for table in tables.values() if table.ids is None]
    sizes += [(graph.adjacency.shape[0], graph.source) for graph in graphs.values() if graph.ids is None]
    listed = {name: graph for name, graph in graphs.items() if graph.ids is not None}
    nodes = union_of_ids(listed.values()) if sizes else None
    if nodes is None or any(table.ids is not None for table in tables.values()):
        return tables, graphs
    n, rows_source = sizes[0]

    def file_of(node: str) -> str | None:
        return next(graph.source for graph in listed.values() if graph.ids is not None and node in graph.ids)

    for node in nodes[~np.asarray(nodes.astype(str).str.fullmatch(r"[0-9]{1,18}"), dtype=bool)][:1]:
        raise ValueError(f"{file_of(node)} names the node {node!r}, but {rows_source} has no ids to match it with.")
    numbers = nodes.astype(np.int64).to_numpy()
    if first_node is None:
        first_node = 0 if numbers.min(initial=1) == 0 or not len(numbers) else 1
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

    def placed(graph: Graph) -> Graph:
        if graph.ids is None:
            return replace(graph, ids=ids) if graph.adjacency.shape[0] == n else graph
        rows, edges = (graph.ids.astype(np.int64).to_numpy() - first_node).astype(np.int32), graph.adjacency.tocoo()
        return Graph(sp.csr_array((edges.data, (rows[edges.row], rows[edges.col])), shape=(n, n)), ids, graph.source)

    for table in tables.values():
        if ids is not None and table.values.shape[0] != n:
            raise ValueError(f"{table.source} has {table.values.shape[0]} rows and {rows_source} has {n}, with no ids.")
    return {name: replace(table, ids=ids) for name, table in tables.items()}, {k: placed(g) for k, g in graphs.items()}
