"""From a file's name to its reader."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mvjax.data import Graph
from mvjax.io import arrays, edges
from mvjax.io.bundles import contents_of_array, contents_of_arrays
from mvjax.io.cells import is_number
from mvjax.io.contents import Contents
from mvjax.io.graph_objects import as_graph
from mvjax.io.grid import Grid, read_grids
from mvjax.io.mpx import read_mpx
from mvjax.io.options import ReadOptions
from mvjax.io.scverse import read_scverse
from mvjax.io.sheets import read_parquet, sheet_from_frame, sheet_from_grid

ARRAY_READERS: dict[str, Callable[[Path], dict[str, Any]]] = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mtx": arrays.read_matrix_market,
    ".mat": arrays.load_mat,
}
PARQUET = (".parquet", ".pq")
SCVERSE = (".h5ad", ".h5mu")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", *PARQUET, *SCVERSE, *ARRAY_READERS)
_COMPRESSED = (".gz", ".bz2", ".zst")
_UNSUPPORTED = (
    *(".pkl", ".pickle", ".pt", ".joblib", ".rds", ".rdata", ".xls", ".ods", ".zip", ".h5", ".loom"),
    *(".json", ".gml", ".graphml", ".gexf"),
)


def split_name(path: Path) -> tuple[str, str]:
    """("rna", ".csv") for rna.CSV.gz."""
    name = Path(path.stem) if path.suffix in _COMPRESSED else path
    return name.stem, name.suffix.lower()


def files_in(folder: Path) -> list[Path]:
    """The folder's tables by name, without hidden files, Excel's lock files and notes."""
    files = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file()
        and split_name(path)[1] in TABLE_SUFFIXES
        and not path.name.lower().startswith((".", "~$", "readme", "license"))
    ]
    if not files:
        raise ValueError(f"The folder {folder} holds no tables ({', '.join(TABLE_SUFFIXES)}).")
    return files


@dataclass(frozen=True)
class FileReader:
    options: ReadOptions
    known_columns: Mapping[str, Collection[str]]
    notes: list[str]

    def read(self, path: Path, *, is_graph: bool, keys: Collection[str], node_ids: Collection[str] = ()) -> Contents:
        """`keys` name the arrays that are no features, such as classes and batches."""
        stem, suffix = split_name(path)
        path.open("rb").close()  # The system's own error says best why a path cannot be read.
        if suffix in _UNSUPPORTED or (is_graph and suffix in SCVERSE):
            formats = "an edge list, .mpx, .mtx, .npy, .npz or .mat" if is_graph else ", ".join(TABLE_SUFFIXES)
            raise ValueError(f"{path}: {suffix} files are not read here. Save it as one of: {formats}.")
        if suffix in ARRAY_READERS:
            variables = ARRAY_READERS[suffix](path)
            if "" in variables:
                return contents_of_array(variables[""], path, is_graph=is_graph)
            return contents_of_arrays(variables, path, self.notes, is_graph=is_graph, label_keys=keys)
        if suffix in SCVERSE:
            return read_scverse(path)
        if suffix == ".mpx":
            return read_mpx(path, self.notes)
        if suffix in PARQUET:
            frame = read_parquet(path)
            if is_graph:
                return Contents(graphs=edges.layers_from_frame(frame, str(path), self.options, self.notes))
            return Contents({"": sheet_from_frame(frame, str(path), self.options, self._known(stem))})
        grids = self._without_notes(read_grids(path))
        if not is_graph and suffix not in (".edges", ".edgelist"):
            return Contents({k: sheet_from_grid(g, self.options, self._known(k or stem)) for k, g in grids.items()})
        graphs = {}
        for sheet, grid in grids.items():
            for layer, graph in self._layers(grid, node_ids).items():
                graphs[".".join(filter(None, (sheet, layer)))] = graph
        return Contents(graphs=graphs)

    def _known(self, name: str) -> Collection[str]:
        """The fitted features of this view; if its file has another name by now, those of all views."""
        views = [self.known_columns[name]] if name in self.known_columns else self.known_columns.values()
        return {str(column) for columns in views for column in columns}

    def _without_notes(self, grids: dict[str, Grid]) -> dict[str, Grid]:
        """A workbook's sheets without those that hold a few remarks."""

        def is_remarks(grid: Grid) -> bool:
            numbers = sum(is_number(cell) for row in grid.head for cell in row)
            return len(grid.head) < 3 or (numbers < 2 and (grid.width < 2 or len(grid.head) < 10))

        kept = {name: grid for name, grid in grids.items() if len(grids) == 1 or not is_remarks(grid)} or grids
        self.notes.extend(
            f"{grid.source} holds no table and is left out." for k, grid in grids.items() if k not in kept
        )
        return kept if len(kept) > 1 else {"": next(iter(kept.values()))}

    def _layers(self, grid: Grid, node_ids: Collection[str]) -> dict[str, Graph]:
        if edges.is_edge_list(grid, self.options):
            return edges.layers_from_grid(grid, self.options, node_ids, self.notes)
        name = split_name(grid.path)[0]
        table = sheet_from_grid(grid, self.options, ()).to_table(name, categories=False)
        rows, columns = table.values.shape
        if rows != columns:
            raise ValueError(
                f"graph {name!r} ({grid.source}) is {rows} x {columns}, not n x n. "
                "If it is an edge list, name its columns with --edge-columns."
            )
        ids = table.columns if table.ids is None else table.ids
        matrix = table.values if ids is None else pd.DataFrame(table.values, ids, table.columns)
        return {"": as_graph(matrix, name, source=grid.source)}
