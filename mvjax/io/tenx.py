"""What Cell Ranger and Space Ranger write: a matrix with its barcodes and features, as a folder or one .h5 file."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Matrix, Table
from mvjax.io.arrays import check_stored_size, open_hdf5, read_matrix_market
from mvjax.io.contents import Contents
from mvjax.io.guards import Refusal, checked, decoding
from mvjax.io.modalities import GENES, by_feature_type, distinct_names
from mvjax.io.names import plain
from mvjax.io.sheet import Sheet
from mvjax.io.text import read_text

_MATRIX = re.compile(r"(?i)[^.].*\.(mtx(\.\w+)?|h5)")
_CALLED_CELLS = re.compile(r"(.*?)(filtered_\w+_bc|cell_feature)_matri\w+(\.h5)?")
_BARCODES = re.compile(r"(?i)(?!\.)(.*)barcodes(.*)\.(tsv|txt|csv)(\.\w+)?")
_FEATURES = re.compile(r"(?i)(?!\.)(.*)(?:features|genes|peaks)(.*)\.(tsv|txt|csv|bed)(\.\w+)?")
_POSITIONS = re.compile(r"(?i)(?!\.)(.*)tissue_positions(?:_list)?(.*)\.(csv|parquet)(\.\w+)?")


class _Counts(NamedTuple):
    values: Matrix
    barcodes: pd.Index
    features: pd.DataFrame
    """The columns "name" and "type"; none if the features have no names."""


def is_tenx(path: Path) -> bool:
    """Whether it is an .h5 file, a Matrix Market file beside its barcodes, or a folder of one sample's output."""
    return bool(_matrices(path))


def is_companion(path: Path) -> bool:
    """Whether the file gives the barcodes, features or positions of a matrix beside it, and so is no table."""
    patterns = [pattern for pattern in (_BARCODES, _FEATURES, _POSITIONS) if pattern.fullmatch(path.name)]
    matrices = (file for file in path.parent.iterdir() if patterns and file.is_file() and is_tenx(file))
    return any(_beside(matrix, pattern) == path for matrix in matrices for pattern in patterns)


def read_tenx(path: Path, notes: list[str]) -> Contents:
    """One view per feature type, by barcode, and the positions of the spots if there are any."""
    matrices = _matrices(path)
    if path.is_dir():
        notes.append(f"{path}: the counts are those in {', '.join(str(file.relative_to(path)) for file in matrices)}.")
    genomes = _read_hdf5(matrices[0]) if matrices[0].suffix.lower() == ".h5" else list(map(_read_triple, matrices))
    values, barcodes, features = genomes[0] if len(genomes) == 1 else _side_by_side(genomes)
    table = Table(values, barcodes, pd.Index(features["name"]).rename(None) if "name" in features else None)
    sheets = {}
    for kind, view in (by_feature_type(table, features["type"]) if "type" in features else {"": table}).items():
        names = None if view.columns is None else distinct_names(view.columns)
        sheets[kind] = Sheet(view.values, f"{path}:{kind}" if kind else str(path), barcodes, names, oriented=True)
    return Contents(sheets, coordinates=_positions(matrices[0], barcodes))


def _matrices(path: Path) -> list[Path]:
    """The sample's matrix file; Cell Ranger 2 has one for each genome. Empty for a folder with further tables."""
    if not path.is_dir():
        is_matrix = _MATRIX.fullmatch(path.name) and (path.suffix.lower() == ".h5" or _beside(path, _BARCODES))
        return [path] if is_matrix else []
    entries = [entry for entry in sorted(path.iterdir()) if not entry.name.lower().startswith((".", "readme"))]
    called = [match for entry in entries if (match := _CALLED_CELLS.fullmatch(entry.name))]
    if len({match[1] for match in called}) == 1:
        return _matrices(path / called[0][0])
    if (path / "outs").is_dir():
        return _matrices(path / "outs")
    if _CALLED_CELLS.fullmatch(path.resolve().name) and all(entry.is_dir() for entry in entries):
        return [matrix for genome in entries for matrix in _matrices(genome)]
    files = [entry for entry in entries if entry.is_file() and not is_companion(entry)]
    return _matrices(files[0]) if len(files) == 1 else []


def _beside(matrix: Path, pattern: re.Pattern[str]) -> Path | None:
    """The file that is named like the matrix, as GSM1_barcodes.tsv is like GSM1_matrix.mtx, or the only one."""
    sample = plain(re.sub(r"(?i)(filtered|raw)_\w+_bc_|matrix|counts|\.(mtx.*|h5)$", "", matrix.name))
    found = [match for file in sorted(matrix.parent.glob("*")) if (match := pattern.fullmatch(file.name))]
    alike = [match for match in found if plain(match[1] + match[2]) == sample]
    return matrix.with_name((alike or found)[0][0]) if alike or len(found) == 1 else None


def _read_list(path: Path) -> pd.DataFrame:
    text, separator = io.BytesIO(read_text(path)), "," if ".csv" in path.name.lower() else "\t"
    with decoding(path, "10x"):
        rows = pd.read_csv(text, sep=separator, header=None, dtype=str, keep_default_na=False)
    return rows.apply(lambda column: column.str.strip())


def _read_triple(path: Path) -> _Counts:
    values = read_matrix_market(path)[""]
    lists = [_read_list(file) for pattern in (_BARCODES, _FEATURES) if (file := _beside(path, pattern))]
    # 10x has features as rows, and other writers may have cells as rows, and a header in each list.
    for header, cell_axis in ((0, 1), (0, 0), (1, 1), (1, 0)):
        lengths = values.shape[cell_axis], values.shape[1 - cell_axis]
        if all(0 <= len(rows) - n <= header for rows, n in zip(lists, lengths, strict=False)):
            barcodes, *features = (_without_row_numbers(rows.tail(n)) for rows, n in zip(lists, lengths, strict=False))
            named = _named_features(features[0]) if features else pd.DataFrame()
            return _Counts(checked(values.T, path) if cell_axis else values, pd.Index(barcodes.iloc[:, 0].array), named)
    counts = " and ".join(f"{len(rows):,} {what}" for rows, what in zip(lists, ("barcodes", "features"), strict=False))
    raise ValueError(f"{path} is {values.shape[0]:,} x {values.shape[1]:,}, but the files beside it list {counts}.")


def _without_row_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    is_numbered = rows.shape[1] > 1 and pd.to_numeric(rows[0], errors="coerce").diff().iloc[1:].eq(1).all()
    return rows.iloc[:, 1:].rename(columns=lambda position: position - 1) if is_numbered else rows


def _named_features(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns are an id, a name and a type, as far as they go, or the three that place a peak."""
    if rows.shape[1] > 2 and (rows[1] + rows[2]).str.isdigit().all():
        return pd.DataFrame({"name": rows[0] + ":" + rows[1] + "-" + rows[2], "type": "Peaks"})
    if rows.shape[1] == 1:
        return pd.DataFrame({"name": rows[0]})
    # Other writers have a gene's chromosome or kind in the third column.
    has_types = rows.shape[1] > 2 and rows[2].str.contains("Expression|Capture|Peaks|Custom", case=False).any()
    return pd.DataFrame({"name": rows[1], "type": rows[2] if has_types else GENES})


def _read_hdf5(path: Path) -> list[_Counts]:
    def text(node: Any) -> np.ndarray:
        return node.asstr("utf-8")[()]

    with decoding(path, "10x"), open_hdf5(path, "hdf5") as root:
        genomes = []
        for group in (node for node in root.values() if hasattr(node, "keys") and {"barcodes", "indptr"} <= set(node)):
            check_stored_size(group, path)
            names = text(group["features/name" if "features" in group else "gene_names"])
            types = text(group["features/feature_type"]) if "features" in group else GENES
            barcodes = pd.Index(text(group["barcodes"]))
            # Columns of cells are, as they are stored, the rows of a CSR matrix.
            stored = tuple(group[key][()] for key in ("data", "indices", "indptr"))
            values = checked(sp.csr_array(stored, shape=(len(barcodes), len(names))), path)
            values.sum_duplicates()
            genomes.append(_Counts(values, barcodes, pd.DataFrame({"name": names, "type": types})))
        if not genomes:
            raise Refusal(f"{path} holds no 10x matrix, but {', '.join(root)}. An AnnData file must end in .h5ad.")
    return genomes


def _side_by_side(genomes: list[_Counts]) -> _Counts:
    """Cell Ranger 2 lists a cell only under the genomes for which it was called."""
    barcodes = pd.Index(np.concatenate([genome.barcodes for genome in genomes])).unique()
    # An absent barcode is at row -1, where a row of zeros is added.
    padded = [sp.vstack([g.values, sp.csr_array((1, g.values.shape[1]), dtype=int)], format="csr") for g in genomes]
    blocks = [values[genome.barcodes.get_indexer(barcodes)] for values, genome in zip(padded, genomes, strict=True)]
    return _Counts(sp.hstack(blocks, format="csr"), barcodes, pd.concat([genome.features for genome in genomes]))


def _positions(matrix: Path, barcodes: pd.Index) -> list[pd.DataFrame]:
    """The pixel column and row of each spot. A header, which came with Space Ranger 2, matches no barcode."""
    outs = matrix.absolute().parents[0 if matrix.suffix.lower() == ".h5" else 1]
    path = _beside(matrix, _POSITIONS) or _beside(outs / "spatial" / matrix.name, _POSITIONS)
    if path is None:
        return []
    with decoding(path, "Space Ranger"):
        rows = pd.read_parquet(path) if path.suffix == ".parquet" else _read_list(path)
        return [pd.DataFrame(rows.iloc[:, [5, 4]].to_numpy(), rows.iloc[:, 0].array).reindex(barcodes).astype(float)]
