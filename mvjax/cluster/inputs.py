"""The arrays that the clusters are made from and judged by."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp


class Embedded(NamedTuple):
    """Where an encoder puts the samples."""

    embedding: np.ndarray
    """[samples, width]."""
    informed: np.ndarray
    """[samples]: false for a sample of which nothing useful is known."""
    graph: sp.csr_array | None = None
    """[samples, samples]: all layers as one, where it has more communities than an embedding can hold."""
    fitted_rows: np.ndarray | None = None
    """[samples], with `graph`: each node's row in the fitted graph, or -1 for a new one."""


class Evidence(NamedTuple):
    """The training samples as they were before training, which cannot have learned to fit any clusters."""

    rows: np.ndarray
    """Their positions among all samples."""
    points: np.ndarray
    """[rows, width]: their preprocessed values."""
    neighbors: np.ndarray
    """[rows, K]: their nearest neighbours, as positions in `rows`."""
    surroundings: np.ndarray
    """[rows, K or more]: the same, continued until neighbours have neighbours in common."""
    edges: sp.csr_array | None = None
    """[rows, rows]: the user's own graph among them."""
    communities: np.ndarray | None = None
    """[samples]: those of `Embedded.graph`."""

    def reordered(self, order: np.ndarray) -> Evidence:
        """The same evidence with its rows in that `order`."""
        position, edges = np.argsort(order), None if self.edges is None else self.edges[order][:, order]
        neighbors, surroundings = position[self.neighbors[order]], position[self.surroundings[order]]
        return Evidence(self.rows[order], self.points[order], neighbors, surroundings, edges, self.communities)
