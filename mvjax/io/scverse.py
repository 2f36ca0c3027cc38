"""AnnData and MuData as .h5ad, .h5mu or .zarr: the views, and `obs`, which describes the samples."""

import warnings
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from mvjax.data import Table
from mvjax.io import on_disk
from mvjax.io.arrays import check_stored_size, open_hdf5
from mvjax.io.contents import Contents
from mvjax.io.guards import Refusal, checked, decoding, import_extra
from mvjax.io.modalities import joined_batches, views_of
from mvjax.io.objects import as_table
from mvjax.io.sheet import Sheet
from mvjax.io.stacking import with_batch


def read_scverse(path: Path, part: str | None = None, notes: list[str] | None = None) -> Contents:
    """The measurements or one `part`, with obs and the coordinates. The other matrices are not loaded."""
    notes = [] if notes is None else notes
    import_extra("anndata.io", "anndata", path)
    with decoding(path, "AnnData or MuData"), warnings.catch_warnings(action="ignore"):
        root = _opened(path)  # It closes once no large matrix refers to it.
        data, batch = _stand_in(root, path), None
        if root.attrs.get("axis") == 1 and (part or "").partition(":")[0] not in data.mod:
            data.mod = {name: _read(root["mod"][name], path) for name in data.mod}
            data.axis, data.obsmap, data.obsm = 1, _read(root["obsmap"], path), _read(root["obsm"], path)
            data, batch = joined_batches(data)
            notes.append(f"{path} holds batches of cells, which are stacked with the {data.n_vars:,} features of all.")
        holders = {"": data} | getattr(data, "mod", {})
        contents = Contents(_sheets(data, path, part), coordinates=_coordinates(holders, path))
    for name in [name for name in holders if name and not part and holders[name].X is None]:
        notes.append(f"{path}: the modality {name!r} has no X, and is passed over.")
    # MuData repeats each modality's columns in its own obs.
    copies = {f"{name}:{key}": column for name in holders if name for key, column in holders[name].obs.items()}
    obs = {name: holder.obs.drop(columns=list(copies), errors="ignore") for name, holder in holders.items()}
    columns = {key: column for table in reversed(obs.values()) for key, column in table.items()}
    contents = replace(contents, annotations=columns | copies, obs=obs)
    return contents if batch is None else with_batch(contents, batch)


def _opened(path: Path) -> Any:
    if path.is_dir():
        return import_extra("zarr", "anndata", path).open_group(path, mode="r")
    return open_hdf5(path, "anndata")


def _stand_in(group: Any, path: Path) -> SimpleNamespace:
    """What `views_of` asks of an AnnData or a MuData, with the matrices left in the file."""
    nodes = _members(group)
    obs = _frame(nodes["obs"], path)
    layers, obsm = _members(nodes.get("layers")), _members(nodes.get("obsm"))
    data = SimpleNamespace(obs=obs, obs_names=obs.index, obsm=obsm, layers=layers, X=nodes.get("X"), raw=None)
    if "mod" in nodes:
        # The stated order is optional, and other writers leave it stale.
        order = [*np.array(nodes["mod"].attrs.get("mod-order", ())).astype(str).tolist(), *nodes["mod"]]
        data.mod = {name: _stand_in(nodes["mod"][name], path) for name in dict.fromkeys(order) if name in nodes["mod"]}
        return data
    data.var = _frame(nodes["var"], path)
    if "X" in nodes.get("raw", ()):
        data.raw = SimpleNamespace(X=nodes["raw"]["X"], var=_frame(nodes["raw"]["var"], path))
    return data


def _members(group: Any) -> dict[str, Any]:
    keys = group.keys() if hasattr(group, "keys") else ()
    return {key: group[key] for key in keys if group[key].attrs.get("encoding-type") != "null"}


def _is_node(node: Any) -> bool:
    """Stacked batches are in memory already."""
    return hasattr(node, "attrs") and not isinstance(node, pd.DataFrame)


def _read(node: Any, path: Path) -> Any:
    if not _is_node(node):
        return node
    check_stored_size(node, path)
    return import_extra("anndata.io", "anndata", path).read_elem(node)


def _frame(node: Any, path: Path) -> pd.DataFrame:
    table = _read(node, path)
    if not isinstance(table, pd.DataFrame):  # Before version 0.7, AnnData stored records, with the names first.
        table = pd.DataFrame(table).set_index(table.dtype.names[0])
    return table.set_axis(table.index.astype(str))


def _sheets(data: Any, path: Path, part: str | None) -> dict[str, Sheet]:
    def load(node: Any, name: str) -> Table:
        if _is_node(node) and (stored := on_disk.stored_node(node, path, on_disk.LARGE_BYTES)):
            return Table(stored)
        matrix = _read(node, path)
        return as_table(matrix if isinstance(matrix, pd.DataFrame) else checked(matrix, path), name)

    try:
        views = views_of(data, load, [part] if part else None)
    except Refusal as error:
        raise error if str(path) in str(error) else Refusal(f"{path}: {error} Write {path}:NAME.") from None
    sheets = {}
    for name, table in views.items():
        key = "" if name == "X" else name
        columns = None if table.columns is None else table.columns.astype(str)
        sheets[key] = Sheet(table.values, f"{path}:{key}" if key else str(path), table.ids, columns, oriented=True)
    return sheets


def _coordinates(holders: dict[str, Any], path: Path) -> list[pd.DataFrame]:
    found = [(h.obs_names, np.asarray(_read(h.obsm["spatial"], path))) for h in holders.values() if "spatial" in h.obsm]
    return [
        pd.DataFrame(places, cells, dtype=float)
        for cells, places in found
        if places.dtype.kind in "iuf" and places.shape in [(len(cells), 2), (len(cells), 3)]
    ]
