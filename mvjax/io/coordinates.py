"""The samples' places in a tissue, from a table of their own or from obsm["spatial"]."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mvjax.io.cells import is_number, is_word
from mvjax.io.columns import read_columns
from mvjax.io.contents import Contents
from mvjax.io.frames import text_among_numbers
from mvjax.io.ids import Roster
from mvjax.io.names import axis_named
from mvjax.io.options import ReadOptions

# Before version 2, Space Ranger wrote no header: barcode, in tissue, array row and column, pixel row and column.
_SPACE_RANGER = ["2", "3", "4", "5", "6"]


def find_coordinates(
    path: Path | None, contents: Iterable[Contents], roster: Roster, options: ReadOptions, notes: list[str]
) -> pd.DataFrame | None:
    """One row per sample, from the file at `path` or else from the inputs. NaN is a sample without a place."""
    if path is not None:
        columns = read_columns(Path(path), None, roster, options, numbers=True)
        axes = _axes(columns, path)
        frame = pd.DataFrame({name: _as_numbers(columns[name], name, path) for name in axes})
        notes.append(f"{path}: the coordinates are the columns {', '.join(axes)}.")
        return roster.ordered(roster.matched(frame, path, "rows of coordinates"))
    parts = [part for content in contents for part in content.coordinates]
    alike = [part for part in parts if part.shape[1] == parts[0].shape[1]]
    return roster.ordered(pd.concat(alike).dropna()) if parts else None


def _axes(columns: Mapping[str, pd.Series], path: Path) -> list[str]:
    """The names of the columns that hold x, y and perhaps z."""
    named = {axis_named(name): name for name in reversed(list(columns))}
    if "x" in named and "y" in named:
        return [named[axis] for axis in "xyz" if axis in named]
    if list(columns) == _SPACE_RANGER and columns["2"].isin([0, 1]).all():
        return ["6", "5"]
    numeric = [name for name, column in columns.items() if name and _mostly_numbers(column)]
    if len(numeric) not in (2, 3):
        raise ValueError(
            f"{path} must have 2 or 3 columns of coordinates, or columns named x and y; "
            f"its columns of numbers are: {', '.join(numeric[:20]) or 'none'}."
        )
    return numeric


def _mostly_numbers(column: pd.Series) -> bool:
    return column.dropna().head(100).astype(str).map(is_number).astype(bool).mean() > 0.5


def _as_numbers(column: pd.Series, name: str, path: Path) -> pd.Series:
    values = pd.to_numeric(column, errors="coerce").astype(float)
    unread = np.flatnonzero(~np.isfinite(values) & column.notna()).tolist()
    for row in sorted(unread, key=lambda row: not is_word(str(column.iloc[row])))[:1]:
        raise text_among_numbers(column.rename(name), row, str(column.iloc[row]), str(path))
    return values
