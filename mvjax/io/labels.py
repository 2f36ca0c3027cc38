"""True classes: taken out of the features, or read from a file of their own."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mvjax.io.arrays import flatten
from mvjax.io.bundles import as_classes
from mvjax.io.cells import is_word
from mvjax.io.formats import ARRAY_READERS, PARQUET, SCVERSE, split_name
from mvjax.io.frames import MISSING
from mvjax.io.grid import DELIMITERS, Grid, read_grids
from mvjax.io.layout import id_column
from mvjax.io.mpx import read_mpx
from mvjax.io.names import names_labels, names_rows
from mvjax.io.scverse import read_scverse
from mvjax.io.sheets import Sheet, first_rows, read_parquet

_SAMPLE_SHEET = re.compile(r"(?i)label|meta|sample|annot|pheno")


def split_argument(argument: str) -> tuple[Path, str | None]:
    """FILE or FILE:COLUMN, where either part may hold colons of its own."""
    for end in [len(argument), *(i for i in range(len(argument) - 1, 0, -1) if argument[i] == ":")]:
        if Path(argument[:end]).is_file():
            return Path(argument[:end]), argument[end + 1 :] or None
    raise FileNotFoundError(f"--labels {argument}: no such file.")


def holds_features(path: Path) -> bool:
    """Whether a label file found in a folder of tables is a view too, rather than a sample sheet."""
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


def take_label_columns(sheet: Sheet, wanted: str | None, known: Collection[str]) -> tuple[Sheet, dict[str, pd.Series]]:
    """The sheet without the `wanted` column and those named as classes, and those columns."""
    if sheet.columns is None:
        return sheet, {}
    found = {}
    for position, name in enumerate(sheet.columns):
        if name == wanted:
            found[position] = sheet.column(position)
        elif len(name) < 16 and names_labels(name) and name not in known:
            column = sheet.column(position)
            if known or _could_be_classes(column, name, sheet.columns):
                found[position] = column
    return sheet.without(columns=np.array(list(found))), {sheet.columns[i]: column for i, column in found.items()}


def choose(candidates: Mapping[str, pd.Series], key: str | None, path: Path) -> pd.Series:
    """The candidate named `key`; without one, the first named as classes, or the only one."""
    names = [key] if key else [name for name in candidates if names_labels(name)][:1] or list(candidates)
    if len(names) != 1 or names[0] not in candidates:
        problem = f"has no column or key {key!r}" if key else "has no column or key that is clearly the labels"
        listed = ", ".join(list(candidates)[:20]) or "none"
        raise ValueError(f"{path} {problem}. Pick one with --labels {path}:NAME; it has {listed}.")
    return candidates[names[0]]


def read_label_file(path: Path, key: str | None, ids: pd.Index | None, n: int) -> pd.Series:
    """The classes of `n` samples with these `ids`, from a file that is not among the inputs."""
    suffix = split_name(path)[1]
    if suffix in ARRAY_READERS:
        variables = ARRAY_READERS[suffix](path)
        firsts = {name: next(flatten(name, value), (name, np.empty(0)))[1] for name, value in variables.items()}
        candidates = {name: classes for name, a in firsts.items() if (classes := as_classes(a)) is not None}
    elif suffix in SCVERSE:
        candidates = read_scverse(path).annotations
    elif suffix == ".mpx":
        sheets = read_mpx(path, []).sheets.values()
        candidates = {name: s.column(i) for s in sheets if s.columns is not None for i, name in enumerate(s.columns)}
    elif suffix in PARQUET:
        frame = read_parquet(path).rename(columns=str)
        candidates = _by_column(frame if isinstance(frame.index, pd.RangeIndex) else frame.reset_index(), key)
    else:
        candidates = _by_column(_frame_of_text(_grid_of_labels(path, key), key, ids, n), key)
    return choose(candidates, key, path)


def matched(labels: pd.Series, source: object, ids: pd.Index | None, n: int) -> pd.Series:
    """Labels by id if both they and the samples have ids, and else by position."""
    if labels.isna().all():
        raise ValueError(f"{source} holds no labels.")
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(np.int64)
    if ids is None or isinstance(labels.index, pd.RangeIndex):
        if len(labels) != n:
            raise ValueError(f"{source} has {len(labels)} labels for {n} samples, and no ids to match them by.")
        if ids is None and set(labels.index) == set(numbers := pd.RangeIndex(n).astype(str)):
            labels = labels.loc[numbers]
        return labels.reset_index(drop=True)
    for repeated in labels.index[labels.index.duplicated()][:1]:
        raise ValueError(f"{source} lists the sample {repeated!r} more than once.")
    if not labels.index.isin(ids).any():
        raise ValueError(f"{source} labels none of the samples: it has ids like {labels.index[0]!r}, not {ids[0]!r}.")
    return labels


def _could_be_classes(column: pd.Series, name: str, names: pd.Index) -> bool:
    """A measurement called "y" or "target" stays a feature, and a "label" that names each node is no class."""
    values = column.dropna()
    if values.dtype.kind in "biuf" and ((values % 1 != 0).any() or (name in ("y", "Y") and {"x", "X"} & set(names))):
        return False
    return values.nunique() < len(values) and values.nunique() <= max(10, len(values) / 2)


def _grid_of_labels(path: Path, key: str | None) -> Grid:
    """A space is part of a label, as in "T cell", unless it follows an id."""
    grids = read_grids(path, DELIMITERS.replace(" ", "")).values()
    grid = max(grids, key=lambda grid: (key in grid.head[0], len(grid.head)))
    starts = {row[0].split()[0] for row in grid.head if " " in row[0]}
    return read_grids(path).get("", grid) if grid.width == 1 and len(starts) > 0.8 * len(grid.head) else grid


def _frame_of_text(grid: Grid, key: str | None, ids: pd.Index | None, n: int) -> pd.DataFrame:
    """Labels are words, so a header shows only by its names, or by what is known of the samples."""
    top = ["", *grid.head[0][:-1]] if grid.short_top else grid.head[0]
    if len(grid.head) == 1 and grid.width == n:
        return pd.DataFrame({"1": top})
    below = pd.DataFrame({str(i + 1): text.to_pandas() for i, text in enumerate(grid.columns(header=True))})
    named = not top[0] or names_rows(top[0]) or key in top or any(map(names_labels, top))
    new_class = not (below.iloc[:, -1] == top[-1]).any()
    if ids is not None and grid.width > 1 and below.iloc[:, 0].isin(ids).any():
        header = top[0] not in ids and (named or new_class)
    else:
        header = new_class and (len(below) == n or (named and (grid.width > 1 or len(below) != n - 1)))
    if header:
        return below.set_axis(top, axis=1)
    return pd.concat([pd.DataFrame([top], columns=below.columns), below], ignore_index=True)


def _by_column(frame: pd.DataFrame, key: str | None) -> dict[str, pd.Series]:
    position = id_column(list(frame.columns), first_rows(frame))
    name, cells = frame.columns[position], frame.iloc[:, position].astype(str)
    columns = dict(frame.mask(frame.isin(MISSING)).items())
    is_id = not name or names_rows(name) or 10 * cells.nunique() >= 9 * len(cells)
    if frame.shape[1] == 1 or name == key or not is_id:
        return columns
    return {other: column.set_axis(pd.Index(cells.to_numpy())) for other, column in columns.items() if other != name}
