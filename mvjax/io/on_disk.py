"""Large matrices as `Stored`: those of HDF5, Zarr, Dask, .npy and Parquet files."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from mvjax.io.guards import check_size, checked, decoding
from mvjax.stored import Matrix, Stored, even_bounds

LARGE_BYTES = 1 << 29
"""A smaller matrix is loaded, since each pass would unpack it again."""
_MOST_COMPRESSION = 1000


def stored_node(node: Any, path: Path, least_bytes: int = 0) -> Stored | None:
    """An array or a CSR group of HDF5 or Zarr. None for anything else, or if it has fewer than `least_bytes`."""
    if hasattr(node, "keys"):
        if node.attrs.get("encoding-type") != "csr_matrix":
            return None
        shape, data = tuple(int(n) for n in node.attrs["shape"]), node["data"]
    else:
        shape, data = node.shape, node
    size = math.prod(data.shape)
    n_bytes = size * (data.dtype.itemsize + 4 * (data is not node))
    if len(shape) != 2 or 0 in shape or data.dtype.kind not in "biuf" or n_bytes < least_bytes:
        return None
    # A tiny file can declare any size, and would be read for ever.
    is_hollow = path.is_file() and n_bytes > _MOST_COMPRESSION * path.stat().st_size
    check_size(path, n_bytes * is_hollow, shape)
    if data is node:
        return _stored(
            lambda start, stop: node[start:stop],
            even_bounds(shape[0], size, (node.chunks or [1])[0]),
            shape[1],
            size,
            path,
        )
    starts, indices = np.asarray(node["indptr"][:], np.int64), node["indices"]

    def read(start: int, stop: int) -> sp.csr_array:
        entries = slice(int(starts[start]), int(starts[stop]))
        own_starts = (starts[start : stop + 1] - starts[start]).astype(np.int32)
        return sp.csr_array((data[entries], indices[entries], own_starts), (stop - start, shape[1]))

    return _stored(read, even_bounds(shape[0], size), shape[1], size, path)


def stored_object(matrix: Any, what: str) -> Stored | None:
    """A Dask, HDF5 or Zarr array, or the X of a backed AnnData. None for anything else."""
    if hasattr(matrix, "dask") and getattr(matrix, "ndim", 0) == 2 and hasattr(matrix, "blocks"):
        matrix = matrix.compute_chunk_sizes() if math.isnan(matrix.size) else matrix
        bounds = np.unique(np.cumsum([0, *matrix.chunks[0]]))
        return _stored(lambda start, stop: matrix[start:stop].compute(), bounds, matrix.shape[1], matrix.size, what)
    node = matrix.group if hasattr(matrix, "to_memory") and hasattr(matrix, "group") else matrix
    is_node = type(node).__module__.partition(".")[0] in ("h5py", "zarr")
    return stored_node(node, Path(node.file.filename if hasattr(node, "file") else what)) if is_node else None


def stored_npy(path: Path) -> Stored | None:
    """None unless it is a large matrix of numbers."""
    mapped = np.lib.format.open_memmap(path, mode="r")
    if mapped.ndim != 2 or mapped.dtype.kind not in "biuf" or mapped.nbytes < LARGE_BYTES:
        return None

    def read(start: int, stop: int) -> np.ndarray:
        # Mapped anew, or the pages that were read would count as this process's memory.
        return np.array(np.lib.format.open_memmap(path, mode="r")[start:stop], order="C")

    return _stored(read, even_bounds(len(mapped), mapped.size), mapped.shape[1], mapped.size, path)


def stored_parquet(parts: Sequence[Any], columns: list[str], path: Path) -> Stored:
    """These `columns` of numbers, from the fragments of a Parquet data set."""
    import pyarrow.parquet

    files = [pyarrow.parquet.ParquetFile(part.path, buffer_size=1 << 16, pre_buffer=False) for part in parts]
    groups = [
        (file, index, file.metadata.row_group(index).num_rows) for file in files for index in range(file.num_row_groups)
    ]
    firsts = np.cumsum([0, *(n_rows for *_, n_rows in groups)])
    step = int(even_bounds(firsts[-1], firsts[-1] * len(columns))[1])
    bounds = np.unique([firsts[-1], *(start for first, last in pairwise(firsts) for start in range(first, last, step))])
    dtype = (
        np.float32 if all(files[0].schema_arrow.field(name).type == pa.float32() for name in columns) else np.float64
    )
    # A row group can be read only from its start, so the reader goes on where it is.
    waiting: dict[int, Iterator[tuple[int, Any]]] = {}

    def read(start: int, stop: int) -> np.ndarray:
        group = int(firsts.searchsorted(start, "right")) - 1
        file, index, _ = groups[group]
        batches = waiting.pop(start, None) or zip(
            range(firsts[group], firsts[group + 1], step), file.iter_batches(step, [index], columns), strict=False
        )
        batch = next(batch for first, batch in batches if first == start)
        waiting.clear()
        waiting.update({stop: batches} if stop < firsts[group + 1] else {})
        return np.array([batch[name].to_numpy(zero_copy_only=False) for name in columns], dtype).T

    return _stored(read, bounds, len(columns), int(firsts[-1]) * len(columns), path)


def _stored(read: Any, bounds: np.ndarray, n_columns: int, size: int, source: Path | str) -> Stored:
    def read_checked(start: int, stop: int) -> Matrix:
        with decoding(Path(source), "matrix"):
            piece = checked(read(start, stop), Path(source))
            if piece.shape != (stop - start, n_columns):
                raise ValueError(f"rows {start:,} to {stop:,} have the shape {piece.shape}")
        if sp.issparse(piece) and not piece.has_canonical_format:
            piece = piece.copy()
            piece.sum_duplicates()
        return piece

    return Stored(read_checked, bounds, n_columns, size)
