"""Graph layers: the rule for edges, the low-pass filter, and modularity."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import chex
import jax
import numpy as np
import scipy.sparse as sp
from jax.experimental.sparse import BCOO, BCSR

from mvjax.ops.chunks import MANY_NODES, add_product, in_chunks, most_blocks
from mvjax.ops.devices import map_columns, platform, replicate
from mvjax.ops.linalg import group_sums
from mvjax.ops.precision import full_precision

# Above this share of non-zeros a dense product is faster, and takes at most 20 floats per non-zero.
DENSE_SHARE = 0.05
_VALUES_AT_ONCE = 1 << 25
_ACCELERATOR_ROOM = 8
_LEAST_COLUMNS = 16


def undirected(adjacency: sp.csr_array) -> sp.csr_array:
    """The rule for edges: the larger weight of the two directions, no self-loops, and a mean weight of 1.

    A graph that already follows it shares its memory with the result.
    """
    edges = sp.csr_array(adjacency)
    if edges.diagonal().any() or not edges.data.all():
        edges = edges.copy()
        edges.data[edges.indices == row_of_entries(edges)] = 0
        edges.eliminate_zeros()
    if _is_plain(edges):
        weights = edges.data if edges.data[0] == 1 else np.ones(edges.nnz, np.float32)
        return sp.csr_array((weights.astype(np.float32, copy=False), edges.indices, edges.indptr), edges.shape)
    if edges.nnz and edges.data.min() == edges.data.max():
        edges.data = np.ones(edges.nnz, bool)
    edges = edges.maximum(edges.T)
    if edges.nnz:
        edges.data = (edges.data / edges.data.mean(dtype=np.float64)).astype(np.float32)
    return edges.astype(np.float32, copy=False)


def _is_plain(edges: sp.csr_array) -> bool:
    """Whether the graph is symmetric, with one positive weight, and has no edge twice."""
    if not (edges.nnz and 0 < edges.data.min() == edges.data.max() and edges.has_canonical_format):
        return False
    # Freivalds' test, since transposing takes longer. Sums of integers are exact.
    pattern = sp.csr_array((np.ones(edges.nnz, np.uint64), edges.indices, edges.indptr), edges.shape)
    probe = np.random.default_rng(0).integers(2**64, size=edges.shape[0], dtype=np.uint64)
    return np.array_equal(pattern @ probe, pattern.T @ probe)


def row_of_entries(matrix: sp.csr_array) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def normalized(edges: sp.csr_array, added_degree: float) -> sp.csr_array:
    """D^-1/2 A D^-1/2, with `added_degree` added to every degree."""
    scale = (edges.sum(1) + np.float32(added_degree)).clip(1e-12) ** -0.5
    weights = np.repeat(scale, np.diff(edges.indptr)) * edges.data * scale[edges.indices]
    return sp.csr_array((weights, edges.indices, edges.indptr), edges.shape)


def propagation_matrix(edges: sp.csr_array, n_entries: int | None = None) -> BCOO:
    """The paper's Ã: one self-loop per node, normalised symmetrically. Zeros pad it to `n_entries`."""
    n_nodes = edges.shape[0]
    matrix = normalized(edges + sp.eye_array(n_nodes, dtype=np.float32, format="csr"), 0)
    matrix.sort_indices()
    weights = np.zeros(n_entries or matrix.nnz, np.float32)
    indices = np.full((len(weights), 2), n_nodes - 1, np.int32)
    weights[: matrix.nnz] = matrix.data
    indices[: matrix.nnz, 0], indices[: matrix.nnz, 1] = row_of_entries(matrix), matrix.indices
    return BCOO(replicate((weights, indices)), shape=matrix.shape, indices_sorted=True)


def filter_layers(layers: Sequence[sp.csr_array], features: np.ndarray, order: int, lazy: bool) -> Iterator[np.ndarray]:
    """`low_pass` for one layer after another. Sparse and dense layers are padded to one size each, to compile once."""
    sizes = np.array([edges.nnz + len(features) for edges in layers])
    is_dense = sizes > DENSE_SHARE * len(features) ** 2
    for edges, kind in zip(layers, is_dense, strict=True):
        yield map_columns(
            low_pass, propagation_matrix(edges, int(sizes[is_dense == kind].max())), features, order, lazy
        )


@partial(jax.jit, static_argnames=("order", "lazy"))
@full_precision()
def low_pass(adjacency: BCOO, features: jax.Array, order: int, lazy: bool = True) -> jax.Array:
    """LGMGC's Eq. 2, read as ((I + Ã) / 2)^k X. Without `lazy` it is Ã^k X, the propagation of a linear GCN."""
    chex.assert_shape(adjacency, (len(features), len(features)))
    add_neighbors, moving = _product_of(adjacency), 0.5 if lazy else 1.0

    def smooth(x: jax.Array) -> jax.Array:
        for _ in range(order):
            x = add_neighbors((1 - moving) * x, moving, x)
        return x

    # Only the CPU has a sparse product that needs no float for each non-zero and column.
    per_column = len(features) if platform() == "cpu" else adjacency.nse // _ACCELERATOR_ROOM + 1
    step = _LEAST_COLUMNS * max(1, _VALUES_AT_ONCE // (_LEAST_COLUMNS * per_column))
    return _by_columns(smooth, features, step)


def _product_of(adjacency: BCOO) -> Callable[[jax.Array, float, jax.Array], jax.Array]:
    """`total + factor * adjacency @ x`, in the fastest form. BCOO's own product allocates non-zeros x width floats."""
    n_nodes = adjacency.shape[0]
    matrix = adjacency.todense() if adjacency.nse > DENSE_SHARE * n_nodes**2 else BCSR.from_bcoo(adjacency)
    if isinstance(matrix, BCSR) and n_nodes >= MANY_NODES and platform() == "cpu":
        chunks = in_chunks(matrix.data, matrix.indices, matrix.indptr, most_blocks(n_nodes, matrix.nse), matrix.dtype)
        return lambda total, factor, x: add_product(total, factor, chunks, x)
    return lambda total, factor, x: total + factor * (matrix @ x)


def _by_columns(function: Callable[[jax.Array], jax.Array], x: jax.Array, most: int) -> jax.Array:
    """Apply `function` to at `most` so many columns at a time. The last block may overlap the one before."""
    n_blocks = math.ceil(x.shape[1] / most)
    if n_blocks <= 1:
        return function(x)
    width = math.ceil(x.shape[1] / n_blocks)

    def fill(index: jax.Array, result: jax.Array) -> jax.Array:
        block = jax.lax.dynamic_slice_in_dim(x, index * width, width, axis=1)
        return jax.lax.dynamic_update_slice_in_dim(result, function(block), index * width, axis=1)

    return jax.lax.fori_loop(0, n_blocks, fill, jax.numpy.zeros_like(x))


def modularity(edges: sp.csr_array, labels: np.ndarray) -> float:
    """The share of edge weight inside clusters, less the share expected from the degrees."""
    volumes = group_sums(edges.sum(1)[:, None].astype(np.float64), labels, labels.max() + 1)
    if not volumes.any():
        return 0.0
    labels = labels.astype(np.min_scalar_type(labels.max()))
    inside = (edges.data * (np.repeat(labels, np.diff(edges.indptr)) == labels[edges.indices])).sum(dtype=np.float64)
    return float(inside / volumes.sum() - ((volumes / volumes.sum()) ** 2).sum())


def random_neighbors(edges: sp.csr_array, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One neighbour of each node, drawn by edge weight, or -1 where it has none."""
    if not edges.nnz:
        return np.full(nodes.shape, -1)
    first, end = edges.indptr[nodes], edges.indptr[nodes + 1]
    if edges.data.min() == edges.data.max():
        entry = first + (rng.random(nodes.shape) * (end - first)).astype(first.dtype)
    else:
        reach = np.concatenate([[0], edges.data.cumsum(dtype=np.float64)])
        entry = reach.searchsorted(rng.uniform(reach[first], reach[end]), side="right") - 1
    return np.where(end > first, edges.indices[np.minimum(entry, end - 1)], -1)
