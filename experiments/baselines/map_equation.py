"""Two-level Infomap (the infomap package, in the `leiden` extra) on the sum of the layers. It finds its own count."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from harness import Methods, compare
from infomap import Infomap

from mvjax.datasets import Dataset


def infomap(graphs: list[sp.csr_array], seed: int) -> np.ndarray:
    """Each layer counts as it does for mvjax: undirected, without self-loops, and with a mean weight of 1."""
    layers = [sp.triu(graph.maximum(graph.T), k=1, format="csr").astype(float) for graph in graphs]
    edges = sp.coo_array(sum(layer / layer.data.mean() for layer in layers))
    model = Infomap(two_level=True, silent=True, seed=seed + 1)
    model.add_links(np.column_stack([edges.row, edges.col, edges.data]))
    modules = model.run().modules()
    # Nodes without edges stay alone.
    labels = -1 - np.arange(edges.shape[0])
    labels[list(modules)] = list(modules.values())
    return np.unique(labels, return_inverse=True)[1]


def methods(data: Dataset, seed: int) -> Methods:
    if not data.graphs:
        raise SystemExit("Infomap needs a data set of graphs.")
    return {"infomap": partial(infomap, list(data.graphs.values()), seed)}


if __name__ == "__main__":
    compare(__doc__, methods)
