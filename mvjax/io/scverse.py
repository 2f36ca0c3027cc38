"""AnnData (.h5ad) and MuData (.h5mu) files: each modality's X is a view, and `obs` describes the samples."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mvjax.io.arrays import check_hdf5_size, checked
from mvjax.io.contents import Contents
from mvjax.io.guards import Refusal, decoding, import_extra
from mvjax.io.objects import as_table
from mvjax.io.sheets import Sheet

_SPATIAL = "obsm/spatial"
_PARTS = ("X", "obs", "var", _SPATIAL)


def read_scverse(path: Path) -> Contents:
    """Only X, obs, var and the coordinates are loaded: layers and embeddings can be several times their size."""
    read_element = import_extra("anndata.io", "anndata", path).read_elem
    h5py = import_extra("h5py", "anndata", path)
    sheets, tables, coordinates = {}, {}, []
    with decoding(path, "AnnData or MuData"), h5py.File(path, "r") as root, warnings.catch_warnings(action="ignore"):
        groups = _modalities(root) if "mod" in root else {"": root}
        check_hdf5_size([group[key] for group in {root, *groups.values()} for key in _PARTS if key in group], path)
        if "mod" in root:
            tables[""] = _frame(read_element(root["obs"]))
        for name, group in groups.items():
            source = f"{path}:{name}" if name else str(path)
            if "X" not in group or (values := read_element(group["X"])) is None:
                raise Refusal(f"{source} has no X matrix.")
            obs, var = (_frame(read_element(group[key])) for key in ("obs", "var"))
            if values.shape != (len(obs), len(var)):
                raise ValueError(f"X is {values.shape}, with {len(obs)} samples and {len(var)} features")
            values = as_table(checked(values, path), name or path.stem).values
            sheets[name] = Sheet(values, source, obs.index.astype(str), var.index.astype(str), oriented=True)
            tables[name] = obs
        tables = {name: table.set_axis(table.index.astype(str)) for name, table in tables.items()}
        for name, group in ({"": root} | groups).items():
            places = np.asarray(read_element(group[_SPATIAL])) if _SPATIAL in group else np.empty(0)
            if places.dtype.kind in "iuf" and places.shape in [(len(tables[name]), 2), (len(tables[name]), 3)]:
                coordinates.append(pd.DataFrame(places, tables[name].index, dtype=float))
    annotations: dict[str, pd.Series] = {}
    for name, table in tables.items():
        for key, column in table.items():
            annotations.setdefault(key, column)
            if name:
                annotations.setdefault(f"{name}:{key}", column)
    if "" in tables:
        # MuData repeats each modality's columns in its own obs.
        copies = [f"{name}:{key}" for name, table in tables.items() if name for key in table]
        tables[""] = tables[""].drop(columns=copies, errors="ignore")
    return Contents(sheets, annotations=annotations, obs=tables, coordinates=coordinates)


def _modalities(root: Any) -> dict[str, Any]:
    """The stated order is optional, and other writers leave it stale."""
    modalities = root["mod"]
    order = [name.decode() if isinstance(name, bytes) else name for name in modalities.attrs.get("mod-order", ())]
    return {name: modalities[name] for name in (*order, *modalities) if name in modalities}


def _frame(table: Any) -> pd.DataFrame:
    """Before version 0.7, AnnData stored records, with the names in the first field."""
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table).set_index(table.dtype.names[0])
