"""The graph of neighbours in a tissue."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from mvjax.data import Layer, Samples, SpatialGraph
from mvjax.ops.graphs import undirected

SPATIAL = "spatial"
_NEIGHBORS = 6
"""Those of a Visium spot, and the mean of any tiling of a plane."""
_TIE = 1.02


def spatial_graph(xy: Any, sections: Any = None) -> SpatialGraph:
    """Link each spot or cell to its nearest ones, for `LGMGC.fit(features, graphs=graph)` to find tissue domains.

    Args:
        xy: [samples, 2 or 3]: coordinates, in the same unit on every axis. A DataFrame's index gives the ids.
        sections: [samples]: the section of each, or a DataFrame of several factors. No edge joins two sections.

    Returns:
        A symmetric sparse matrix, [samples, samples]. LGMGC knows it for a tissue, and filters it more deeply.

    Example:
        >>> graph = spatial_graph(data.obsm["spatial"], sections=data.obs["slide"])
        >>> domains = LGMGC(7).fit_predict(data.X, graphs=graph, batch=data.obs["slide"])
    """
    places = np.asarray(xy, float)
    if places.ndim != 2 or places.shape[1] not in (2, 3):
        raise ValueError(f"Coordinates must have 2 or 3 columns, but have the shape {places.shape}.")
    ids = xy.index if isinstance(xy, pd.DataFrame) else None
    for row in np.flatnonzero(~np.isfinite(places).all(1))[:1]:
        raise ValueError(f"Sample {row if ids is None else ids[row]} has no finite coordinates.")
    factors = pd.DataFrame(np.zeros(len(places)) if sections is None else sections)
    if ids is not None and len(factors) == len(ids) and factors.index.isin(ids).all():
        factors = factors.reindex(ids)
    if len(factors) != len(places) or factors.isna().any(axis=None):
        raise ValueError(f"sections needs a label for each of the {len(places):,} samples.")

    members = factors.groupby(list(factors), observed=True).indices.values()
    pairs = np.hstack([rows[_nearest_pairs(places[rows])] for rows in members]).astype(np.int32)
    one_way = SpatialGraph((np.ones(pairs.shape[1], np.float32), tuple(pairs)), shape=(len(places),) * 2)
    graph = SpatialGraph(undirected(one_way))
    graph.ids = ids
    return graph


def with_spatial_graph(samples: Samples) -> Samples:
    """`samples` with a layer made from their coordinates, in which the batches are the sections."""
    if samples.coordinates is None:
        raise ValueError('Tissue domains need coordinates: obsm["spatial"] in the data, or --coordinates FILE.')
    sections = samples.batch if len(samples.batch.columns) else None
    edges = undirected(spatial_graph(pd.DataFrame(samples.coordinates, samples.ids), sections))
    return replace(samples, layers=samples.layers | {SPATIAL: Layer(edges, np.ones(len(samples), bool), None, True)})


def _nearest_pairs(places: np.ndarray) -> np.ndarray:
    """[2, pairs]. On a grid, all that are as near as the last count, so that the rows' order does not choose."""
    distances, nearest = KDTree(places).query(places, np.arange(2 * _NEIGHBORS + 1) + 1)
    rows, ranks = np.nonzero(np.isfinite(distances) & (distances <= _TIE * distances[:, [_NEIGHBORS]]))
    return np.stack([rows, nearest[rows, ranks]])
