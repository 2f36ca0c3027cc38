"""AnnData (.h5ad) and MuData (.h5mu) files: each modality's X is a view, and `obs` may hold the classes."""

import warnings
from pathlib import Path

from mvjax.io.arrays import check_hdf5_size, checked
from mvjax.io.contents import Contents
from mvjax.io.guards import Refusal, decoding, import_extra
from mvjax.io.objects import as_table
from mvjax.io.sheets import Sheet


def read_scverse(path: Path) -> Contents:
    """Only X, obs and var are loaded: layers and embeddings can be several times their size."""
    read_element = import_extra("anndata.io", "anndata", path).read_elem
    h5py = import_extra("h5py", "anndata", path)
    sheets, annotations = {}, {}
    with decoding(path, "AnnData or MuData"), h5py.File(path, "r") as root, warnings.catch_warnings(action="ignore"):
        check_hdf5_size(root, path)
        if "mod" in root:
            annotations.update(read_element(root["obs"]).items())
            groups = {name: root["mod"][name] for name in root["mod"].attrs.get("mod-order", root["mod"])}
        else:
            groups = {"": root}
        for name, group in groups.items():
            source = f"{path}:{name}" if name else str(path)
            if "X" not in group:
                raise Refusal(f"{source} has no X matrix.")
            obs, var, values = (read_element(group[key]) for key in ("obs", "var", "X"))
            if values.shape != (len(obs), len(var)):
                raise ValueError(f"X is {values.shape}, with {len(obs)} samples and {len(var)} features")
            values = as_table(checked(values, path), name or path.stem).values
            sheets[name] = Sheet(values, source, obs.index.astype(str), var.index.astype(str), oriented=True)
            for key, column in obs.items():
                annotations.setdefault(key, column)
                if name:
                    annotations.setdefault(f"{name}:{key}", column)
    return Contents(sheets, annotations=annotations)
