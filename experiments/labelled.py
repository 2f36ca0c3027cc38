"""Every labelled data set that the defaults are scored on. docs/datasets.md says where each comes from."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax import datasets
from mvjax.datasets import Dataset
from mvjax.datasets.files import locate
from mvjax.io import read_inputs
from mvjax.prepare.spatial import spatial_graph
from mvjax.stored import in_memory


@dataclass(frozen=True, eq=False)
class Cells(Dataset):
    batch: np.ndarray | None = None


def _numbered(classes: Any) -> np.ndarray:
    numbers = pd.factorize(np.asarray(classes), sort=True)[0]
    return numbers if numbers.min() >= 0 else np.where(numbers < 0, np.nan, numbers)


def _cells(file: str) -> Cells:
    import anndata
    import mudata

    with warnings.catch_warnings(action="ignore"):
        data = (mudata.read_h5mu if file.endswith(".h5mu") else anndata.read_h5ad)(locate(f"cells/{file}"))
    labels = _numbered(data.obs["label"])
    batch = _numbered(data.obs["batch"]) if file in _WITH_BATCH else None
    if "spatial" in data.obsm:
        graphs = {"spatial": spatial_graph(data.obsm["spatial"], sections=batch)}
        return Cells(labels, sp.csr_array(data.X), graphs, batch=batch)
    if isinstance(data, anndata.AnnData):
        return Cells(labels, views={"rna": sp.csr_array(data.X)}, batch=batch)
    views = {name: _over_all_cells(modality, data.obs_names) for name, modality in data.mod.items()}
    return Cells(labels, views=views, batch=batch)


def _over_all_cells(modality: Any, cells: pd.Index) -> np.ndarray | sp.csr_array:
    if modality.obs_names.equals(cells):
        return sp.csr_array(modality.X)
    return modality.to_df().reindex(cells).to_numpy(np.float32)


def _cohort(name: str) -> Dataset:
    with np.load(locate(f"cohorts/{name}.npz")) as arrays:
        views = {str(view): arrays[f"view{index}"] for index, view in enumerate(arrays["names"])}
        return Dataset(_numbered(np.where(arrays["labels"] < 0, np.nan, arrays["labels"])), views=views)


def _gml(name: str) -> Dataset:
    import networkx as nx

    # Both files repeat some edges without declaring a multigraph.
    text = locate(f"networks/{name}.gml").read_text("utf-8").replace("directed", "multigraph 1 directed", 1)
    graph = nx.parse_gml(text, label="id")
    classes = [value for _, value in graph.nodes(data="value")]
    return Dataset(_numbered(classes), graphs={"edges": nx.to_scipy_sparse_array(graph).sign()})


def _as_the_command_reads(file: str) -> Dataset:
    inputs = read_inputs([locate(file)])
    tables = {name: in_memory(table.values) for name, table in inputs.tables.items()}
    graphs = {name: graph.adjacency for name, graph in inputs.graphs.items()}
    if graphs:
        return Dataset(_numbered(inputs.labels), next(iter(tables.values()), None), graphs)
    return Dataset(_numbered(inputs.labels), views=tables)


def _aucs() -> Dataset:
    """The layers alone. People in two research groups, or in none, are not scored."""
    inputs = read_inputs([locate("multiplex/aucs.mpx")], labels=f"{locate('multiplex/aucs.mpx')}:group")
    assert inputs.labels is not None
    groups = inputs.labels.reindex(next(iter(inputs.graphs.values())).ids).astype(str)
    graphs = {name: graph.adjacency for name, graph in inputs.graphs.items()}
    return Dataset(_numbered(groups.where(groups.str.fullmatch(r"G\d"))), graphs=graphs)


_CELLS = ("cite_hao.h5mu", "cite_hao_mosaic.h5mu", "snare_cortex.h5mu", "pbmc_3chem.h5ad")
_TISSUES = ("dlpfc_151510.h5ad", "starmap_mpfc.h5ad")
_WITH_BATCH = ("cite_hao_mosaic.h5mu", "pbmc_3chem.h5ad", "starmap_mpfc.h5ad")
_LAYOUTS = ("Digit4k", "WebKB", "CiteSeer", "synth3views_2clusters", "synthetic3d")
_HELD_OUT = (
    *("citeseer", "wiki", "3Sources", "MSRC-v5", "Movies", "Prokaryotic"),
    *("ProteinFold", "Wikipedia", "MNIST-4", "Reuters-1200"),
)

GROUPS: dict[str, dict[str, Callable[[], Dataset]]] = {
    "benchmarks": {name: partial(datasets.load, name) for name in datasets.NAMES if name != "caltech101-20"},
    "cells": {file.partition(".")[0]: partial(_cells, file) for file in (*_CELLS, *_TISSUES)},
    "cohorts": {name: partial(_cohort, name) for name in ("acc", "brca348", "kirc124", "cptac_brca", "nci60")},
    "networks": {
        "amazon_photo": partial(_as_the_command_reads, "networks/amazon_photo.mat"),
        "football": partial(_gml, "football"),
        "polblogs": partial(_gml, "polblogs"),
        "aucs": _aucs,
    },
    "layouts": {name: partial(_as_the_command_reads, f"layouts/{name}.mat") for name in _LAYOUTS},
    "held-out": {name: partial(_as_the_command_reads, f"held-out/{name}.mat") for name in _HELD_OUT},
}
LOADERS = {name: load for group in GROUPS.values() for name, load in group.items()}
