"""True classes: taken out of the features, or read from a file of their own."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mvjax.data import Table
from mvjax.io.cells import MISSING, is_padded, is_word
from mvjax.io.formats import holds_text, is_parquet
from mvjax.io.grids import read_grids
from mvjax.io.ids import Roster
from mvjax.io.names import names_labels, split_name
from mvjax.io.parquet import read_parquet
from mvjax.io.sheet import Sheet

_SAMPLE_SHEET = re.compile(r"(?i)label|meta|sample|annot|pheno|batch|clinical")


def holds_features(path: Path) -> bool:
    """Whether a file of labels or batches found in a folder of tables is a view too, rather than a sample sheet."""
    if is_parquet(path):
        numeric = [dtype.kind in "biuf" for dtype in read_parquet(path).dtypes]
    elif holds_text(path):
        numeric = [not is_word(cell) for grid in read_grids(path).values() for cell in grid.head[-1]]
    else:
        return split_name(path)[1] not in (".npy", ".mtx") and not names_labels(path.stem)
    return sum(numeric) > 2 and len(numeric) - sum(numeric) <= 2 and not _SAMPLE_SHEET.search(path.name)


def take_columns(
    sheet: Sheet, wanted: Collection[str], fitted: Collection[str], kept: Collection[str]
) -> tuple[Sheet, dict[str, pd.Series], pd.DataFrame]:
    """The sheet without the `wanted` columns and those named as classes; those columns; and the rest of its margin."""
    names = pd.Index([] if sheet.columns is None else sheet.columns)

    def is_taken(name: str, column: pd.Series) -> bool:
        is_class = names_labels(name) and name not in kept and name not in fitted
        return name in wanted or (is_class and (bool(fitted) or _could_be_classes(column, name, names)))

    possible = [i for i, name in enumerate(names) if name in wanted or (len(name) < 16 and names_labels(name))]
    found = {i: column for i in possible if is_taken(names[i], column := sheet.column(i))}
    margin = {name: _typed(pd.Series(cells, sheet.rows)) for name, cells in sheet.margins[0].items() if name}
    taken = {name: margin.pop(name) for name in list(margin) if is_taken(name, margin[name])}
    return sheet.without(columns=list(found)), {names[i]: c for i, c in found.items()} | taken, pd.DataFrame(margin)


def without_column(table: Table, name: str, notes: list[str]) -> Table:
    """The true classes are no feature, wherever else they stand."""
    is_class = pd.Index([] if table.columns is None else table.columns).astype(str).str.split("=").str[0] == name
    if not is_word(name) or not is_class.any() or is_class.all():
        return table
    notes.append(f"{table.source}: column {name!r} holds labels and is left out of the features.")
    return table.take_columns(np.flatnonzero(~is_class))


def _typed(cells: pd.Series) -> pd.Series:
    cells = cells.mask(cells.isin(MISSING))
    numbers = pd.to_numeric(cells, errors="coerce")
    return numbers if numbers.count() == cells.count() and not cells.dropna().map(is_padded).any() else cells


def choose(candidates: Mapping[str, pd.Series], key: str | None, path: Path) -> str:
    """The name of the classes: `key`; without one, the first candidate named as classes, or the only one."""
    names = [key] if key else [name for name in candidates if names_labels(name)][:1] or list(candidates)
    if len(names) != 1 or names[0] not in candidates:
        problem = f"has no column or key {key!r}" if key else "has no column or key that is clearly the labels"
        listed = ", ".join(list(candidates)[:20]) or "none"
        raise ValueError(f"{path} {problem}. Pick one with --labels {path}:NAME; it has {listed}.")
    return names[0]


def matched_labels(labels: pd.Series, source: object, roster: Roster) -> pd.Series:
    """Labels by id if both they and the samples have ids, and else by position."""
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(np.int64)
    return roster.matched(labels, source, "labels")


def recognised_labels(
    by_file: Mapping[Path, Mapping[str, pd.Series]],
    taken: Collection[str],
    roster: Roster,
    notes: list[str],
) -> tuple[str | None, pd.Series | None]:
    """The name and values of the first column that is named as classes, and not `taken` for another purpose."""
    columns = [(path, key, column) for path, by_key in by_file.items() for key, column in by_key.items()]
    found = [(path, key, c) for path, key, c in columns if names_labels(key) and key not in taken and c.notna().any()]
    if not found:
        return None, None
    path, key, classes = found[0]
    notes.append(f"{key!r} in {path} gives the true classes, which only score the result.")
    if isinstance(classes.index, pd.RangeIndex) or classes.index.has_duplicates:
        return key, matched_labels(classes, path, roster)
    # Each table may label only the samples that it has.
    parts = [part for _, other, part in found if other == key and not isinstance(part.index, pd.RangeIndex)]
    classes = pd.concat([part.astype(object) for part in parts]).dropna().infer_objects()
    return key, matched_labels(classes[~classes.index.duplicated()], path, roster)


def _could_be_classes(column: pd.Series, name: str, names: pd.Index) -> bool:
    """A measurement called "y" or "target" stays a feature, and a "label" that names each node is no class."""
    values = column.dropna()
    if values.dtype.kind in "biuf" and ((values % 1 != 0).any() or (name in ("y", "Y") and {"x", "X"} & set(names))):
        return False
    return values.nunique() < len(values) and values.nunique() <= max(10, len(values) / 2)
