"""True classes: taken out of the features, or read from a file of their own."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mvjax.io.cells import is_word
from mvjax.io.columns import matched
from mvjax.io.formats import ARRAY_READERS, PARQUET, SCVERSE, split_name
from mvjax.io.grid import read_grids
from mvjax.io.names import names_labels
from mvjax.io.sheets import Sheet, read_parquet

_SAMPLE_SHEET = re.compile(r"(?i)label|meta|sample|annot|pheno|batch|clinical")


def holds_features(path: Path) -> bool:
    """Whether a file of labels or batches found in a folder of tables is a view too, rather than a sample sheet."""
    suffix = split_name(path)[1]
    if suffix in (*SCVERSE, ".mat", ".npz"):
        return not names_labels(path.stem)
    if suffix in ARRAY_READERS:
        return False
    if suffix in PARQUET:
        numeric = [dtype.kind in "biuf" for dtype in read_parquet(path).dtypes]
    else:
        numeric = [not is_word(cell) for grid in read_grids(path).values() for cell in grid.head[-1]]
    return sum(numeric) > 2 and len(numeric) - sum(numeric) <= 2 and not _SAMPLE_SHEET.search(path.name)


def take_columns(sheet: Sheet, wanted: Collection[str], known: Collection[str]) -> tuple[Sheet, dict[str, pd.Series]]:
    """The sheet without the `wanted` columns and those named as classes, and those columns."""
    if sheet.columns is None:
        return sheet, {}
    found = {}
    for position, name in enumerate(sheet.columns):
        if name in wanted:
            found[position] = sheet.column(position)
        elif len(name) < 16 and names_labels(name) and name not in known:
            column = sheet.column(position)
            if known or _could_be_classes(column, name, sheet.columns):
                found[position] = column
    return sheet.without(columns=np.array(list(found))), {sheet.columns[i]: column for i, column in found.items()}


def choose(candidates: Mapping[str, pd.Series], key: str | None, path: Path) -> str:
    """The name of the classes: `key`; without one, the first candidate named as classes, or the only one."""
    names = [key] if key else [name for name in candidates if names_labels(name)][:1] or list(candidates)
    if len(names) != 1 or names[0] not in candidates:
        problem = f"has no column or key {key!r}" if key else "has no column or key that is clearly the labels"
        listed = ", ".join(list(candidates)[:20]) or "none"
        raise ValueError(f"{path} {problem}. Pick one with --labels {path}:NAME; it has {listed}.")
    return names[0]


def matched_labels(labels: pd.Series, source: object, ids: pd.Index | None, n: int) -> pd.Series:
    """Labels by id if both they and the samples have ids, and else by position."""
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(np.int64)
    return matched(labels, source, ids, n, "labels")


def recognised_labels(
    by_file: Mapping[Path, Mapping[str, pd.Series]],
    taken: Collection[str],
    ids: pd.Index | None,
    n: int,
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
        return key, matched_labels(classes, path, ids, n)
    # Each table may label only the samples that it has.
    parts = [part for _, other, part in found if other == key and not isinstance(part.index, pd.RangeIndex)]
    classes = pd.concat([part.astype(object) for part in parts]).dropna().infer_objects()
    return key, matched_labels(classes[~classes.index.duplicated()], path, ids, n)


def _could_be_classes(column: pd.Series, name: str, names: pd.Index) -> bool:
    """A measurement called "y" or "target" stays a feature, and a "label" that names each node is no class."""
    values = column.dropna()
    if values.dtype.kind in "biuf" and ((values % 1 != 0).any() or (name in ("y", "Y") and {"x", "X"} & set(names))):
        return False
    return values.nunique() < len(values) and values.nunique() <= max(10, len(values) / 2)
