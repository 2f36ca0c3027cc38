"""Telling whether new values are in the units of the fitted ones."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mvjax.data import Matrix, View
from mvjax.prepare.scaling import WITH_DEPTH, choose_kind, nearly_all, nonzero_values, some_columns
from mvjax.prepare.screening import spread_rows

_TAILS = (0.01, 0.99)
# By how much the typical new row may be larger or smaller than any fitted one. Depth may vary a great deal.
_TOLERANCE, _DEPTH_TOLERANCE = 2, 100


class Units(NamedTuple):
    """The sizes of a table's values, apart from zeros."""

    values: np.ndarray
    """Nearly the least, and nearly the greatest."""
    magnitudes: np.ndarray
    """Of the rows' root mean squares: nearly the least, the median, and nearly the greatest."""
    whole: bool

    def __str__(self) -> str:
        return "from {:.3g} to {:.3g}".format(*self.values)

    def check(self, what: str, view: View, kind: str) -> None:
        """Refuse a `view` that cannot come from the same assay as the fitted values, which were of that `kind`."""
        values = spread_rows(view)
        if not self._admit(new := fit_units(values), values, kind):
            raise ValueError(
                f"{what} has values {new}, but the model was fitted on values {self}. "
                "Give it in the same units as then, and logged or standardised only if it was."
            )

    def _admit(self, new: Units, values: Matrix, kind: str) -> bool:
        if not (new.values.any() and self.values.any()):
            return True
        tolerance = _DEPTH_TOLERANCE if kind in WITH_DEPTH else _TOLERANCE
        if not self.magnitudes[0] / tolerance <= new.magnitudes[1] <= self.magnitudes[2] * tolerance:
            return False
        if kind not in WITH_DEPTH or self.values[0] < 0:
            return True
        if kind == "logged":
            return new.values[0] > 0 and not new.whole
        # A logarithm of counts is no longer whole, and spans far fewer powers of ten.
        fitted_span, span = (np.ptp(np.log(abs(units.values))) for units in (self, new))
        is_logged = not new.whole and (span < fitted_span / 2 or choose_kind(values, False) == "logged")
        return new.values[0] > 0 and not is_logged


def fit_units(values: Matrix) -> Units:
    """The units of some rows of a table."""
    values = some_columns(values)
    nonzero = nonzero_values(values)
    if not len(nonzero):
        return Units(np.zeros(2), np.zeros(3), True)
    largest = abs(nonzero).max()
    squares = sp.csr_array(values.astype(float) / largest) ** 2
    np.nan_to_num(squares.data, copy=False)
    counts = squares.count_nonzero(axis=1)
    magnitudes = largest * np.sqrt(squares.sum(1)[counts > 0] / counts[counts > 0])
    typical = np.quantile(magnitudes, [_TAILS[0], 0.5, _TAILS[1]])
    return Units(np.quantile(nonzero, _TAILS, method="nearest"), typical, nearly_all(nonzero % 1 == 0))
