"""A table of edges as layers."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Graph
from mvjax.io.edge_roles import ASK, Roles, edge_role, find_roles
from mvjax.io.ids import folded

MOST_LAYERS = 1000


def layers_from_frame(
    edges: pd.DataFrame, source: str, notes: list[str], option: str | None = None
) -> dict[str, Graph]:
    """Layers by name, "" if there is only one. `option` is --edge-columns."""
    if levels := [name for name in edges.index.names if name and edge_role(name) and name not in edges]:
        edges = edges.reset_index(levels)
    roles = find_roles(edges, source, option)
    by_role = columns_by_role(edges, roles, source, [] if option else notes)
    return split_layers(*_number_nodes(by_role["source"], by_role["target"]), by_role, source, notes)


def columns_by_role(edges: pd.DataFrame, roles: Roles, source: str, notes: list[str]) -> dict[str, pd.Series]:
    """The source, the target, and the weight and the layer if there are any."""
    by_role: dict[str, pd.Series] = {}
    for role, (name, column) in zip(roles, edges.items(), strict=True):
        if role in by_role:
            raise ValueError(f"{source}: more than one column could be the {role}. {ASK}")
        if role and role != "skip":
            by_role[role] = column
        elif name != "" and column.head(1000).nunique() > 1:
            notes.append(f"{source}: column {name!r} of the edges is left out.")
    for role, column in by_role.items():
        if role != "weight" and column.dtype != np.int64 and (is_empty := column.isna() | column.eq("")).any():
            raise ValueError(f"{source}: edge {is_empty.argmax() + 1} has no {role}.")
    return by_role


def holds_integers(column: pd.Series) -> bool:
    if column.dtype.kind != "f":
        return column.dtype.kind in "iu"
    return not ((column % 1 > 0) | (column.abs() > 2**53)).any()


def _number_nodes(sources: pd.Series, targets: pd.Series) -> tuple[pd.Index, np.ndarray]:
    """The ids, numbers in ascending order and names as they first appear, and [2, edges] positions in them."""
    if holds_integers(sources) and holds_integers(targets):
        ends = [column.to_numpy(np.int64) for column in (sources, targets)]
        largest = max(end.max(initial=0) for end in ends)
        if largest > 4 * len(sources) or min(end.min(initial=0) for end in ends) < 0:
            codes, numbers = pd.factorize(np.concatenate(ends), sort=True)
            return pd.Index(numbers), codes.reshape(2, -1)
        # Small numbers need no hashing, which would take longer than reading them.
        is_node = np.zeros(largest + 1, bool)
        is_node[ends[0]] = is_node[ends[1]] = True
        position = np.cumsum(is_node, dtype=np.int32) - 1
        codes = np.empty((2, len(sources)), np.int32)
        for end, row in zip(ends, codes, strict=True):
            position.take(end, out=row, mode="clip")  # Any other mode fills a copy first.
        return pd.Index(np.flatnonzero(is_node)), codes
    if sources.dtype.kind != targets.dtype.kind:
        sources, targets = sources.astype(str), targets.astype(str)
    codes, names = pd.factorize(pd.concat([sources, targets]))
    codes, ids = codes.reshape(2, -1), pd.Index(np.asarray(names, object), tupleize_cols=False)
    numbers = node_numbers(ids)
    order = pd.unique(codes.T.ravel()) if numbers is None else np.argsort(numbers, kind="stable")
    return ids[order], np.argsort(order)[codes]


def node_numbers(ids: pd.Index) -> np.ndarray | None:
    """The ids as integers, if all of them are."""
    is_numbered = ids.dtype.kind in "iu" or all(str(node).isdecimal() and len(str(node)) < 19 for node in ids)
    return ids.to_numpy().astype(np.int64) if is_numbered else None


def split_layers(
    ids: pd.Index, ends: np.ndarray, by_role: dict[str, pd.Series], source: str, notes: list[str]
) -> dict[str, Graph]:
    """Layers by name, "" if there is only one. `ends` are [2, edges] positions in `ids`."""
    weights = as_weights(by_role["weight"], source) if "weight" in by_role else None
    if "layer" not in by_role or not ends.size:
        return {"": Graph(adjacency_of(ends, weights, ids, source), ids, source)}
    codes, names = _layer_codes(by_role["layer"], source, notes)

    def layer(code: int) -> Graph:
        rows = np.flatnonzero(codes == code)
        part = None if weights is None else weights[rows]
        what = f"graph {names[code]!r} ({source})"
        return Graph(adjacency_of(ends.take(rows, axis=1), part, ids, what), ids, source)

    with ThreadPoolExecutor(4) as pool:
        return dict(zip(names, pool.map(layer, range(len(names))), strict=True))


def adjacency_of(ends: np.ndarray, weights: np.ndarray | None, ids: pd.Index, what: str) -> sp.csr_array:
    """Repeated contacts add up. Of several weights for one edge, the largest counts."""
    weights = np.ones(ends.shape[1], np.float32) if weights is None else weights
    for edge in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        raise ValueError(
            f"{what}: the edge from {ids[ends[0, edge]]} to {ids[ends[1, edge]]} has the weight {weights[edge]:g}; "
            "a weight cannot be negative, missing or infinite."
        )
    adjacency = sp.csr_array((weights, tuple(ends.astype(np.int32, copy=False))), (len(ids), len(ids)))
    if adjacency.nnz < len(weights) and (weights != 1).any():
        keys = ends[0].astype(np.int64) * len(ids) + ends[1]
        order = np.argsort(keys)
        adjacency.data = np.maximum.reduceat(weights[order], np.flatnonzero(np.diff(keys[order], prepend=-1)))
    adjacency.eliminate_zeros()
    return adjacency


def as_weights(column: pd.Series, source: str) -> np.ndarray:
    weights = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    for edge in np.flatnonzero(np.isnan(weights) & column.notna())[:1]:
        raise ValueError(f"{source}: edge {edge + 1} has the text {column.iloc[edge]!r} as its weight. {ASK}")
    return weights


def _layer_codes(column: pd.Series, source: str, notes: list[str]) -> tuple[np.ndarray, list[str]]:
    """Names that differ only in case or Unicode form are one layer, under the most frequent of them."""
    codes, cells = pd.factorize(column)
    if len(cells) > MOST_LAYERS:
        raise ValueError(f"{source} would have {len(cells):,} layers; the limit is {MOST_LAYERS:,}. {ASK}")
    names = pd.Index([re.sub(r"^(\d+)(\.0)?$", r"layer\1", str(cell)) for cell in cells])
    if (spellings := folded(names)).is_unique:
        return codes, list(names)
    usual = pd.Series(np.bincount(codes), names).groupby(spellings).transform("idxmax")
    notes.extend(f"{source}: layer {odd!r} is read as {name!r}." for odd, name in usual.items() if odd != name)
    merged, kept = pd.factorize(usual)
    return merged[codes], list(kept)
