"""The communities in a graph's spectrum, and what noise would put there."""

from functools import cached_property

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from numpy.typing import ArrayLike

from mvjax.data import Matrix
from mvjax.ops.graphs import DENSE_SHARE, normalized, row_of_entries
from mvjax.ops.linalg import few_threads

_LANCZOS_STEPS = 30
_FILTER_ROUNDS, _FILTER_DEGREE = 4, 5
_EDGE_ERROR = 0.02


class Centred:
    """A normalised graph less what its degrees alone would give, as an operator: `graph @ x`."""

    def __init__(self, matrix: sp.csr_array) -> None:
        self.matrix, self.shape = matrix, matrix.shape
        self._leading: tuple[np.ndarray, np.ndarray] | None = None
        trivial = matrix.sum(1)
        for _ in range(2):
            trivial = matrix @ (trivial / np.float32(np.linalg.norm(trivial) or 1))
        self.trivial = trivial / np.float32(np.linalg.norm(trivial) or 1)
        """The first eigenvector, as far as it follows from the degrees."""
        self._expected = matrix @ self.trivial
        self._expected /= np.float32((self.trivial @ self._expected) ** 0.5 or 1)

    def __matmul__(self, x: np.ndarray) -> np.ndarray:
        product = self.matrix @ x
        product -= np.multiply.outer(self._expected, self._expected @ x)
        return product

    @cached_property
    def noise(self) -> float:
        """The root of the squared entries' sum per node. The spectrum of an even random graph ends at twice this."""
        squares = np.square(self.matrix.data, dtype=float).sum()
        return (
            float(
                max(squares - np.square(self._expected, dtype=float).sum() ** 2, 1e-3 * squares, 1e-12) / self.shape[0]
            )
            ** 0.5
        )

    @cached_property
    def edge(self) -> float:
        """The largest eigenvalue once the entries have random signs (Hong, Sheng and Dobriban 2020).

        That keeps the hubs, twigs and heavy edges of this graph, and undoes its communities.
        """
        matrix, n_nodes = self.matrix, self.shape[0]
        keys = np.random.default_rng(0).integers(2**32, size=n_nodes, dtype=np.uint32)

        def signs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return 1 - 2 * (np.bitwise_count(first & second) & 1).view(np.int8)

        if matrix.nnz > DENSE_SHARE * n_nodes**2:
            flipped = (matrix.toarray() - np.outer(self._expected, self._expected)) * signs(keys[:, None], keys)
            np.fill_diagonal(flipped, 0)
        else:
            values = matrix.data * signs(keys[row_of_entries(matrix)], keys[matrix.indices])
            flipped = sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
        least, greatest = _extreme_eigenvalues(flipped)
        return max((greatest - least) / 2, 1e-6)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest eigenvalue."""
        return _extreme_eigenvalues(self)

    def leading(self, rank: int) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvectors, [nodes, rank], and eigenvalues, largest first. The last result is kept."""
        if self._leading is None or len(self._leading[1]) != rank:
            self._leading = _leading_eigenvectors(self, rank)
        return self._leading

    def z(self, eigenvalues: ArrayLike) -> np.ndarray:
        """How far `eigenvalues` exceed the edge, in its Tracy-Widom scale or, in large graphs, in its own error."""
        return (np.divide(eigenvalues, self.edge) - 1) / max(self.shape[0] ** (-2 / 3), _EDGE_ERROR)


def regularized(edges: sp.csr_array) -> sp.csr_array:
    """D^-1/2 A D^-1/2 with the mean degree added to each, so that twigs do not pass for communities.

    That is from Qin and Rohe (2013). Weights are logged, so that a few heavy edges do not pass either.
    """
    if edges.nnz and np.ptp(edges.data):
        edges = sp.csr_array((np.log1p(edges.data / np.median(edges.data)), edges.indices, edges.indptr), edges.shape)
    return normalized(edges, edges.data.sum(dtype=np.float64) / edges.shape[0])


def _extreme_eigenvalues(operator: Centred | Matrix) -> tuple[float, float]:
    """By a fixed number of Lanczos steps: ARPACK would go on to resolve the noise."""
    vector = np.random.default_rng(0).standard_normal(operator.shape[0], np.float32)
    vector, last = vector / np.linalg.norm(vector), 0 * vector
    diagonal: list[float] = []
    off_diagonal = [np.float32(0)]
    with few_threads():
        while len(diagonal) < _LANCZOS_STEPS and (not diagonal or off_diagonal[-1] > 1e-5):
            product = operator @ vector - off_diagonal[-1] * last
            diagonal.append(product @ vector)
            product -= diagonal[-1] * vector
            off_diagonal.append(np.linalg.norm(product))
            vector, last = product / max(off_diagonal[-1], np.float32(1e-20)), vector
    values = scipy.linalg.eigvalsh_tridiagonal(np.array(diagonal, float), np.array(off_diagonal[1:-1], float))
    return float(values[0]), float(values[-1])


def _leading_eigenvectors(graph: Centred, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Vectors, [nodes, rank], and values, largest first, by Chebyshev-filtered subspace iteration (Zhou and Saad 2007).

    Only those beyond the noise converge, and only those are of use.
    """
    n_nodes = graph.shape[0]
    if n_nodes < 5 * rank:
        values, vectors = np.linalg.eigh(graph @ np.eye(n_nodes, dtype=np.float32))
        return vectors[:, ::-1][:, :rank], values[::-1][:rank]
    least, greatest = graph.extremes
    least, top = min(least, -graph.edge), 0.9 * min(graph.edge, greatest)
    block = np.random.default_rng(0).standard_normal((n_nodes, rank), np.float32)
    for _ in range(_FILTER_ROUNDS):
        centre, radius = np.float32((top + least) / 2), np.float32((top - least) / 2)
        last, block = block, (graph @ block - centre * block) / radius
        for _ in range(_FILTER_DEGREE - 1):
            last, block = block, (graph @ block - centre * block) * (2 / radius) - last
        block = np.ascontiguousarray(scipy.linalg.qr(block, mode="economic", check_finite=False)[0])
        values, rotation = np.linalg.eigh(block.T @ (graph @ block))
        top = max(top, values[0])
    return block @ rotation[:, ::-1], values[::-1]
