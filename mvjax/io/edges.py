"""Edge lists: which column is which, and the layers that they describe."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from string import digits

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mvjax.data import Graph
from mvjax.io.cells import is_number, is_word, parse_numbers
from mvjax.io.graph_objects import graph_from_edges
from mvjax.io.grid import Grid
from mvjax.io.names import edge_role
from mvjax.io.options import ReadOptions

MOST_LAYERS = 1000
WIDEST_UNNAMED = 5
_ROLES = ("layer", "source", "target", "weight", "skip")
_ASK = "Name the columns with --edge-columns, such as source,target,weight or layer,source,target."


@dataclass(frozen=True, eq=False)
class Column:
    """A text column as its distinct cells and a code per row, which keeps millions of edges small."""

    codes: np.ndarray
    cells: pa.Array

    @classmethod
    def encode(cls, text: pa.ChunkedArray) -> "Column":
        encoded = text.dictionary_encode().combine_chunks()
        return cls(encoded.indices.to_numpy(), encoded.dictionary)

    @cached_property
    def kind(self) -> str:
        sample = self.cells[:1000].to_pylist()
        if sum(map(is_word, sample)) >= sum(map(is_number, sample)):
            return "name"
        return "integer" if pc.all(pc.match_substring_regex(self.cells, r"^[+-]?[0-9]+$")).as_py() else "number"


def is_edge_list(grid: Grid, options: ReadOptions) -> bool:
    """False for a matrix of all nodes by all nodes."""
    top, *below = grid.head
    if options.edge_columns or _names_both_ends(top[:100], below):
        return True
    return grid.width <= WIDEST_UNNAMED and not (grid.width > 3 and sorted(top[1:]) == sorted(row[0] for row in below))


def layers_from_grid(grid: Grid, options: ReadOptions, ids: Collection[str], notes: list[str]) -> dict[str, Graph]:
    """Layers by name, "" if the file has only one. `ids` are those of the node features."""
    top, *below = grid.head
    columns_below = list(zip(*below, strict=True)) or [()] * len(top)
    over_numbers = any(map(_all_numbers, columns_below))
    header = _names_both_ends(top, below) or (all(map(is_word, top)) and over_numbers)
    if options.header is not None and not header:
        # The option may be meant for a table, so it does not turn an evident edge into a header.
        evident = any(map(is_number, top)) or any(cell in ids or any(cell in row for row in below) for cell in top)
        header = options.header and (not evident or top == [str(i) for i in range(len(top))])
    with ThreadPoolExecutor() as pool:  # Hashing the names takes most of the time.
        columns = list(pool.map(Column.encode, grid.columns(header=header)))
    if options.header is None and not header and not any(map(is_number, top)):
        _refuse_possible_header(grid, columns, ids)
    commented = grid.commented_header if _names_both_ends(grid.commented_header or []) else None
    return layers_from_columns(columns, top if header else commented, options, grid.source, notes, grid.decimal)


def layers_from_frame(frame: pd.DataFrame, source: str, options: ReadOptions, notes: list[str]) -> dict[str, Graph]:
    texts = (pa.chunked_array([pa.array(column).cast(pa.string()).fill_null("")]) for _, column in frame.items())
    return layers_from_columns([Column.encode(text) for text in texts], list(map(str, frame)), options, source, notes)


def layers_from_columns(
    columns: list[Column],
    names: Sequence[str] | None,
    options: ReadOptions,
    source: str,
    notes: list[str],
    decimal: str = ".",
) -> dict[str, Graph]:
    if options.edge_columns:
        roles = _given_roles(options.edge_columns, len(columns), source)
    elif names and _names_both_ends(names):
        roles = _named_roles(names, columns, source, notes)
    else:
        roles = _guessed_roles(columns, source)
    by_role = dict(zip(roles, columns, strict=True))
    for role in ("source", "target", "layer"):
        if role in by_role and (empty := pc.index(by_role[role].cells, "").as_py()) >= 0:
            raise ValueError(f"{source}: edge {np.argmax(by_role[role].codes == empty) + 1} has no {role}.")
    ids, sources, targets = _number_nodes(by_role["source"], by_role["target"])
    weights = _weights(by_role["weight"], decimal, source) if "weight" in by_role else None
    if "layer" not in by_role or not len(sources):
        return {"": graph_from_edges(sources, targets, weights, ids, source, source)}

    layer = by_role["layer"]
    if len(layer.cells) > MOST_LAYERS:
        raise ValueError(f"{source} would have {len(layer.cells):,} layers; the limit is {MOST_LAYERS:,}. {_ASK}")
    graphs = {}
    for code, cell in enumerate(layer.cells.to_pylist()):
        name, rows = f"layer{cell}" if layer.kind == "integer" else cell, layer.codes == code
        part = None if weights is None else weights[rows]
        graphs[name] = graph_from_edges(sources[rows], targets[rows], part, ids, f"graph {name!r} ({source})", source)
    return graphs


def _all_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(is_number, cells))


def _names_both_ends(names: Sequence[str], below: Sequence[Sequence[str]] = ()) -> bool:
    """Nodes may be called "u" or "node1" too, but then they, or others like them, appear below."""
    ends = [name for name in names if edge_role(name) in ("source", "target")]
    if len(set(map(edge_role, ends))) < 2:
        return False
    return not {name.rstrip(digits) for name in ends} & {cell.rstrip(digits) for row in below for cell in row}


def _refuse_possible_header(grid: Grid, columns: list[Column], ids: Collection[str]) -> None:
    def count(cell: str, column: Column) -> int:
        return int((column.codes == pc.index(column.cells, cell).as_py()).sum())

    top = grid.head[0]
    if not any(cell in ids or sum(count(cell, column) for column in columns) > 1 for cell in top):
        raise ValueError(
            f"{grid.source}: the first row ({', '.join(top)}) may be a header or an edge. "
            "Say which with --header or --no-header, or name the columns source and target."
        )


def _given_roles(option: str, width: int, source: str) -> list[str]:
    roles = [role.strip().lower() for role in option.split(",")]
    used = [role for role in roles if role != "skip"]
    if not {"source", "target"} <= set(roles) <= set(_ROLES) or len(set(used)) < len(used):
        raise ValueError(f"--edge-columns takes source and target, and maybe layer, weight or skip; got {option!r}.")
    if len(roles) != width:
        raise ValueError(f"--edge-columns names {len(roles)} columns, but {source} has {width}.")
    return roles


def _named_roles(names: Sequence[str], columns: list[Column], source: str, notes: list[str]) -> list[str]:
    roles = [edge_role(name) or "skip" for name in names]
    for name, role, column in zip(names, roles, columns, strict=True):
        if role != "skip" and roles.count(role) > 1:
            raise ValueError(f"{source}: more than one column could be the {role}. {_ASK}")
        if role == "skip" and len(column.cells) > 1:
            repeats = len(column.cells) <= min(50, len(column.codes) / 2)
            if "layer" not in roles and repeats and column.kind != "number":
                raise ValueError(f"{source}: column {name!r} may name layers. {_ASK} Use skip to leave one out.")
            notes.append(f"{source}: column {name!r} is left out.")
    return roles


def _guessed_roles(columns: list[Column], source: str) -> list[str]:
    if len(columns) < 2:
        raise ValueError(f"{source} has one column, but an edge list needs a source and a target.")
    if len(columns) == 2 or not len(columns[0].codes):
        return ["source", "target"] + ["skip"] * (len(columns) - 2)
    kinds = [column.kind for column in columns]
    if kinds == ["name", "name", "integer"] and not _comes_in_runs(columns[2]):
        return ["source", "target", "weight"]
    readings: list[list[str]] = []
    # The ends are two columns of one kind, side by side; of such pairs, the one that lists the most nodes.
    pairs = [i for i in range(len(columns) - 1) if kinds[i] == kinds[i + 1] != "number" and len(columns) < 5]
    for i in sorted(pairs, key=lambda i: -min(len(columns[i].cells), len(columns[i + 1].cells))):
        for layer in [None, *(k for k in range(len(columns)) if k not in (i, i + 1))]:
            roles = ["layer" if k == layer else "weight" for k in range(len(columns))]
            roles[i : i + 2] = "source", "target"
            if _is_plausible(roles, columns):
                readings.append(roles)
        if readings:
            break
    if len(readings) != 1 or (len(kinds) == 3 and kinds[0] == kinds[1] and kinds[2] == "integer"):
        first = " ".join(column.cells[0].as_py() for column in columns)
        raise ValueError(f"{source}: it is unclear what the columns of {first!r} mean. {_ASK}")
    return readings[0]


def _comes_in_runs(column: Column) -> bool:
    """A few values, each on many lines in a row, may number layers as well as give weights."""
    return 1 < len(column.cells) <= len(column.codes) / 5 and bool((np.diff(column.codes) >= 0).all())


def _is_plausible(roles: list[str], columns: list[Column]) -> bool:
    by_role = dict(zip(roles, columns, strict=True))
    if len(by_role) < len(roles) or roles[0] == "weight" or ("weight" in by_role and by_role["weight"].kind == "name"):
        return False
    if "layer" not in by_role:
        return True
    layer, ends = by_role["layer"], (by_role["source"], by_role["target"])
    if layer.kind == "name" == ends[0].kind:
        nodes = pa.concat_arrays([end.cells for end in ends]).unique()
        return len(layer.cells) < len(nodes) and not pc.is_in(layer.cells, nodes).true_count
    return layer.kind == "name" or (layer.kind == "integer" and len(layer.cells) <= min(len(e.cells) for e in ends))


def _number_nodes(source: Column, target: Column) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """The ids, numbers in ascending order and names as they first appear, and both ends as positions in them."""
    nodes = pa.concat_arrays([source.cells, target.cells]).dictionary_encode()
    codes = nodes.indices.to_numpy()
    sources, targets = codes[source.codes], codes[len(source.cells) :][target.codes]
    if source.kind == target.kind == "integer":
        order = np.argsort(parse_numbers(nodes.dictionary, ".")[0], kind="stable")
    else:
        order = pd.unique(np.column_stack([sources, targets]).ravel())
    position = np.argsort(order).astype(np.int32)
    return pd.Index(nodes.dictionary.take(order).to_pandas()), position[sources], position[targets]


def _weights(column: Column, decimal: str, source: str) -> np.ndarray:
    values, words = parse_numbers(column.cells, decimal)
    for word in words[:1]:
        edge = np.argmax(column.codes == word) + 1
        raise ValueError(f"{source}: edge {edge} has the text {column.cells[word].as_py()!r} as its weight.")
    return values[column.codes]
