"""Arrays, frames, AnnData and MuData objects as tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Matrix, Table
from mvjax.io.frames import table_from_frame


def as_tables(views: Any, *, categories: bool = False) -> dict[str, Table]:
    """Feature views by name, from a list, a dict, a MuData or a single view.

    With `categories`, text columns become indicator columns named "column=value"; without, text is refused.
    """
    views = views.mod if isinstance(getattr(views, "mod", None), Mapping) else views
    return {name: as_table(view, name, categories=categories) for name, view in by_name(views, "view").items()}


def is_named(parts: Any) -> bool:
    """Whether the user gave names: a dict, or a MuData."""
    return isinstance(getattr(parts, "mod", parts), Mapping) and not sp.issparse(parts)


def annotations_of(data: Any) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """The `obs` and the spatial coordinates of an AnnData or a MuData; None for what is not there."""
    if not hasattr(data, "obsm") or not data.obs_names.is_unique:
        return None, None
    places = data.obsm.get("spatial")
    return data.obs, None if places is None else pd.DataFrame(np.asarray(places), data.obs_names)


def as_factors(batch: Any) -> pd.DataFrame | None:
    """Batch labels as one column per factor. A Series or a DataFrame keeps its index."""
    if batch is None or isinstance(batch, pd.DataFrame):
        return batch
    if isinstance(batch, str) or np.ndim(batch) not in (1, 2):
        raise ValueError(
            f"batch must hold a label for each sample, or be a DataFrame of several factors; got {batch!r}."
        )
    return pd.DataFrame(batch).rename(columns={0: "batch"})


def as_table(view: Any, name: str, *, categories: bool = False, source: str | None = None) -> Table:
    """One feature view. Float arrays are shared with the input, not copied."""
    if isinstance(view, Table):
        return view
    what = f"view {name!r}" + (f" ({source})" if source else "")
    if isinstance(view, pd.Series):
        view = view.to_frame()
    if isinstance(view, pd.DataFrame):
        return table_from_frame(view, what, categories=categories, source=source)
    if hasattr(view, "obs_names") and hasattr(view, "var_names"):
        values = view.X.to_memory() if hasattr(view.X, "to_memory") else view.X
        return Table(as_matrix(values, what), view.obs_names, view.var_names, source=source)
    values = as_matrix(view, what)
    if values.dtype.kind in "OUS":
        table = table_from_frame(pd.DataFrame(values), what, categories=categories, source=source)
        columns = None if table.indicators is None else table.columns
        return Table(table.values, None, columns, table.indicators, source)
    return Table(values, source=source)


def by_name(parts: Any, prefix: str) -> dict[str, Any]:
    if parts is None:
        return {}
    if isinstance(parts, Mapping) and not sp.issparse(parts):
        named = {str(name): part for name, part in parts.items()}
        if len(named) < len(parts):
            raise ValueError(f"Two {prefix}s have the same name: {list(parts)}.")
        return named
    stacked = isinstance(parts, np.ndarray) and (parts.ndim == 3 or (parts.ndim == 1 and parts.dtype == object))
    several = stacked or isinstance(parts, list | tuple)
    return {f"{prefix}{i}": part for i, part in enumerate(parts if several else [parts])}


def as_matrix(data: Any, what: str) -> Matrix:
    if sp.issparse(data):
        values = sp.csr_array(data)
    elif hasattr(data, "nse") or (hasattr(data, "indices") and hasattr(data, "data") and not callable(data.indices)):
        values = _from_jax_sparse(data, what)
    elif np.ma.isMaskedArray(data):
        values = np.ma.filled(data.astype(float), np.nan)
    else:
        try:
            values = np.asarray(data)
        except ValueError as error:
            raise ValueError(f"{what} has rows of different lengths.") from error
    if values.ndim != 2:
        raise ValueError(f"{what} must be a matrix, but is a {type(data).__name__} of shape {values.shape}.")
    if values.dtype.name == "bfloat16":
        return values.astype(np.float32)
    if values.dtype.kind not in "biufOUS":
        raise ValueError(f"{what} must hold real numbers, but holds {values.dtype}.")
    if isinstance(values, sp.csr_array) and not values.has_canonical_format:
        # SciPy would later sort and sum in place, in arrays that the caller owns.
        values = values.copy()
        values.sum_duplicates()
    return values


def _from_jax_sparse(matrix: Any, what: str) -> sp.csr_array:
    matrix = matrix.to_bcoo() if hasattr(matrix, "to_bcoo") else matrix
    indices, data = np.asarray(matrix.indices), np.asarray(matrix.data)
    if len(matrix.shape) != 2 or indices.shape != (data.size, 2):
        raise ValueError(f"{what} must be a BCOO matrix with two sparse axes and no batch or dense axes.")
    stored = (indices < matrix.shape).all(axis=1)  # JAX pads with indices beyond the shape.
    return sp.csr_array((data[stored], tuple(indices[stored].T)), shape=matrix.shape)
