"""Sharing rows between the processes of `jax.distributed`. With one process, each function changes nothing.

All processes must make the same calls in the same order.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import scipy.sparse as sp

from mvjax.ops.devices import on_own_devices
from mvjax.stored import Matrix


def own_share(n_rows: int) -> slice:
    """The rows that this process works on."""
    index, count = jax.process_index(), jax.process_count()
    return slice(n_rows * index // count, n_rows * (index + 1) // count)


def gathered(own: np.ndarray) -> np.ndarray:
    """The rows of all processes, one after the other. Their number may differ, but not their type."""
    if jax.process_count() == 1:
        return own
    from jax.experimental.multihost_utils import process_allgather

    # As bytes, since JAX would narrow 64 bits to 32.
    content = np.ascontiguousarray(own).reshape(-1).view(np.uint8)
    sizes = np.array(process_allgather(np.array([content.size]).view(np.uint8))).view(int).ravel()
    # A few lengths serve all calls, and each is compiled once.
    length = max(1 << 16, 1 << int(sizes.max()).bit_length())
    parts = process_allgather(np.pad(content, (0, length - content.size)))
    whole = np.concatenate([part[:size] for part, size in zip(parts, sizes, strict=True)])
    return whole.view(own.dtype).reshape(-1, *own.shape[1:])


def gathered_rows(own: Matrix) -> Matrix:
    """`gathered`, for a matrix that may be sparse."""
    if isinstance(own, np.ndarray) or jax.process_count() == 1:
        return gathered(own)
    starts = np.append(0, gathered(np.diff(own.indptr).astype(int)).cumsum())
    return sp.csr_array(
        (gathered(own.data), gathered(own.indices.astype(np.int32)), starts), (len(starts) - 1, own.shape[1])
    )


def summed(own: np.ndarray) -> np.ndarray:
    """The sum over all processes."""
    return own if jax.process_count() == 1 else gathered(own[None]).sum(0)


class Shared:
    """[rows, width], of which each process holds `own`, its share. `shared[rows]` gathers those rows."""

    def __init__(self, own: np.ndarray, n_rows: int) -> None:
        self.own, self.share = own, own_share(n_rows)
        self.shape, self.dtype = (n_rows, own.shape[1]), own.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        rows = np.arange(*key.indices(len(self))) if isinstance(key, slice) else np.arange(len(self))[key]
        distinct, positions = np.unique(rows, return_inverse=True)
        is_own = (self.share.start <= distinct) & (distinct < self.share.stop)
        return gathered(self.own[distinct[is_own] - self.share.start])[positions]


def shared(own: np.ndarray, n_rows: int) -> Any:
    """The array of `n_rows` of which each process has computed its share. In one process that is `own` itself."""
    return own if jax.process_count() == 1 else Shared(own, n_rows)


def own_rows(rows: np.ndarray | Shared) -> np.ndarray:
    """What this process holds."""
    return rows.own if isinstance(rows, Shared) else rows


def by_shares(function: Callable[..., Any], rows: Any, *beside: np.ndarray) -> Any:
    """`function(rows, *beside)`, which gives one or several arrays with a row for each of `rows`."""
    if not isinstance(rows, Shared):
        return function(rows, *beside)
    with on_own_devices():
        results = function(rows.own, *(array[rows.share] for array in beside))
    return jax.tree.map(gathered, results)
