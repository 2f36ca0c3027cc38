"""Matching the samples of tables and graphs by id, and refusing input that cannot be clustered."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, combinations
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from mvjax.data import Graph, Layer, Samples, SpatialGraph, Table, describe, union_of_ids
from mvjax.ops.graphs import undirected
from mvjax.ops.linalg import dense
from mvjax.prepare.batches import is_drawn_from_batch
from mvjax.prepare.survey import surveyed
from mvjax.stored import Matrix, Stored

_FIRST_ROWS = 5000
_CHANCE_OVERLAP = 0.03
"""Of two runs of 20,000 cells, this share have the same barcode by chance."""
_STACK = "If they hold different samples with the same features, join them as batches, with --stack or anndata.concat."


def align(
    tables: Mapping[str, Table],
    graphs: Mapping[str, Graph],
    annotations: pd.DataFrame | None = None,
    coordinates: pd.DataFrame | None = None,
    batch: pd.DataFrame | None = None,
    order: pd.Index | None = None,
) -> Samples:
    """Match the rows of all inputs by id.

    Args:
        tables: Feature views by name or, beside graphs, node features.
        graphs: Layers by name.
        annotations: What else is known of the samples, indexed by id.
        coordinates: Their places in a tissue, indexed by id.
        batch: A column for each factor that the clusters must not follow, indexed by id.
        order: The order that the ids are to have.

    Returns:
        The union of the ids, by default in first-seen order. Inputs without ids follow those that have them.
    """
    parts: list[tuple[str, Table | Graph]] = [*tables.items(), *graphs.items()]
    for name, part in parts:
        _check(describe(name, part), part)
    ids = union_of_ids(part for _, part in parts)
    _check_positions(parts)
    if ids is not None and order is not None and not ids.equals(order) and all(p.ids is not None for _, p in parts):
        ids = order.intersection(ids, sort=False).append(ids.difference(order, sort=False))
    samples = pd.RangeIndex(_matrix(parts[0][1]).shape[0]) if ids is None else ids

    def positions(part: Table | Graph) -> np.ndarray:
        same = part.ids is None or part.ids.equals(samples)
        return np.arange(len(samples), dtype=np.int32) if same else samples.get_indexer(part.ids).astype(np.int32)

    placed = {}
    for name, table in tables.items():
        row_of = np.full(len(samples), -1, np.int32)
        row_of[positions(table)] = np.arange(table.values.shape[0])
        placed[name] = table, row_of
    factors = _as_categories(_by_sample("batch", batch, samples, ids is not None))
    is_pilot = [is_drawn_from_batch(column.array, np.ones(len(samples), bool)) for _, column in factors.items()]
    views = surveyed(placed, np.any(is_pilot, axis=0) if is_pilot else None)
    for name, view in views.items():
        for row, column in view.survey.infinite:
            at = _cell(view.table.ids, view.table.columns, row, column)
            raise ValueError(
                f"{describe(name, view.table)} has an infinite value for sample {at[0]} in column {at[1]}."
            )
    layers = {}
    for name, graph in graphs.items():
        nodes, present = positions(graph), np.zeros(len(samples), bool)
        present[nodes] = True
        edges = undirected(_placed(sp.csr_array(graph.adjacency), nodes, len(samples)))
        layers[name] = Layer(edges, present, graph.source, isinstance(graph.adjacency, SpatialGraph))
    sources = ", ".join(describe(*part) for part in parts)
    if not graphs:
        for sample in np.flatnonzero(~np.any([view.present for view in views.values()], axis=0))[:1]:
            raise ValueError(f"Sample {samples[sample]} has no value in any view: {sources}.")
    annotations = _by_sample("annotations", annotations, samples, ids is not None)
    places = (
        None
        if coordinates is None
        else _by_sample("coordinates", coordinates, samples, ids is not None).to_numpy(float)
    )
    return Samples(samples, ids is not None, views, layers, annotations, places, factors, sources)


def _by_sample(what: str, frame: pd.DataFrame | None, samples: pd.Index, has_ids: bool) -> pd.DataFrame:
    """`frame` in the order of the samples: by id if both have ids, and else by position."""
    if frame is None:
        return pd.DataFrame(index=samples)
    is_numbered = frame.index.equals(pd.RangeIndex(len(frame)))
    if has_ids and not is_numbered:
        for repeated in frame.index[frame.index.duplicated()][:1]:
            raise ValueError(f"The sample {repeated!r} is listed more than once in {what}.")
        return frame.reindex(samples)
    if len(frame) != len(samples):
        raise ValueError(f"{what} has {len(frame):,} rows for {len(samples):,} samples, and no ids to match them by.")
    return frame.set_axis(samples)


def _as_categories(batch: pd.DataFrame) -> pd.DataFrame:
    """The levels as text, by which a saved model knows them again."""
    factors = {}
    for name, column in batch.items():
        for sample in column.index[column.isna()][:1]:
            raise ValueError(f"Sample {sample} has no value for the batch {name!r}; {column.isna().sum():,} have none.")
        codes, levels = pd.factorize(column)
        texts = pd.Index([f"{level:.15g}" if isinstance(level, float) else str(level) for level in levels])
        factors[str(name)] = pd.Categorical(texts)[codes]
    return pd.DataFrame(factors, batch.index)


def check_clusterable(samples: Samples, n_clusters: int | str) -> None:
    """Refuse samples that are too few for the clusters, or whose inputs are not tied together by shared samples."""
    _check_overlap(samples)
    if len(samples) < 2:
        raise ValueError("Clustering needs at least 2 samples, got 1 sample.")
    for name, column in samples.batch.items():
        if 2 * column.nunique() > len(samples):
            raise ValueError(
                f"The batch {name!r} has {column.nunique():,} levels for {len(samples):,} samples: too many to correct."
            )
    needed = 2 if isinstance(n_clusters, str) else n_clusters
    if (found := _count_distinct(samples, needed)) < needed:
        raise ValueError(f"Cannot make {needed} clusters of {found} distinct sample(s) in {samples.sources}.")


def _check_overlap(samples: Samples) -> None:
    members = {describe(name, view.table): view.present for name, view in samples.views.items()}
    for name, member in members.items():
        if not member.any():
            raise ValueError(f"{name} has no values at all.")
    for name, layer in samples.layers.items():
        if layer.present.any():
            members[describe(name, layer)] = layer.present
    names, rows = list(members), list(members.values())
    shared = np.array([[np.count_nonzero(a & b) for a in rows] for b in rows]).reshape(len(rows), len(rows))
    smaller = np.minimum.outer(shared.diagonal(), shared.diagonal())
    for other in np.flatnonzero(connected_components(shared > _CHANCE_OVERLAP * smaller)[1])[:1]:
        first, second = (samples.ids[(rows[one] & ~rows[two]).argmax()] for one, two in ((0, other), (other, 0)))
        count = shared[0, other]
        common = f"only {count:,} of {smaller[0, other]:,} samples" if count else "no sample"
        raise ValueError(
            f"{names[0]} and {names[other]} share {common}: their ids look like {first!r} and {second!r}. "
            f"If a part of each id names the sample, give it with --id-pattern. {_STACK}"
        )
    for (one, a), (other, b) in combinations(samples.views.items(), 2):
        if _are_two_runs(a.table, b.table):
            raise ValueError(
                f"{describe(one, a.table)} and {describe(other, b.table)} have the same features and partly the same "
                f"barcodes, as two runs have. {_STACK}"
            )


def _are_two_runs(one: Table, other: Table) -> bool:
    """Barcodes come from one list, so different cells, and above all different spots, share them."""
    if one.ids is None or other.ids is None or one.columns is None or not one.columns.equals(other.columns):
        return False
    has_own = not (one.ids.isin(other.ids).all() or other.ids.isin(one.ids).all())
    return has_own and bool(re.search("[ACGT]{12}", str(one.ids[0]))) and not isinstance(one.columns, pd.RangeIndex)


def _count_distinct(samples: Samples, enough: int) -> int:
    """The number of different samples, counted up to `enough`."""
    seen = set()
    # The drawn ones are in memory, and nearly always enough.
    for sample in chain(samples.drawn(_FIRST_ROWS), range(len(samples))):
        rows: list[Any] = [
            view.table.values[[row]] if (row := view.row_of[sample]) >= 0 else [] for view in samples.views.values()
        ]
        links = [layer.edges[[sample]].indices for layer in samples.layers.values()]
        seen.add(hash(tuple((np.asarray(dense(row)) + 0).tobytes() for row in (*rows, *links))))
        if len(seen) >= enough:
            break
    return len(seen)


def _matrix(part: Table | Graph) -> Matrix | Stored:
    return part.values if isinstance(part, Table) else part.adjacency


def _check(what: str, part: Table | Graph) -> None:
    values = _matrix(part)
    is_graph = isinstance(part, Graph)
    if is_graph and values.shape[0] != values.shape[1]:
        raise ValueError(f"{what} must be n x n, but is {values.shape[0]} x {values.shape[1]}.")
    if 0 in values.shape and not (is_graph and part.ids is not None):
        raise ValueError(f"{what} is empty: it has {values.shape[0]} sample(s) and {values.shape[1]} feature(s).")
    if part.ids is not None and part.ids.has_duplicates:
        raise ValueError(f"{what} repeats the sample id {part.ids[part.ids.duplicated()][0]!r}.")
    if isinstance(part, Graph):
        edges = sp.csr_array(part.adjacency)
        for entry in np.flatnonzero(~(np.isfinite(edges.data) & (edges.data >= 0)))[:1]:
            at = _cell(part.ids, part.ids, edges.indptr.searchsorted(entry, "right") - 1, edges.indices[entry])
            raise ValueError(
                f"{what}: the edge from {at[0]} to {at[1]} has the weight {edges.data[entry]:g}; "
                "a weight cannot be negative, NaN or infinite."
            )


def _cell(ids: pd.Index | None, columns: pd.Index | None, row: int, column: int) -> tuple[object, object]:
    return row if ids is None else ids[row], column if columns is None else columns[column]


def _check_positions(parts: Sequence[tuple[str, Table | Graph]]) -> None:
    unnamed = [item for item in parts if item[1].ids is None]
    named = [part.ids for _, part in parts if part.ids is not None]
    for item in parts if unnamed else ():
        counts = [_matrix(part).shape[0] for _, part in (unnamed[0], item)]
        if counts[0] != counts[1]:
            raise ValueError(
                f"{describe(*unnamed[0])} has {counts[0]} rows and {describe(*item)} has {counts[1]}, "
                "and there are no ids to match them by."
            )
    if unnamed and not all(ids.equals(named[0]) for ids in named):
        raise ValueError(f"{describe(*unnamed[0])} has no ids, and the other inputs list theirs in different orders.")


def _placed(adjacency: sp.csr_array, positions: np.ndarray, n_nodes: int) -> sp.csr_array:
    if len(positions) == n_nodes and (np.diff(positions) > 0).all():
        return adjacency
    edges = adjacency.tocoo()
    return sp.csr_array((edges.data, (positions[edges.row], positions[edges.col])), (n_nodes, n_nodes))
