"""A DataFrame as a table: numbers stay numbers, and text is an id, a category or a mistake."""

import unicodedata
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Matrix, Table
from mvjax.io.cells import DECORATED_NUMBER, MISSING
from mvjax.io.names import names_rows, names_samples

MOST_DENSE_INDICATORS = 256


def as_frame(table: Any) -> pd.DataFrame:
    """A table of pandas, xarray, Polars or Arrow. Without an index, a column that names the rows becomes it."""
    frame = pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table, copy=False)
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":
        return frame
    # In pandas, integers that are ids stand in the index. The other libraries have none.
    kinds = "Oiu" if hasattr(table, "to_pandas") else "O"
    for position in [i for i, dtype in enumerate(frame.dtypes) if dtype.kind in kinds]:
        name, is_first = str(frame.columns[position]), position == 0 and isinstance(frame.index, pd.RangeIndex)
        if is_first or names_samples(name):
            column = frame.iloc[:, position]
            if (names_rows(name) and column.is_unique) or (_describes_single_rows(column) and _is_text(column).all()):
                return frame.set_index(column.name)
    return frame


def table_from_frame(
    frame: pd.DataFrame,
    what: str,
    *,
    source: str | None = None,
    note: Callable[[str], None] = warnings.warn,
) -> Table:
    """The index gives the ids, and a text column one 0/1 column per category, named "column=value".

    `what` names the view in messages, and `note` takes a sentence on each thing that is left out or merged.
    """
    ids, columns, dtypes = frame.index.to_flat_index(), frame.columns.to_flat_index(), set(frame.dtypes.to_numpy())
    if dtypes and all(isinstance(d, pd.SparseDtype) for d in dtypes) and _leaves_out_zeros(frame):
        return Table(_stored_cells(frame), ids, columns, source=source)
    if all(isinstance(d, np.dtype) and d.kind in "biuf" for d in dtypes):
        return Table(frame.to_numpy(dtype=np.result_type(*dtypes) if dtypes else float), ids, columns, source=source)

    numbers, names, texts = [], [], {}
    for name, column in frame.items():
        if (values := _as_numbers(column, what)) is not None:
            numbers.append(values)
            names.append(name)
        elif column.dtype != "category" and _describes_single_rows(column):
            note(f"{what}: column {name!r} is text that differs for nearly every sample, and is left out.")
        else:
            texts[str(name)] = in_one_spelling(column, what, note)
    matrix: Matrix = np.column_stack(numbers) if numbers else np.empty((len(frame), 0), dtype=np.float32)
    if not texts:
        return Table(matrix, ids, pd.Index(names, tupleize_cols=False), source=source)
    one_hot = pd.get_dummies(pd.DataFrame(texts), prefix_sep="=", sparse=True, dtype=np.float32)
    matrix = sp.hstack([sp.csr_array(matrix), _stored_cells(one_hot)], format="csr")
    matrix = matrix if one_hot.shape[1] > MOST_DENSE_INDICATORS else matrix.toarray()
    columns = pd.Index([*names, *one_hot.columns], tupleize_cols=False)
    return Table(matrix, ids, columns, np.arange(len(columns)) >= len(names), source)


def text_among_numbers(column: pd.Series, row: int, text: object, what: str) -> ValueError:
    """The error for `text` at the position `row` of a column of numbers."""
    sample = f"row {row + 1}" if isinstance(column.index, pd.RangeIndex) else f"sample {str(column.index[row])!r}"
    name = repr(column.name) if isinstance(column.name, str) else column.name
    return ValueError(
        f"{what}: column {name} holds the text {text!r} at {sample}, where a number is expected. "
        "Write plain numbers, without units or thousands separators, and NA for a missing value."
    )


def _leaves_out_zeros(frame: pd.DataFrame) -> bool:
    """pandas 3.0 shows the zeros of a sparse matrix as NaN. A frame that means its NaN stores its zeros."""
    arrays = (column.array for _, column in frame.items())
    return all(a.fill_value == 0 if pd.notna(a.fill_value) else a.sp_values.all() for a in arrays)


def _stored_cells(frame: pd.DataFrame) -> sp.csr_array:
    arrays = [column.array for _, column in frame.items()]
    values = np.concatenate([np.empty(0, np.float32), *(a.sp_values for a in arrays)])
    rows = np.concatenate([np.empty(0, np.int32), *(a.sp_index.to_int_index().indices for a in arrays)])
    return sp.csc_array((values, rows, np.cumsum([0, *(a.npoints for a in arrays)])), frame.shape).tocsr()


def _as_numbers(column: pd.Series, what: str) -> np.ndarray | None:
    """None for a column of text."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float32 if column.dtype == np.float32 else float, na_value=np.nan)
    if column.dtype.kind == "M":  # As 20240310, which is then known for a date and left out.
        return pd.to_numeric(column.dt.strftime("%Y%m%d")).to_numpy(dtype=float, na_value=np.nan)
    if column.dtype.kind in "cm":
        raise ValueError(f"{what}: column {column.name!r} holds {column.dtype}, not real numbers.")
    if column.dtype == "category":
        return None
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if not (is_text := _is_text(column)).any():
        return values
    n_decorated = column[is_text].astype(str).str.fullmatch(DECORATED_NUMBER).sum()
    if is_text.sum() - n_decorated > np.count_nonzero(~np.isnan(values)) + n_decorated:
        return None
    row = int(is_text.argmax())
    raise text_among_numbers(column, row, column.iloc[row], what)


def _is_text(column: pd.Series) -> np.ndarray:
    cells = column.astype(object)
    return (pd.to_numeric(cells, errors="coerce").isna() & cells.notna() & ~cells.isin(MISSING)).to_numpy()


def _describes_single_rows(column: pd.Series) -> bool:
    return column.count() > 10 and column.astype("string").nunique() > 0.9 * column.count()


def in_one_spelling(column: pd.Series, what: str, note: Callable[[str], None]) -> pd.Series:
    """Categories that differ only in case or padding take their commonest spelling."""
    cells = column.astype("string").mask(column.isin(MISSING)).reset_index(drop=True)
    commonest: dict[str, str] = {}
    spellings = {}
    for text in cells.value_counts().index:
        word = " ".join(unicodedata.normalize("NFKC", text).split()).removesuffix(".")
        # In short codes, such as the genotypes AA, Aa and aa, the case is the meaning.
        spellings[text] = commonest.setdefault(word.casefold() if len(word) > 2 else word, text)
        if spellings[text] != text:
            note(f"{what}: in column {column.name!r}, {text!r} is read as {spellings[text]!r}.")
    return cells.astype(object).map(spellings).astype(object)
