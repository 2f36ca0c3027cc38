"""Clustering an AnnData or a MuData in place, as scanpy's tools do. docs/scverse.md describes it."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax import __version__
from mvjax.data import Table
from mvjax.estimators import LGMGC, VMCCD
from mvjax.io.modalities import joined_batches, views_of
from mvjax.io.objects import as_table
from mvjax.prepare.spatial import spatial_graph

__all__ = ["cluster"]


def cluster(
    data: Any,
    n_clusters: int | Literal["auto"] = "auto",
    batch: str | Sequence[str] | None = None,
    spatial: bool = False,
    views: str | Sequence[str] | None = None,
    key_added: str = "mvjax",
    **estimator_options: Any,
) -> LGMGC | VMCCD:
    """Cluster the cells of an AnnData or a MuData, and write the results into it, in the order of `obs_names`.

    With the default `key_added`, these are set, and those of an earlier run are removed:

    - `obs["mvjax"]`: the clusters "0", "1", ..., largest first; NaN for a cell of which nothing useful is known.
    - `obs["mvjax_k3"]` and so on: the other levels, named by their number of clusters.
    - `obs["mvjax_confidence"]`: the probability of each cell's cluster.
    - `obsm["X_mvjax"]`: the embedding that was clustered, [cells, width].
    - `uns["mvjax"]`: the settings, the cautions, and each cluster's stability.

    Args:
        data: An AnnData or a MuData. A slice of one becomes a copy, and the object that it came from stays as it was.
        n_clusters: The number of clusters, or "auto" to choose it from the data.
        batch: One or more `obs` columns that the clusters must not follow, such as the donor. By default none, but
            the modalities of a MuData with `axis=1` are batches of cells.
        spatial: Find tissue domains from `obsm["spatial"]`, with `LGMGC`. Each batch is a section of its own.
        views: What to cluster. Of an AnnData: "X", "raw", layers, `obsm` keys or feature types; by default "X" and
            the proteins in `obsm`. Of a MuData: modalities, `obsm` keys, or a part of a modality such as "rna:counts";
            by default all modalities. A matrix with several `var["feature_types"]` gives one view for each.
        key_added: The name of the results.
        **estimator_options: Options of `VMCCD` or, with `spatial`, of `LGMGC`. `random_state` is 0 unless given.

    Returns:
        The fitted estimator. Its own arrays are in the order of its `sample_ids_`.

    Raises:
        ValueError: For an unknown column or view, and as the estimator's `fit` does. `data` is then unchanged.

    Warns:
        UserWarning: For each caution of the fit.

    Example:
        >>> mvjax.tl.cluster(mdata, batch="donor")
        >>> mdata.obs["mvjax"].value_counts()
    """
    if not hasattr(data, "obsm"):
        raise TypeError(f"Expected an AnnData or a MuData, got {type(data).__name__}. For tables use mvjax.VMCCD.")
    cells, origin = joined_batches(data)
    # Barcodes often repeat between runs. Such cells are told apart by position.
    ids = cells.obs_names if cells.obs_names.is_unique else pd.RangeIndex(cells.n_obs)
    obs = _obs(cells, ids)
    factors = _as_list(batch)
    _check_known(factors, list(obs.columns), "obs column")
    batches = obs[factors] if factors else None
    if batch is None and origin is not None:
        factors, batches = [origin.name], origin.set_axis(ids).to_frame()
    tables = _tables(cells, ids, views)
    # Beside "donor", "rna:donor" would only repeat a caution.
    annotations = obs[[name for name in obs if str(name).partition(":")[2] not in obs]]

    options = {"n_clusters": n_clusters, "random_state": 0} | estimator_options
    model: LGMGC | VMCCD
    if spatial:
        graphs = {"spatial": _tissue_graph(cells, ids, batches)}
        model = LGMGC(**options).fit(tables, graphs=graphs, batch=batches, annotations=annotations)
    else:
        model = VMCCD(**options).fit(tables, batch=batches, annotations=annotations)

    _write(data, ids, key_added, model, {"views": list(tables), "batch": factors, "spatial": bool(spatial)})
    for caution in model.cautions_:
        warnings.warn(caution, stacklevel=2)
    return model


def _as_list(names: str | Sequence[str] | None) -> list[str]:
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _check_known(names: list[str], known: list[str], what: str) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"There is no {what} {name!r}. The data has {', '.join(map(repr, known)) or 'none'}.")


def _modalities(data: Any) -> Mapping[str, Any]:
    return getattr(data, "mod", {})


def _ids_of(names: pd.Index, data: Any, ids: pd.Index) -> pd.Index:
    """The ids of the cells with these `names`, which are those of `data` or of one of its modalities."""
    if names.equals(data.obs_names):
        return ids
    if not (names.is_unique and data.obs_names.is_unique):
        raise ValueError(
            "obs_names repeat, and the modalities list different cells, so the cells cannot be matched. "
            "Give each cell a name of its own, the same in every modality."
        )
    if len(unknown := names.difference(ids)):
        raise ValueError(f"A modality has the cell {unknown[0]!r}, which the MuData lacks. Call its update() first.")
    return names


def _obs(data: Any, ids: pd.Index) -> pd.DataFrame:
    """`obs` by id. The columns of modalities are added as "modality:column", and merged under their plain names."""
    columns: dict[str, pd.Series] = {}
    for name, modality in _modalities(data).items():
        # As objects, whole numbers stay whole beside NaN, and columns of different categories can be merged.
        own = modality.obs.set_axis(_ids_of(modality.obs_names, data, ids)).astype(object).reindex(ids)
        for key, column in own.items():
            columns[f"{name}:{key}"] = column
            columns[key] = column.where(column.notna(), columns.get(key, column))
    return pd.DataFrame(columns | dict(data.obs.set_axis(ids).items()), index=ids)


def _tables(data: Any, ids: pd.Index, views: str | Sequence[str] | None) -> dict[str, Table]:
    if views is not None and not _as_list(views):
        raise ValueError("views is empty. Leave it out to cluster all measurements.")
    tables = views_of(data, as_table, None if views is None else _as_list(views))
    return {name: dataclasses.replace(table, ids=_ids_of(table.ids, data, ids)) for name, table in tables.items()}


def _tissue_graph(data: Any, ids: pd.Index, batches: pd.DataFrame | None) -> sp.csr_array:
    holders = [holder for holder in (data, *_modalities(data).values()) if "spatial" in holder.obsm]
    if not holders:
        raise ValueError(f'spatial=True needs coordinates in obsm["spatial"]. The obsm keys are {list(data.obsm)}.')
    holder = holders[0]
    places = pd.DataFrame(np.asarray(holder.obsm["spatial"]), index=_ids_of(holder.obs_names, data, ids))
    return spatial_graph(places, None if batches is None else batches.loc[places.index])


def _write(data: Any, ids: pd.Index, key: str, model: LGMGC | VMCCD, choices: dict[str, Any]) -> None:
    # A cell that none of the chosen views has is at row -1, for which `take` fills in a value.
    rows = pd.Index(model.sample_ids_).get_indexer(ids)
    level_columns = {count: key if count == model.n_clusters_ else f"{key}_k{count}" for count in model.levels_}
    earlier_columns = data.uns.get(key, {}).get("levels", ())

    # Setting obsm comes first, since it turns a slice into a copy.
    data.obsm[f"X_{key}"] = pd.api.extensions.take(
        np.asarray(model.result_.embedded.embedding[:]), rows, allow_fill=True
    )
    for column in data.obs.columns.intersection(earlier_columns):
        del data.obs[column]
    for column in (*earlier_columns, *level_columns.values()):
        data.uns.pop(f"{column}_colors", None)
    for count, column in level_columns.items():
        labels = pd.Categorical.from_codes(model.levels_[count], categories=[str(label) for label in range(count)])
        data.obs[column] = labels.take(rows, allow_fill=True)
    confidence = np.where(model.labels_ < 0, np.nan, model.confidence_)
    data.obs[f"{key}_confidence"] = pd.api.extensions.take(confidence, rows, allow_fill=True)
    data.uns[key] = {
        "method": type(model).__name__,
        "version": __version__,
        "params": choices | _writable_options(model),
        "levels": list(level_columns.values()),
        "stability": np.asarray(model.stability_),
        "weak": bool(model.weak_),
        "cautions": list(model.cautions_),
    }


def _writable_options(model: LGMGC | VMCCD) -> dict[str, Any]:
    """The options in the forms that every reader of h5ad files knows, which include neither None nor tuples."""
    options = {name: value for name, value in vars(model.model_.config).items() if value is not None}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in options.items()}
