"""The communities in a graph's spectrum, and what noise would put there."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import numpy as np
import scipy.linalg
import scipy.sparse as sp
from numpy.typing import ArrayLike

from mvjax.ops.chunks import MANY_NODES, ChunkedSum
from mvjax.ops.compiled import bounded_jit
from mvjax.ops.evidence import CHANCE_Z
from mvjax.ops.graphs import DENSE_SHARE, normalized, row_of_entries
from mvjax.ops.linalg import few_threads, row_blocks
from mvjax.ops.precision import full_precision

_LANCZOS_STEPS, _ROUGH_STEPS = 30, 12
_FILTER_ROUNDS, _FILTER_DEGREE = 4, 5
_SHARPENING_DEGREE = 3
_EDGE_ERROR = 0.02


class Centred:
    """A normalised graph less what its degrees alone would give, as an operator: `graph @ x`.

    A large graph lives on the device. A small one stays with SciPy, which has nothing to compile.
    """

    def __init__(self, matrix: sp.csr_array | ChunkedSum) -> None:
        if isinstance(matrix, sp.csr_array) and matrix.shape[0] >= MANY_NODES:
            matrix = ChunkedSum.of(matrix)
        self.matrix, self.shape = matrix, matrix.shape
        self._leading: tuple[np.ndarray, np.ndarray] | None = None
        trivial = matrix @ np.ones(self.shape[0], np.float32)
        self.linked = trivial > 0
        """[nodes]: which have edges."""
        for _ in range(2):
            trivial = matrix @ (trivial / np.float32(np.linalg.norm(trivial) or 1))
        self.trivial = trivial / np.float32(np.linalg.norm(trivial) or 1)
        """The first eigenvector, as far as it follows from the degrees."""
        expected = matrix @ self.trivial
        self._expected = expected / np.float32((self.trivial @ expected) ** 0.5 or 1)

    def __matmul__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(self.step(x.reshape(len(x), -1))).reshape(x.shape)

    def step(self, x: Any, factor: float = 1.0, shift: float = 0.0, last: Any = 0.0) -> Any:
        """`factor * (graph @ x - shift * x) - last`, for `x` of [nodes, width]. It stays where the graph lives."""
        if not isinstance(self.matrix, ChunkedSum):
            return factor * (self.matrix @ x) + _rest_of_step(self._expected, x, factor, shift, last)
        x = jax.device_put(x)
        return self.matrix.added_to(_rest_on_device(self._expected, x, factor, shift, last), factor, x)

    @cached_property
    def noise(self) -> float:
        """The root of the squared entries' sum per node. The spectrum of an even random graph ends at twice this."""
        n_nodes = self.shape[0]
        if isinstance(self.matrix, ChunkedSum):
            # Hutchinson's estimate. Over this many nodes, one probe is enough.
            entries = self.matrix @ np.random.default_rng(0).choice(np.array([-1, 1], np.float32), n_nodes)
        else:
            entries = self.matrix.data
        squares = np.square(entries, dtype=float).sum()
        centred_squares = squares - np.square(self._expected, dtype=float).sum() ** 2
        return float(max(centred_squares, 1e-3 * squares, 1e-12) / n_nodes) ** 0.5

    @cached_property
    def edge(self) -> float:
        """The largest eigenvalue once the entries have random signs (Hong, Sheng and Dobriban 2020).

        That keeps the hubs, twigs and heavy edges of this graph, and undoes its communities.
        """
        flipped = self._with_random_signs()
        least, greatest = _extreme_eigenvalues(lambda vector: flipped @ vector, self.shape[0])
        return max((greatest - least) / 2, 1e-6)

    def _with_random_signs(self) -> ChunkedSum | sp.csr_array | np.ndarray:
        matrix, n_nodes = self.matrix, self.shape[0]
        if isinstance(matrix, ChunkedSum):
            return replace(matrix, random_signs=True)
        keys = np.random.default_rng(0).integers(2**32, size=n_nodes, dtype=np.uint32)

        def signs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return 1 - 2 * (np.bitwise_count(first & second) & 1).view(np.int8)

        if matrix.nnz > DENSE_SHARE * n_nodes**2:
            flipped = (matrix.toarray() - np.outer(self._expected, self._expected)) * signs(keys[:, None], keys)
            np.fill_diagonal(flipped, 0)
            return flipped
        values = matrix.data * signs(keys[row_of_entries(matrix)], keys[matrix.indices])
        return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest eigenvalue."""
        return _extreme_eigenvalues(self.__matmul__, self.shape[0])

    @cached_property
    def scale(self) -> float:
        """The greatest eigenvalue to within a few percent, and at least `noise`."""
        return max(_extreme_eigenvalues(self.__matmul__, self.shape[0], _ROUGH_STEPS)[1], self.noise)

    def is_noise_beside(self, directions: np.ndarray) -> bool:
        """Whether no eigenvalue beats the noise once `directions`, [nodes, count], are taken out.

        Then at most `count` do in the whole graph, by Cauchy's interlacing theorem. The directions may be rough.
        """
        even_edge = 2 * self.noise
        basis = _orthonormal(_chebyshev(self, directions, -even_edge, even_edge, _SHARPENING_DEGREE)).T.copy()

        def beside(vector: np.ndarray) -> np.ndarray:
            return vector - (basis @ vector) @ basis

        least, greatest = _extreme_eigenvalues(lambda vector: beside(self @ beside(vector)), self.shape[0])
        # Noise has a symmetric spectrum, so its lower end often spares computing `edge`.
        return bool(self.z(greatest, min(-least, even_edge)) <= CHANCE_Z or self.z(greatest) <= CHANCE_Z)

    def leading(self, rank: int) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvectors, [nodes, rank], and eigenvalues, largest first. The last result is kept."""
        if self._leading is None or len(self._leading[1]) != rank:
            self._leading = _leading_eigenvectors(self, rank)
        return self._leading

    def z(self, eigenvalues: ArrayLike, edge: float | None = None) -> np.ndarray:
        """How far `eigenvalues` exceed the edge, in its Tracy-Widom scale or, in large graphs, in its own error."""
        edge = self.edge if edge is None else max(edge, 1e-6)
        return (np.divide(eigenvalues, edge) - 1) / max(self.shape[0] ** (-2 / 3), _EDGE_ERROR)


def regularized(edges: sp.csr_array) -> sp.csr_array:
    """D^-1/2 A D^-1/2 with the mean degree added to each, so that twigs do not pass for communities.

    That is from Qin and Rohe (2013). Weights are logged, so that a few heavy edges do not pass either.
    """
    if edges.nnz and np.ptp(edges.data):
        edges = sp.csr_array((np.log1p(edges.data / np.median(edges.data)), edges.indices, edges.indptr), edges.shape)
    return normalized(edges, edges.data.sum(dtype=np.float64) / edges.shape[0])


def _chebyshev(graph: Centred, block: np.ndarray, least: float, top: float, degree: int) -> np.ndarray:
    """`block` after the polynomial of the graph that best damps the eigenvalues from `least` to `top`."""
    centre, radius = float(top + least) / 2, float(top - least) / 2
    last, block = block, graph.step(block, 1 / radius, centre)
    for _ in range(degree - 1):
        last, block = block, graph.step(block, 2 / radius, centre, last)
    return np.asarray(block)


def _orthonormal(block: np.ndarray) -> np.ndarray:
    """A basis of the columns, from their Gram matrix in float64. On tall blocks, QR takes several times as long."""
    blocks = list(row_blocks(*block.shape))
    squares, mixes = np.linalg.eigh(sum(part.T @ part for part in (block[rows].astype(float) for rows in blocks)))
    mixes /= np.sqrt(squares.clip(1e-15 * squares.max(initial=1e-200)))
    basis = np.empty_like(block)
    for rows in blocks:
        basis[rows] = block[rows] @ mixes
    return basis


def _rest_of_step(expected: Any, x: Any, factor: float, shift: float, last: Any) -> Any:
    """`Centred.step` without the sparse product, for NumPy or JAX arrays."""
    return -factor * (expected[:, None] * (expected @ x) + shift * x) - last


_rest_on_device = bounded_jit(full_precision()(_rest_of_step), kept=8)


def _extreme_eigenvalues(
    multiply: Callable[[np.ndarray], np.ndarray], n_nodes: int, n_steps: int = _LANCZOS_STEPS
) -> tuple[float, float]:
    """By a fixed number of Lanczos steps: ARPACK would go on to resolve the noise."""
    vector = np.random.default_rng(0).standard_normal(n_nodes, np.float32)
    vector, last = vector / np.linalg.norm(vector), 0 * vector
    diagonal: list[float] = []
    off_diagonal = [np.float32(0)]
    with few_threads():
        while len(diagonal) < n_steps and (not diagonal or off_diagonal[-1] > 1e-5):
            product = multiply(vector) - off_diagonal[-1] * last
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
        block = _orthonormal(_chebyshev(graph, block, least, top, _FILTER_DEGREE))
        values, rotation = np.linalg.eigh(block.T @ (graph @ block))
        top = max(top, values[0])
    return block @ rotation[:, ::-1], values[::-1]
