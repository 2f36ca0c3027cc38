"""Multiplex Leiden (the leidenalg package): modularity summed over the layers. It finds its own cluster count."""

import random
from functools import partial

import igraph
import leidenalg
import numpy as np
import scipy.sparse as sp
from harness import Methods, compare

from mvjax.datasets import Dataset


def leiden(graphs: list[sp.csr_array], seed: int) -> np.ndarray:
    layers = []
    for graph in graphs:
        upper = sp.triu(graph.maximum(graph.T), k=1)
        layer = igraph.Graph(graph.shape[0], np.column_stack([upper.row, upper.col]))
        layer.es["weight"] = upper.data.tolist()
        layers.append(layer)
    membership, _ = leidenalg.find_partition_multiplex(
        layers, leidenalg.ModularityVertexPartition, weights="weight", seed=seed
    )
    return np.asarray(membership)


def summed_leiden(graphs: list[sp.csr_array], seed: int) -> np.ndarray:
    """igraph's own Leiden, which is faster than leidenalg's, on the sum of the symmetric layers."""
    random.seed(seed)
    upper = sp.triu(sum(graphs[1:], graphs[0]), k=1)
    graph = igraph.Graph(upper.shape[0], np.column_stack([upper.row, upper.col]))
    return np.asarray(graph.community_leiden("modularity", weights=upper.data.tolist()).membership)


def methods(data: Dataset, seed: int) -> Methods:
    if not data.graphs:
        raise SystemExit("Leiden needs a data set of graphs.")
    return {"leiden": partial(leiden, list(data.graphs.values()), seed)}


if __name__ == "__main__":
    compare(__doc__, methods)
