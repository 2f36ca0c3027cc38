"""Scaling rows and projecting them on their axes: by NumPy or, where that repays compiling it, on the device."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import scipy.sparse as sp
from jax.experimental.sparse import BCSR

from mvjax.ops.compiled import bounded_jit
from mvjax.ops.precision import full_precision
from mvjax.prepare.scaling import WITH_DEPTH, Scaler, as_floats, row_squares
from mvjax.stored import Matrix

_VALUES_PER_TILE, _LEAST_TILE_ROWS = 1 << 18, 128
_DEVICE_VALUES, _DEVICE_ROWS = 1 << 20, 4096


def project(values: Matrix, scaler: Scaler, axes: np.ndarray, on_device: bool) -> np.ndarray:
    """[rows, components]: `scaler(values) @ axes`."""
    has_depth, is_sparse = scaler.kind in WITH_DEPTH, sp.issparse(values)
    # In float32, an offset could swallow the differences of other types.
    is_exact = values.dtype == np.float32 or (has_depth and values.dtype.kind in "iu")
    fits = values.shape[1] <= (_DEVICE_VALUES if is_sparse else _DEVICE_VALUES // _LEAST_TILE_ROWS)
    if on_device and is_exact and fits and (has_depth or not is_sparse):
        products, squares = _on_device(values, scaler, axes)
    elif has_depth and is_sparse:
        products, squares = _products(as_floats(values), scaler, axes)
    else:
        products, squares = _in_tiles(values, scaler, axes)
    return products / np.sqrt(np.where(squares > 0, squares, 1))[:, None] if has_depth else products


def _products(values: Any, scaler: Scaler, axes: Any) -> tuple[Any, Any]:
    """The projection, and the squared lengths that it is yet to be divided by. Both add up over parts of a row."""
    if scaler.kind in WITH_DEPTH:
        roots = scaler.roots(values)
        return roots @ axes, row_squares(roots)
    products = scaler.centred(values) @ axes
    return products, products[:, 0] * 0


def _in_tiles(values: Matrix, scaler: Scaler, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tiles stay in the cache. Whole rows of a very wide table would be too few to repay reading all the axes."""
    n_rows, width = values.shape
    height = max(_LEAST_TILE_ROWS, _VALUES_PER_TILE // width)
    step = _VALUES_PER_TILE // height
    products, squares = np.zeros((n_rows, axes.shape[1])), np.zeros(n_rows)
    for top in range(0, n_rows, height):
        rows = slice(top, top + height)
        band = values[rows] if isinstance(values, np.ndarray) else values[rows].tocsc()
        for left in range(0, width, step):
            columns = slice(left, left + step)
            tile = as_floats(band[:, columns]) if scaler.kind in WITH_DEPTH else band[:, columns]
            product, square = _products(tile, scaler.of_columns(columns), axes[columns])
            products[rows] += product
            squares[rows] += square
    return products, squares


def _on_device(values: Matrix, scaler: Scaler, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    arrays = jax.device_put([array.astype(np.float32, copy=False) for array in (*scaler[1:6], axes)])
    results = [(_jitted(block, arrays, scaler.kind, scaler.log_base), n_rows) for block, n_rows in _padded(values)]
    products, squares = (np.concatenate([np.asarray(pair[i])[:n_rows] for pair, n_rows in results]) for i in range(2))
    return products, squares


@partial(bounded_jit, kept=32, static_argnames=("kind", "log_base"))
@full_precision()
def _jitted(block: Any, arrays: list[Any], kind: str, log_base: float | None) -> tuple[jax.Array, jax.Array]:
    low, high, origin, center, scale, axes = arrays
    values = BCSR(block, shape=(_DEVICE_ROWS, len(axes))) if isinstance(block, tuple) else block
    return _products(values, Scaler(kind, low, high, origin, center, scale, log_base), axes)


def _padded(values: Matrix) -> Iterator[tuple[Any, int]]:
    """Blocks of one shape, so that they are compiled once, and the number of real rows in each."""

    def padded(array: np.ndarray, length: int, dtype: type, fill: int = 0) -> np.ndarray:
        longer: np.ndarray = np.empty((length, *array.shape[1:]), dtype)
        longer[: len(array)], longer[len(array) :] = array, fill
        return longer

    if isinstance(values, np.ndarray):
        height = min(_DEVICE_ROWS, _DEVICE_VALUES // values.shape[1])
        blocks = (values[top : top + height] for top in range(0, len(values), height))
        yield from ((padded(block, height, np.float32), len(block)) for block in blocks)
        return
    top, starts = 0, values.indptr.astype(np.int64)
    while top < values.shape[0]:
        bottom = min(top + _DEVICE_ROWS, int(starts.searchsorted(starts[top] + _DEVICE_VALUES, "right")) - 1)
        entries, own_starts = slice(starts[top], starts[bottom]), starts[top : bottom + 1] - starts[top]
        data = padded(values.data[entries], _DEVICE_VALUES, np.float32)
        indices = padded(values.indices[entries], _DEVICE_VALUES, np.int32)
        yield (data, indices, padded(own_starts, _DEVICE_ROWS + 1, np.int32, own_starts[-1])), bottom - top
        top = bottom
