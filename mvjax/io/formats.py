"""From a file's name to its reader."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mvjax.io import arrays, tenx
from mvjax.io.bundles import contents_of_array, contents_of_arrays
from mvjax.io.cells import is_number
from mvjax.io.contents import Contents
from mvjax.io.grids import Grid, read_grids
from mvjax.io.names import listed, plain, split_name
from mvjax.io.networks import NETWORK_SUFFIXES, read_network
from mvjax.io.options import ReadOptions
from mvjax.io.parquet import sheet_from_parquet
from mvjax.io.scverse import read_scverse
from mvjax.io.sheets import sheet_from_grid
from mvjax.io.workbooks import WORKBOOKS

ARRAY_READERS: dict[str, Callable[[Path], dict[str, Any]]] = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mtx": arrays.read_matrix_market,
    ".mat": arrays.load_mat,
}
_PARQUET = (".parquet", ".pq")
_SCVERSE = (".h5ad", ".h5mu", ".zarr")
_TABLES = (".csv", ".tsv", ".tab", ".txt", ".gct", ".h5", *WORKBOOKS, *_PARQUET, *_SCVERSE, *ARRAY_READERS)
_UNSUPPORTED = (".pkl", ".pickle", ".pt", ".joblib", ".rds", ".rdata", ".loom", ".json", ".tar")


def split_argument(argument: str | Path) -> tuple[Path | None, str | None]:
    """FILE, FILE:PART or PART, where either may hold colons of its own."""
    text = str(argument)
    for end in [len(text), *(i for i in range(len(text) - 1, 0, -1) if text[i] == ":")]:
        if Path(text[:end]).exists():
            return Path(text[:end]), text[end + 1 :] or None
    return None, text


def is_parquet(path: Path) -> bool:
    """A file, or a folder of the parts of one table."""
    return path.suffix.lower() in _PARQUET or (path.is_dir() and any(path.glob("part*[0-9]*.parquet")))


def holds_text(path: Path) -> bool:
    """Whether it is delimited text or a workbook."""
    return split_name(path)[1] not in (*_SCVERSE, *ARRAY_READERS, *NETWORK_SUFFIXES, ".h5") and not is_parquet(path)


def files_in(path: Path) -> list[Path] | None:
    """A folder's tables by name, without hidden files, Excel's lock files and notes. None if it is one input."""
    if not path.is_dir() or path.suffix.lower() in _SCVERSE or is_parquet(path) or tenx.is_tenx(path):
        return None
    files = [
        file
        for file in sorted(path.iterdir())
        if split_name(file)[1] in _TABLES or (file.is_dir() and tenx.is_tenx(file))
        if not file.name.lower().startswith((".", "~$", "readme", "license")) and not tenx.is_companion(file)
    ]
    if not files:
        raise ValueError(f"The folder {path} holds no tables ({', '.join(_TABLES)}).")
    return files


def read_file(
    path: Path,
    part: str | None,
    options: ReadOptions,
    notes: list[str],
    *,
    is_graph: bool = False,
    known: Mapping[str, Collection[str]] | None = None,
    keys: Collection[str] = (),
    node_ids: Collection[str] = (),
) -> Contents:
    """What a file holds, or one `part` of it.

    `known` are a model's features by view, `keys` name the arrays that are no features, such as classes and batches,
    and `node_ids` are the ids of the tables.
    """
    (stem, suffix), options = split_name(path), options.of(path)
    if suffix in _UNSUPPORTED or (is_graph and suffix in _SCVERSE):
        formats = ("an edge list", *NETWORK_SUFFIXES, *ARRAY_READERS) if is_graph else _TABLES
        raise ValueError(f"{path}: {suffix} files are not read here. Save it as one of: {', '.join(formats)}.")
    if suffix in _SCVERSE:
        return read_scverse(path, part, notes)
    if not is_graph and tenx.is_tenx(path):
        contents = tenx.read_tenx(path, notes)
    elif suffix in ARRAY_READERS and "" in (variables := ARRAY_READERS[suffix](path)):
        contents = contents_of_array(variables[""], path, is_graph=is_graph)
    elif suffix in ARRAY_READERS:
        contents = contents_of_arrays(variables, path, notes, is_graph=is_graph, label_keys=keys)
    elif is_graph or suffix in NETWORK_SUFFIXES:
        contents = read_network(path, options, node_ids, notes)
    elif is_parquet(path):
        contents = Contents({"": sheet_from_parquet(path, options, _fitted(known, stem))})
    else:
        grids = read_grids(path, options.decimal)
        is_only_sheet = part and "" in grids and grids[""].source.lower().endswith(f"sheet {part.lower()}")
        grids = _picked(grids, part, path) if part and not is_only_sheet else _without_remarks(grids, notes)
        return Contents({key: sheet_from_grid(g, options, _fitted(known, key or stem)) for key, g in grids.items()})
    if part is None:
        return contents
    picked = _picked({**contents.sheets, **contents.graphs}, part, path)
    sheets = {key: sheet for key, sheet in contents.sheets.items() if key in picked}
    return replace(contents, sheets=sheets, graphs={key: g for key, g in contents.graphs.items() if key in picked})


def _picked(parts: Mapping[str, Any], part: str, path: Path) -> dict[str, Any]:
    names = [part] if part in parts else [name for name in parts if plain(name) == plain(part)]
    if not names:
        raise ValueError(
            f"{path} has no part {part!r}. Its parts are: {listed(list(filter(None, parts)), 20) or 'only the whole'}."
        )
    return {names[0]: parts[names[0]]}


def _fitted(known: Mapping[str, Collection[str]] | None, name: str) -> set[str]:
    """The fitted features of this view; if its file has another name by now, those of all views."""
    views = known or {}
    return set(views[name]) if name in views else set().union(*views.values())


def _without_remarks(grids: dict[str, Grid], notes: list[str]) -> dict[str, Grid]:
    """A workbook's sheets without those that hold a few remarks."""

    def is_remarks(grid: Grid) -> bool:
        numbers = sum(is_number(cell) for row in grid.head for cell in row)
        return len(grid.head) < 3 or (numbers < 2 and (grid.width < 2 or len(grid.head) < 10))

    kept = {name: grid for name, grid in grids.items() if len(grids) == 1 or not is_remarks(grid)} or grids
    notes.extend(f"{grid.source} holds no table and is left out." for name, grid in grids.items() if name not in kept)
    return kept if len(kept) > 1 else {"": next(iter(kept.values()))}
