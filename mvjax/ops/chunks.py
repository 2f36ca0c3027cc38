"""Sparse products for large graphs, as gathers of a fixed length, which XLA fuses and spreads over its threads."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax.typing import ArrayLike, DTypeLike

from mvjax.ops.compiled import bounded_jit

MANY_NODES = 200_000
"""From here on, these products save more time than it takes to compile them."""
_LENGTH = 12
_BLOCK = 1 << 14
_KEPT_SHAPES = 64
_UNCHECKED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
_GOLDEN_RATIO = np.uint32(0x9E3779B1)
"""Knuth's multiplier for hashing."""


class Chunks(NamedTuple):
    """A sparse matrix whose rows are cut into chunks of one length, padded with zeros and grouped into blocks."""

    rows: jax.Array
    """[blocks, chunks], in ascending order."""
    columns: jax.Array
    """[blocks, chunks, length]."""
    weights: jax.Array
    """[blocks, chunks, length]."""


def most_blocks(n_rows: int, n_entries: int) -> int:
    """The number of blocks that hold any matrix of this size."""
    return (n_entries + (_LENGTH - 1) * n_rows) // (_LENGTH * _BLOCK) + 1


def in_chunks(data: jax.Array, indices: jax.Array, indptr: jax.Array, n_blocks: int, dtype: DTypeLike) -> Chunks:
    """The three arrays of a CSR matrix as `n_blocks` blocks, with weights of `dtype`."""
    counts = (jnp.diff(indptr) + _LENGTH - 1) // _LENGTH
    first_chunks = counts.cumsum() - counts
    rows = jnp.zeros(n_blocks * _BLOCK, indptr.dtype).at[first_chunks[1:]].add(1, mode="drop").cumsum()
    starts = _take(indptr, rows) + _LENGTH * (jnp.arange(len(rows), dtype=rows.dtype) - _take(first_chunks, rows))
    entries = starts[:, None] + jnp.arange(_LENGTH, dtype=rows.dtype)[None]
    is_padding = entries >= _take(indptr, rows + 1)[:, None]
    entries = jnp.where(is_padding, 0, entries)
    chunks = Chunks(rows, _take(indices, entries), jnp.where(is_padding, 0, _take(data, entries)).astype(dtype))
    return jax.tree.map(lambda x: x.reshape(n_blocks, _BLOCK, *x.shape[1:]), chunks)


def add_product(
    total: jax.Array, factor: ArrayLike, matrix: Chunks, x: jax.Array, random_signs: bool = False
) -> jax.Array:
    """`total + factor * matrix @ x`. Both `total` and `x` are [nodes, width]."""

    def add_block(total: jax.Array, block: Chunks) -> jax.Array:
        sums = jnp.zeros((), x.dtype)
        # Written out, since XLA would store all the gathered rows before a reduction.
        for place in range(_LENGTH):
            columns, weights = block.columns[:, place], block.weights[:, place].astype(x.dtype)
            if random_signs:
                weights *= _signs(block.rows, columns)
            sums += weights[:, None] * _take(x, columns)
        return total.at[block.rows].add(factor * sums, indices_are_sorted=True, **_UNCHECKED)

    def visit(total: jax.Array, block: Chunks) -> tuple[jax.Array, None]:
        # Besides skipping the padding, the branch keeps XLA from slicing the block inside its innermost loop.
        return jax.lax.cond(block.weights.any(), add_block, lambda total, _: total, total, block), None

    return jax.lax.scan(visit, total, matrix)[0]


_in_chunks = bounded_jit(in_chunks, _KEPT_SHAPES, static_argnames=("n_blocks", "dtype"))
_add_product = bounded_jit(add_product, _KEPT_SHAPES, static_argnames="random_signs", donate_argnames="total")


@dataclass(frozen=True)
class ChunkedSum:
    """A weighted sum of sparse matrices on the device, which is never formed. Entries have half precision."""

    terms: tuple[tuple[float, Chunks], ...]
    shape: tuple[int, int]
    nnz: int
    """Entries that several terms share count for each."""
    random_signs: bool = False
    """Whether each pair of nodes gives its entries a random sign."""

    __array_ufunc__ = None  # So that a NumPy number on the left comes to `__rmul__`.

    @classmethod
    def of(cls, matrix: sp.csr_array) -> Self:
        """The sum that has only this term."""
        n_chunks = int(((np.diff(matrix.indptr) + _LENGTH - 1) // _LENGTH).sum())
        n_blocks = n_chunks // _BLOCK + 1
        # Zeros pad the entries to the size of the blocks, so that similar layers share the compiled code.
        padding = (0, -matrix.nnz % (_LENGTH * _BLOCK) if matrix.nnz else 1)
        data, indices = np.pad(matrix.data, padding), np.pad(matrix.indices, padding)
        chunks = _in_chunks(data, indices, matrix.indptr, n_blocks, jnp.float16)
        jax.block_until_ready(chunks)  # Or the scratch memory of several layers would add up.
        return cls(((1.0, chunks),), matrix.shape, matrix.nnz)

    def __add__(self, other: Self) -> Self:
        return replace(self, terms=self.terms + other.terms, nnz=self.nnz + other.nnz)

    def __rmul__(self, factor: float) -> Self:
        return replace(self, terms=tuple((float(factor) * weight, chunks) for weight, chunks in self.terms))

    def __matmul__(self, x: np.ndarray) -> np.ndarray:
        columns = jax.device_put(x.reshape(len(x), -1))
        return np.asarray(self.added_to(jnp.zeros_like(columns), 1.0, columns)).reshape(x.shape)

    def added_to(self, total: jax.Array, factor: float, x: jax.Array) -> jax.Array:
        """`total + factor * self @ x`, which uses `total` up."""
        for weight, chunks in self.terms:
            total = _add_product(total, float(factor * weight), chunks, x, self.random_signs)
        return total


def _take(values: jax.Array, places: jax.Array) -> jax.Array:
    return values.at[places].get(**_UNCHECKED)


def _signs(rows: jax.Array, columns: jax.Array) -> jax.Array:
    """1 or -1, by a hash that is the same for both directions of an edge."""
    hashed = (2 * rows.astype(jnp.uint32) + 1) * (2 * columns.astype(jnp.uint32) + 1) * _GOLDEN_RATIO
    return jnp.where(hashed >> 31, -1, 1)
