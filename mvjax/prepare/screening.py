"""Keeping out of a table what is no measurement: dates, record numbers, sample tags and stand-ins for gaps."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mvjax.data import PILOT_ROWS, Matrix, Samples, Table, View
from mvjax.ops.linalg import dense
from mvjax.prepare.scaling import nearly_all
from mvjax.prepare.survey import row_constants, surveyed
from mvjax.stored import changed_by

SAMPLE_TAG = re.compile(
    r"(?i)(.*:)?(htos?|cmos?|hash[ _-]?(tag)?s?|hashing|sample[ _-]?tags?|multiplexing[ _]capture)([ _.-]\w+|\d+\w*)?"
)
_RECORD = re.compile(r"(?i)(.*[ _.-])?(id|mrn|accession|barcode|record|serial|row|index)([ _.-]?(no|nr|number))?")
_DATE = re.compile(
    r"(?i)(.*[ _.-])?(date|datetime|timestamp)([ _.-].*)?|.*=(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}).*"
)
_DATE_RANGE = (19000101, 21001231)
_SERIAL_SLACK = 1.1
_MISSING_CODES = (-9999, -999, -99, 999, 9999, 99999)
_VALUES_SEEN, _LEAST_ROWS_SEEN = 1 << 20, 200
_FEW_VALUES = 10
"""A table of at most so many different values holds calls or scores, where a row of one value is a real answer."""


class Screen(NamedTuple):
    """What is taken out of a table before it is scaled."""

    columns: list[int]
    """The positions of the columns that are left out."""
    missing_codes: list[float]
    """Values that stand for a gap wherever they are."""
    blank_values: list[float]
    """A row that holds nothing but one of these was not measured."""

    def __call__(self, view: View) -> View:
        """`view` without the columns, and with gaps in place of the codes and the blank rows."""
        table = view.table
        if self.columns:
            table = table.take_columns(np.delete(np.arange(table.values.shape[1]), self.columns))
            view = surveyed({"": (table, view.row_of)})[""]
        if self.missing_codes:
            table = replace(table, values=changed_by(self._with_gaps, table.values))
        constants = view.survey.constants
        is_blank = np.isin(view.row_of, constants.index[constants.isin(self.blank_values + self.missing_codes)])
        return View(table, np.where(is_blank, -1, view.row_of), view.survey)

    def _with_gaps(self, values: Matrix) -> Matrix:
        return np.where(np.isin(dense(values), self.missing_codes), np.nan, dense(values))


def screened(samples: Samples, screens: Mapping[str, Screen]) -> tuple[Samples, list[str]]:
    """`samples` with each view passed through its screen, and a sentence on each view that had blank rows."""
    views = {name: screens[name](view) if name in screens else view for name, view in samples.views.items()}
    notes = [
        f"View {name}: {count:,} row(s) hold a single value throughout, and are read as not measured."
        for name, view in views.items()
        if (count := samples.views[name].present.sum() - view.present.sum())
    ]
    return replace(samples, views=views), notes


def fit_screen(name: str, view: View) -> tuple[Screen, list[str]]:
    """The screen for the view of that `name`, and a sentence on each thing that it takes out."""
    table, seen = view.table, spread_rows(view)
    reasons = _nuisance_columns(table, seen, view.present.sum())
    notes = [
        f"View {name}: {_listed(table, columns)} left out, as {why}." for why, columns in reasons.items() if columns
    ]
    columns = sorted({column for found in reasons.values() for column in found})
    seen = seen[:, np.delete(np.arange(seen.shape[1]), columns)] if columns else seen
    screen = Screen(columns, _missing_codes(seen), _blank_values(seen))
    notes += [f"View {name}: the value {code} is read as missing." for code in screen.missing_codes]
    return screen, notes


def spread_rows(view: View) -> Matrix:
    """Rows from all over the table, as many as can be looked through in a moment."""
    return view.sample(int(np.clip(_VALUES_SEEN // view.survey.values_per_row, _LEAST_ROWS_SEEN, PILOT_ROWS)))


def _nuisance_columns(table: Table, seen: Matrix, n_rows: int) -> dict[str, list[int]]:
    names = pd.Series(range(seen.shape[1]) if table.columns is None else table.columns).astype(str)
    is_date, is_record = (np.array(names.str.fullmatch(pattern)) for pattern in (_DATE, _RECORD))
    is_tag = np.array(names.str.fullmatch(SAMPLE_TAG))
    least, greatest = _column_ranges(seen)
    may_be_date = (least >= _DATE_RANGE[0]) & (greatest <= _DATE_RANGE[1])
    may_be_serial = (seen.shape[0] - 1 <= greatest - least) & (greatest - least < _SERIAL_SLACK * n_rows)
    for column in np.flatnonzero(is_record | may_be_date | may_be_serial):
        values = pd.Series(dense(seen[:, [column]]).ravel()).dropna()
        is_whole = len(values) > _FEW_VALUES and not (values % 1).any()
        is_date[column] |= is_whole and may_be_date[column] and _are_dates(values)
        is_record[column] = is_whole and values.is_unique and (is_record[column] or may_be_serial[column])
    if (is_date | is_record | is_tag).all():  # The whole view is then the user's choice, or is weighed as tags.
        return {}
    found = {"dates": is_date, "record numbers": is_record, "sample tags": is_tag}
    return {why: np.flatnonzero(flags).tolist() for why, flags in found.items()}


def _column_ranges(seen: Matrix) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(seen, np.ndarray):
        return np.fmin.reduce(seen).astype(float), np.fmax.reduce(seen).astype(float)
    return seen.min(0).toarray().astype(float), seen.max(0).toarray().astype(float)


def _are_dates(values: pd.Series) -> bool:
    """Whether they are written as 20240310."""
    return nearly_all(
        pd.to_datetime(values.astype(int).astype(str), format="%Y%m%d", errors="coerce").notna().to_numpy()
    )


def _listed(table: Table, columns: list[int]) -> str:
    names = [repr(column if table.columns is None else table.columns[column]) for column in columns[:3]]
    more = f" and {len(columns) - 3} more" if len(columns) > 3 else ""
    return f"column {names[0]} is" if len(columns) == 1 else f"columns {', '.join(names)}{more} are"


def _missing_codes(seen: Matrix) -> list[float]:
    """The usual codes, where they lie further from all other values than those span. Sparse counts have none."""
    if not isinstance(seen, np.ndarray):
        return []
    stored = seen.ravel()
    is_code = np.isin(stored, _MISSING_CODES)
    others = stored[~is_code & (stored == stored)].astype(float)
    if not is_code.any() or len(np.unique(others[:_VALUES_SEEN])) < 3:
        return []
    low, high = others.min(), others.max()
    codes = np.unique(stored[is_code]).astype(int).tolist()
    return [code for code in codes if not 2 * low - high <= code <= 2 * high - low or (code < 0 <= low)]


def _blank_values(seen: Matrix) -> list[float]:
    """Zero and the values of constant rows, where no row would hold only that value by chance."""
    constants = row_constants(seen)
    varied = seen[np.isnan(constants)]
    stored = varied.ravel() if isinstance(varied, np.ndarray) else varied.data
    # The first few settle it for nearly any table, and spare the hashing of millions.
    if all(len(pd.unique(some)) <= _FEW_VALUES for some in (stored[:10_000], stored)):
        return []
    n_rows, blank = varied.shape[0], []
    for value in {0.0, *np.unique(constants[constants == constants]).tolist()}:
        n_equal = n_rows - (varied != 0).sum(0) if value == 0 else (varied == value).sum(0)
        if np.log((n_equal + 1) / (n_rows + 1)).sum() < -2 * np.log(n_rows):
            blank.append(value)
    return sorted(blank)
