"""Linear algebra on the host."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd, row_norms

from mvjax.data import Matrix
from mvjax.ops.threads import settings_restored, thread_pools

_VALUES_PER_BLOCK = 1 << 21
_CACHE_THRIFT = 8
"""Blocks that are this much smaller stay in the cache."""
_EXACT_WIDTH = 400


@contextmanager
def few_threads(count: int = 1) -> Iterator[None]:
    """For many small products in a row: thread pools of NumPy, SciPy and OpenMP would wait on one another."""
    with settings_restored, thread_pools().limit(limits={"blas": 1, "openmp": count}):
        yield


def row_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices of rows that keep temporary arrays small."""
    step = max(1, _VALUES_PER_BLOCK // max(width, 1))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def sample_rows(rng: np.random.Generator, n_rows: int, limit: int | None) -> np.ndarray:
    """All rows, or `limit` random ones, in order."""
    if limit is None or n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, limit, replace=False))


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for scikit-learn."""
    return int(rng.integers(2**31))


def dense(x: Matrix) -> np.ndarray:
    return x.toarray() if sp.issparse(x) else x  # type: ignore[union-attr]


def unit_rows(x: np.ndarray) -> np.ndarray:
    """Rows of length 1; rows of zeros stay."""
    return x / np.maximum(row_norms(x), 1e-12)[:, None]


def pairwise_distances(x: np.ndarray) -> np.ndarray:
    """[rows, rows], Euclidean, by one product. Equal rows are exactly 0 apart, as Ward's hierarchy needs."""
    centred = x - x.mean(0, dtype=np.float64)
    lengths = row_norms(centred, squared=True)
    # A little short of the lengths, so that the rounding of equal rows falls below 0.
    ones, short = np.ones_like(lengths), (1 - 1e-12) * lengths
    left, right = np.column_stack([-2 * centred, short, ones]), np.column_stack([centred, ones, short])
    squares = np.empty((len(x), len(x)), np.float32)
    for rows in row_blocks(len(x), _CACHE_THRIFT * len(x)):
        np.maximum(left[rows] @ right.T, 0, out=squares[rows])
    return np.sqrt(squares, out=squares)


def principal_axes(x: Matrix, rank: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Up to `rank` principal axes (width x rank) and their variances, without centring a sparse `x`."""
    basis = None
    if x.shape[0] <= _EXACT_WIDTH < x.shape[1]:
        # Few rows span few directions, which then come out the same whatever the seed.
        lengths, mixes = np.linalg.eigh(dense(x @ x.T).astype(np.float64))
        spanning = lengths >= 1e-6 * lengths[-1]
        basis = x.T @ (mixes[:, spanning] / np.sqrt(lengths[spanning]).clip(1e-20)).astype(x.dtype)
        x = x @ basis
    elif x.shape[1] > max(_EXACT_WIDTH, rank + 1):
        # One spare axis, for the mean.
        size = min(rank + 1, x.shape[0])
        with few_threads():
            basis = randomized_svd(x, size, n_iter=4, power_iteration_normalizer="LU", random_state=draw_seed(rng))[2].T
        x = x @ basis
    mean = x.mean(0, dtype=np.float64).astype(x.dtype)
    centred = (dense(x[rows]) - mean for rows in row_blocks(*x.shape))
    covariance = sum((block.T @ block).astype(np.float64) for block in centred) / x.shape[0]
    with few_threads():
        variances, axes = np.linalg.eigh(covariance)
    rank = int(np.clip((variances > 1e-6 * variances[-1]).sum(), 1, rank))
    axes = axes[:, ::-1][:, :rank].astype(np.float32)
    return axes if basis is None else basis @ axes, variances[::-1][:rank].clip(1e-20).astype(np.float32)


def group_sums(x: Matrix, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The sum of the rows of `x` in each group."""
    membership = sp.csc_array(
        (np.ones(len(groups), x.dtype), groups, np.arange(len(groups) + 1)), (n_groups, len(groups))
    )
    return dense(membership @ x)


def group_means(x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sizes = np.bincount(groups)
    return (group_sums(x, groups, len(sizes)) / sizes.clip(1)[:, None]).astype(x.dtype)
