"""The views in an AnnData or a MuData, whether it is in memory or stands for a file."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mvjax.data import Table
from mvjax.io.guards import Refusal
from mvjax.io.names import plain

GENES = "Gene Expression"
SAMPLE = "sample"
"""The batch factor that says from which file or modality a cell came."""
_PROTEIN = re.compile(r"(prot(ein)?s?|adt|antibod(y|ies)|cite(seq)?)(expression|counts?|capture)?")


class Part(NamedTuple):
    """A matrix that is not loaded yet: even in memory, a slice of an AnnData copies it on access."""

    matrices: Mapping[str, Any]
    key: str
    cells: pd.Index
    features: pd.Index | None = None
    feature_types: pd.Series | None = None
    only_type: str | None = None


def views_of(data: Any, load: Callable[[Any, str], Table], names: Sequence[str] | None = None) -> dict[str, Table]:
    """The parts of these `names`, by default all measurements, with one view for each feature type.

    `load` turns a matrix and its name into a table. No other matrix is touched.
    """
    parts = _parts(data)
    listed = ", ".join(map(repr, parts)) or "none"
    if not (names := _measurements(data, parts) if names is None else names):
        raise Refusal(f"There is no X matrix to cluster. Name one of the data's views: {listed}.")
    views: dict[str, Table] = {}
    for name in names:
        alike = [name] if name in parts else [key for key in parts if plain(key) == plain(name)]
        if len(alike) != 1:
            raise Refusal(f"There is no view {name!r}. The data has {listed}.")
        for key, table in _loaded(parts[alike[0]], name, load).items():
            views[f"{name}:{key}" if key in views else key] = table
    return views


def by_feature_type(table: Table, types: pd.Series) -> dict[str, Table]:
    """The columns of each type, such as "Gene Expression" and "Antibody Capture"."""
    groups = pd.RangeIndex(len(types)).groupby(types.to_numpy())
    return {name: table.take_columns(groups[name]) if len(groups) > 1 else table for name in types.unique()}


def distinct_names(names: pd.Index) -> pd.Index:
    """A gene symbol that recurs gets -1, -2 and so on, as in scanpy."""
    repeat = names.to_series().groupby(level=0, dropna=False).cumcount().to_numpy()
    return names.where(repeat == 0, names.astype(str) + "-" + repeat.astype(str))


def joined_batches(data: Any) -> tuple[Any, pd.Series | None]:
    """A MuData with axis=1 holds batches of cells: those as one AnnData, and each cell's batch. Else `data` itself."""
    if not hasattr(data, "obsmap") or data.axis != 1:
        return data, None
    import anndata

    suffix = None if data.obs_names.is_unique else "-"
    cells = anndata.concat(dict(data.mod), merge="same", index_unique=suffix)
    if cells.n_vars < max(part.n_vars for part in data.mod.values()):
        warnings.warn(f"Only the {cells.n_vars:,} features that all batches have are used.", stacklevel=2)
    # obsmap gives each cell's row in each batch, from 1, or 0 if it is in another.
    rows = np.column_stack([np.ravel(data.obsmap[name]) for name in data.mod]).astype(int)
    batch, starts = rows.argmax(axis=1), np.cumsum([0, *(part.n_obs for part in data.mod.values())])
    order = starts[batch] + rows.max(axis=1) - 1
    cells = cells if (np.diff(order) == 1).all() else cells[order].copy()
    for key in [key for key in data.obs if ":" not in key]:
        cells.obs[key] = data.obs[key].array
    cells.obsm.update({key: m for key, m in data.obsm.items() if isinstance(m, np.ndarray) and key not in data.mod})
    return cells, pd.Series(np.array(list(data.mod))[batch], cells.obs_names, name=SAMPLE)


def _parts(data: Any) -> dict[str, Part]:
    """Every matrix by name. Of two with one name, the later stays."""
    modalities: Mapping[str, Any] = getattr(data, "mod", {})
    # mudata keeps a mask of each modality in obsm.
    parts = {key: Part(data.obsm, key, data.obs_names) for key in data.obsm if key not in modalities}
    for name, modality in modalities.items():
        parts |= {name if key == "X" else f"{name}:{key}": part for key, part in _parts(modality).items()}
    if modalities:
        return parts
    # From anndata 0.13 on, X is also the layer None.
    places = {key: (data.layers, data.var) for key in data.layers if key}
    for key, holder in (("raw", data.raw), ("X", data)):
        if (matrix := getattr(holder, "X", None)) is not None:
            places[key] = ({key: matrix}, holder.var)
    for key, (matrices, var) in places.items():
        parts[key] = Part(matrices, key, data.obs_names, var.index, types := _feature_types(var))
        for kind in () if types is None else types.unique():
            parts[kind if key == "X" else f"{key}:{kind}"] = parts[key]._replace(only_type=kind)
    return parts


def _feature_types(var: pd.DataFrame) -> pd.Series | None:
    # In CELLxGENE's files, "feature_type" is the kind of gene instead.
    types = var.get("feature_types", var["feature_type"] if GENES in set(var.get("feature_type", ())) else None)
    return None if types is None else types.astype("string").fillna("untyped")


def _measurements(data: Any, parts: Mapping[str, Part]) -> list[str]:
    """The modalities that have an X; or X, and the proteins that scvi-tools keeps in obsm."""
    if hasattr(data, "mod"):
        return [name for name in data.mod if name in parts]
    proteins = [key for key in data.obsm if _PROTEIN.fullmatch(plain(key)) and "Antibody Capture" not in parts]
    return ["X", *proteins[:1]] if "X" in parts else []


def _loaded(part: Part, name: str, load: Callable[[Any, str], Table]) -> dict[str, Table]:
    table = load(part.matrices[part.key], name)
    columns = table.columns if part.features is None else part.features
    if table.values.shape != (len(part.cells), table.values.shape[1] if columns is None else len(columns)):
        raise ValueError(f"the shape of {name}, {table.values.shape}, is not that of its obs and var")
    table = replace(table, ids=part.cells, columns=columns)
    if part.feature_types is None or part.feature_types.nunique() < 2:
        return {name: table}
    views = by_feature_type(table, part.feature_types)
    return {name: views[part.only_type]} if part.only_type else views
