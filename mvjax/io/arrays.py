"""The named arrays in NumPy, Matrix Market and MATLAB files. Nothing is unpickled."""

import math
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import scipy.io
import scipy.sparse as sp

from mvjax.io.guards import check_size, decoding, import_extra

_TRIAL = """
import contextlib, sys, scipy.io
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]),) * 2)
scipy.io.loadmat(sys.argv[1], spmatrix=False)
"""


def read_npy(path: Path) -> dict[str, Any]:
    with decoding(path, "NumPy"):
        np.lib.format.open_memmap(path, mode="r")  # Holds the declared shape to the file's length.
        check_size(path, path.stat().st_size)
        return {"": checked(np.load(path, allow_pickle=False), path)}


def read_npz(path: Path) -> dict[str, Any]:
    with decoding(path, "NumPy"):
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            if {"format", "shape", "data"} <= set(arrays):
                check_size(path, 0, tuple(arrays["shape"].tolist()))
                return {"": checked(sp.load_npz(path), path)}
            return {key: checked(arrays[key], path) for key in arrays}


def read_matrix_market(path: Path) -> dict[str, Any]:
    with decoding(path, "Matrix Market"):
        rows, columns, entries, layout, _, _ = scipy.io.mminfo(path)
        check_size(path, 8 * rows * columns if layout == "array" else 16 * entries, (rows, columns))
        return {"": checked(scipy.io.mmread(path, spmatrix=False), path)}


def load_mat(path: Path | str) -> dict[str, Any]:
    """The variables of a MATLAB file of version 4 to 7.3.

    Matrices are NumPy or CSR arrays in MATLAB's shape, cell arrays are lists, and structs are dicts.
    """
    path = Path(path)
    with path.open("rb") as file, decoding(path, "MATLAB"):
        if scipy.io.matlab.matfile_version(file)[0] == 2:
            with import_extra("h5py", "hdf5", path).File(path, "r") as root:
                check_hdf5_size([root], path)
                return {key: _from_hdf5(root[key], path) for key in root if not key.startswith("#")}
        _try_in_another_process(path)
        variables = scipy.io.loadmat(file, spmatrix=False)
        return {key: _from_version5(value, path) for key, value in variables.items() if not key.startswith("__")}


def check_hdf5_size(nodes: Iterable[Any], path: Path) -> None:
    """HDF5 fills in whatever a file declares and does not store, so a tiny file can ask for any size."""
    sizes: list[int] = []

    def visit(_: str, node: Any) -> None:
        shape = getattr(node, "shape", None) or ()
        sizes.append(math.prod(shape) * node.dtype.itemsize if shape else 0)
        check_size(path, 0, tuple(int(n) for n in node.attrs.get("shape", ())))

    for node in nodes:
        visit("", node)
        if hasattr(node, "visititems"):
            node.visititems(visit)
    check_size(path, sum(sizes))


def flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The arrays in a variable, named as in MATLAB but counted in the name: X{2} is "X2", and s.a is "s.a"."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from flatten(f"{name}.{key}", part)
    elif isinstance(value, list) and value and all(_is_scalar(part) for part in value):
        yield name, np.array([part.item() for part in value])
    elif isinstance(value, list):
        for number, part in enumerate(value, start=1):
            yield from flatten(f"{name}{'_' * name[-1:].isdigit()}{number}", part)
    else:
        yield name, value


def _try_in_another_process(path: Path) -> None:
    """SciPy's reader crashes on some damaged files, and fills the memory with the cells that others declare."""
    honest_size = (1 << 30) + 2000 * path.stat().st_size  # Compression shrinks data at most about 1,000-fold.
    limit = min(honest_size, psutil.virtual_memory().total)
    command = [sys.executable, "-P", "-c", _TRIAL, str(path), str(limit)]
    trial = subprocess.run(command, capture_output=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, check=False)
    if trial.returncode:
        reason = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise MemoryError if "MemoryError" in reason else ValueError(reason or "it crashes the reader")


def _is_scalar(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size == 1


def checked(matrix: Any, path: Path) -> Any:
    check_size(path, 0, matrix.shape)
    if not sp.issparse(matrix):
        return matrix if matrix.dtype.isnative else matrix.astype(matrix.dtype.newbyteorder("="))
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # SciPy's routines trust the indices, and would crash on bad ones.
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("the index pointers of a sparse matrix decrease")
    return sp.csr_array(matrix)


def _from_version5(value: Any, path: Path) -> Any:
    if not (sp.issparse(value) or type(value) is np.ndarray):
        return np.empty((0, 0))
    if value.dtype.names:
        records = [{key: _from_version5(record[key], path) for key in value.dtype.names} for record in value.flat]
        return records[0] if len(records) == 1 else records
    if value.dtype == object:
        return [_from_version5(part, path) for part in value.ravel(order="F")]
    return checked(value, path)


def _from_hdf5(node: Any, path: Path) -> Any:
    """MATLAB stores arrays column by column, so HDF5 shows them transposed."""
    if "MATLAB_sparse" in node.attrs:
        pointers = node["jc"][()].astype(np.int64)
        shape = (int(node.attrs["MATLAB_sparse"]), len(pointers) - 1)
        check_size(path, 0, shape)
        data, rows = (node[key][()] if key in node else np.empty(0) for key in ("data", "ir"))
        return checked(sp.csc_array((data, rows.astype(np.int64), pointers), shape=shape), path)
    if not hasattr(node, "shape"):
        return {key: _from_hdf5(node[key], path) for key in node}
    if node.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in node.attrs:
        return np.empty((0, 0))
    if node.dtype == object:
        return [_from_hdf5(node.file[reference], path) for reference in node[()].flat]
    values = node[()].T
    if node.attrs.get("MATLAB_class") == b"char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
    return checked(values, path)
