"""The named arrays in NumPy, Matrix Market and MATLAB files. Nothing is unpickled."""

import io
import math
import os
import subprocess
import sys
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from mvjax.io.guards import Refusal, check_size, checked, decoding, import_extra
from mvjax.io.on_disk import stored_npy
from mvjax.io.text import read_text
from mvjax.ops.memory import host_memory

_TRIAL = """
import contextlib, sys, scipy.io
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]),) * 2)
scipy.io.loadmat(sys.argv[1], spmatrix=False)
"""


def read_npy(path: Path) -> dict[str, Any]:
    with _decoding_arrays(path, "NumPy"):
        if stored := stored_npy(path):  # Mapping the file holds its declared shape to its length.
            return {"": stored}
        check_size(path, path.stat().st_size)
        return {"": checked(np.load(path, allow_pickle=False), path)}


def read_npz(path: Path) -> dict[str, Any]:
    with _decoding_arrays(path, "NumPy"):
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            if {"format", "shape", "data"} <= set(arrays):
                check_size(path, 0, tuple(arrays["shape"].tolist()))
                return {"": checked(sp.load_npz(path), path)}
            return {key: checked(arrays[key], path) for key in arrays}


def read_matrix_market(path: Path) -> dict[str, Any]:
    text = read_text(path)
    with decoding(path, "Matrix Market"):
        rows, columns, entries, layout, _, _ = scipy.io.mminfo(io.BytesIO(text))
        check_size(path, 8 * rows * columns if layout == "array" else 16 * entries, (rows, columns))
        return {"": checked(scipy.io.mmread(io.BytesIO(text), spmatrix=False), path)}


def load_mat(path: Path | str) -> dict[str, Any]:
    """The variables of a MATLAB file of version 4 to 7.3.

    Numbers are NumPy or CSR matrices, cell arrays are lists, and structs are dicts.
    """
    path = Path(path)
    path.stat()  # The system's own error says best that there is no such file.
    with _decoding_arrays(path, "MATLAB"), warnings.catch_warnings(action="ignore"):
        if scipy.io.matlab.matfile_version(path)[0] == 2:
            with open_hdf5(path, "hdf5") as root:
                check_stored_size(root, path)
                objects = [key for key in root if key.startswith("#") or "MATLAB_object_decode" in root[key].attrs]
            return _from_matlab(import_extra("pymatreader", "hdf5", path).read_mat(path, ignore_fields=objects), path)
        _try_in_another_process(path)
        variables = scipy.io.loadmat(path, spmatrix=False)
        return {key: _from_matlab(value, path) for key, value in variables.items() if not key.startswith("__")}


def open_hdf5(path: Path, extra: str) -> Any:
    """The file's root group. `extra` is what the user is told to install."""
    _refuse_pipe(path)
    return import_extra("h5py", extra, path).File(path, "r")


def check_stored_size(node: Any, path: Path) -> int:
    """The bytes in a node of HDF5 or Zarr. Both fill in what is not stored, so a tiny file can ask for any size."""
    check_size(path, 0, tuple(int(n) for n in node.attrs.get("shape", ())))
    if hasattr(node, "keys"):
        size = sum(check_stored_size(node[key], path) for key in node)
    else:
        size = math.prod(node.shape or ()) * node.dtype.itemsize
    check_size(path, size)
    return size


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


@contextmanager
def _decoding_arrays(path: Path, kind: str) -> Iterator[None]:
    _refuse_pipe(path)
    with decoding(path, kind):
        try:
            yield
        except ValueError as error:
            if not any(words in str(error) for words in ("Object arrays", "Python objects")):
                raise
            raise Refusal(
                f"{path} holds an array of Python objects, which is not read, since unpickling could run any code. "
                "Save ids and labels as np.array(ids, dtype=str), and each matrix under a key of its own."
            ) from error


def _refuse_pipe(path: Path) -> None:
    if path.is_fifo():
        raise Refusal(f"{path} is a pipe, and this format cannot be read from start to end. Save it as a file.")


def _try_in_another_process(path: Path) -> None:
    """SciPy's reader crashes on some damaged files, and fills the memory with the cells that others declare."""
    honest_size = (1 << 30) + 2000 * path.stat().st_size  # Compression shrinks data at most about 1,000-fold.
    limit = min(honest_size, host_memory())
    command = [sys.executable, "-P", "-c", _TRIAL, str(path), str(limit)]
    trial = subprocess.run(command, capture_output=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, check=False)
    if trial.returncode:
        reason = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise MemoryError if "MemoryError" in reason else ValueError(reason or "it crashes the reader")


def _is_scalar(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size == 1


def _from_matlab(value: Any, path: Path) -> Any:
    """One form for the values of SciPy, and those of pymatreader, which drops every axis of length 1."""
    if isinstance(value, dict):
        return {key: _from_matlab(value[key], path) for key in sorted(value)}
    if isinstance(value, list):
        return [_from_matlab(part, path) for part in value]
    value = np.array([value]) if np.isscalar(value) else value
    if not (sp.issparse(value) or type(value) is np.ndarray):
        return np.empty((0, 0))
    if value.dtype.names:
        records = [{key: _from_matlab(record[key], path) for key in value.dtype.names} for record in value.flat]
        return records[0] if len(records) == 1 else records
    if value.dtype == object:
        return _from_matlab(list(value.ravel(order="F")), path)
    return checked(value[:, None] if value.ndim == 1 and value.dtype.kind != "U" else value, path)
