"""Conversions that the loaders share."""

import numpy as np
import scipy.sparse as sp


def dense(values: np.ndarray | sp.sparray) -> np.ndarray:
    return np.ascontiguousarray(values if isinstance(values, np.ndarray) else values.toarray(), dtype=np.float32)


def edges(linked: np.ndarray) -> sp.csr_array:
    """A dense 0/1 matrix as a sparse one, without the 64-bit coordinates that SciPy's conversion goes through."""
    linked = np.ascontiguousarray(linked, dtype=bool)
    columns = np.broadcast_to(np.arange(linked.shape[1], dtype=np.int32), linked.shape)[linked]
    starts = np.append(0, np.count_nonzero(linked, axis=1).cumsum()).astype(np.int32)
    return sp.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=linked.shape)


def class_numbers(classes: np.ndarray) -> np.ndarray:
    return np.unique(classes.ravel(), return_inverse=True)[1]
