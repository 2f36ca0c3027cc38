"""A DataFrame as a table: numbers stay numbers, and text is a category or a mistake."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Matrix, Table

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "None")
MOST_DENSE_INDICATORS = 256


def table_from_frame(frame: pd.DataFrame, what: str, *, categories: bool = False, source: str | None = None) -> Table:
    """The index gives the ids. `what` names the view in messages."""
    ids, columns, dtypes = frame.index.to_flat_index(), frame.columns.to_flat_index(), frame.dtypes.to_numpy()
    distinct_dtypes = set(dtypes)
    if distinct_dtypes and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in distinct_dtypes):
        return Table(sp.csr_array(frame.sparse.to_coo()), ids, columns, source=source)
    if all(isinstance(d, np.dtype) and d.kind in "biuf" for d in distinct_dtypes):
        dtype = np.result_type(*distinct_dtypes) if distinct_dtypes else float
        return Table(frame.to_numpy(dtype=dtype), ids, columns, source=source)

    numbers, number_names, indicators, indicator_names = [], [], [], []
    for name, column in frame.items():
        values = _as_numbers(column, what, categories)
        if values is None:
            codes, levels = pd.factorize(column.astype("string").mask(column.isin(MISSING)), sort=True)
            rows = np.flatnonzero(codes >= 0)
            ones = np.ones(len(rows), dtype=np.float32)
            indicators.append(sp.csr_array((ones, (rows, codes[rows])), shape=(len(frame), len(levels))))
            indicator_names += [f"{name}={level}" for level in levels]
        else:
            numbers.append(values)
            number_names.append(name)
    matrix: Matrix = np.column_stack(numbers) if numbers else np.empty((len(frame), 0), dtype=np.float32)
    if not indicators:
        return Table(matrix, ids, columns, source=source)
    if len(indicator_names) > MOST_DENSE_INDICATORS:
        matrix = sp.hstack([sp.csr_array(matrix), *indicators], format="csr")
    else:
        matrix = np.hstack([matrix, *(part.toarray() for part in indicators)])
    names = pd.Index(number_names + indicator_names, tupleize_cols=False)
    return Table(matrix, ids, names, np.arange(len(names)) >= len(number_names), source)


def _as_numbers(column: pd.Series, what: str, categories: bool) -> np.ndarray | None:
    """None for a column of categories."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float32 if column.dtype == np.float32 else float, na_value=np.nan)
    if column.dtype.kind == "M":  # As 20240310, which is then known for a date and left out.
        return pd.to_numeric(column.dt.strftime("%Y%m%d")).to_numpy(dtype=float, na_value=np.nan)
    if column.dtype.kind in "cm":
        raise ValueError(f"{what}: column {column.name!r} holds {column.dtype}, not real numbers.")
    if categories and isinstance(column.dtype, pd.CategoricalDtype):
        return None
    cells = column.astype(object)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    is_text = np.isnan(values) & ~(cells.isna() | cells.isin(MISSING)).to_numpy()
    if not is_text.any():
        return values
    if categories and is_text.sum() > np.count_nonzero(~np.isnan(values)):
        return None
    row = int(is_text.argmax())
    raise text_among_numbers(column, row, cells.iloc[row], what)


def text_among_numbers(column: pd.Series, row: int, text: object, what: str) -> ValueError:
    sample = f"row {row + 1}" if isinstance(column.index, pd.RangeIndex) else f"sample {str(column.index[row])!r}"
    name = repr(column.name) if isinstance(column.name, str) else column.name
    return ValueError(
        f"{what}: column {name} holds the text {text!r} at {sample}, where a number is expected. "
        "Write plain numbers, without units or thousands separators, and NA for a missing value."
    )
