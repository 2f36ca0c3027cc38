"""From a network's file to its layers, and edge lists as people and programs write them."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from string import digits

import pandas as pd
import pyarrow as pa

from mvjax.data import Graph, union_of_ids
from mvjax.io.cells import Row, is_number, is_word
from mvjax.io.contents import Contents
from mvjax.io.delimited import Delimited
from mvjax.io.edge_roles import WIDEST_UNNAMED, edge_role, find_roles, names_both_ends
from mvjax.io.edges import holds_integers, layers_from_frame
from mvjax.io.graph_files import GRAPH_FORMATS, read_graph_file
from mvjax.io.graph_objects import as_graph
from mvjax.io.grids import Grid, read_grids
from mvjax.io.guards import decoding
from mvjax.io.mpx import read_mpx
from mvjax.io.names import split_name
from mvjax.io.options import ReadOptions
from mvjax.io.sheets import read_parquet, sheet_from_grid
from mvjax.io.text import read_text
from mvjax.io.workbooks import WORKBOOKS

NETWORK_SUFFIXES = (".edges", ".edgelist", ".mpx", *GRAPH_FORMATS)
MOST_CHECKED_EDGES = 1_000_000
_PADDED = r"[+-]?0[0-9xX].*"
_KONECT = re.compile(r"%?\s*(sym|asym|bip)\s+\w*(weighted|positive|signed|dynamic)\s*")
_NETWORKX = re.compile(rb"(?m)([ \t,;|])\{('\w+': .*)?\}$")


def read_network(path: Path, options: ReadOptions, node_ids: Collection[str], notes: list[str]) -> Contents:
    """Any file of graphs but one of arrays. `node_ids` are those of the node features."""
    stem, suffix = split_name(path)
    if suffix == ".mpx":
        return read_mpx(path, notes)
    if suffix in GRAPH_FORMATS:
        return read_graph_file(path, GRAPH_FORMATS[suffix], node_ids, notes)
    if suffix in (".parquet", ".pq") or path.is_dir():
        return Contents(graphs=_layers(read_parquet(path), str(path), options, notes))
    if suffix in WORKBOOKS:
        grids = read_grids(path, options.decimal)
    elif line := _NETWORKX.search((text := read_text(path))[:100_000]):
        return Contents(graphs=_layers(_networkx_edges(text, line[1].decode(), path), str(path), options, notes))
    else:
        with decoding(path, "text"):
            grids = {"": Grid(Delimited(text, str(path), spaces=True), str(path), options.decimal)}
    graphs = {}
    for sheet, grid in grids.items():
        if sheet and grid.width == 1:
            notes.append(f"{grid.source} holds no edges and is left out.")
        elif _is_edge_list(grid, options):
            layers = _layers(_listed_edges(grid, options, node_ids, notes), grid.source, options, notes)
            graphs |= {".".join(filter(None, (sheet, name))): layer for name, layer in layers.items()}
        else:
            graphs[sheet] = _matrix(grid, sheet or stem, options)
    return Contents(graphs=graphs)


def _is_edge_list(grid: Grid, options: ReadOptions) -> bool:
    """False for a matrix of all nodes by all nodes."""
    top, *below = grid.head
    if options.edge_columns or _is_evident_header(top[:100], below):
        return True
    return grid.width <= WIDEST_UNNAMED and not (grid.width > 3 and sorted(top[1:]) == sorted(row[0] for row in below))


def _matrix(grid: Grid, name: str, options: ReadOptions) -> Graph:
    sheet = sheet_from_grid(grid, options, ())
    rows, columns = sheet.values.shape
    if rows != columns:
        raise ValueError(f"{grid.source} is {rows} x {columns}, not n x n. If it lists edges, set --edge-columns.")
    ids = sheet.columns if sheet.rows is None else sheet.rows
    matrix = sheet.values if ids is None else pd.DataFrame(sheet.values, ids, sheet.columns)
    return as_graph(matrix, name, source=grid.source)


def _listed_edges(grid: Grid, options: ReadOptions, ids: Collection[str], notes: list[str]) -> pd.DataFrame:
    # Lines such as "#Nodes 24" are as wide as an edge. They are comments unless nodes below start like them too.
    marked = [row[0].startswith(("#", "%")) and not names_both_ends(row) for row in grid.head]
    comments = 0 if all(marked) or marked != sorted(marked, reverse=True) else sum(marked)
    notes.extend(f"{grid.source}: {' '.join(row)!r} is read as a comment." for row in grid.head[:comments])
    top, *below = grid.head[comments:]
    header = _has_header(top, below, options.header, ids)
    konect = next(filter(None, (_KONECT.fullmatch(" ".join(line)) for line in grid.above)), None)
    names = [str(position + 1) for position in range(grid.width)]
    if header:
        names = top
    elif konect and grid.width <= 4:
        names = ["source", "target", "weight", "time"][: grid.width]
    elif grid.commented_header and names_both_ends(grid.commented_header):
        names = grid.commented_header
    edges = _read_edges(grid, comments + header, names, options)
    if options.header is None and not header:
        _refuse_possible_header(top, edges, ids, grid.source)
    if konect and konect[1] == "bip" and not header:
        edges["source"], edges["target"] = "left" + edges["source"].astype(str), "right" + edges["target"].astype(str)
        notes.append(f"{grid.source} is bipartite, so its nodes are left1, left2, ... and right1, right2, ...")
    return edges


def _read_edges(grid: Grid, skip: int, names: Row, options: ReadOptions) -> pd.DataFrame:
    """Nodes are text, such as 007 or 1.10, unless all are plain integers, which are much quicker to match."""

    def read(text: Collection[int]) -> pd.DataFrame:
        table = grid.body(skip, text).rename_columns(names)
        return table.to_pandas(
            split_blocks=True, self_destruct=True, types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get
        )

    words = {i for row in grid.head[skip:] for i, cell in enumerate(row) if is_word(cell) or re.match(_PADDED, cell)}
    edges = read(words)
    roles = find_roles(edges, grid.source, options.edge_columns)
    ends = {roles.index("source"), roles.index("target")}
    are_integers = all(holds_integers(edges.iloc[:, i]) for i in ends)
    if ends <= words or (are_integers and len(edges) > MOST_CHECKED_EDGES):
        return edges
    as_text = read(words | ends)
    return edges if are_integers and not any(as_text.iloc[:, i].str.match(_PADDED).any() for i in ends) else as_text


def _has_header(top: Row, below: list[Row], option: bool | None, ids: Collection[str]) -> bool:
    over_numbers = any(all(map(is_number, column)) for column in zip(*below, strict=True))
    is_numbered = [cell for cell in top if cell] == [str(i) for i in range(sum(map(bool, top)))]  # As pandas does.
    if _is_evident_header(top, below) or (over_numbers and not any(map(is_number, top)) and not _recurs(top, below)):
        return True
    if is_numbered and (option or not top[0] or (below and all(is_word(row[0]) for row in below))):
        return True
    # The option may be meant for a table, so it does not turn an evident edge into a header.
    return bool(option) and not (any(is_number(cell) or cell in ids for cell in top) or _recurs(top, below))


def _recurs(top: Row, below: list[Row]) -> bool:
    return any(cell in row for cell in top if cell for row in below)


def _is_evident_header(top: Row, below: list[Row]) -> bool:
    """Nodes may be called "u" or "node1" too, but then they, or others like them, appear below."""
    ends = {name.rstrip(digits) for name in top if edge_role(name) in ("source", "target")}
    return names_both_ends(top) and not ends & {cell.rstrip(digits) for row in below for cell in row}


def _refuse_possible_header(top: Row, edges: pd.DataFrame, ids: Collection[str], source: str) -> None:
    if not any(map(is_number, top)) and not any(cell in ids for cell in top) and not edges[1:].isin(top).any(axis=None):
        raise ValueError(
            f"{source}: the first row ({', '.join(top)}) may be a header or an edge. "
            "Say which with --header or --no-header, or name the columns source and target."
        )


def _networkx_edges(text: bytes, delimiter: str, path: Path) -> pd.DataFrame:
    """The lines `a b {'weight': 2}` that NetworkX writes."""
    lines = pd.Series([line for line in map(str.strip, text.decode().split("\n")) if line and line[0] != "#"])
    cells = lines.str.extract(rf"^([^{delimiter}]+)[{delimiter}]([^{delimiter}]+)[{delimiter}]\{{(.*)\}}$")
    for line in lines[cells[0].isna()][:1]:
        raise ValueError(f"{path}: the line {line[:60]!r} is not two nodes and their attributes.")
    edges = pd.DataFrame({"source": cells[0], "target": cells[1]})
    for key in dict.fromkeys(re.findall(r"'(\w+)': ", "".join(cells[2]))):
        values = cells[2].str.extract(rf"'{key}': (?:np\.\w+\()?'?([^,')]*)")[0]
        edges.insert(edges.shape[1], key, values.fillna("1") if key == "weight" else values, allow_duplicates=True)
    return edges


def _layers(edges: pd.DataFrame, source: str, options: ReadOptions, notes: list[str]) -> dict[str, Graph]:
    """In a file, all ids are text."""
    layers = layers_from_frame(edges, source, notes, options.edge_columns)
    nodes = pa.array(union_of_ids(layers.values()))
    ids = pd.Index(nodes.cast(pa.string()).to_numpy(zero_copy_only=False))
    return {name: replace(layer, ids=ids) for name, layer in layers.items()}
