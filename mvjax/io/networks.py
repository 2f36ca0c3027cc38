"""From a network's file to its layers, and edge lists as people and programs write them."""

import io
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from string import digits

import pandas as pd
import pyarrow as pa

from mvjax.data import Graph, union_of_ids
from mvjax.io.cells import Row, is_number, is_word, mostly_numbers
from mvjax.io.contents import Contents
from mvjax.io.delimited import Delimited
from mvjax.io.edge_roles import WIDEST_UNNAMED, edge_role, find_roles, names_both_ends
from mvjax.io.edges import holds_integers, layers_from_frame
from mvjax.io.graph_files import GRAPH_FORMATS, read_graph_file
from mvjax.io.graph_objects import as_graph
from mvjax.io.grids import Grid, read_grids
from mvjax.io.guards import decoding
from mvjax.io.ids import folded
from mvjax.io.mpx import read_mpx
from mvjax.io.names import listed, split_name
from mvjax.io.options import ReadOptions
from mvjax.io.parquet import read_parquet
from mvjax.io.sheets import sheet_from_grid
from mvjax.io.text import read_text
from mvjax.io.workbooks import WORKBOOKS

NETWORK_SUFFIXES = (".edges", ".edgelist", ".mpx", *GRAPH_FORMATS)
MOST_CHECKED_EDGES = 1_000_000
_ARROW_TEXT = {pa.string(): pd.ArrowDtype(pa.string())}
_PADDED = r"[+-]?0[0-9xX].*"
_TOTAL = re.compile(r"(?i)(grand )?totals?|sum")
_KONECT = re.compile(rb"\s*% *(sym|asym|bip)[ \t]+\w+\s*\n")
_KONECT_COLUMNS = ["source", "target", "weight", "time"]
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
    elif (edges := _edges_in_own_syntax(text := read_text(path), path, notes)) is not None:
        return Contents(graphs=_layers(edges, str(path), options, notes))
    else:
        with decoding(path, "text"):
            grids = {"": Grid(Delimited(text, str(path), spaces=True), str(path), options.decimal)}
    graphs: dict[str, Graph] = {}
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
    if options.edge_columns or _is_evident_header(top[:100], [row for row in below if row != top]):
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
    # Titles, and lines such as "#Nodes 24", may be as wide as an edge. Nodes may start with "#" too, but not only here.
    marked = [not any(row[1:]) or (row[0].startswith(("#", "%")) and not names_both_ends(row)) for row in grid.head]
    comments = 0 if all(marked) or marked != sorted(marked, reverse=True) else sum(marked)
    notes.extend(f"{grid.source}: {' '.join(row).strip()!r} is read as a comment." for row in grid.head[:comments])
    top, *below = grid.head[comments:]
    header = _has_header(top, [row for row in below if row != top], options.header, ids)
    names = [str(position + 1) for position in range(grid.width)]
    if header:
        names = ["", *top[:-1]] if grid.short_top else top
    elif grid.commented_header and names_both_ends(grid.commented_header):
        names = grid.commented_header
    elif grid.above and len(grid.above[-1]) == grid.width - 1 and names_both_ends(grid.above[-1]):
        names = ["", *grid.above[-1]]  # R names no row numbers.
    edges = _read_edges(grid, comments + header, names, options)
    if header or options.header is False:
        return _without_strays(edges, top if header else None, grid.source)
    is_edge = any(is_number(cell) or cell in ids for cell in top) or edges[1:].isin(top).any(axis=None)
    gives_counts = _gives_counts(top, edges)
    if options.header is None and (gives_counts or not is_edge):
        raise ValueError(
            f"{grid.source}: the first row ({', '.join(top)}) may be a header or an edge. "
            "Say which with --header or --no-header, or name the columns source and target."
        )
    return _without_strays(edges[int(gives_counts) :], None, grid.source)


def _read_edges(grid: Grid, skip: int, names: Row, options: ReadOptions) -> pd.DataFrame:
    """Nodes are text, such as 007 or 1.10, unless all are plain integers, which are much quicker to match."""

    def read(text: Collection[int]) -> pd.DataFrame:
        table = grid.body(skip, text).rename_columns(names)
        return table.to_pandas(split_blocks=True, self_destruct=True, types_mapper=_ARROW_TEXT.get)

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


def _gives_counts(top: Row, edges: pd.DataFrame) -> bool:
    """Whether the first row may be the number of nodes and that of the edges."""
    if top[-1] != str(len(edges) - 1) or len(edges) < 10 or not top[0].isdecimal():
        return False
    return int(top[0]) >= len(pd.unique(edges.iloc[1:, :2].to_numpy().ravel()))


def _without_strays(edges: pd.DataFrame, header: Row | None, source: str) -> pd.DataFrame:
    """Files that were joined repeat their header. A row of totals or a comment among numbers is refused."""
    if edges.empty or edges.dtypes.iloc[0].kind != "U":
        return edges
    first = edges.iloc[:, 0].fillna("")
    is_comment = first.str.startswith(("#", "%")) & mostly_numbers(list(first.head(100)))
    for cell in [*first[is_comment][:1], *filter(_TOTAL.fullmatch, first.tail(1))]:
        raise ValueError(f"{source}: the row that starts with {cell!r} is no edge. Delete or rename it.")
    if header is not None and (first == header[0]).any():
        return edges[(edges.astype(str) != header).any(axis=1)]
    return edges


def _edges_in_own_syntax(text: bytes, path: Path, notes: list[str]) -> pd.DataFrame | None:
    if konect := _KONECT.match(text):
        return _konect_edges(text, path, notes, bipartite=konect[1] == b"bip")
    line = _NETWORKX.search(text[:100_000])
    return _networkx_edges(text, line[1].decode(), path) if line else None


def _konect_edges(text: bytes, path: Path, notes: list[str], *, bipartite: bool) -> pd.DataFrame:
    """KONECT's columns have fixed roles, and spaces and tabs between them."""
    with decoding(path, "KONECT"):
        edges = pd.read_csv(io.BytesIO(text), sep=r"\s+", comment="%", names=_KONECT_COLUMNS, index_col=False)
    if bipartite:
        edges = edges.assign(source="left" + edges["source"].astype(str), target="right" + edges["target"].astype(str))
        notes.append(f"{path} is bipartite, so its nodes are left1, left2, ... and right1, right2, ...")
    return edges.dropna(axis=1, how="all").fillna({"weight": 1})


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
    pa.default_memory_pool().release_unused()  # The layers can take the parser's memory.
    layers = layers_from_frame(edges, source, notes, options.edge_columns)
    nodes = pa.array(union_of_ids(layers.values()))
    ids = pd.Index(nodes.cast(pa.string()).to_numpy(zero_copy_only=False))
    if nodes.type == pa.string() and len(alike := ids[folded(ids).duplicated(keep=False)]):
        notes.append(f"{source}: nodes that are spelled almost alike are different nodes: {listed(alike)}.")
    return {name: replace(layer, ids=ids) for name, layer in layers.items()}
