"""Arrays, frames, AnnData and MuData objects as tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Matrix, Table
from mvjax.io.frames import as_frame, table_from_frame
from mvjax.io.modalities import joined_batches, views_of
from mvjax.io.on_disk import stored_object
from mvjax.stored import Stored


def as_tables(views: Any) -> dict[str, Table]:
    """Feature views by name, from a list, a dict, a MuData or a single view.

    An AnnData gives one view for each feature type, and a text column one 0/1 column for each category.
    """
    views = joined_batches(views)[0]
    if hasattr(views, "obsmap"):
        return views_of(views, as_table)
    given, tables = by_name(views, "view"), {}
    for name, view in given.items():
        # Beside other views, the proteins in obsm may be one of them.
        names = None if len(given) == 1 else ["X"]
        parts = views_of(view, as_table, names) if hasattr(view, "obsm") else {"X": as_table(view, name)}
        for key, table in parts.items():
            tables[name if key == "X" else f"{name}:{key}" if key in tables or key in given else key] = table
    return tables


def with_batches(views: Any, batch: Any) -> tuple[Any, Any]:
    """Both as given; but a MuData with axis=1 becomes one AnnData, and its modalities the default `batch`."""
    views, origin = joined_batches(views)
    return views, origin if batch is None else batch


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
    if hasattr(batch, "to_pandas"):
        return as_frame(batch)
    if isinstance(batch, str) or np.ndim(batch) not in (1, 2):
        raise ValueError(
            f"batch must hold a label for each sample, or be a DataFrame of several factors; got {batch!r}."
        )
    return pd.DataFrame(batch).rename(columns={0: "batch"})


def as_table(view: Any, name: str, *, source: str | None = None) -> Table:
    """One feature view. Float arrays are shared with the input, not copied."""
    if isinstance(view, Table):
        return view
    what = f"view {name!r}" + (f" ({source})" if source else "")
    if isinstance(view, pd.DataFrame | pd.Series):
        return table_from_frame(as_frame(view), what, source=source)
    if hasattr(view, "obs_names") and hasattr(view, "var_names"):
        return replace(as_table(view.X, name, source=source), ids=view.obs_names, columns=view.var_names)
    if stored := view if isinstance(view, Stored) else stored_object(view, what):
        return Table(stored, source=source)
    if not hasattr(view, "to_pandas"):
        view = as_matrix(view.to_memory() if hasattr(view, "to_memory") else view, what)
        if view.dtype.kind not in "OUS":
            return Table(view, source=source)
    frame = as_frame(view) if hasattr(view, "to_pandas") else pd.DataFrame(view)
    table = table_from_frame(frame, what, source=source)
    # Numbers that pandas made up are no labels.
    is_numbered = isinstance(frame.index, pd.RangeIndex) and frame.shape == view.shape
    ids = None if is_numbered else table.ids
    is_unnamed = isinstance(frame.columns, pd.RangeIndex) and table.indicators is None
    return replace(table, ids=ids, columns=None if is_unnamed else table.columns)


def order_of(data: Any) -> pd.Index | None:
    """The cells of a MuData. A slice of one may leave its modalities in their old order."""
    return data.obs_names if hasattr(data, "obsmap") and data.obs_names.is_unique else None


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
