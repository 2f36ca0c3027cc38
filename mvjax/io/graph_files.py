"""GML, GraphML, GEXF and Pajek files: a graph with the attributes of its nodes and edges."""

import html
import re
import tempfile
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mvjax.io.contents import Contents
from mvjax.io.edge_roles import named_roles
from mvjax.io.edges import columns_by_role, node_numbers, split_layers
from mvjax.io.graph_objects import parts_of
from mvjax.io.guards import Refusal, check_size, decoding, import_extra
from mvjax.io.options import ReadOptions
from mvjax.io.sheets import sheet_from_frame
from mvjax.io.text import read_text

GRAPH_FORMATS = {".gml": "GML", ".graphml": "GraphML", ".gexf": "GEXF", ".net": "Pajek", ".pajek": "Pajek"}
_NAMING = ("name", "label", "id")
_DRAWING = re.compile(r"[xyzrgb]|viz|size|shape|graphics|(frame|label)?colou?r.*|[xy]fact|shared name|selected|SUID")


def read_graph_file(path: Path, kind: str, node_ids: Collection[str], notes: list[str]) -> Contents:
    graph = _parse(path, kind, notes)
    nodes, ends, edges = parts_of(graph)
    if kind == "GEXF":
        nodes = nodes.assign(id=nodes.index).fillna(graph.graph.get("node_default", {}))
    nodes = nodes.map(_cell).dropna(axis=1, how="all")
    # The nodes are named by the attribute that the features share, or else by the first that tells them apart.
    namings = [key for key in _NAMING if key in nodes and nodes[key].nunique() == len(nodes)]
    choices = [*(pd.Index(nodes[key].to_numpy()) for key in namings), pd.RangeIndex(1, len(nodes) + 1).astype(str)]
    ids = max(choices, key=lambda choice: choice.isin(node_ids).sum())
    order = np.arange(len(ids)) if (numbers := node_numbers(ids)) is None else np.argsort(numbers)
    nodes = nodes.drop(columns=namings).set_axis(ids).iloc[order]

    roles = [role if role in ("weight", "layer") else None for role in named_roles(edges)]
    by_role = columns_by_role(edges, roles, str(path), notes)
    by_role = {role: column.fillna(1) for role, column in by_role.items()}  # An edge may state no weight.
    graphs = split_layers(nodes.index, np.argsort(order)[ends], by_role, str(path), notes)
    drawing = {key: nodes.pop(key) for key in list(nodes) if _DRAWING.fullmatch(key)}
    if drawing:
        notes.append(f"{path}: {', '.join(drawing)} say how to draw the nodes, and are left out of the features.")
    sheets = {} if nodes.empty else {"attributes": sheet_from_frame(nodes, str(path), ReadOptions(), ())}
    return Contents(sheets, graphs, drawing)


def _parse(path: Path, kind: str, notes: list[str]) -> Any:
    # The text is UTF-8 by now, whatever it declares. Pajek's parser would stop at a blank line.
    text = re.sub(rb"(?m)\A\s*<\?xml.*?\?>|^\s*\n", b"", read_text(path)) + b"\n"
    if kind == "Pajek":
        check_size(path, 0, tuple(map(int, re.findall(rb"(?im)^\*vertices\s+(\d+)", text))))
        if re.search(rb"(?im)^\*\w+\s+:\d", text):
            raise Refusal(f"{path} has several relations. Save each as a file, or all as layer,source,target lines.")
    library = import_extra("networkx" if kind == "GEXF" else "igraph", "networks", path)
    with decoding(path, kind), tempfile.TemporaryFile() as file, warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", RuntimeWarning)
        file.write(text)
        file.seek(0)
        graph = library.read_gexf(file) if kind == "GEXF" else getattr(library.Graph, f"Read_{kind}")(file)
    said = [str(remark.message).partition(" Location:")[0] for remark in remarks]
    notes.extend(f"{path}: {sentence}" for sentence in said if "verbatim" not in sentence)
    return graph


def _cell(value: Any) -> str | None:
    """As a text file would hold it, since the parsers turn ids into floats and leave entities as they are."""
    if isinstance(value, float | bool):
        return None if np.isnan(value) else repr(float(value)).removesuffix(".0")
    return None if value in (None, "") else html.unescape(str(value)).strip()
