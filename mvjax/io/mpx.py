"""multinet's .mpx format: sections of comma-separated lines that list actors, their attributes and edges."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from mvjax.io.contents import Contents
from mvjax.io.edges import MOST_LAYERS
from mvjax.io.graph_objects import graph_from_edges
from mvjax.io.grid import open_text
from mvjax.io.guards import decoding
from mvjax.io.names import edge_role
from mvjax.io.options import ReadOptions
from mvjax.io.sheets import sheet_from_frame

_SECTIONS = {
    *("VERSION", "TYPE", "LAYERS", "ACTORS", "VERTICES", "NODES", "EDGES"),
    *("ACTOR ATTRIBUTES", "VERTEX ATTRIBUTES", "NODE ATTRIBUTES", "EDGE ATTRIBUTES"),
}
Lines = list[tuple[int, list[str]]]


def read_mpx(path: Path, notes: list[str]) -> Contents:
    sections = _sections(path)
    multilayer = any(row[0].lower() == "multilayer" for _, row in sections["TYPE"])
    attributes = [row[0] for _, row in sections["ACTOR ATTRIBUTES"]]
    actors = _at_least(1 + len(attributes), sections["ACTORS"], path)
    layers = [row[0] for _, row in sections["LAYERS"] if len(row) < 3 or not multilayer]
    edges: dict[str, list[tuple[str, str, float]]] = {layer: [] for layer in layers}
    between_layers = 0
    for line, row in _at_least(4 if multilayer else 3, sections["EDGES"], path):
        if multilayer:
            a, layer, b, other_layer, *values = row
            if layer != other_layer:
                between_layers += 1
                continue
        else:
            a, b, layer, *values = row
        edges.setdefault(layer, []).append((a, b, _weight(values, layer, sections["EDGE ATTRIBUTES"], path, line)))
    if not 0 < len(edges) <= MOST_LAYERS:
        raise ValueError(f"{path} has {len(edges):,} layers; it needs between 1 and {MOST_LAYERS:,}.")
    if between_layers:
        notes.append(f"{path}: {between_layers} edges between layers are left out.")

    listed = [row[0] for _, row in actors + sections["VERTICES"] + sections["NODES"]]
    ids = pd.Index(listed + [node for layer in edges.values() for edge in layer for node in edge[:2]]).unique()
    graphs = {}
    for name, layer_edges in edges.items():
        sources, targets = (ids.get_indexer([edge[end] for edge in layer_edges]) for end in range(2))
        weights = np.array([edge[2] for edge in layer_edges], dtype=float)
        graphs[name] = graph_from_edges(sources, targets, weights, ids, f"graph {name!r} ({path})", str(path))
    if not attributes or not actors:
        return Contents(graphs=graphs)
    cells = [row[1 : 1 + len(attributes)] for _, row in actors]
    frame = pd.DataFrame(cells, pd.Index([row[0] for _, row in actors]), attributes)
    return Contents({"": sheet_from_frame(frame, str(path), ReadOptions(), ())}, graphs)


def _sections(path: Path) -> dict[str, Lines]:
    sections: dict[str, Lines] = {name: [] for name in _SECTIONS}
    current = "EDGES"  # A file may be a bare list of edges.
    with decoding(path, "text"), open_text(path) as stream:
        reader = csv.reader(stream, skipinitialspace=True, strict=True)
        for cells in reader:
            row = [cell.strip() for cell in cells]
            if not any(row) or row[0].startswith("--"):
                continue
            title = row[0].removeprefix("#").strip().upper()
            if row[0].startswith("#") and title in sections:
                current = title
            elif row[0].startswith("#") and title.startswith(("TYPE ", "VERSION ")):
                sections[title.split()[0]].append((reader.line_num, title.split()[1:]))
            elif row[0].startswith("#") and not any(row[1:]):
                if title.isupper() and title == row[0][1:]:
                    raise ValueError(f"line {reader.line_num} starts the unknown section {row[0]!r}.")
            else:
                sections[current].append((reader.line_num, row))
    return sections


def _at_least(width: int, lines: Lines, path: Path) -> Lines:
    for line, row in lines:
        if len(row) < width or not row[0]:
            raise ValueError(f"{path}, line {line}: expected {width} cells, but found {','.join(row)[:60]!r}.")
    return lines


def _weight(values: list[str], layer: str, declared: Lines, path: Path, line: int) -> float:
    """An edge's attributes are declared for all layers as `name,type`, or for one as `layer,name,type`."""
    names = [row[-2] for _, row in declared if len(row) == 2 or (len(row) == 3 and row[0] == layer)]
    for name, value in zip(names, values, strict=False):
        if edge_role(name) == "weight":
            try:
                return float(value)
            except ValueError as error:
                raise ValueError(f"{path}, line {line}: the weight {value!r} is not a number.") from error
    return 1.0
