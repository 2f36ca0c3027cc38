"""Files of named arrays: which are views, which are graphs, and which hold the classes."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Graph
from mvjax.io.arrays import flatten
from mvjax.io.contents import Contents
from mvjax.io.graph_objects import as_graph
from mvjax.io.names import names_labels, names_samples, plain
from mvjax.io.objects import as_table
from mvjax.io.sheet import Sheet

_FEATURES = re.compile(r"(x|data|views?|fea|feats?|features?|attrs?|attributes?)[0-9]*")
_GRAPHS = re.compile(r"(a|w|graphs?|layers?|edges)[0-9]*|(adj|net).*")


def contents_of_array(array: Any, path: Path, *, is_graph: bool) -> Contents:
    """A file of one unnamed array."""
    if is_graph:
        layers = enumerate(array, start=1) if array.ndim == 3 else [(0, array)]
        named = {f"{path.stem}{number}" if number else "": layer for number, layer in layers}
        return Contents(graphs={k: as_graph(a, k or path.stem, source=str(path)) for k, a in named.items()})
    values = as_table(array[:, None] if array.ndim == 1 else array, path.stem, source=str(path)).values
    return Contents({"": Sheet(values, str(path))})


def contents_of_arrays(
    variables: dict[str, Any], path: Path, notes: list[str], *, is_graph: bool, label_keys: Collection[str]
) -> Contents:
    """`is_graph` says that the file was given as a graph; `label_keys` that these keys are no features."""
    arrays, owners = {}, {}
    for key, value in variables.items():
        for name, array in flatten(key, value):
            name = f"{name}'" if name in arrays else name
            arrays[name], owners[name] = array, key

    def is_label(name: str) -> bool:
        return bool({name, owners[name]} & set(label_keys)) or any(map(names_labels, (owners[name], _field(name))))

    classes: dict[str, pd.Series] = {
        name: c for name in arrays if is_label(name) and (c := as_classes(arrays[name])) is not None
    }
    matrices = {name: a for name, a in arrays.items() if name not in classes and _is_numeric_matrix(a)}
    features = {name for name in matrices if _FEATURES.fullmatch(plain(_field(name)))}
    matrices = {name: a for name, a in matrices.items() if min(a.shape) > 1 or name in features or len(matrices) == 1}
    if not matrices:
        raise ValueError(f"{path} holds no matrix of numbers. Its keys are: {', '.join(variables) or 'none'}.")
    edge_lists = {name for name, a in matrices.items() if plain(_field(name)) == "edgeindex" and 2 in a.shape}
    others = {name: a for name, a in matrices.items() if name not in edge_lists}
    n, stated = _count_samples(others, features, classes) if others else (0, False)
    vectors = {name: pd.Series(a.ravel()) for name, a in arrays.items() if _is_vector(a) and a.size == n}
    id_key = next((name for name in vectors if _names_ids(_field(name))), None)
    ids = None if id_key is None else pd.Index(_text(vectors[id_key]))

    sheets, graphs = {}, {}
    any_square_is_graph = is_graph and all(name in features for name, a in matrices.items() if a.shape == (n, n))
    for name, matrix in matrices.items():
        source = f"{path}:{name}"
        # A square view in a cell array of other views, such as citations beside words, is one more view.
        siblings = [matrix] if "." in name else [a for key, a in matrices.items() if owners[key] == owners[name]]
        if name in edge_lists:
            listed = as_graph(matrix, name, source=source).adjacency
            listed.resize((max(n, listed.shape[0]),) * 2)  # The last nodes may have no edges.
            graphs[name] = Graph(listed, ids, source)
        elif all(a.shape == (n, n) for a in siblings) and (name not in features or any_square_is_graph):
            graphs[name] = Graph(as_graph(matrix, name, source=source).adjacency, ids, source)
        elif n in matrix.shape or name in features or not features:
            sheet = Sheet(as_table(matrix, name, source=source).values, source)
            if stated and matrix.shape[0] != n and matrix.shape[1] == n:
                sheet = sheet.transposed()
                notes.append(f"{source} holds its samples as columns.")
            fits = sheet.values.shape[0] == n
            sheets[name] = Sheet(sheet.values, source, ids if fits else None, oriented=stated and fits)
        elif _GRAPHS.fullmatch(plain(_field(name))):
            raise ValueError(f"graph {name!r} ({path}) has the shape {matrix.shape}, but must be {n} x {n}.")
    if is_graph and not graphs:
        shapes = ", ".join(f"{name} is {a.shape[0]} x {a.shape[1]}" for name, a in matrices.items())
        raise ValueError(f"{path} holds no n x n graph: {shapes}.")

    used = {owners[name] for name in (*sheets, *graphs, *classes, *filter(None, [id_key]))}
    if skipped := [key for key in variables if key not in used]:
        notes.append(f"{path}: left out {', '.join(skipped)}, which are neither views nor graphs of {n} samples.")
    annotations = {name: vector for name, vector in vectors.items() if name not in sheets and name != id_key}
    for name, series in classes.items():
        annotations[name] = series
        for alias in (_field(name), owners[name]):
            annotations.setdefault(alias, series)
    if ids is not None:
        annotations = {name: pd.Series(values.array, ids) for name, values in annotations.items() if len(values) == n}
    return Contents(sheets, graphs, annotations)


def as_classes(array: Any) -> pd.Series | None:
    """A vector, or a one-hot matrix in which a row of zeros has no class. None for anything else."""
    if _is_vector(array):
        series = pd.Series(array.ravel())
        return _text(series) if array.dtype.kind in "SU" else series
    if not _is_numeric_matrix(array) or min(array.shape) > 10_000:
        return None
    one_hot = sp.csr_array(array if array.shape[0] >= array.shape[1] else array.T, dtype=float)
    one_hot.eliminate_zeros()
    if (one_hot.data != 1).any():
        return None
    # A sample with several classes counts under its first, as in the published benchmarks.
    return pd.Series(one_hot.argmax(axis=1).ravel()).where(np.diff(one_hot.indptr) > 0)


def _count_samples(matrices: dict[str, Any], features: set[str], classes: dict[str, pd.Series]) -> tuple[int, bool]:
    """The number of samples, and whether labels or a graph state it, so that views can be turned to fit."""
    shapes = [matrices[name].shape for name in matrices if name in features or not features]
    squares = [a.shape[0] for name, a in matrices.items() if a.shape[0] == a.shape[1] and name not in features]
    for n in [len(series) for series in classes.values()] + sorted(squares, reverse=True):
        if 2 * sum(n in shape for shape in shapes) >= len(shapes):
            return n, True
    return Counter(shape[0] for shape in shapes).most_common(1)[0][0], False


def _field(name: str) -> str:
    return name.rpartition(".")[2]


def _names_ids(key: str) -> bool:
    """A key, unlike a column, may be in the plural."""
    return names_samples(key) or names_samples(key.removesuffix("s"))


def _text(series: pd.Series) -> pd.Series:
    if series.dtype.kind == "f":
        return series.map("{:.17g}".format)
    return series.map(lambda cell: (cell.decode() if isinstance(cell, bytes) else str(cell)).strip())


def _is_vector(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.size > 1 and array.size in array.shape and array.dtype.kind != "V"


def _is_numeric_matrix(array: Any) -> bool:
    return array.ndim == 2 and array.dtype.kind in "biufc" and min(array.shape) > 0 and max(array.shape) > 1
