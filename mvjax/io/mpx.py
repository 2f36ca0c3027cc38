"""multinet's .mpx format: sections of comma-separated lines that list actors, their attributes and edges."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
import scipy.sparse as sp

from mvjax.data import Graph
from mvjax.io.cells import MISSING
from mvjax.io.contents import Contents
from mvjax.io.edge_roles import edge_role
from mvjax.io.edges import MOST_LAYERS, split_layers
from mvjax.io.guards import decoding
from mvjax.io.options import ReadOptions
from mvjax.io.sheets import sheet_from_frame
from mvjax.io.text import read_text

_SECTIONS = r"VERSION|TYPE|LAYERS|ACTORS|VERTICES|NODES|EDGES|(ACTOR|VERTEX|NODE|EDGE) ATTRIBUTES"


def read_mpx(path: Path, notes: list[str]) -> Contents:
    sections = _sections(path)
    multilayer = any(row[0].lower() == "multilayer" for row in sections["TYPE"])
    attributes = {row[0]: row[-1].upper() for row in sections["ACTOR ATTRIBUTES"]}
    actors = _at_least(1 + len(attributes), sections["ACTORS"], path)
    rows = _at_least(4 if multilayer else 3, sections["EDGES"], path)
    if multilayer:
        rows = [[a, b, layer, *values] for a, layer, b, other_layer, *values in rows if layer == other_layer]
    if between_layers := len(sections["EDGES"]) - len(rows):
        notes.append(f"{path}: {between_layers} edges between layers are left out.")
    declared = [row[0] for row in sections["LAYERS"] if len(row) < 3 or not multilayer]
    if not (rows or declared) or len(declared) > MOST_LAYERS:
        raise ValueError(f"{path} has {len(declared):,} layers; it needs between 1 and {MOST_LAYERS:,}.")

    listed = [row[0] for row in actors + sections["VERTICES"] + sections["NODES"]]
    nodes = [node for row in rows for node in row[:2]]
    ids = pd.Index(listed + nodes).unique()
    graphs = dict.fromkeys(declared, Graph(sp.csr_array((len(ids), len(ids))), ids, str(path)))
    if rows:
        weights = [_weight(row[2], row[3:], sections["EDGE ATTRIBUTES"]) for row in rows]
        by_role = {"layer": pd.Series([row[2] for row in rows]), "weight": pd.Series(weights)}
        graphs |= split_layers(ids, ids.get_indexer(nodes).reshape(-1, 2).T, by_role, str(path), notes)
    if not attributes or not actors:
        return Contents(graphs=graphs)
    frame = pd.DataFrame([row[1 : 1 + len(attributes)] for row in actors], listed[: len(actors)], list(attributes))
    categories = {name: "category" for name, kind in attributes.items() if kind == "STRING"}
    frame = frame.mask(frame.isin(MISSING)).astype(categories)
    return Contents({"": sheet_from_frame(frame, str(path), ReadOptions(), ())}, graphs)


def _sections(path: Path) -> dict[str, list[list[str]]]:
    sections: dict[str, list[list[str]]] = defaultdict(list)
    current = "EDGES"  # A file may be a bare list of edges.
    with decoding(path, ".mpx"):
        for cells in csv.reader(io.StringIO(read_text(path).decode()), skipinitialspace=True, strict=True):
            row = [cell.strip() for cell in cells]
            if not any(row) or row[0].startswith("--"):
                continue
            title = row[0].removeprefix("#").strip().upper()
            if not row[0].startswith("#") or any(row[1:]):
                sections[current].append(row)
            elif re.fullmatch(_SECTIONS, title):
                current = title
            elif title.startswith("TYPE "):
                sections["TYPE"].append(title.split()[1:])
            elif title.isupper() and title == row[0][1:] and not title.startswith("VERSION "):
                raise ValueError(f"it has the unknown section {row[0]!r}.")
    return sections


def _at_least(width: int, rows: list[list[str]], path: Path) -> list[list[str]]:
    for row in rows:
        if len(row) < width or not row[0]:
            raise ValueError(f"{path}: expected {width} cells, but found the line {','.join(row)[:60]!r}.")
    return rows


def _weight(layer: str, values: list[str], declared: list[list[str]]) -> str:
    """An edge lists its layer's attributes, declared as `layer,name,type`, before those of all, `name,type`."""
    names = [row[1] for row in declared if len(row) == 3 and row[0] == layer]
    names += [row[0] for row in declared if len(row) == 2]
    return next((value for name, value in zip(names, values, strict=False) if edge_role(name) == "weight"), "1")
