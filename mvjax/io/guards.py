"""Refusals shared by all formats: damaged files, absurd sizes and missing extras."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse as sp

from mvjax.ops.memory import gigabytes, host_memory

LONGEST_AXIS = 100_000_000


class Refusal(ValueError):
    """Already worded for the user, so `decoding` lets it pass."""


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    """Format libraries raise all sorts of exceptions on a damaged file; each becomes one message."""
    try:
        yield
    except Refusal:
        raise
    except MemoryError as error:
        raise Refusal(f"{path} declares more data than fits in memory.") from error
    except UnicodeDecodeError as error:
        advice = "is not UTF-8 text. Save it as UTF-8 (in Excel, as 'CSV UTF-8')" if kind == "text" else "is damaged"
        raise Refusal(f"{path} {advice}.") from error
    except Exception as error:
        raise Refusal(f"{path} is damaged or is not a valid {kind} file: {error}") from error


def check_size(path: Path | str, n_bytes: int, shape: tuple[int, ...] = ()) -> None:
    """Refuse what a file declares before anything of that size is allocated."""
    if max(shape, default=0) > LONGEST_AXIS:
        raise Refusal(f"{path} declares the shape {shape}; an axis may be at most {LONGEST_AXIS:,} long.")
    memory = host_memory()
    if n_bytes > memory:
        raise Refusal(f"{path} declares {gigabytes(n_bytes)} of data, but the memory is {gigabytes(memory)}.")


def import_extra(module: str, extra: str, path: Path) -> ModuleType:
    """The library that reads `path`, or the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Refusal(f'Reading {path} needs {module}. In the mvjax clone, run: pip install ".[{extra}]"') from error


def checked(matrix: Any, path: Path) -> Any:
    """The `matrix` in native byte order, or as CSR whose indices are sound."""
    check_size(path, 0, matrix.shape)
    if not sp.issparse(matrix):
        return matrix if matrix.dtype.isnative else matrix.astype(matrix.dtype.newbyteorder("="))
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # SciPy's routines trust the indices, and would crash on bad ones.
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("the index pointers of a sparse matrix decrease")
    return sp.csr_array(matrix)
